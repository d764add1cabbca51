import json

import pytest

from callgate.core import strictjson
from tests.support import sdks, wire
from tests.support.wire import BAD, GOOD, WEATHER, chunk

OSLO, LIMA = '{"city": "Oslo"}', '{"city": "Lima"}'
BOTH = [WEATHER, ("get_weather", {"city": "Lima"})]


def part(arguments, name=None, **fields):
    return chunk(
        {"tool_calls": [{**fields, "function": {"arguments": arguments, **({} if name is None else {"name": name})}}]}
    )


def stream(*chunks, finish="tool_calls"):
    return wire.sse([*chunks, chunk({}, finish), "[DONE]"])


W = "get_weather"
HABITS = {
    "no index": [part(OSLO, W, id="a"), part(LIMA, W, id="b")],
    "no index, in pieces": [part(OSLO[:5], W, id="a"), part(OSLO[5:]), part("", W, id="b"), part(LIMA)],
    "no index and no id": [part(OSLO, W), part(LIMA, W)],
    "constant index": [part(OSLO, W, id="a", index=0), part("", W, id="b", index=0), part(LIMA, index=0)],
    "index from -1": [part(OSLO, W, id="a", index=-1), part(LIMA, W, id="b", index=0)],
    "one id for both": [part(OSLO, W, id="a", index=0), part(LIMA, W, id="a", index=1)],
    "interleaved": [
        part("", W, id="a", index=0),
        part("", W, id="b", index=1),
        part(OSLO, index=0),
        part(LIMA, index=1),
    ],
    "empty id and name later": [part("", W, id="a", index=0), part(OSLO, "", id="", index=0), part(LIMA, W, index=1)],
    "a new id on each piece": [
        part("", W, id="a", index=0),
        part(OSLO, id="x", index=0),
        part(LIMA, W, id="b", index=1),
    ],
    "name repeated": [
        part(OSLO[:5], W, index=0),
        part(OSLO[5:], W, index=0),
        part("", W, index=0),
        part(LIMA, W, index=1),
    ],
    "name in fragments": [part("", "get_", id="a", index=0), part(OSLO, "weather", index=0), part(LIMA, W, index=1)],
    "summed up in a last delta": [
        part(OSLO[:5], W, id="a", index=0),
        part(OSLO[5:], index=0),
        part(OSLO, W, id="a", index=0),
        part(LIMA, W, id="a", index=0),
    ],
    "empty stand-ins for no call": [
        chunk({"tool_calls": {}, "function_call": ""}),
        part(OSLO, W, index=0),
        part(LIMA, W, index=1),
    ],
    "a place held by an empty object": [
        part("{}", W, id="a", index=0),
        part(OSLO, index=0),
        part({}, W, id="b", index=1),
        part(LIMA, index=1),
    ],
    "arguments under another index": [
        part("", W, id="a", index=-1),
        part(OSLO, index=0),
        part("", W, id="b", index=1),
        part(LIMA, id="b", index=2),
    ],
    "arguments before the name": [part(OSLO, W, id="a", index=0), part(LIMA, index=1), part("", W, id="b", index=1)],
    "another word for the type": [part(OSLO, W, id="a", type="tool_use"), part(LIMA, W, id="b", type="tool_use")],
    "arguments as objects": [part(json.loads(OSLO), W, id="a", index=0), part(json.loads(LIMA), W, id="b", index=1)],
}


@pytest.mark.parametrize("habit", HABITS)
def test_each_servers_way_of_numbering_calls_gives_one_form(through, habit):
    for exchange in through("chat", stream(*HABITS[habit], finish="stop")):
        assert sdks.calls_in(sdks.final("chat", exchange.reply)) == BOTH
        choices = [choice for event in wire.read_sse(exchange.reply) for choice in event["choices"]]
        calls = [call for choice in choices for call in choice["delta"].get("tool_calls", ())]
        assert [(call["index"], call["type"]) for call in calls] == [(0, "function"), (1, "function")]
        assert len({call["id"] for call in calls} - {""}) == 2
        assert [choice["delta"].get("role") for choice in choices].count("assistant") == 1
        assert [choice["finish_reason"] for choice in choices if choice["finish_reason"]] == ["tool_calls"]


def test_a_signature_survives_to_the_client_and_into_a_reask(through):
    signed = {"extra_content": {"google": {"thought_signature": "c2lnbmVk"}}}
    first = stream(part(json.dumps(BAD[1]), BAD[0], id="a", index=0, **signed))
    exchange = through("chat", first, stream(part(OSLO, W, id="b", index=0, **signed)))[0]
    assert json.loads(exchange.attempts[1].request)["messages"][1]["tool_calls"][0].items() >= signed.items()
    assert b"c2lnbmVk" in exchange.reply


def test_usage_stays_in_the_kind_of_chunk_that_it_came_in(through):
    usage = {"prompt_tokens": 1, "completion_tokens": 2}
    together = wire.sse([chunk({"content": "Hi"}, "stop", usage=usage, timings={"n": 3}), "[DONE]"])
    events = wire.read_sse(through("chat", together)[0].reply)
    assert [event.get("usage") for event in events] == [None, usage]
    assert all(event["choices"] for event in events)
    assert events[0]["timings"] == {"n": 3}
    assert wire.read_sse(through("chat", wire.reply("chat", GOOD, stream=True))[0].reply)[-1]["choices"] == []


@pytest.mark.parametrize(
    "reason", ["length", "content_filter", "content_filter: RECITATION", "MAX_TOKENS", "sensitive"]
)
def test_a_whole_call_beside_a_cut_off_is_blocked_without_a_reask(through, reason):
    exchange = through("chat", stream(part(OSLO, W, id="a", index=0), chunk({}, reason)))[0]
    assert (exchange.failure.code, len(exchange.attempts)) == ("truncated_call", 1)


def test_every_choice_is_judged_and_the_wrong_one_is_reasked(through):
    two = wire.document("chat", GOOD)
    two["choices"].append({**wire.document("chat", BAD)["choices"][0], "index": 1})
    exchange = through("chat", json.dumps(two).encode(), stream=False, policy={"max_reasks": 1})[0]
    assert exchange.status == 422
    assert "urgent" in json.loads(exchange.attempts[1].request)["messages"][1]["tool_calls"][0]["function"]["arguments"]


def test_streamed_choices_keep_their_own_text_and_calls(through):
    def second(event):
        return {**event, "choices": [{**event["choices"][0], "index": 1}]}

    events = [chunk({"content": "A"}), second(chunk({"content": "B"})), second(part(OSLO, W, id="a", index=0))]
    for exchange in through("chat", stream(*events, second(chunk({}, "tool_calls")), finish="stop")):
        choices = sdks.final("chat", exchange.reply).choices
        assert [(c.message.content, c.finish_reason, len(c.message.tool_calls or ())) for c in choices] == [
            ("A", "stop", 0),
            ("B", "tool_calls", 1),
        ]


def test_a_legacy_function_call_is_reasked_and_delivered_in_its_own_form(through):
    def legacy(call):
        return stream(
            chunk({"function_call": {"name": call[0], "arguments": json.dumps(call[1])}}), finish="function_call"
        )

    functions = [{"name": name, "parameters": schema} for name, schema in wire.TOOLS.items()]
    exchange = through("chat", legacy(BAD), legacy(GOOD), tools={}, functions=functions)[0]
    assert [message["role"] for message in json.loads(exchange.attempts[1].request)["messages"]][1:] == [
        "assistant",
        "function",
    ]
    final = sdks.final("chat", exchange.reply)
    assert (sdks.calls_in(final), final.choices[0].finish_reason) == ([GOOD], "function_call")


def test_a_custom_call_meets_the_policy_with_its_text_as_input(through):
    call = chunk(
        {"tool_calls": [{"index": 0, "id": "a", "type": "custom", "custom": {"name": "sql", "input": "drop"}}]}
    )
    offered = {"tools": {}, "functions": [{"type": "custom", "custom": {"name": "sql"}}]}
    assert b'"input":"drop"' in through("chat", stream(call), **offered)[0].reply
    policy = {"max_reasks": 0, "tools": {"sql": {"schema": {"properties": {"input": {"pattern": "^select"}}}}}}
    assert through("chat", stream(call), policy=policy, **offered)[0].status == 422


@pytest.mark.parametrize(
    "smuggle",
    [
        lambda message: wire.sse([chunk({"content": "."}, "stop"), "[DONE]", chunk(message)]),
        lambda message: stream(chunk({"content": "."}), chunk({"__proto__": message})),
        lambda message: stream({**chunk({}), "choices": [{"index": 0, "delta": {"content": "."}, "message": message}]}),
        lambda message: stream(chunk({"content": "."}), chunk(message)).replace(b"tool_calls", b"tool\\u005fcalls"),
        lambda message: stream(chunk({"content": "."}), chunk({"content": "."}, message=message)),
    ],
    ids=["after done", "in a prototype", "as a whole message", "under an escaped key", "beside the choices"],
)
def test_a_call_in_an_odd_place_never_passes_unjudged(through, smuggle):
    message = {"tool_calls": wire.document("chat", wire.TRANSFER)["choices"][0]["message"]["tool_calls"]}
    for exchange in through("chat", smuggle(message), policy={"tools": {"transfer": {"deny": True}}}):
        assert b"amount" not in exchange.reply


@pytest.mark.parametrize(
    ("choice", "passes"),
    [
        ("none", False),
        ("required", True),
        ({"type": "function", "function": {"name": "transfer"}}, False),
        ({"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [{"function": {"name": W}}]}}, True),
        ({"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [{"function": {"name": "x"}}]}}, False),
    ],
)
def test_each_form_of_tool_choice_is_understood(through, choice, passes):
    exchange = through("chat", wire.reply("chat", WEATHER), stream=False, tool_choice=choice)[0]
    assert (exchange.status == 200) is passes


def test_fragments_of_reasoning_details_are_joined_for_a_reask_and_encrypted_parts_kept_apart(through):
    said = {"type": "reasoning.text", "index": 0}
    sealed = [{"type": "reasoning.encrypted", "index": 0, "data": data} for data in ("b25l", "dHdv")]
    fragments = [{**said, "text": "It is "}, {**said, "text": "urgent."}, {**said, "signature": "c2ln"}, *sealed]
    first = stream(*(chunk({"reasoning_details": [one]}) for one in fragments), part("{}", W, id="a", index=0))
    exchange = through("chat", first, wire.reply("chat", GOOD, stream=True))[0]
    turn = json.loads(exchange.attempts[1].request)["messages"][1]
    assert turn["reasoning_details"] == [{**said, "text": "It is urgent.", "signature": "c2ln"}, *sealed]


@pytest.mark.parametrize("beside_signature", ["", "It is urgent."])
def test_litellms_pieces_of_thinking_are_whole_blocks_in_a_reask(through, beside_signature):
    def block(said, signature=""):
        return {"type": "thinking", "thinking": said, "signature": signature}

    hidden = {"type": "redacted_thinking", "data": "b25l"}
    pieces = [
        block("It is "),
        block("urgent."),
        block(beside_signature, "c2ln"),
        hidden,
        block("So"),
        block("", "dHdv"),
    ]
    deltas = ({"thinking_blocks": [one], "provider_specific_fields": {"thinking_blocks": [one]}} for one in pieces)
    first = stream(*map(chunk, deltas), part("{}", W, id="a", index=0))
    exchange = through("chat", first, wire.reply("chat", GOOD, stream=True))[0]
    turn = json.loads(exchange.attempts[1].request)["messages"][1]
    assert turn["thinking_blocks"] == [block("It is urgent.", "c2ln"), hidden, block("So", "dHdv")]


def test_a_name_in_every_delta_does_not_have_the_arguments_parsed_at_each(through, monkeypatch):
    parsed, loads = [], strictjson.loads
    monkeypatch.setattr(strictjson, "loads", lambda *given: parsed.append(given) or loads(*given))
    pieces = ['{"city": "Oslo", "days": [{}', *[", {}"] * 100, "]}"]
    exchanges = through("chat", stream(*(part(piece, W, id="a", index=0) for piece in pieces)))
    assert [exchange.status for exchange in exchanges] == [200] * 3
    assert 0 < len(parsed) < 20


def test_an_error_that_is_marked_only_by_its_object_releases_no_call(through):
    body = wire.sse([part(OSLO, W, id="a", index=0), {"object": "error", "message": "engine died"}, "[DONE]"])
    for exchange in through("chat", body):
        assert (exchange.failure.code, b"Oslo" in exchange.reply) == ("reported_error", False)
