import html
import json
import re
from collections import deque
from datetime import datetime
from functools import partial
from urllib.parse import parse_qs, quote, urlsplit

import pytest

from callgate.core.http import HttpRequest
from callgate.recording.writing.batch import write_all
from tests.recording import samples
from tests.support import wire
from tests.support.proxy import API_KEY, eventually
from tests.ui import traffic


def links(page):
    return [html.unescape(href).partition("#")[0] for href in re.findall(r'href="(/[^"]*)"', page)]


def listed(page):
    return re.findall(r'data-stop href="/exchanges/(\w+)', page)


def test_every_kind_of_link_leads_to_a_page_with_recorded_text_escaped(ui):
    waiting, seen = deque(["/"]), set()
    while waiting:
        page = ui.text(path := waiting.popleft())
        assert API_KEY not in page
        if not page.startswith("<!doctype"):
            continue
        assert not re.search("<script>|<img src=x|<i>|\u202e|\x00", page), path
        for href in links(page):
            parts = urlsplit(href)
            names = sorted(parse_qs(parts.query))
            if len(names) <= 3 and (kind := (parts.path, *names)) not in seen:
                seen.add(kind)
                waiting.append(href)
    assert {"/", "/exchanges", "/runs", "/trials", "/conversation"} <= {path for path, *_ in seen}


@pytest.mark.parametrize(
    ("query", "story", "place"),
    [
        ("verdict=blocked&run=release-41", "blocked", 1),
        ("code=http_503", "overloaded", 0),
        ("tool=set_priority&code=invalid_enum&verdict=reasked&model=atlas-large", "reasked", 1),
        ("only=results&run=release-41", "failed_tool", 1),
        ("only=faults", "faulted", 0),
        (f"q={quote('ПОГОДА в москве')}&run=release-41", "failed_tool", 0),
        (f"q={quote('退款')}&last=1h", "blocked", 0),
    ],
)
def test_a_filter_lists_just_what_it_names(ui, recorded, query, story, place):
    assert listed(ui.text(f"/exchanges?{query}")) == [recorded.ids[story][place]]


@pytest.mark.parametrize("query", ["", "since=2026-11-01T00:07:00&until=2026-11-01T02:38:00"])
def test_every_bar_lists_what_it_counts_on_the_night_that_repeats_an_hour(start_ui, tmp_path, query):
    midnight = datetime.fromisoformat("2026-11-01T00:00-04:00").timestamp()
    write_all(db := tmp_path / "night.db", [samples.exchange(started_at=midnight + 60 * n) for n in range(240)])
    ui = start_ui(db, env={"TZ": "EST5EDT,M3.2.0,M11.1.0"})
    bars = re.findall(r'<a href="([^"]*)">\s*<title>[^<]*answered: (\d+)', ui.text(f"/?{query}"))
    lists = [listed(ui.text(html.unescape(href))) for href, _ in bars]
    assert [len(ids) for ids in lists] == [int(count) for _, count in bars]
    assert len(set().union(*lists)) == (211 if query else 240)


@pytest.mark.parametrize("path", ["/", "/exchanges"])
def test_filters_that_match_nothing_say_so(ui, path):
    for query in ("until=2001-01-01T00:00", "model=%00%ED%A0%80", "q=%22%2A"):
        assert "Nothing matches" in ui.text(f"{path}?{query}")


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/?since=yesterday", 400, "write a time like"),
        ("/?until=0001-01-01", 400, "write a time like"),
        ("/?last=9y", 400, "allowed: 1h"),
        ("/exchanges?before=" + "9" * 30, 400, "not a whole number"),
        ("/exchanges/zzz", 404, "No exchange"),
        ("/conversation", 404, "No conversation"),
        ("/trials?run=release-41", 404, "No benchmark run"),
        ("/compare?a=release-41&b=typo", 404, "typo"),
    ],
)
def test_a_bad_address_gets_a_page_that_says_why(ui, path, status, said):
    answer = ui.get(path)
    assert answer.status == status
    assert said in answer.body.decode()


def test_the_start_of_an_id_opens_its_exchange(ui, recorded):
    whole = recorded.ids["reasked"][1]
    assert ui.get(f"/exchanges?q={whole[:14]}").headers["location"] == f"/exchanges/{whole}#{whole}"
    assert f'id="{whole}"' in ui.text(f"/exchanges/{whole[:14]}")


def test_raw_bodies_are_plain_text_and_of_the_attempt_asked_for(ui, recorded):
    path = f"/exchanges/{recorded.ids['reasked'][1]}"
    assert ui.get(f"{path}/reply").headers.get_content_type() == "text/plain"
    assert "urgent" in ui.text(f"{path}/reply?attempt=1")
    assert "urgent" not in ui.text(f"{path}/reply")
    own, reask = (json.loads(ui.text(f"{path}/request{query}"))["messages"] for query in ("", "?attempt=2"))
    assert len(reask) == len(own) + 2
    assert ui.get(f"{path}/reply?attempt=3").status == 404


def test_it_follows_a_proxy_that_is_writing_on_either_engine(serve, upstream, start_ui, database):
    proxy = serve(upstream.url, db=database, policy=traffic.POLICY)
    ui = start_ui(database)
    assert "Nothing recorded yet" in ui.text("/")
    assert "No runs yet" in ui.text("/runs")
    chat = partial(traffic.Chat, proxy, upstream)
    traffic.clean(partial(chat, run="a"))
    ids = traffic.reasked(partial(chat, run="b")).ids
    eventually(lambda: len(listed(ui.text("/exchanges"))) == 5)
    pages = [ui.text(path) for path in ("/", "/exchanges?q=urgent", f"/exchanges/{ids[0]}", "/compare?a=a&b=b")]
    assert "66.7%" in pages[0]  # two of three first attempts
    assert "<mark>urgent</mark>" in pages[1]
    assert "Attempt 2" in pages[2]
    assert "within noise" in pages[3]
    assert "pg-s3cret" not in "".join([*pages, ui.text("/runs"), ui.stop()])


@pytest.mark.parametrize("record", ["full", "metadata"])
def test_every_dialect_shows_its_verdicts_and_no_more_than_was_kept(serve, upstream, start_ui, record):
    proxy, ids = serve(upstream.url, policy={"record": record}), []
    for dialect in wire.DIALECTS:
        upstream.play(*(wire.reply(dialect, call, stream=True, reasoning="Hmm.") for call in (wire.BAD, wire.GOOD)))
        ids.append(proxy.send(wire.PATHS[dialect], wire.request(dialect, stream=True)).headers["x-callgate-exchange"])
    proxy.stop()
    ui = start_ui(proxy.db)
    for page in (ui.text(f"/exchanges/{one}") for one in ids):
        assert "invalid_enum" in page
        assert [text in page for text in ("Please see to it.", "Hmm.", "urgent")] == [record == "full"] * 3
        assert "/priority" in page
    assert "invalid_enum: /priority" in ui.text("/exchanges")
    assert ("(not kept)" in ui.text("/")) == ("no text to search" in ui.text("/exchanges?q=zz")) == (record != "full")


def test_the_list_quotes_what_a_failing_upstream_said(ui):
    assert "The model is overloaded." in ui.text("/exchanges?code=http_503")


def test_long_lists_and_conversations_come_in_pages_that_miss_nothing(start_ui, tmp_path):
    exchanges = list(samples.talk(70, words=4, conversation_id="long"))
    exchanges.append(samples.exchange(dialect="chat", request=HttpRequest("POST", "/v1/x", body=b"\xff{")))
    write_all(str(tmp_path / "long.db"), exchanges)
    ui = start_ui(tmp_path / "long.db")

    def walk(path, found):
        page = ui.text(path)
        onward = re.search(r'rel="next" href="([^"#]*)', page)
        return found(page) + (walk(html.unescape(onward[1]), found) if onward else [])

    assert walk("/exchanges", listed) == [exchange.id for exchange in reversed(exchanges)]
    assert set(walk("/conversation?id=long", re.compile(r'exchange" id="(\w+)').findall)) == {
        exchange.id for exchange in exchanges[:-1]
    }
    assert "Turn" in ui.text(f"/exchanges/{exchanges[-1].id}")


def test_a_recording_that_goes_away_gets_a_page_not_a_traceback(start_ui, tmp_path):
    write_all(str(db := tmp_path / "gone.db"), [samples.exchange()])
    ui = start_ui(db)
    db.unlink()
    assert ui.get("/").status == 503
    assert "Traceback" not in ui.stop()
