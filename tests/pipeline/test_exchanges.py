import asyncio
import json
import threading
from contextlib import closing
from unittest.mock import ANY

import pytest

from callgate.core.http import HttpRequest
from callgate.guard.loading import load_policy
from callgate.pipeline.context import ClientRequest
from callgate.pipeline.pipeline import Pipeline
from callgate.pipeline.ports import Dependencies
from tests.support import sdks, wire
from tests.support.proxy import eventually
from tests.support.upstream import HANG_UP, STALL, Scripted
from tests.support.wire import BAD, GOOD, PATHS, TRANSFER, WEATHER

every_dialect = pytest.mark.parametrize("dialect", wire.DIALECTS)
CHAT = PATHS["chat"]


def recorded(proxy, answer, sql):
    return eventually(lambda: proxy.rows(sql, answer.headers["x-callgate-exchange"]))


def verdicts(proxy, answer):
    return [
        verdict for (verdict,) in recorded(proxy, answer, "select verdict from calls where exchange_id = ? order by id")
    ]


def split_after_text(dialect, *calls):
    events = wire.events(dialect, *calls, text="On it.")
    cut = max(place for place, event in enumerate(events) if '"it."' in json.dumps(event)) + 1
    return wire.sse(events[:cut]), wire.sse(events[cut:])


def read_until(response, wanted):
    body = b""
    while wanted not in body:
        piece = response.read1()
        assert piece, body
        body += piece
    return body


@every_dialect
def test_text_reaches_the_client_while_the_upstream_is_still_writing(guarded, model, dialect):
    go_on = threading.Event()
    before, after = split_after_text(dialect, GOOD)
    model.play(Scripted([before, go_on, after]))
    with closing(guarded.open(PATHS[dialect], wire.request(dialect, stream=True))) as connection:
        response = connection.getresponse()
        early = read_until(response, b"it.")
        go_on.set()
        assert b"set_priority" not in early
        assert sdks.calls_in(sdks.final(dialect, early + response.read())) == [GOOD]


def test_a_block_says_what_is_allowed_and_tells_sdks_not_to_retry(guarded, model):
    model.play(wire.reply("chat", BAD))
    answer = guarded.send(CHAT, wire.request("chat"))
    error = answer.json()["error"]
    assert (answer.status, answer.headers["x-should-retry"]) == (422, "false")
    assert error["message"] == 'set_priority: /priority is "urgent"; allowed: "low", "medium", "high"'
    assert error["exchange_id"] == answer.headers["x-callgate-exchange"]
    assert verdicts(guarded, answer) == ["reasked", "reasked", "blocked"]


@pytest.mark.parametrize(
    "second",
    [Scripted([b"{}"], 503), b"not json", Scripted([b'{"id"', HANG_UP]), wire.reply("chat")],
    ids=["an error status", "unreadable", "broken off", "empty"],
)
def test_when_a_reask_fails_the_first_block_stands(guarded, model, second):
    model.play(wire.reply("chat", BAD), second)
    answer = guarded.send(CHAT, wire.request("chat"))
    assert (answer.status, answer.json()["error"]["code"], len(model.received)) == (422, "invalid_enum", 2)
    assert verdicts(guarded, answer) == ["blocked"]


def test_a_reask_survives_a_connection_that_the_upstream_dropped(guarded, model):
    def drop(received):
        raise ConnectionResetError

    model.play(wire.reply("chat", BAD), drop, wire.reply("chat", GOOD))
    assert guarded.send(CHAT, wire.request("chat")).status == 200
    model.play(drop, wire.reply("chat", GOOD))
    assert (guarded.send(CHAT, wire.request("chat")).status, len(model.received)) == (502, 1)


@pytest.mark.parametrize("stream", [False, True])
def test_an_upstream_error_comes_back_unchanged_and_is_not_retried(guarded, model, stream):
    model.play(Scripted([b'[{"error": "slow down"}]'], 429, {"retry-after": "3"}))
    answer = guarded.send(CHAT, wire.request("chat", stream))
    assert (answer.status, answer.headers["retry-after"], answer.body) == (429, "3", b'[{"error": "slow down"}]')
    assert len(model.received) == 1


def test_a_late_429_is_still_a_429(guarded, model):
    def late(received):
        threading.Event().wait(1)
        return Scripted([b"{}"], 429)

    model.play(late)
    assert guarded.send(CHAT, wire.request("chat", stream=True)).status == 429


def test_a_redirect_is_not_passed_on(guarded, model):
    model.play(Scripted([b""], 307, {"location": f"{model.url}/elsewhere"}))
    answer = guarded.send(CHAT, wire.request("chat"))
    assert (answer.status, answer.json()["error"]["code"], len(model.received)) == (502, "redirected", 1)


def test_a_sensitive_call_is_in_the_database_before_the_client_has_it(guarded, model):
    model.play(wire.reply("chat", TRANSFER))
    answer = guarded.send(CHAT, wire.request("chat"))
    sql = "select tool, verdict from calls where exchange_id = ?"
    assert guarded.rows(sql, answer.headers["x-callgate-exchange"]) == [("transfer", "allowed")]


def test_a_client_that_leaves_cancels_the_upstream_request_and_is_recorded(guarded, model):
    model.abandoned.clear()
    model.play(Scripted([split_after_text("chat")[0], STALL]))
    with closing(guarded.open(CHAT, wire.request("chat", stream=True))) as connection:
        response = connection.getresponse()
        read_until(response, b"it.")
        response.close()
    assert model.abandoned.wait(20)
    assert recorded(guarded, response, "select error_code from exchanges where id = ?") == [("client_left",)]


def test_a_stream_ends_for_the_client_although_the_upstream_never_closes_it(guarded, model):
    model.play(Scripted([wire.reply("chat", GOOD, stream=True), STALL]))
    assert sdks.calls_in(sdks.final("chat", guarded.send(CHAT, wire.request("chat", stream=True)).body)) == [GOOD]


@every_dialect
def test_keep_alives_hold_a_stream_open_through_a_slow_reask(guarded, model, dialect):
    go_on = threading.Event()
    first = wire.reply(dialect, BAD, stream=True)
    model.play(Scripted([first[:40], go_on, first[40:]]), wire.reply(dialect, GOOD, text="Done.", stream=True))
    with closing(guarded.open(PATHS[dialect], wire.request(dialect, stream=True))) as connection:
        response = connection.getresponse()
        early = read_until(response, {"chat": b": keep", "messages": b"ping", "responses": b"in_progress"}[dialect])
        go_on.set()
        final = sdks.final(dialect, early + response.read())
    assert (sdks.text_in(final), sdks.calls_in(final)) == ("Done.", [GOOD])


def test_the_approver_gets_the_judged_call_and_its_token(guarded, model, approver):
    model.play(wire.reply("chat", GOOD, WEATHER))
    approver.play({"approve": True})
    answer = guarded.send("/runs/nightly" + CHAT, wire.request("chat"), {"x-callgate-conversation": "c1"})
    (asked,) = approver.received
    assert asked.headers["authorization"] == "Bearer open-sesame"
    assert asked.json() == {
        "idempotency_key": ANY,
        "last_user_message": ANY,
        "end_user": None,
        "exchange_id": answer.headers["x-callgate-exchange"],
        "run": "nightly",
        "conversation_id": "c1",
        "model": "m",
        "tool": "get_weather",
        "tool_call_id": answer.json()["choices"][0]["message"]["tool_calls"][1]["id"],
        "arguments": {"city": "Oslo"},
    }


@pytest.mark.parametrize(
    ("decision", "reason"),
    [
        ({"approve": False, "reason": "not today"}, "not today"),
        ({"approve": "true"}, "did not answer"),
        ({"approve": 1}, "did not answer"),
        (b'{"approve": false, "approve": true}', "did not answer"),
        (Scripted([b'{"approve": true}'], 500), "HTTP 500"),
        (Scripted([b'{"approve": true}'], 307, {"location": "/approve"}), "HTTP 307"),
        (Scripted([b"{", HANG_UP]), "cannot be reached"),
        (Scripted([STALL]), "within 1.5 s"),
    ],
)
def test_anything_but_approval_blocks_the_whole_reply(guarded, model, approver, decision, reason):
    model.play(wire.reply("chat", GOOD, WEATHER))
    approver.play(decision)
    answer = guarded.send(CHAT, wire.request("chat"))
    assert (answer.status, answer.json()["error"]["code"]) == (422, "approval_refused")
    assert reason in answer.json()["error"]["message"]
    assert verdicts(guarded, answer) == ["withheld", "blocked"]


def test_nobody_is_asked_about_a_reply_that_is_blocked_anyway(guarded, model, approver):
    model.play(wire.reply("chat", WEATHER, ("transfer", {"amount": 900})))
    approver.play({"approve": True})
    assert (guarded.send(CHAT, wire.request("chat")).status, approver.received) == (422, [])


def test_a_stream_stays_alive_while_the_approver_thinks(guarded, model, approver):
    decided = threading.Event()
    model.play(wire.reply("chat", WEATHER, stream=True))
    approver.play(Scripted([decided, b'{"approve": true}']))
    with closing(guarded.open(CHAT, wire.request("chat", stream=True))) as connection:
        response = connection.getresponse()
        early = read_until(response, b": keep-alive")
        decided.set()
        assert b"Oslo" not in early
        assert sdks.calls_in(sdks.final("chat", early + response.read())) == [WEATHER]


def test_observing_forwards_every_byte_at_once_and_records_what_enforcing_would_find(serve, upstream):
    proxy, go_on = (
        serve(upstream.url, "--mode", "observe", policy={"tools": {"transfer": {"deny": True}}}),
        threading.Event(),
    )
    sent = wire.reply("chat", BAD, TRANSFER, stream=True).replace(b"\n", b"\r\n")
    upstream.play(Scripted([sent[:-40], go_on, sent[-40:], STALL]))
    with closing(proxy.open(CHAT, wire.request("chat", stream=True))) as connection:
        response = connection.getresponse()
        early = read_until(response, sent[:-40])
        go_on.set()
        assert early + read_until(response, b"[DONE]\r\n\r\n") == sent
        response.close()  # as the SDKs do, before the body has ended
    assert verdicts(proxy, response) == ["flagged", "flagged"]
    assert proxy.rows("select code from findings order by code") == [("invalid_enum",), ("tool_denied",)]
    assert proxy.rows("select error_code from exchanges") == [(None,)]
    assert "disarms" in proxy.log


def test_an_observer_that_fails_does_not_cost_the_recording_its_exchange():
    class Around:
        async def send(self, *reply):
            pass

        async def record(self, exchange):
            self.recorded = exchange

    around = Around()
    pipeline = Pipeline(Dependencies(around, None, [lambda _: 1 / 0]), None, load_policy(None))
    with pytest.raises(ZeroDivisionError):
        asyncio.run(pipeline.handle(ClientRequest(HttpRequest("POST", CHAT, body=b"{")), around))
    assert around.recorded.status == 400
