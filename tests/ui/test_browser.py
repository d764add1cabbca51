"""In real Chromium. Any complaint of the browser's, such as a breach of the content policy, fails the test."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program
from tests.ui.traffic import HOSTILE

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser, ui):
    page, complaints = browser.new_page(base_url=ui.url, viewport={"width": 1280, "height": 800}), []
    page.on("console", lambda said: said.type != "error" or "401" in said.text or complaints.append(said.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or complaints.append(request.url))
    yield page
    page.close()
    assert complaints == []


def test_two_clicks_lead_from_an_invented_value_to_the_argument_and_the_reask(page):
    page.goto("/")
    page.get_by_role("link", name='"urgent"').click()
    page.locator("tbody tr", has_text="urgent").click()
    exchange = page.locator(":target")
    expect(exchange.locator("mark")).to_have_text('"priority": "urgent"')
    first, second = (attempt.bounding_box() for attempt in exchange.locator(".attempt").all())
    assert first["y"] == second["y"]
    assert first["x"] < second["x"]


def test_a_bar_lists_the_exchanges_of_its_time(page):
    page.goto("/?run=release-41")
    bar = page.get_by_role("group", name="Exchanges over time").locator("a").first
    counted = sum(map(int, re.findall(r": (\d+)", bar.locator("title").text_content())))
    bar.click()
    expect(page.locator("tbody tr")).to_have_count(counted)


def test_the_filter_form_keeps_the_other_filters(page):
    page.goto("/exchanges?run=release-41&last=24h")
    page.get_by_label("Verdict").select_option("blocked")
    page.get_by_role("button", name="Filter").click()
    page.wait_for_url("**/exchanges?verdict=blocked&run=release-41&last=24h")
    expect(page.locator("tbody tr")).to_contain_text(["refund_order"])


def test_a_fault_shows_its_outcome_and_the_retry(page, recorded):
    page.goto(f"/exchanges/{recorded.ids['faulted'][0]}")
    expect(page.locator(".note", has_text="server_error").first).to_contain_text("retried")
    expect(page.locator(".who").last).to_have_text("Retry")


def test_a_benchmark_run_opens_down_to_a_trial_and_compares(page):
    page.goto("/runs")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("tbody tr").first).to_contain_text("Trials passed")
    page.go_back()
    page.locator("tbody tr").first.click()
    expect(page.locator(".square")).to_have_count(4)
    page.locator(".square").nth(1).click()
    expect(page.locator("main")).to_contain_text("trial 2")


def test_hostile_text_stays_text(page, recorded):
    for path in ("/", "/exchanges?q=pwned", f"/exchanges/{recorded.ids['hostile'][0]}"):
        page.goto(path)
        assert HOSTILE in page.locator("main").text_content()
        assert page.locator("main script, main img").count() == 0
        assert page.evaluate("window.pwned") is None


def test_the_keyboard_alone_searches_and_opens_a_conversation(page):
    page.goto("/")
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_text("Skip to the content")
    page.keyboard.press("/")
    page.keyboard.type("jk", delay=1)  # letters, while in a field
    expect(page.locator("#search")).to_have_value("jk")
    page.locator("#search").fill("退款")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.keyboard.press("j")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("Above 500 needs a person.")


def test_the_theme_follows_the_system_until_it_is_switched(page):
    def is_dark():
        return page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128")

    page.goto("/runs")
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.keyboard.press("t")
    page.reload()
    assert not is_dark()


def test_no_page_is_wider_than_a_phone(page, recorded):
    page.set_viewport_size({"width": 375, "height": 700})
    talks = [f"/exchanges/{recorded.ids[story][0]}" for story in ("hostile", "reasked")]
    for path in ("/", "/exchanges?since=2001-01-01T00:00:00", "/runs", *talks):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path


def test_long_names_push_no_column_out_of_the_overview(page):
    page.goto("/")
    assert page.evaluate("[...document.querySelectorAll('.scroll')].filter(e => e.scrollWidth > e.clientWidth)") == []


def test_signing_in_leads_to_the_page_that_was_asked_for(start_ui, page, recorded):
    address = start_ui(recorded.db, "--token", "пароль & 0123456789").url + "/exchanges?verdict=blocked"
    page.goto(address)
    for token, expected in (("wrong", "That is not the token."), ("пароль & 0123456789", "refund_order")):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text(expected)
    assert page.url == address
