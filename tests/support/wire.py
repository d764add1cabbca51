"""Requests and replies as providers write them, built without any of callgate's code.

`request(dialect, ...)` and `reply(dialect, ("tool", {...}), text=..., stream=...)` serve every dialect alike.
"""

import itertools
import json

DIALECTS = ("chat", "responses", "messages")
PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
TOOLS = {
    "set_priority": {
        "type": "object",
        "properties": {"ticket": {"type": "integer"}, "priority": {"enum": ["low", "medium", "high"]}},
        "required": ["ticket", "priority"],
    },
    "get_weather": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    "transfer": {
        "type": "object",
        "properties": {"amount": {"type": "number", "maximum": 500}},
        "required": ["amount"],
    },
}
GOOD = ("set_priority", {"ticket": 7, "priority": "high"})
BAD = ("set_priority", {"ticket": 7, "priority": "urgent"})
WEATHER = ("get_weather", {"city": "Oslo"})
TRANSFER = ("transfer", {"amount": 20})
_numbers = itertools.count(1)


def request(dialect, stream=False, tools=TOOLS, prompt="Please see to it.", **fields):
    history = [{"role": "user", "content": prompt}]
    if dialect == "chat":
        offered = [{"type": "function", "function": {"name": n, "parameters": s}} for n, s in tools.items()]
        body = {"messages": history}
    elif dialect == "responses":
        offered, body = [{"type": "function", "name": n, "parameters": s} for n, s in tools.items()], {"input": history}
    else:
        offered, body = (
            [{"name": n, "input_schema": s} for n, s in tools.items()],
            {"messages": history, "max_tokens": 99},
        )
    return {
        "model": "m",
        **body,
        **({"tools": offered} if offered else {}),
        **({"stream": True} if stream else {}),
        **fields,
    }


def reply(dialect, *calls, stream=False, **parts):
    """`parts` may be `text`, `reasoning` and `reply_id`. A call's arguments may be a dict or raw text."""
    return sse(events(dialect, *calls, **parts)) if stream else json.dumps(document(dialect, *calls, **parts)).encode()


def sse(stream):
    def write(event):
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        return f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n"

    return "".join(map(write, stream)).encode()


def read_sse(body):
    lines = [line[5:].strip() for line in body.split(b"\n") if line.startswith(b"data:")]
    return [json.loads(line) for line in lines if line != b"[DONE]"]


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def document(dialect, *calls, text="", reasoning="", reply_id=None):
    number = next(_numbers)
    head = {"id": reply_id or f"reply_{number}", "model": "m"}
    calls = [(f"call_{number}_{place}", name, arguments) for place, (name, arguments) in enumerate(calls)]
    if dialect == "chat":
        message = {
            "role": "assistant",
            "content": text or None,
            **({"reasoning_content": reasoning} if reasoning else {}),
        }
        for call_id, name, arguments in calls:
            entry = {"id": call_id, "type": "function", "function": {"name": name, "arguments": _text(arguments)}}
            message.setdefault("tool_calls", []).append(entry)
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": 11, "total_tokens": 111}
        return {**head, "object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}
    usage = {"input_tokens": 100, "output_tokens": 11}
    if dialect == "messages":
        content = [{"type": "thinking", "thinking": reasoning, "signature": "c2lnbmVk"}] if reasoning else []
        content += [{"type": "text", "text": text}] if text else []
        content += [{"type": "tool_use", "id": i, "name": name, "input": arguments} for i, name, arguments in calls]
        stop = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
        return {**head, "type": "message", "role": "assistant", "content": content, **stop, "usage": usage}
    output = []
    if reasoning:
        summary = [{"type": "summary_text", "text": reasoning}]
        output.append({"type": "reasoning", "id": f"rs_{number}", "summary": summary, "encrypted_content": "c2lnbmVk"})
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output.append({"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
    for call_id, name, arguments in calls:
        call = {"call_id": call_id, "name": name, "arguments": _text(arguments), "status": "completed"}
        output.append({"type": "function_call", "id": f"fc_{call_id}", **call})
    return {**head, "object": "response", "created_at": 1, "status": "completed", "output": output, "usage": usage}


def events(dialect, *calls, **parts):
    return events_of(dialect, document(dialect, *calls, **parts))


def events_of(dialect, whole):
    """The stream that adds up to a plain reply."""
    return list({"chat": _chat_events, "responses": _responses_events, "messages": _messages_events}[dialect](whole))


def chunk(delta, finish_reason=None, **fields):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice], **fields}


def _chat_events(whole):
    message, same = whole["choices"][0]["message"], {"id": whole["id"]}
    yield chunk({"role": "assistant"}, **same)
    for key in ("reasoning_content", "content"):
        for piece in filter(None, _halves(message.get(key) or "")):
            yield chunk({key: piece}, **same)
    for index, call in enumerate(message.get("tool_calls", ())):
        yield chunk(
            {"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]}, **same
        )
        for piece in _halves(call["function"]["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}, **same)
    yield chunk({}, whole["choices"][0]["finish_reason"], **same)
    yield chunk({}, choices=[], usage=whole["usage"], **same)
    yield "[DONE]"


def _messages_events(whole):
    yield {"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}}
    for index, block in enumerate(whole["content"]):
        streamed = [key for key in ("text", "thinking", "signature") if key in block]
        start = {**block, **dict.fromkeys(streamed, ""), **({"input": {}} if "input" in block else {})}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        deltas = [
            {"type": f"{key}_delta", key: piece}
            for key in streamed
            for piece in ([block[key]] if key == "signature" else _halves(block[key]))
        ]
        if "input" in block:
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _halves(_text(block["input"]))]
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 11}}
    yield {"type": "message_stop"}


def _responses_events(whole):
    yield {"type": "response.created", "response": {**whole, "status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(whole["output"]):
        blank = {key: type(item[key])() for key in ("content", "summary", "arguments") if key in item}
        yield {"type": "response.output_item.added", "output_index": index, "item": {**item, **blank}}
        for event in _item_events(item):
            yield {**event, "output_index": index, "item_id": item["id"]}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{whole['status']}", "response": whole}


def _item_events(item):
    if item["type"] == "function_call":
        yield from ({"type": "response.function_call_arguments.delta", "delta": p} for p in _halves(item["arguments"]))
        yield {"type": "response.function_call_arguments.done", "arguments": item["arguments"]}
    for field, part_kind, text_kind in (
        ("content", "content_part", "output_text"),
        ("summary", "reasoning_summary_part", "reasoning_summary_text"),
    ):
        for index, part in enumerate(item.get(field, ())):
            where = {f"{field}_index": index}
            yield {"type": f"response.{part_kind}.added", **where, "part": {**part, "text": ""}}
            yield from ({"type": f"response.{text_kind}.delta", **where, "delta": p} for p in _halves(part["text"]))
            yield {"type": f"response.{text_kind}.done", **where, "text": part["text"]}
            yield {"type": f"response.{part_kind}.done", **where, "part": part}
