import json
import typing

import pytest
from anthropic.types.beta import BetaContentBlock

from callgate.dialects import DIALECTS
from callgate.dialects.messages.blocks import call_kind
from tests.support import sdks, wire
from tests.support.wire import BAD, GOOD, WEATHER

MESSAGES = DIALECTS["messages"]
USE = {"type": "tool_use", "id": "toolu_1"}


def message(*blocks):
    return {**wire.document("messages", GOOD), "content": list(blocks)}


def test_every_block_of_the_installed_sdk_is_known():
    members = typing.get_args(typing.get_args(BetaContentBlock)[0])
    kinds = [typing.get_args(member.model_fields["type"].annotation)[0] for member in members]
    assert len(kinds) > 10
    assert [kind for kind in kinds if call_kind({"type": kind}) == "unknown"] == []


@pytest.mark.parametrize(("call", "status"), [(GOOD, 200), (BAD, 422)])
def test_calls_in_the_opening_event_and_in_a_blocks_start_are_judged(through, call, status):
    whole = wire.document("messages", call)
    start, *_, closing, stop = wire.events_of("messages", whole)
    in_start = {"type": "content_block_start", "index": 0, "content_block": whole["content"][0]}
    for events in ([{**start, "message": whole}, closing, stop], [start, in_start, closing, stop]):
        for exchange in through("messages", wire.sse(events), policy={"max_reasks": 0}):
            assert exchange.status == status
            assert status == 422 or sdks.calls_in(sdks.final("messages", exchange.reply)) == [GOOD]


def test_overlapping_blocks_with_sparse_indexes_are_written_dense(through):
    events = wire.events("messages", GOOD, WEATHER, text="On it.")
    stops = [event for event in events if event["type"] == "content_block_stop"]
    events = [event for event in events[:-2] if event not in stops] + stops + events[-2:]
    sparse = [{**event, "index": event["index"] * 2 + 1} if "index" in event else event for event in events]
    for exchange in through("messages", wire.sse(sparse)):
        final = sdks.final("messages", exchange.reply)
        assert (sdks.text_in(final), sdks.calls_in(final)) == ("On it.", [GOOD, WEATHER])


def test_thinking_between_calls_keeps_its_place_and_signature(through):
    thinking = {"type": "thinking", "thinking": "Next.", "signature": "c2lnbmVk"}
    first, second = wire.document("messages", GOOD, WEATHER)["content"]
    whole = message(first, thinking, second)
    for exchange in through("messages", wire.sse(wire.events_of("messages", whole))):
        assert [block.to_dict() for block in sdks.final("messages", exchange.reply).content] == whole["content"]


def test_a_hosted_call_flows_and_is_recorded(through):
    search = {"type": "server_tool_use", "id": "srv", "name": "web_search", "input": {"query": "rain"}}
    whole = {**message(search, {"type": "text", "text": "Rain."}), "stop_reason": "end_turn"}
    exchange = through("messages", wire.sse(wire.events_of("messages", whole)))[0]
    assert sdks.final("messages", exchange.reply).content[0].input == {"query": "rain"}
    assert [(ruling.call.name, ruling.verdict) for ruling in exchange.attempts[0].rulings] == [
        ("web_search", "unchecked")
    ]


def test_a_call_that_the_provider_marks_incomplete_is_truncated(through):
    events = wire.events("messages", GOOD)
    events[-3]["incomplete"] = True
    assert through("messages", wire.sse(events))[0].failure.code == "truncated_call"


def test_built_in_tools_toolsets_and_added_tools_are_offered():
    added = {
        "type": "tool_addition",
        "tool": {"type": "tool_definition", "definition": {"name": "late", "input_schema": {}}},
    }
    tools = [{"type": "bash_20250124", "name": "bash"}, {"type": "browser_toolset_20260801"}]
    request = MESSAGES.read_request(
        json.dumps({"tools": tools, "messages": [{"role": "system", "content": [added]}]}).encode()
    )
    blocks = [{**USE, "name": "bash"}, {**USE, "name": "click", "toolset_name": "browser"}, {**USE, "name": "late"}]
    calls = MESSAGES.read_reply(json.dumps(message(*blocks, {**USE, "name": "click"})).encode()).calls
    assert [bool(request.tool_for(call)) for call in calls] == [True, True, True, False]
    assert calls[1].full_name == "browser.click"


def test_a_message_that_holds_results_is_not_the_user_speaking():
    content = [
        {"type": "tool_result", "tool_use_id": "t", "content": "no", "is_error": True},
        {"type": "text", "text": "Go."},
    ]
    read = MESSAGES.read_message(json.dumps({"role": "user", "content": content}).encode())
    assert (read.role, read.results[0].is_error) == ("tool", True)


def test_a_reask_on_a_continued_thread_continues_from_the_rejected_reply():
    body = json.dumps(wire.request("messages", thread={"type": "continue", "previous_message_id": "old"})).encode()
    reask = json.loads(MESSAGES.reask(body, MESSAGES.read_reply(wire.reply("messages", BAD, reply_id="new")), ["no"]))
    assert reask["thread"]["previous_message_id"] == "new"
    assert [block["type"] for entry in reask["messages"] for block in entry["content"]] == ["tool_result"]


def test_a_gateways_spare_events_are_absorbed(through):
    opening, start, *rest = wire.events("messages", GOOD, text="On it.")
    no_input = {"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": ""}}
    events = [opening, opening, {"type": "content_block_stop", "index": 7}, start, no_input, *rest]
    for exchange in through("messages", wire.sse(events)):
        final = sdks.final("messages", exchange.reply)
        assert (sdks.text_in(final), sdks.calls_in(final)) == ("On it.", [GOOD])
        assert exchange.reply.count(b"event: message_start") == 1


def test_input_that_is_streamed_as_an_object_is_not_lost(through):
    opening, start, first, _, *rest = wire.events("messages", GOOD)
    first["delta"]["partial_json"] = GOOD[1]
    for exchange in through("messages", wire.sse([opening, start, first, *rest])):
        assert sdks.calls_in(sdks.final("messages", exchange.reply)) == [GOOD]


def test_streamed_citations_go_back_with_their_text_in_a_reask(through):
    opening, start, *rest = wire.events("messages", BAD, text="On it.")
    cited = [{"type": "char_location", "cited_text": word} for word in ("one", "two")]
    deltas = [
        {"type": "content_block_delta", "index": 0, "delta": {"type": "citations_delta", "citation": one}}
        for one in cited
    ]
    exchange = through("messages", wire.sse([opening, start, *deltas, *rest]))[0]
    assert json.loads(exchange.attempts[1].request)["messages"][1]["content"][0]["citations"] == cited
