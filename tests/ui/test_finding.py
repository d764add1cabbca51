"""Finding one's way among long real names, many runs and ids that start alike."""

import html
import re

import pytest
from playwright.sync_api import expect

from callgate.core.exchanges import Trial
from callgate.core.verdicts import Finding, Ruling
from callgate.recording.writing.batch import write_all
from tests.cli.test_shortening import MODELS, TOOLS
from tests.recording import samples
from tests.support.proxy import callgate
from tests.ui.conftest import running_ui
from tests.ui.test_browser import browser  # noqa: F401

TOKEN = "0123456789abcdef"
BEARER = {"authorization": f"Bearer {TOKEN}"}


def played(run, suite, passed, cases="abcdefgh"):
    for case in cases:
        yield samples.exchange(run=run, conversation_id=f"{run}-{case}", started_at=1.8e9)
        yield Trial(run, f"{run}-{case}", suite, case, 1, 1, "en", "m", 0.0, False, passed, "")


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    wrong = (Finding("invalid_enum", "/state", "no", value='"all"'),)
    asked = "For many long years now I have been a loyal customer, and I wait for my parcel."
    made = [samples.exchange(run=f"nightly-{n}", started_at=1.7e9 + 600 * n) for n in range(210)]
    made += [
        samples.exchange(asked, calls=[Ruling(samples.call(name=tool), "flagged", wrong)], model=model)
        for tool, model in zip(TOOLS, MODELS, strict=True)
    ]
    made += [samples.exchange(conversation_id="customer-42"), *(samples.exchange(id=f"abcdef012{n}") for n in (1, 2))]
    made += [*played("old", "core", True), *played("new", "core", False), *played("other", "chains", False)]
    made += [*played("part", "core", False, "ab"), samples.exchange(calls=[Ruling(samples.call(), "allowed")], run="x")]
    write_all(path := str(tmp_path_factory.mktemp("finding") / "callgate.db"), made)
    return path


@pytest.fixture(scope="module")
def ui(db):
    with running_ui(db, "--token", TOKEN) as running:
        yield running


@pytest.fixture
def page(browser, ui):  # noqa: F811
    page, errors = browser.new_page(base_url=ui.url, viewport={"width": 1280, "height": 800}), []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.goto(f"/nowhere?token={TOKEN}")
    yield page
    page.close()
    assert errors == []


def text(ui, path):
    return ui.get(path, BEARER).body.decode()


def test_a_word_is_searched_for_though_a_name_starts_with_it(ui):
    found = text(ui, "/exchanges?q=customer")
    assert "<mark>customer</mark>" in found
    assert 'href="/conversation?id=customer-42"' in found
    assert ui.get("/exchanges?q=customer-42", BEARER).headers["location"] == "/conversation?id=customer-42"


@pytest.mark.parametrize("path", ["/exchanges?q=abcdef01", "/exchanges?q=abcdef", "/exchanges/abcdef"])
def test_an_ambiguous_id_offers_its_candidates(ui, path):
    found = text(ui, path)
    assert re.findall(r'href="/exchanges/(\w+)#', found) == ["abcdef0121", "abcdef0122"]
    assert "Nothing matches" not in found


def test_runs_of_different_work_are_warned_of_and_nothing_is_no_noise(ui, db):
    alike, part, apart = (text(ui, f"/compare?a=old&b={run}") for run in ("new", "part", "other"))
    assert ("B is worse" in alike, "Different work" in alike) == (True, False)
    assert "They share 2 cases" in part
    assert ("B is worse" in apart, "within noise" in apart, "share no case" in apart) == (False, False, True)
    row = re.search(r"Valid at first attempt.*?</tr>", text(ui, "/compare?a=nightly-1&b=x"), re.DOTALL)[0]
    assert ("not comparable" in row, "0 of 0" in row) == (True, False)
    links = {html.unescape(href) for href in re.findall(r'href="(/conversation[^"]*)"', alike)}
    assert len(links) == 16
    assert "a, trial 1" in text(ui, min(links))
    printed = callgate("log", "compare", "old", "other", "--db", db).stdout
    assert ("share no case" in printed, "noise" in printed, "worse" in printed) == (True, False, False)


def test_the_oldest_of_many_runs_can_be_compared_with_the_latest(ui, page):
    assert "of 215 runs" in text(ui, "/runs")
    page.goto("/runs?skip=150&b=old")
    page.get_by_role("button", name="Older").click()
    page.get_by_label("nightly-0 as A").check()
    page.get_by_role("button", name="Compare").click()
    page.wait_for_url("**/compare?*")
    expect(page.locator(".said a")).to_have_text(["nightly-0", "old"])


@pytest.mark.parametrize("width", [1280, 375])
def test_no_name_figure_or_matched_word_is_cut_or_off_screen(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    cut = "e => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > innerWidth"
    for path in ("/runs", "/compare?a=old&b=new", "/", "/exchanges?q=parcel"):
        page.goto(path)
        assert page.locator("td, td mark").evaluate_all(f"all => all.filter({cut}).map(e => e.innerText)") == [], path
    expect(page.locator("td mark")).to_have_text(["parcel"] * 3)
    assert all(name in page.locator("tbody").inner_text() for name in (*TOOLS, *MODELS))


def test_a_tooltip_can_be_reached_and_its_row_still_opens(page):
    page.goto("/")
    tip = page.locator("#findings td[title]").first
    tip.hover()  # which fails if something covers it
    tip.click()
    page.wait_for_url("**/exchanges?*")


def test_the_keyboard_reads_and_opens_a_bar_and_closes_a_menu(page):
    page.goto("/")
    page.get_by_text("Custom").click()
    page.get_by_label("From").focus()
    page.keyboard.press("Escape")
    expect(page.locator(".menu[open]")).to_have_count(0)
    expect(page.locator(":focus")).to_have_text("Custom")
    chart = page.get_by_role("group", name="Exchanges over time")
    expect(chart.locator("[tabindex='0']")).to_have_count(1)
    chart.locator("[tabindex='0']").focus()
    page.keyboard.press("ArrowRight")
    expect(chart.locator("a").nth(1)).to_be_focused()
    expect(page.locator(".readout:visible")).to_contain_text("answered: ")
    page.keyboard.press("Enter")
    page.wait_for_url("**/exchanges?*")


def test_filters_survive_a_range_and_a_search_and_back_shows_those_that_apply(page):
    page.goto("/exchanges?verdict=flagged")
    page.locator("[name=tool]").select_option(tool := min(TOOLS))
    page.get_by_role("link", name="All time").click()
    page.wait_for_url(f"**tool={tool}*")
    page.locator("#search").fill("parcel")
    page.keyboard.press("Enter")
    page.wait_for_url("**q=parcel*")
    assert all(part in page.url for part in ("verdict=flagged", f"tool={tool}", "last=all"))
    page.go_back()
    expect(page.locator("#search")).to_have_value("")
    page.go_back()
    expect(page.locator("select[name=tool]")).to_have_value("")


def test_signing_out_closes_every_page_and_no_other_site_can_do_it(ui, page):
    assert "set-cookie" not in ui.get("/sign-out", {"sec-fetch-site": "cross-site"}, method="POST").headers
    page.goto("/runs")
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("h1")).to_have_text("Sign in")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Sign in")
