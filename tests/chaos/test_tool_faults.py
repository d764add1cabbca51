"""A rewritten result stays rewritten, and no other result is touched."""

import json

import pytest

from callgate.dialects import DIALECTS
from tests.support import wire

ONCE = {"kind": "tool_error", "message": "Error: down", "when": {"times": 1}}
TRUE = '{"degrees": 7}'


def results_seen(dialect, received):
    return [
        result.text for message in DIALECTS[dialect].read_request(received.body).history for result in message.results
    ]


@pytest.mark.parametrize("same_ids", [False, True])
@pytest.mark.parametrize("dialect", wire.DIALECTS)
def test_it_stays_rewritten_even_if_call_ids_repeat(chaos, upstream, dialect, same_ids):
    fixed = wire.reply(dialect, wire.WEATHER)
    upstream.play(lambda _: fixed if same_ids else wire.reply(dialect, wire.WEATHER))
    system = {"chat": {}, "responses": {"instructions": "Be brief."}, "messages": {"system": "Be brief."}}[dialect]
    talk = chaos(upstream.url, ONCE).talk(dialect, **system)
    for _ in range(4):
        talk.step()
    assert results_seen(dialect, upstream.received[-1]) == ["Error: down", TRUE, TRUE]


def test_it_stays_rewritten_when_the_client_reserialises_its_history(chaos, upstream):
    upstream.play(lambda _: wire.reply("chat", wire.WEATHER))
    talk = chaos(upstream.url, ONCE).talk()
    talk.step()
    talk.step()
    function = talk.history[1]["tool_calls"][0]["function"]
    function["arguments"] = json.dumps(json.loads(function["arguments"]), indent=2)
    talk.history[2]["content"] = [{"type": "text", "text": "(shortened)"}]
    talk.step()
    assert results_seen("chat", upstream.received[-1]) == ["Error: down", TRUE]


def test_another_conversation_with_the_same_call_id_is_left_alone(chaos, upstream):
    upstream.play(wire.reply("chat", wire.WEATHER))
    rig = chaos(upstream.url, {**ONCE, "when": {"model": "m"}})
    for talk in (rig.talk(), rig.talk(prompt="Something else.", model="other")):
        talk.step()
        talk.step()
    assert results_seen("chat", upstream.received[-1]) == [TRUE]


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_a_stateful_turn_is_rewritten_and_judged(chaos, mode):
    rig = chaos("mock", ONCE, mode=mode)
    body = wire.request("responses", tools={"get_weather": wire.TOOLS["get_weather"]})
    for _ in range(3):
        reply = rig.send("responses", body).json()
        calls = [item for item in reply["output"] if "call_id" in item]
        outputs = [{"type": "function_call_output", "call_id": call["call_id"], "output": TRUE} for call in calls]
        body = {**body, "input": outputs, "previous_response_id": reply["id"]}
    assert [len(exchange.injections) for exchange in rig.exchanges] == [0, 1, 0]
    assert rig.outcomes == ["retried"]


def test_a_refused_request_meets_its_tool_fault_on_the_retry(chaos):
    rig = chaos("mock", ONCE, {"kind": "overloaded", "when": {"turn": 2, "times": 1}})
    talk = rig.talk()
    talk.step()
    assert talk.ask().status == 503
    talk.finish()
    assert [(one.kind, one.outcome) for one in rig.recoveries] == [("overloaded", "retried"), ("tool_error", "retried")]


def test_anthropic_results_are_marked_as_errors_only_by_a_fault_that_admits_one(chaos, upstream):
    upstream.play(lambda _: wire.reply("messages", wire.WEATHER, wire.GOOD))
    talk = chaos(upstream.url, ONCE, {"kind": "tool_garbled"}).talk("messages")
    talk.step()
    talk.step()
    failed, garbled = upstream.received[-1].json()["messages"][-1]["content"]
    assert (failed["is_error"], garbled["is_error"]) == (True, False)
    assert "7" not in garbled["content"]
