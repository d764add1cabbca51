"""Every figure opens exactly what it counts."""

import html
import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from msgspec.structs import replace

from callgate.core.exchanges import NewResult
from callgate.core.verdicts import MISTAKES
from callgate.recording import rollups
from callgate.recording.figures import FIGURES
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from callgate.ui import app, times
from callgate.ui.address import Address
from tests.recording import samples
from tests.recording.queries import mixed
from tests.recording.queries.mixed import START


def page_at(database, href, zone=""):
    """Made in this process, as there are hundreds."""
    parts = urlsplit(href)
    address = Address(parts.path, {name: value for name, [value] in parse_qs(parts.query).items()})
    response = app._answer(database, app.PAGES[parts.path], address, "", False, zone)
    return page_at(database, response.headers["location"], zone) if response.status == 303 else response.text


def counted_links(page):
    """Each link to a list, with the count that its tile, row or bar shows."""
    content = page.partition("<main")[2]
    found = {}
    for part in re.findall(r"<div><dt>.*?</div>|<tr>.*?</tr>", content, re.DOTALL):
        for href, count in re.findall(r'href="([^"]*)" data-count="(\d+)"', part):
            assert count in re.findall(r"(?<![\d.])\d+(?![\d.%])", re.sub("<[^>]*>", " ", part)), part
            found[html.unescape(href)] = int(count)
    for href, count in re.findall(r'<a href="([^"]*)"[^>]*>\s*<title>.*\n(\d+) ', content):
        found[html.unescape(href)] = int(count)
    assert {html.unescape(href) for href in re.findall(r'href="(/exchanges[^"]*)"', content)} == found.keys()
    return found


def listed(database, href):
    page = page_at(database, href)
    ids = re.findall(r'data-stop href="/exchanges/([\w-]+)', page)
    older = re.search(r'rel="next" href="([^"]*)', page)
    total = re.search(r'class="total">\s*<b>(\d+) [^<]*?(?: in (\d+) exchanges?)?</b>', page)
    return (
        int(total[1]),
        int(total[2] or total[1]),
        ids + (listed(database, html.unescape(older[1]))[2] if older else []),
    )


def rows_in(exchange):
    """What the manual says that each figure counts, worked out with no SQL."""
    own = [attempt for attempt in exchange.attempts if not attempt.injected]
    blame = exchange.failure and exchange.failure.blame
    yield "exchanges", {}
    if blame == "model" and len(own) == len(exchange.attempts):
        yield "blocked", {}
    if blame == "upstream" or (blame == "client" and not exchange.injections):
        yield "errors", {"code": exchange.failure.code, "blame": blame}
    if exchange.injections:
        yield "faulted", {}
    elif not blame:
        yield "timed", {}
    for place, fault in enumerate(exchange.injections):
        yield "faults", {"kind": fault.kind, "outcome": "retried" if place else None}
    for result in exchange.results:
        for figure in ("results", "failed_results")[: 0 if result.injected else 1 + result.failed]:
            yield figure, {"tool": result.tool}
    for attempt in own:
        yield from _of_calls(attempt, [later for later in own if later.number > attempt.number])
        for tool, findings in [(None, attempt.findings), *((one.call.name, one.findings) for one in attempt.rulings)]:
            for one in findings:
                keys = {"tool": tool, "code": one.code, "path": one.path[:250]}
                yield "findings", keys
                if one.code in ("invalid_enum", "undeclared_argument"):
                    yield "invented", keys | {"value": one.value if one.code == "invalid_enum" else ""}


def _of_calls(attempt, later):
    for ruling in attempt.rulings:
        verdict, is_first = ruling.verdict, attempt.number == 1
        holds = {
            "calls": True,
            "faulty": is_first and any(one.code in MISTAKES for one in ruling.findings),
            "reasked": is_first and verdict == "reasked",
            "unmended": verdict in ("flagged", "blocked") or (verdict == "reasked" and not later[0].rulings),
        }
        yield from ((name, {"tool": ruling.call.name, "verdict": verdict}) for name in holds if holds[name])


def expected(made, href):
    """The id of each counted row's exchange."""
    query = {name: value for name, [value] in parse_qs(urlsplit(href).query).items()}
    wanted = json.loads(query.get("of", "{}")) | {name: query[name] for name in ("agent", "run") if name in query}
    since, until = (times.parsed(query.get(*end)) for end in (("since", "2000-01-01"), ("until", "2100-01-01")))
    for one in made:
        tools = [ruling.call.name for attempt in one.attempts for ruling in attempt.rulings]
        for figure, own_keys in rows_in(one):
            keys = own_keys | {"model": one.model, "agent": one.agent, "run": one.run}
            has_tool = "tool" not in query or query["tool"] in ([keys["tool"]] if "tool" in keys else tools)
            is_within = since <= one.started_at < until
            if figure == query.get("figure", "exchanges") and wanted.items() <= keys.items() and has_tool and is_within:
                yield one.id


def test_every_link_opens_exactly_what_its_figure_counts(database, monkeypatch):
    monkeypatch.setattr(rollups, "BLOCK", 16)
    monkeypatch.setattr("callgate.ui.overview._BARS", 4)
    write_all(database, made := mixed.traffic(60, seed=3))
    with open_store(database, write=True) as store:
        for one in made:
            store.set_outcome(one.id, 1, "retried")
    narrowed = "/?tool=pay&agent=support&since=2023-11-14T22:20:30Z"
    links = {}
    for path in ("/?rows=12", narrowed, "/runs", "/compare?a=a&b=b"):
        links |= counted_links(page_at(database, path))
    for href, count in links.items():
        ids = list(expected(made, href))
        assert count == len(ids) > 0, href
        assert listed(database, href) == (count, len(set(ids)), list(dict.fromkeys(ids))[::-1]), href
    followed = {parse_qs(urlsplit(href).query).get("figure", ["exchanges"])[0] for href in links}
    assert followed >= FIGURES.keys() - {"first", "delivered", "results"}


def test_a_tool_that_starts_failing_has_a_chart_and_a_start_time(tmp_path):
    made = [samples.exchange(started_at=START + 60 * n, results=(NewResult("pay", "a", n >= 30),)) for n in range(50)]
    write_all(db := str(tmp_path / "failing.db"), made)
    page = page_at(db, "/", "UTC")
    assert "nothing wrong" not in page
    assert re.search(r'title="2023-11-14 22:43:20"[^<]*<small>rose from 0% to <[^>]*>100%', page)
    assert sum(map(int, re.findall(r"\npay: (\d+)", page))) == 20


def test_day_bars_begin_at_the_viewers_midnight_and_links_keep_their_meaning_elsewhere(tmp_path):
    write_all(db := str(tmp_path / "month.db"), [samples.exchange(started_at=START + 21_600 * n) for n in range(120)])
    page = page_at(db, "/", "Asia/Kolkata")
    assert set(re.findall(r"<title>\d+-\d+-\d+ (\S+)", page)) == {"00:00:00"}
    href, count = [link for link in counted_links(page).items() if "since" in link[0]][1]
    assert "T00%3A00%3A00%2B05%3A30" in href
    elsewhere = page_at(db, href, "America/Lima")
    assert f"<b>{count} exchanges" in elsewhere
    assert "13:30:00 to" in elsewhere
    assert "times in" in page_at(db, "/", "../../nowhere")


@pytest.mark.parametrize("query", ["figure=everything", "figure=faulty&of=%7B", 'figure=blocked&of={"tool":"pay"}'])
def test_an_unknown_figure_or_key_is_refused_by_name(ui, query):
    answer = ui.get(f"/exchanges?{query}")
    assert answer.status == 400
    assert re.search("figure is|of is", answer.body.decode())


def test_a_change_mark_opens_its_diff_and_no_filter_that_would_not_apply(tmp_path):
    def served(n):
        one = samples.exchange(started_at=START + 60 * n, conversation_id=f"talk-{n}")
        return replace(one, attempts=(replace(one.attempts[0], model="<new>" if n >= 10 else "old"),))

    write_all(db := str(tmp_path / "changed.db"), [served(n) for n in range(20)])
    href = html.unescape(re.search(r'class="change" href="([^"]*)', page_at(db, "/?last=all"))[1])
    page = page_at(db, f"{href}&tool=pay")
    assert re.findall(r"<span>(.)</span><span>(.*?)</span></pre>", page) == [("-", "old"), ("+", "&lt;new&gt;")]
    assert "pay" not in page
    assert "Nothing changed" in page_at(db, "/changes?last=1h")


def test_a_tools_list_names_its_own_failures_and_not_its_neighbours(tmp_path):
    results = tuple(NewResult(tool, f"c{at}", True) for at, tool in enumerate(("mail", "pay", "pay")))
    write_all(db := str(tmp_path / "r.db"), [replace(mixed.traffic(1, seed=3)[0], results=results)])
    for query, expected_badge in (
        ("", " 3 results failed"),
        ("?figure=failed_results&tool=pay", "pay 2 results failed"),
    ):
        assert expected_badge in re.sub("<[^>]*>", "", page_at(db, f"/exchanges{query}"))
