"""A turn as a chat completion."""

import json

from tests.agents.provider.turns import halves, new_id


def reply(request, turn):
    message = {"role": "assistant", "content": turn.text or None}
    if turn.reasoning:
        message["reasoning_content"] = turn.reasoning
    for name, arguments in turn.calls:
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": new_id("call"), "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    return {
        "id": new_id("chatcmpl"),
        "object": "chat.completion",
        "created": 1,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if turn.calls else "stop"}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 4, "total_tokens": 13},
    }


def stream(whole):
    (choice,) = whole["choices"]
    choices = [[{"index": 0, "delta": delta, "finish_reason": None}] for delta in _deltas(choice["message"])]
    choices += [[{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}], []]
    for each in choices:
        usage = None if each else whole["usage"]
        chunk = {**whole, "object": "chat.completion.chunk", "choices": each, "usage": usage}
        yield f"data: {json.dumps(chunk)}\n\n".encode()
    yield b"data: [DONE]\n\n"


def _deltas(message):
    yield {"role": "assistant", "content": ""}
    for key in ("reasoning_content", "content"):
        if message.get(key):
            yield from ({key: piece} for piece in halves(message[key]))
    for index, call in enumerate(message.get("tool_calls", ())):
        yield {"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]}
        for piece in halves(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
