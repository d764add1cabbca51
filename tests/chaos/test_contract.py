"""What every kind of fault must do, in every dialect, streamed and plain, observed and enforced."""

import json
from pathlib import Path
from typing import get_args

import pytest

from callgate.chaos.faults import KINDS
from callgate.chaos.faults.interface import ModelKind, ProviderKind, ToolKind
from callgate.chaos.loading import bundled_scenarios
from callgate.chaos.outcomes import Outcome
from callgate.core.errors import ExchangeError
from callgate.core.yamlfile import published_schema
from callgate.dialects import DIALECTS
from tests.support import wire
from tests.support.upstream import ScriptedUpstream

DOCS = Path(__file__).parents[2] / "docs"
SILENCE_S = 0.05  # longer than the rig's keep-alive interval
TRUE_RESULT = "7 degrees in Oslo"
SOUND = ("On it.", [("set_priority", '{"ticket":7,"priority":"high"}')])


@pytest.fixture(scope="module")
def upstream():
    with ScriptedUpstream() as scripted:
        yield scripted


def second_turn(dialect, stream):
    body, call = wire.request(dialect, stream), wire.document(dialect, wire.WEATHER)
    if dialect == "chat":
        message = call["choices"][0]["message"]
        result = {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": TRUE_RESULT}
        body["messages"] += [message, result]
    elif dialect == "responses":
        result = {"type": "function_call_output", "call_id": call["output"][0]["call_id"], "output": TRUE_RESULT}
        body["input"] += [*call["output"], result]
    else:
        result = {"type": "tool_result", "tool_use_id": call["content"][0]["id"], "content": TRUE_RESULT}
        body["messages"] += [{"role": "assistant", "content": call["content"]}, {"role": "user", "content": [result]}]
    return body


def said(dialect, heard):
    reply = DIALECTS[dialect].read_reply(heard.body)
    return reply.text, [(call.name, call.arguments.replace(" ", "")) for call in reply.calls]


def is_sound(dialect, heard):
    try:
        return heard.whole and heard.status == 200 and said(dialect, heard) == SOUND
    except ExchangeError:
        return False


@pytest.mark.parametrize("mode", ["observe", "enforce"])
@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("dialect", wire.DIALECTS)
@pytest.mark.parametrize("name", KINDS)
def test_a_fault_acts_once_on_its_own_layer_and_is_on_record(chaos, upstream, name, dialect, stream, mode):
    kind, true_reply = KINDS[name], wire.reply(dialect, wire.GOOD, text="On it.", stream=stream)
    upstream.play(true_reply)
    options = {"delay_s": SILENCE_S} if "delay_s" in kind.takes else {}
    rig = chaos(upstream.url, {"kind": name, "when": {"times": 1}, **options}, mode=mode)
    body = second_turn(dialect, stream)

    first = rig.send(dialect, body)
    reached_model = [received.body for received in upstream.received]
    second = rig.send(dialect, body)

    faulted, retry = rig.exchanges
    assert [(one.scenario, one.kind) for one in faulted.injections] == [("test", name)]
    assert (retry.injections, retry.conversation_id) == ((), faulted.conversation_id)
    assert is_sound(dialect, second)
    assert faulted.reply == first.body
    assert faulted.failure is None or faulted.failure.blame == "fault"
    assert all(attempt.reply == true_reply for attempt in faulted.attempts)
    assert [recovery.kind for recovery in rig.recoveries] == [name]
    assert dict(rig.metrics.samples["faults_total"]) == {(name, ""): 1}
    assert not rig.metrics.samples["findings_total"]
    assert not any(outcome == "failed" for _, outcome, _ in rig.metrics.samples["tool_results_total"])
    assert all((TRUE_RESULT.encode() in sent) != (type(kind) is ToolKind) for sent in reached_model)
    assert [attempt.injected for attempt in faulted.attempts[:1]] in ([], [isinstance(kind, ModelKind)])
    if isinstance(kind, ProviderKind):
        assert is_sound(dialect, first) == (name in ("latency", "stream_stall"))
        assert bool(reached_model) == (name in ("latency", "malformed_body") or name.startswith("stream_"))
        assert b"\n:" not in b"\n" + first.body
        assert b'"ping"' not in first.body
        assert faulted.duration_ms - faulted.overhead_ms >= options.get("delay_s", 0) * 900
    elif isinstance(kind, ToolKind):
        assert upstream.received[-1].body == reached_model[0]
        assert [(outcome.tool, outcome.injected) for outcome in faulted.results] == [("get_weather", True)]
    elif mode == "observe":
        assert said(dialect, first) != SOUND
    else:
        unseen = name not in ("undeclared_argument", "duplicate_call", "leaked_call", "empty_reply")
        assert (rig.outcomes == ["guarded"]) == unseen == is_sound(dialect, first)


@pytest.mark.parametrize("dialect", wire.DIALECTS)
@pytest.mark.parametrize(
    "name", ["invented_enum", "wrong_type", "missing_argument", "undeclared_argument", "unknown_tool", "leaked_call"]
)
def test_the_guard_finds_just_what_a_model_fault_is_named_for(chaos, name, dialect):
    nested = {
        "type": "object",
        "properties": {"items": {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/item"}}},
        "required": ["items"],
        "$defs": {"item": {"type": "object", "properties": {"size": {"enum": ["s", "m"]}}, "required": ["size"]}},
    }
    rig = chaos("mock", {"kind": name})
    rig.send(dialect, wire.request(dialect, tools={"order": nested}))
    attempt = rig.exchanges[0].attempts[0]
    codes = {finding.code for holder in (attempt, *attempt.rulings) for finding in holder.findings}
    assert codes == {name.replace("invented", "invalid")}


def test_an_enum_that_the_model_left_out_can_be_invented(chaos, upstream):
    upstream.play(wire.reply("chat", ("paint", {})))
    rig = chaos(upstream.url, {"kind": "invented_enum"})
    heard = rig.send("chat", wire.request("chat", tools={"paint": {"properties": {"colour": {"enum": ["red"]}}}}))
    assert json.loads(said("chat", heard)[1][0][1]) == {"colour": "unlisted"}


def test_every_kind_and_outcome_is_in_the_schema_the_docs_and_a_bundled_scenario():
    fault = published_schema("chaos", "scenario")["properties"]["faults"]["items"]["properties"]
    assert fault["kind"]["enum"] == list(KINDS)
    assert fault["accept"]["items"]["enum"] == list(get_args(Outcome))
    assert {fault.kind.name for scenario in bundled_scenarios() for fault in scenario.faults} == set(KINDS)
    assert [name for name in KINDS if f"| `{name}` |" not in (DOCS / "faults.md").read_text()] == []
    assert [name for name in get_args(Outcome) if f"| `{name}` |" not in (DOCS / "outcomes.md").read_text()] == []
