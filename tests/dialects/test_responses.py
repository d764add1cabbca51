import asyncio
import json
import typing

import pytest
from openai.types.responses import ResponseInputItem, ResponseOutputItem
from pydantic import TypeAdapter

from callgate.dialects import DIALECTS
from callgate.dialects.responses.calls import call_kind
from tests.support import sdks, wire
from tests.support.in_process import play, policy_from
from tests.support.wire import BAD, GOOD

DONE = {"id": "item_1", "call_id": "call_1", "status": "completed"}
# The name under which each meets the policy, how it is offered, and the item.
CLIENT_RUN = {
    "shell": ({"type": "shell"}, {"type": "shell_call", **DONE, "action": {"commands": ["ls"]}}),
    "local_shell": (
        {"type": "local_shell"},
        {"type": "local_shell_call", **DONE, "action": {"type": "exec", "command": ["ls"], "env": {}}},
    ),
    "apply_patch": (
        {"type": "apply_patch"},
        {"type": "apply_patch_call", **DONE, "operation": {"type": "delete_file", "path": "a"}},
    ),
    "computer": (
        {"type": "computer_use_preview"},
        {"type": "computer_call", **DONE, "action": {"type": "wait"}, "pending_safety_checks": []},
    ),
    "sql": ({"type": "custom", "name": "sql"}, {"type": "custom_tool_call", **DONE, "name": "sql", "input": "drop"}),
    "crm.erase": (
        {"type": "mcp", "server_label": "crm"},
        {"type": "mcp_approval_request", "id": "item_1", "server_label": "crm", "name": "erase", "arguments": "{}"},
    ),
    "tool_search": (
        {"type": "tool_search", "execution": "client"},
        {"type": "tool_search_call", **DONE, "execution": "client", "arguments": {"query": "x"}},
    ),
    "crm.find": (
        {"type": "namespace", "name": "crm", "tools": [{"type": "function", "name": "find"}]},
        {"type": "function_call", **DONE, "namespace": "crm", "name": "find", "arguments": "{}"},
    ),
}


def response(*items, stream=False):
    whole = {**wire.document("responses"), "output": list(items)}
    return wire.sse(wire.events_of("responses", whole)) if stream else json.dumps(whole).encode()


@pytest.fixture
def offering(tmp_path):
    def run(tools, *replies, policy=None, stream=False, **fields):
        request = {**wire.request("responses", stream, **fields), "tools": tools}
        return asyncio.run(play(policy_from(tmp_path, policy or {}), "responses", request, *([r] for r in replies)))

    return run


def test_every_output_item_of_the_installed_sdk_is_known():
    members = typing.get_args(typing.get_args(ResponseOutputItem)[0])
    kinds = [typing.get_args(member.model_fields["type"].annotation)[0] for member in members]
    assert len(kinds) > 20
    assert [kind for kind in kinds if call_kind({"type": kind}) == "unknown"] == []


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("name", CLIENT_RUN)
def test_each_call_that_a_client_runs_meets_the_policy_under_its_name(offering, name, stream):
    tool, item = CLIENT_RUN[name]
    sent = response(item) if not stream or item["type"] == "tool_search_call" else response(item, stream=True)
    passed = offering([tool], sent, stream=stream)
    assert sdks.final("responses", passed.reply, stream).output[0].to_dict().items() >= item.items()
    assert offering([tool], sent, stream=stream, policy={"tools": {name: {"deny": True}}}).failure.code == "tool_denied"


@pytest.mark.parametrize("name", CLIENT_RUN)
def test_a_reask_answers_each_kind_of_call_with_an_item_that_the_sdk_knows(offering, name):
    exchange = offering([], response(CLIENT_RUN[name][1]), response())
    answer = json.loads(exchange.attempts[1].request)["input"][-1]
    assert TypeAdapter(ResponseInputItem).validate_python(answer).type == answer["type"]
    assert {"call_1", "item_1"} & {answer.get("call_id"), answer.get("approval_request_id")}


def test_a_hosted_call_is_recorded_and_passes_under_any_policy(offering):
    sent = response({"type": "web_search_call", "id": "ws", "status": "completed", "action": {"query": "rain"}})
    exchange = offering([], sent, policy={"unlisted_tools": "block"})
    (ruling,) = exchange.attempts[0].rulings
    assert (exchange.reply, ruling.call.name, ruling.verdict) == (sent, "web_search", "unchecked")


@pytest.mark.parametrize("stream", [False, True])
def test_an_unknown_item_is_refused_under_a_restrictive_policy_and_else_unchecked(offering, stream):
    sent = response({"type": "teleport_call", **DONE}, stream=stream)
    assert offering([], sent, stream=stream, policy={"tools": {"x": {"deny": True}}}).failure.code == "cannot_check"
    passed = offering([], sent, stream=stream)
    assert (passed.attempts[0].rulings[0].verdict, b"teleport_call" in passed.reply) == ("unchecked", True)


def test_definitions_count_wherever_they_arrive(offering):
    tools = wire.request("responses")["tools"]
    bad = wire.document("responses", BAD)["output"]
    no_reask = {"max_reasks": 0}
    for item in (
        {"type": "additional_tools", "role": "developer", "tools": tools},
        {"type": "tool_search_output", "call_id": "c", "tools": tools},
        {"type": "configuration_update", "tools": {"add": [{"definition": tool} for tool in tools]}},
    ):
        assert offering([], response(*bad), input=[item], policy=no_reask).failure.code == "invalid_enum"
        assert offering([], response(item, *bad), policy=no_reask).failure.code == "invalid_enum"


@pytest.mark.parametrize("copy", [".delta", "arguments.done", "output_item.done", "completed"])
def test_copies_of_a_call_that_disagree_release_nothing(through, copy):
    events = [json.dumps(event) for event in wire.events("responses", GOOD)]
    changed = [json.loads(e.replace("high", "low") if json.loads(e)["type"].endswith(copy) else e) for e in events]
    for exchange in through("responses", wire.sse(changed)):
        assert (exchange.status, exchange.failure.code) == (502, "unreadable_reply")


def test_events_without_indexes_or_ids_are_written_with_them(through):
    events = wire.events("responses", GOOD, text="On it.")
    bare = [{key: value for key, value in event.items() if key not in ("output_index", "item_id")} for event in events]
    bare[-1]["response"] = {**bare[-1]["response"], "output": []}
    for exchange in through("responses", wire.sse(bare)):
        final, written = sdks.final("responses", exchange.reply), wire.read_sse(exchange.reply)
        assert (final.output_text, sdks.calls_in(final)) == ("On it.", [GOOD])
        assert [event["sequence_number"] for event in written] == list(range(len(written)))


def test_a_later_attempt_brings_its_reasoning_item_under_the_first_id(through):
    first = wire.reply("responses", BAD, text="On it.", reply_id="first", stream=True)
    second = wire.reply("responses", GOOD, reasoning="Again.", reply_id="second", stream=True)
    final = sdks.final("responses", through("responses", first, second)[0].reply)
    assert (final.id, [item.type for item in final.output]) == ("first", ["message", "reasoning", "function_call"])


def test_a_reask_leaves_out_reasoning_that_an_unstored_response_cannot_refer_to(offering):
    items = [{"type": "reasoning", "id": "rs", "summary": []}, *wire.document("responses", BAD)["output"]]
    exchange = offering(wire.request("responses")["tools"], response(*items), store=False)
    replayed = json.loads(exchange.attempts[1].request)["input"][1:]
    assert [(item["type"], "id" in item) for item in replayed] == [
        ("function_call", False),
        ("function_call_output", False),
    ]


def test_once_there_is_an_item_no_status_event_empties_the_clients_copy_of_the_output():
    events, stream = wire.events("responses", GOOD, text="On it."), DIALECTS["responses"].stream()
    again = {**events[0], "type": "response.in_progress"}
    body = stream.feed(wire.sse(events[:4])) + stream.keep_alive() + stream.feed(wire.sse([again, *events[4:]]))
    body += stream.finish(stream.end())
    kinds = [event["type"] for event in wire.read_sse(body)]
    assert (kinds.count("keepalive"), kinds.count("response.in_progress")) == (2, 0)
    assert sdks.calls_in(sdks.final("responses", body)) == [GOOD]


@pytest.mark.parametrize("arguments", ["", " ", "null"])
def test_streamed_arguments_that_are_empty_or_null_mean_none(offering, arguments):
    body = wire.reply("responses", ("list_rooms", arguments), stream=True)
    exchange = offering([{"type": "function", "name": "list_rooms"}], body, stream=True)
    assert sdks.calls_in(sdks.final("responses", exchange.reply)) == [("list_rooms", {})]


def test_a_custom_input_that_reads_as_null_stays_as_it_is(offering):
    tool, item = CLIENT_RUN["sql"]
    exchange = offering([tool], response({**item, "input": "null"}, stream=True), stream=True)
    assert sdks.final("responses", exchange.reply).output[0].input == "null"


@pytest.mark.parametrize(("call", "status"), [(GOOD, 200), (BAD, 422)])
@pytest.mark.parametrize("missing", [("output_item.added",), ("output_item.added", "output_item.done")])
def test_a_call_that_was_never_announced_is_judged(through, missing, call, status):
    events = [event for event in wire.events("responses", call) if not event["type"].endswith(missing)]
    for exchange in through("responses", wire.sse(events)):
        assert exchange.status == status
        assert status == 422 or sdks.calls_in(sdks.final("responses", exchange.reply)) == [GOOD]


def test_a_closing_event_that_has_only_reasoning_leaves_the_call_after_it(through):
    events = wire.events("responses", GOOD)
    events[-1]["response"] = {**events[-1]["response"], "output": wire.document("responses", reasoning="Hm.")["output"]}
    for exchange in through("responses", wire.sse(events)):
        assert [item.type for item in sdks.final("responses", exchange.reply).output] == ["reasoning", "function_call"]


@pytest.mark.parametrize(("execution", "results"), [("server", 0), ("client", 1)])
def test_only_a_search_that_the_client_ran_is_a_result(execution, results):
    found = {"type": "tool_search_output", "call_id": "call_1", "execution": execution, "tools": []}
    assert len(DIALECTS["responses"].read_message(json.dumps(found).encode()).results) == results


def test_ids_that_are_not_text_do_not_upset_a_reask(through):
    second = wire.document("responses", GOOD, reasoning="Again.")
    second["output"][1]["id"] = ["fc"]
    first = wire.reply("responses", BAD, text="On it.", stream=True)
    assert through("responses", first, json.dumps(second).encode())[0].failure is None


def test_a_closing_event_may_list_the_calls_in_another_order(through):
    events = wire.events("responses", GOOD, wire.WEATHER)
    events[-1]["response"]["output"].reverse()
    for exchange in through("responses", wire.sse(events)):
        assert sdks.calls_in(sdks.final("responses", exchange.reply)) == [GOOD, wire.WEATHER]
