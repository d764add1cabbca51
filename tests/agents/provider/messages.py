"""Anthropic's Messages: signed thinking, and threads that can be continued once from each reply."""

import json
from itertools import groupby

from tests.agents.provider.turns import halves, named_event, new_id, require


class Messages:
    def __init__(self):
        self._thought = {}  # by call id
        self._signed = {}  # thinking, by its signature
        self._threads = {}
        self._continued = set()

    def accept(self, request):
        history = [*self._held(request), *request["messages"]]
        waiting = []
        # The API joins neighbouring messages of one role.
        for role, messages in groupby(history, key=lambda message: message["role"]):
            blocks = [block for message in messages for block in _blocks(message)]
            answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            require(all(answered.count(each) == 1 and each in waiting for each in answered), "a result answers no call")
            require(
                {block.get("tool_use_id") for block in blocks[: len(waiting)]} == {*waiting}, "a call has no result"
            )
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            if role == "assistant":
                self._check_turn(blocks, waiting)
        require(not waiting, "a call has no result")
        require(history[-1]["role"] != "assistant", "the history ends on the model's turn")
        return history

    def _held(self, request):
        if not (previous := _previous(request)):
            return []
        require(previous in self._threads, "no such thread", details={"error_code": "thread_not_found"})
        once = {"error_code": "thread_already_continued"}
        require(previous not in self._continued, "the thread was already continued", details=once)
        return self._threads[previous]

    def _check_turn(self, blocks, call_ids):
        for block in blocks:
            if block["type"] == "thinking":
                require(self._signed.get(block.get("signature")) == block["thinking"], "a signature is invalid")
        for call_id in call_ids:
            require(call_id in self._thought, "a call id is unknown")
            require(blocks[0]["type"] == "thinking" or not self._thought[call_id], "a call lacks its reasoning")

    def reply(self, request, history, turn):
        content = []
        if turn.reasoning:
            self._signed[signature := new_id("sig")] = turn.reasoning
            content.append({"type": "thinking", "thinking": turn.reasoning, "signature": signature})
        if turn.text:
            content.append({"type": "text", "text": turn.text})
        for name, arguments in turn.calls:
            self._thought[call_id := new_id("toolu")] = bool(turn.reasoning)
            content.append({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
        message_id = new_id("msg")
        if request.get("thread"):
            self._threads[message_id] = [*history, {"role": "assistant", "content": content}]
            self._continued.add(_previous(request))
        return {
            "id": message_id,
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": content,
            "stop_reason": "tool_use" if turn.calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 9, "output_tokens": 4},
        }

    def stream(self, reply):
        yield named_event("message_start", message={**reply, "content": [], "stop_reason": None})
        yield named_event("ping")
        for index, block in enumerate(reply["content"]):
            emptied = {key: type(block[key])() for key in ("text", "thinking", "signature", "input") if key in block}
            yield named_event("content_block_start", index=index, content_block={**block, **emptied})
            for delta in _deltas(block):
                yield named_event("content_block_delta", index=index, delta=delta)
            yield named_event("content_block_stop", index=index)
        ending = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
        yield named_event("message_delta", delta=ending, usage={"output_tokens": 4})
        yield named_event("message_stop")


def _previous(request):
    return (request.get("thread") or {}).get("previous_message_id")


def _blocks(message):
    content = message["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    require(blocks and all(block["text"].strip() for block in blocks if block["type"] == "text"), "a message is empty")
    return blocks


def _deltas(block):
    kind = block["type"]
    if kind == "tool_use":
        return [{"type": "input_json_delta", "partial_json": piece} for piece in halves(json.dumps(block["input"]))]
    deltas = [{"type": f"{kind}_delta", kind: piece} for piece in halves(block[kind])]
    return deltas + ([{"type": "signature_delta", "signature": block["signature"]}] if kind == "thinking" else [])
