"""Replies that real servers send and that are valid, however odd, and odd ones that must not get past the guard."""

import json

import pytest

from callgate.core.replies import Usage
from callgate.dialects import DIALECTS
from callgate.dialects.responses.calls import call_kind
from tests.support import sdks, wire
from tests.support.wire import WEATHER, chunk

OSLO = '{"city": "Oslo"}'
COUNTS = {"prompt_tokens": 31, "completion_tokens": 12}


def read(dialect, reply):
    return DIALECTS[dialect].read_reply(wire.sse(reply) if isinstance(reply, list) else json.dumps(reply).encode())


def rewritten(dialect, events):
    """What the client gets while the events arrive, and all that it gets."""
    stream = DIALECTS[dialect].stream()
    live = stream.feed(wire.sse(events))
    return live, live + stream.finish(stream.end())


def with_deltas(dialect, deltas):
    """A call to get_weather whose arguments are streamed as these deltas."""
    if dialect == "chat":
        opening = {"index": 0, "id": "a", "type": "function", "function": {"name": "get_weather", "arguments": ""}}
        calls = [opening, *({"index": 0, "function": {"arguments": delta}} for delta in deltas)]
        return [*(chunk({"tool_calls": [call]}) for call in calls), chunk({}, "tool_calls"), "[DONE]"]
    events = wire.events(dialect, WEATHER)
    places = [place for place, event in enumerate(events) if event["type"].endswith(("arguments.delta", "block_delta"))]
    if dialect == "messages":
        deltas = [{"type": "input_json_delta", "partial_json": delta} for delta in deltas]
    events[places[0] : places[-1] + 1] = [{**events[places[0]], "delta": delta} for delta in deltas]
    return events


@pytest.mark.parametrize("dialect", wire.DIALECTS)
@pytest.mark.parametrize(
    "deltas",
    [
        ["{}", OSLO[:5], OSLO[5:]],
        ["", "{}", "", OSLO],
        [OSLO[:5], OSLO[5:], "{}"],
        [OSLO[:5], OSLO[5:], OSLO],
        [OSLO[:5], OSLO[:9], OSLO],
    ],
)
def test_placeholders_and_repetitions_are_no_part_of_streamed_arguments(dialect, deltas):
    _, body = rewritten(dialect, with_deltas(dialect, deltas))
    assert sdks.calls_in(sdks.final(dialect, body)) == [WEATHER]


@pytest.mark.parametrize(
    "deltas", [['{"a": "x ', "{}", ' y"}'], ['{"a": ', "{}", "}"], ['{"a": ', "{}"], [OSLO, '{"city": "Lima"}']]
)
def test_a_delta_that_only_looks_like_a_placeholder_or_a_repetition_stays(deltas):
    assert read("chat", with_deltas("chat", deltas)).calls[0].arguments == "".join(deltas)


def test_a_placeholder_is_no_call_of_its_own_where_each_delta_repeats_the_name():
    calls = [{"index": 0, "id": "a", "function": {"name": "get_weather", "arguments": text}} for text in ("{}", OSLO)]
    reply = read("chat", [*(chunk({"tool_calls": [call]}) for call in calls), chunk({}, "tool_calls")])
    assert [call.arguments for call in reply.calls] == [OSLO]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"type": "function", "function": {"name": "f", "arguments": OSLO}}, ("function", OSLO)),
        ({"type": "custom", "custom": {"name": "f", "input": "x"}}, ("custom", '{"input":"x"}')),
    ],
)
def test_the_empty_other_form_of_a_call_is_ignored(entry, expected):
    entry = {"id": "a", "function": {"name": "", "arguments": ""}, "custom": {"name": "", "input": ""}, **entry}
    plain = read("chat", {"choices": [{"message": {"tool_calls": [entry]}}]})
    streamed = read("chat", [chunk({"tool_calls": [{**entry, "index": 0}]}), chunk({}, "tool_calls")])
    again = DIALECTS["chat"].read_reply(DIALECTS["chat"].write_reply(plain, streamed=True))
    assert {(reply.calls[0].kind, reply.calls[0].arguments) for reply in (plain, streamed, again)} == {expected}
    assert plain.raw is not None


@pytest.mark.parametrize("indexes", [(0, 0), (1, None), (0, -1)])
def test_choices_that_share_an_index_stay_apart_in_a_stream(indexes):
    choices = [wire.document("chat", (name, {}))["choices"][0] for name in ("delete", "_all")]
    choices = [{**choice, "index": index} for choice, index in zip(choices, indexes, strict=True)]
    body = DIALECTS["chat"].write_reply(read("chat", {**wire.document("chat"), "choices": choices}), streamed=True)
    got = sdks.final("chat", body).choices
    assert [[call.function.name for call in choice.message.tool_calls] for choice in got] == [["delete"], ["_all"]]


def renumbered(events, index_of):
    return [
        {**event, "content_index": index_of(place)} if "content_index" in event else event
        for place, event in enumerate(events)
    ]


def misplaced(events, **fields):
    """The message is never announced, and its text comes with these fields."""
    kept = [e for e in events if not (e["type"].endswith("added") and e.get("item", {}).get("type") != "reasoning")]
    return [{**event, **fields} if "content_index" in event else event for event in kept]


def announced_late(events):
    place = max(place for place, event in enumerate(events) if event["type"] == "response.output_item.added")
    return [*events[:place], *events[place + 1 : place + 3], events[place], *events[place + 3 :]]


def id_of_reasoning(events):
    return next(event["item"]["id"] for event in events if "item" in event)


TEXT_HABITS = {
    "parts from 1": lambda events: renumbered(events, lambda _: 1),
    "a new part index on each event": lambda events: renumbered(events, lambda place: place),
    "on the reasoning's index": lambda events: misplaced(events, output_index=0),
    "under the reasoning's id": lambda events: misplaced(events, output_index=0, item_id=id_of_reasoning(events)),
    "announced late": announced_late,
}


@pytest.mark.parametrize("habit", TEXT_HABITS)
def test_text_streams_live_and_once_however_its_events_are_numbered(habit):
    said = "Nine crates remain."
    live, body = rewritten("responses", TEXT_HABITS[habit](wire.events("responses", text=said, reasoning="Hm.")))
    for part in (live, body):
        assert "".join(e["delta"] for e in wire.read_sse(part) if e["type"] == "response.output_text.delta") == said
    final = sdks.final("responses", body)
    assert ([item.type for item in final.output], final.output_text) == (["reasoning", "message"], said)


@pytest.mark.parametrize("index", [0, 7])
def test_text_on_a_thinking_block_or_on_none_gets_a_block_of_its_own(index):
    events = wire.events("messages", WEATHER, text="On it.", reasoning="Hm.")
    events = [e for e in events if e.get("index") != 1 or e["type"] == "content_block_delta"]
    live, body = rewritten("messages", [{**e, "index": index} if e.get("index") == 1 else e for e in events])
    thinking, said, _ = sdks.final("messages", body).content
    assert (thinking.thinking, said.text, b"text_delta" in live) == ("Hm.", "On it.", True)


@pytest.mark.parametrize("deltas", [["{}"], [OSLO[:5]]])
def test_deltas_that_stop_short_give_way_to_the_whole_arguments(deltas):
    _, body = rewritten("responses", with_deltas("responses", deltas))
    assert sdks.calls_in(sdks.final("responses", body)) == [WEATHER]


def test_an_empty_error_in_a_completed_response_is_none():
    assert (
        read("responses", {**wire.document("responses", WEATHER), "error": {"code": "", "message": ""}}).error is None
    )


@pytest.mark.parametrize("stray", [None, "{}", {"commands": ["ls"]}])
@pytest.mark.parametrize(
    ("item", "judged"),
    [
        ({"type": "shell_call", "action": {"commands": ["purge"]}}, {"commands": ["purge"]}),
        ({"type": "local_shell_call", "action": {"command": ["purge"]}}, {"command": ["purge"]}),
        ({"type": "apply_patch_call", "operation": {"path": "a"}}, {"path": "a"}),
        (
            {"type": "apply_patch_call", "operation": {"path": "a"}, "operations": [{"path": "b"}]},
            {"operation": {"path": "a"}, "operations": [{"path": "b"}]},
        ),
        ({"type": "computer_call", "action": {"type": "wait"}}, {"action": {"type": "wait"}}),
        ({"type": "computer_call", "actions": [{"type": "wait"}]}, {"actions": [{"type": "wait"}]}),
        ({"type": "custom_tool_call", "name": "sql", "input": "drop"}, {"input": "drop"}),
        ({"type": "video_read_call", "execution": "client", "video_id": "v"}, {"video_id": "v"}),
    ],
)
def test_a_stray_arguments_key_does_not_hide_what_the_client_runs(item, judged, stray):
    (call,) = read("responses", {"output": [{**item, "call_id": "c", "arguments": stray}]}).calls
    assert json.loads(call.arguments).items() >= judged.items()


@pytest.mark.parametrize(
    ("dialect", "item", "name"),
    [
        ("responses", {"type": "function_call", "name": "pay", "server_label": "x"}, "pay"),
        ("responses", {"type": "mcp_approval_request", "name": "pay", "server_label": "a", "namespace": "x"}, "a.pay"),
        ("messages", {"type": "tool_use", "name": "pay", "server_name": "x"}, "pay"),
    ],
)
def test_a_stray_key_does_not_rename_a_call(dialect, item, name):
    assert read(dialect, {"output": [item], "content": [item]}).calls[0].full_name == name


@pytest.mark.parametrize("kind", ["x_search_call", "multi_agent_call", "web_extractor_call", "openrouter:web_search"])
def test_what_other_providers_run_themselves_is_hosted(kind):
    assert call_kind({"type": kind}) == "hosted"


TEXT, END = chunk({"content": "Fine."}), chunk({}, "stop")
FAILURE = {"message": "Overloaded"}
START = {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 31, "output_tokens": 1}}}
ENDING = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}
USAGES = {
    "in Groq's field": ("chat", [TEXT, {**END, "x_groq": {"usage": COUNTS}}]),
    "in Groq's field beside text": ("chat", [{**chunk({"content": "Fine."}, "stop"), "x_groq": {"usage": COUNTS}}]),
    "in a streamed choice": ("chat", [TEXT, {"choices": [{"delta": {}, "finish_reason": "stop", "usage": COUNTS}]}]),
    "in a plain choice": ("chat", {"choices": [{"message": {}, "usage": COUNTS}]}),
    "in an error chunk": ("chat", [TEXT, {"error": FAILURE, "usage": COUNTS}]),
    "in llama.cpp's timings": ("chat", [TEXT, {**END, "timings": {"cache_n": 30, "prompt_n": 1, "predicted_n": 12}}]),
    "before a chunk of zeros": ("chat", [{**TEXT, "usage": COUNTS}, {**END, "usage": dict.fromkeys(COUNTS, 0)}]),
    "in another dialect's words": ("responses", {"output": [], "usage": COUNTS}),
    "in an error event": ("responses", [{"type": "error", "error": FAILURE, "usage": COUNTS}]),
    "half at each end": ("messages", [START, {**ENDING, "usage": {"input_tokens": 0, "output_tokens": 12}}]),
}


@pytest.mark.parametrize("place", USAGES)
def test_tokens_are_counted_wherever_a_server_reports_them(place):
    assert read(*USAGES[place]).usage == Usage(31, 12, cached_tokens=30 * ("llama.cpp" in place))
