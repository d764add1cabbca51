"""Stateful turns, straight after the previous reply and after a restart."""

import asyncio
from contextlib import closing

import pytest

from callgate.core.exchanges import Handover
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.threads import Thread
from callgate.dialects import DIALECTS
from callgate.pipeline.threads import Threads
from tests.support import sdks, wire
from tests.support.proxy import eventually
from tests.support.upstream import STALL, Scripted
from tests.support.wire import BAD, GOOD, PATHS, TRANSFER, WEATHER

POLICY = {"on_block": "message", "tools": {"transfer": {"sensitive": True, "after": ["get_weather"]}}}
stateful = pytest.mark.parametrize("dialect", ["responses", "messages"])


@pytest.fixture(params=["at once", "after a restart"])
def talk(request, serve, upstream):
    """Sends one turn, to a proxy that may have been restarted since the last."""
    proxies = []

    def send(path, body, *replies):
        if not proxies or request.param == "after a restart":
            assert not proxies or proxies[-1].stop() == 0
            proxies.append(serve(upstream.url, policy=POLICY))
        upstream.play(*replies)
        return proxies[-1].send(path, body)

    return send


def opening(dialect, stream=False):
    return wire.request(dialect, stream, **({"thread": {"type": "create"}} if dialect == "messages" else {}))


def continuing(dialect, previous_id, call_id=None):
    if dialect == "responses":
        result = {"input": [{"type": "function_call_output", "call_id": call_id, "output": "sunny"}]} if call_id else {}
        return wire.request(dialect, previous_response_id=previous_id, **result)
    content = [{"type": "tool_result", "tool_use_id": call_id, "content": "sunny"}] if call_id else "Go on."
    return wire.request(
        dialect, tools={}, prompt=content, thread={"type": "continue", "previous_message_id": previous_id}
    )


def last_call_id(dialect, whole):
    return whole["output"][-1]["call_id"] if dialect == "responses" else whole["content"][-1]["id"]


def calls(dialect, answer, stream=False):
    return sdks.calls_in(sdks.final(dialect, answer.body, stream))


@stateful
def test_tools_and_history_come_from_earlier_turns(talk, dialect):
    path, first = PATHS[dialect], wire.document(dialect, WEATHER, reply_id="one")
    talk(path, opening(dialect), first)
    talk(
        path,
        continuing(dialect, "one", last_call_id(dialect, first)),
        wire.reply(dialect, text="Sunny.", reply_id="two"),
    )
    answer = talk(path, continuing(dialect, "two"), wire.reply(dialect, BAD), wire.reply(dialect, GOOD, TRANSFER))
    assert calls(dialect, answer) == [GOOD, TRANSFER]


@stateful
def test_after_a_reask_the_id_that_the_client_holds_leads_to_the_accepted_attempt(talk, upstream, dialect):
    rejected = wire.reply(dialect, BAD, text="On it.", reply_id="rejected", stream=True)
    accepted = wire.document(dialect, GOOD, reply_id="accepted")
    call_id = last_call_id(dialect, accepted)
    answer = talk(PATHS[dialect], opening(dialect, True), rejected, wire.sse(wire.events_of(dialect, accepted)))
    assert sdks.final(dialect, answer.body).id == "rejected"
    talk(PATHS[dialect], continuing(dialect, "rejected", call_id), wire.reply(dialect, text="Done."))
    assert upstream.received[0].json() == continuing(dialect, "accepted", call_id)


@stateful
def test_a_blocked_call_is_answered_in_the_next_request(talk, upstream, dialect):
    blocked = wire.document(dialect, TRANSFER, reply_id="one")
    assert calls(dialect, talk(PATHS[dialect], opening(dialect), blocked)) == []
    talk(PATHS[dialect], continuing(dialect, "one"), wire.reply(dialect, text="I see."))
    owed, own = upstream.received[0].json()["input" if dialect == "responses" else "messages"]
    assert last_call_id(dialect, blocked) in str(owed)
    assert own["role"] == "user"


def test_a_conversation_is_never_reasked_and_its_blocked_calls_are_answered_once(talk, upstream):
    path, turn = PATHS["responses"], wire.request("responses", conversation="conv_1")
    talk("/v1/conversations", {}, {"id": "conv_1"})
    talk(path, turn, wire.reply("responses", BAD))
    assert len(upstream.received) == 1
    weather = wire.document("responses", WEATHER)
    talk(path, turn, weather)
    assert [item.get("type") for item in upstream.received[0].json()["input"]] == ["function_call_output", None]
    result = [{"type": "function_call_output", "call_id": last_call_id("responses", weather), "output": "sunny"}]
    assert calls("responses", talk(path, {**turn, "input": result}, wire.reply("responses", TRANSFER))) == [TRANSFER]
    assert upstream.received[0].json()["input"] == result


def test_a_conversations_turn_is_in_the_database_before_its_reply_ends(guarded, model):
    model.play(wire.reply("responses", text="Hello."))
    answer = guarded.send(PATHS["responses"], wire.request("responses", conversation="conv_2"))
    assert guarded.rows("select status from exchanges where id = ?", answer.headers["x-callgate-exchange"]) == [(200,)]


@stateful
def test_an_unknown_history_blocks_protected_tools_only(guarded, model, dialect):
    model.play(wire.reply(dialect, TRANSFER))
    assert guarded.send(PATHS[dialect], continuing(dialect, "never_seen")).json()["error"]["code"] == "cannot_check"
    model.play(wire.reply(dialect, GOOD))
    assert calls(dialect, guarded.send(PATHS[dialect], continuing(dialect, "never_seen"))) == [GOOD]


def test_a_responses_turn_that_names_no_tools_has_those_of_the_turn_before(talk):
    talk(PATHS["responses"], opening("responses"), wire.reply("responses", text="Hello.", reply_id="one"))
    turn = wire.request("responses", tools={}, previous_response_id="one")
    answer = talk(PATHS["responses"], turn, wire.reply("responses", BAD), wire.reply("responses", GOOD))
    assert calls("responses", answer) == [GOOD]


def test_calls_whose_client_left_before_their_approval_are_answered_in_the_conversation(guarded, model, approver):
    path, turn = PATHS["responses"], wire.request("responses", conversation="conv_3")
    model.play({"id": "conv_3"}, wire.reply("responses", WEATHER), wire.reply("responses", text="Hello."))
    approver.play(Scripted([STALL]))
    guarded.send("/v1/conversations", {})
    with closing(guarded.open(path, turn)):
        eventually(lambda: approver.received)
    eventually(lambda: guarded.rows("select 1 from exchanges where status = 499"))
    guarded.send(path, turn)
    assert [item.get("type") for item in model.received[-1].json()["input"]] == ["function_call_output", None]


def test_one_huge_thread_leaves_the_others_in_memory():
    threads = Threads(recorder=None)
    for key, size_bytes in (("small", 100), ("huge", 10**9)):
        threads.remember(Thread(), Request(), Reply(text=key), [], Handover(key, None), size_bytes)
    assert asyncio.run(threads.recall("small", DIALECTS["responses"])).handover.key == "small"
