"""Chat Completions, with DeepSeek's rule that reasoning comes back with its calls."""

import json

from tests.agents.provider.turns import halves, new_id, require


class Chat:
    def __init__(self):
        self._reasoned = {}  # by call id

    def accept(self, request):
        waiting = []
        for message in request["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "a result answers no call")
                waiting.remove(message["tool_call_id"])
                continue
            require(not waiting, "a call has no result")
            waiting = [call["id"] for call in message.get("tool_calls") or ()]
            require(waiting or message.get("content") is not None, "a message has neither content nor calls")
            require(message.get("tool_calls") != [], "tool_calls is empty")
            for call_id in waiting:
                require(call_id in self._reasoned, "a call id is unknown")
                require(message.get("reasoning_content") or not self._reasoned[call_id], "a call lacks its reasoning")
        require(not waiting, "a call has no result")
        return request["messages"]

    def reply(self, request, history, turn):
        message = {"role": "assistant", "content": turn.text or None}
        if turn.reasoning:
            message["reasoning_content"] = turn.reasoning
        for name, arguments in turn.calls:
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"id": new_id("call"), "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(call)
            self._reasoned[call["id"]] = bool(turn.reasoning)
        return {
            "id": new_id("chatcmpl"),
            "object": "chat.completion",
            "created": 1,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if turn.calls else "stop"}],
            "usage": {"prompt_tokens": 9, "completion_tokens": 4, "total_tokens": 13},
        }

    def stream(self, reply):
        (choice,) = reply["choices"]
        choices = [[{"index": 0, "delta": delta, "finish_reason": None}] for delta in _deltas(choice["message"])]
        choices += [[{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}], []]
        for each in choices:
            usage = None if each else reply["usage"]
            chunk = {**reply, "object": "chat.completion.chunk", "choices": each, "usage": usage}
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
