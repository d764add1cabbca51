"""The Approvals page, over HTTP and in real Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import openai
import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

from tests.approvals.desk import LARGE, Client, Desk, fresh
from tests.support import sdks, wire
from tests.support.programs import program
from tests.support.proxy import callgate, eventually
from tests.ui.conftest import running_ui
from tests.ui.test_browser import QUIET

TOKEN = "0123456789abcdef-token"
ANSWERING = {"env": {"CALLGATE_UI_TOKEN": TOKEN}}
MANUAL = Path(__file__).parents[2] / "docs/asking.md"


@pytest.fixture(scope="module")
def ui(proxy):
    with running_ui(proxy.db, "--approvals", **ANSWERING) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


def signed_in(browser, ui, width=1280):
    page = browser.new_page(base_url=ui.url, viewport={"width": width, "height": 800})
    page.goto("/approvals")
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("heading", name="Approvals")).to_be_visible()
    return page


def test_it_will_not_answer_without_a_token_even_on_loopback(proxy):
    done = callgate("ui", "--db", proxy.db, "--port", 0, "--approvals", timeout=30)
    assert (done.returncode, "CALLGATE_UI_TOKEN" in done.stderr) == (2, True)


def test_only_a_signed_in_page_of_a_view_that_answers_can_answer(proxy, model, desk, ui):
    def post(view, headers, **fields):
        form = {"id": approval.id, "answer": "approve", **fields}
        return view.get("/approvals", headers, "POST", urlencode(form)).status

    model.play(wire.reply("chat", LARGE))
    client = Client(proxy, fresh())
    approval, bearer = desk.waiting(), {"authorization": f"Bearer {TOKEN}"}
    cookie = {"cookie": ui.get(f"/?token={TOKEN}").headers["set-cookie"].partition(";")[0]}
    key = re.search(r'name="key" value="(\w+)"', ui.get("/approvals", cookie).body.decode())[1]
    assert post(ui, {}, key=key) == 401
    assert post(ui, cookie) == post(ui, cookie, key="guess") == 403
    assert post(ui, {**cookie, "sec-fetch-site": "same-site"}, key=key) == 403
    assert post(ui, bearer, answer="maybe") == post(ui, bearer, reason="x" * 2001) == post(ui, bearer, id="0") == 400
    with running_ui(proxy.db, **ANSWERING) as read_only:
        assert post(read_only, bearer, key=key) == 403
        shown = read_only.get("/approvals", bearer).body.decode()
        assert approval.id in shown
        assert key not in shown
    assert desk.pending == [approval]
    assert post(ui, cookie, key=key) == 303
    assert post(ui, bearer, answer="refuse") == 409
    assert client.calls == [LARGE]


def test_on_a_phone_the_page_updates_by_itself_and_keeps_a_half_typed_reason(browser, proxy, model, desk, ui):
    hostile = "<img src=x onerror=alert(1)>" + "W" * 300
    model.play(wire.reply("chat", LARGE, ("get_weather", {"city": hostile})))
    page, complaints = signed_in(browser, ui, width=375), []
    page.on("console", lambda said: said.type != "error" or complaints.append(said.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    first = Client(proxy, fresh(prompt=hostile))
    earlier = desk.waiting()
    second = Client(proxy, fresh())
    cards = page.locator(".approval")
    expect(cards).to_have_count(2, timeout=20_000)
    expect(cards.first.locator(".said")).to_have_text(hostile)
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    reason = cards.last.get_by_label("Reason")
    reason.fill("Wrong acc")
    reason.press("Enter")
    desk.answer(earlier)
    expect(cards).to_have_count(1, timeout=20_000)
    expect(reason).to_be_focused()
    page.keyboard.type("ount.")
    assert len(desk.pending) == 1
    page.get_by_role("button", name="Refuse").click()
    assert "the operator refused: Wrong account." in second.error["message"]
    assert first.calls[0] == LARGE
    expect(page.locator("#ended tbody tr").first).to_contain_text("Wrong account.", timeout=20_000)
    page.close()
    assert complaints == []


def test_with_the_manuals_policy_a_small_refund_passes_and_a_large_one_waits_for_a_yes(browser, serve, upstream):
    def refund(amount):
        upstream.play(wire.reply("chat", ("refund_order", {"order_id": "A-17", "amount": amount})))
        schema = {"type": "object", "properties": {"order_id": {"type": "string"}, "amount": {"type": "number"}}}
        request = wire.request("chat", tools={"refund_order": schema}, prompt=f"Refund {amount} on A-17.")
        # The SDK gives up on each try after a second, so it is a retry that gets the call.
        with openai.OpenAI(base_url=proxy.url, api_key="k", timeout=1 if amount > 200 else 60, max_retries=30) as agent:
            return sdks.calls_in(agent.chat.completions.create(**request))

    section = MANUAL.read_text(encoding="utf-8").partition("\n## An operator\n")[2]
    proxy = serve(upstream.url, policy=yaml.safe_load(re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1]))
    desk = Desk(proxy.db)
    assert refund(40) == [("refund_order", {"order_id": "A-17", "amount": 40})]
    with running_ui(proxy.db, "--approvals", **ANSWERING) as ui, ThreadPoolExecutor() as threads:
        page = signed_in(browser, ui)
        agent = threads.submit(refund, 750)
        card = page.locator(".approval")
        expect(card).to_contain_text("750", timeout=30_000)
        expect(card).to_contain_text("The refund is above 200.")
        eventually(lambda: desk.rows("select 1 from exchanges where status = 499"))
        assert not agent.done()
        page.get_by_label("Your name").fill("Ada")
        card.get_by_role("button", name="Approve").click()
        assert agent.result(60) == [("refund_order", {"order_id": "A-17", "amount": 750})]
        assert len(upstream.received) == 1

        delivered = "select verdict from calls where verdict in ('allowed', 'approved') order by verdict"
        eventually(lambda: desk.rows(delivered) == [("allowed",), ("approved",)])
        assert desk.rows("select status, answered_by, tool from approvals") == [("approved", "Ada", "refund_order")]
        page.locator("#ended tbody a").click()
        expect(page.locator(":target")).to_contain_text("The operator (Ada) approved after")
        page.close()
