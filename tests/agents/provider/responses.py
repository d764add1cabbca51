"""OpenAI's Responses: stored responses, conversations and items, and reasoning that is tied to the item after it."""

import json
from itertools import pairwise

from tests.agents.provider import responses_events
from tests.agents.provider.turns import new_id, require

_USAGE = {
    "input_tokens": 9,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 4,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 13,
}


class Responses:
    stream = staticmethod(responses_events.stream)

    def __init__(self):
        self.conversations = {}
        self._responses = {}
        self._items = {}  # stored, by id
        self._sealed = set()  # encrypted reasoning
        self._call_ids = set()
        self._follower = {}  # by a reasoning item's id

    def accept(self, request):
        given = request.get("input") or []
        given = [{"role": "user", "content": given}] if isinstance(given, str) else given
        history = [*self._held(request), *map(self._resolved, given)]
        ids = [item["id"] for item in history if item.get("id")]
        require(len(ids) == len(set(ids)), "an item is there twice")
        self._check_calls(history)
        self._check_reasoning(history)
        return history

    def _held(self, request):
        conversation, previous = _conversation(request), request.get("previous_response_id")
        require(not (conversation and previous), "a conversation and a previous response exclude each other")
        require(not conversation or conversation in self.conversations, "no such conversation")
        require(not previous or previous in self._responses, "no such response")
        return self.conversations.get(conversation) or self._responses.get(previous, [])

    def _resolved(self, item):
        if item.get("encrypted_content"):
            require(item["encrypted_content"] in self._sealed, "a signature is invalid")
        elif item.get("type") in ("item_reference", "reasoning"):
            require(item.get("id") in self._items, "no such item")
            return self._items[item["id"]]
        return item

    def _check_calls(self, history):
        called, answered = {}, set()
        for item in history:
            kind = item.get("type", "message")
            if kind.endswith("_call") or kind == "mcp_approval_request":
                call_id = item.get("call_id") or item["id"]
                require(call_id in self._call_ids, "a call id is unknown")
                called[call_id] = "mcp_approval_response" if kind.startswith("mcp") else f"{kind}_output"
            elif kind.endswith("_call_output") or kind == "mcp_approval_response":
                call_id = item.get("call_id") or item["approval_request_id"]
                require(called.get(call_id) == kind, "a result answers no call")
                answered.add(call_id)
        require(answered == set(called), "a call has no result")

    def _check_reasoning(self, history):
        leader = {follower: reasoning for reasoning, follower in self._follower.items()}
        for before, after in pairwise([None, *map(_identity, history), None]):
            require(self._follower.get(before, after) == after, "reasoning lacks the item that followed it")
        for before, item in pairwise([{}, *history]):
            if item.get("id") and _identity(item) in leader:
                require(before.get("id") == leader[_identity(item)], "a call lacks its reasoning")

    def reply(self, request, history, turn):
        output = self._output(turn)
        response_id = new_id("resp")
        if request.get("store") is not False:
            self._responses[response_id] = [*history, *output]
            self._items.update((item["id"], item) for item in output)
        if conversation := _conversation(request):
            self.conversations[conversation] = [*history, *output]
        return {
            "id": response_id,
            "object": "response",
            "created_at": 1,
            "status": "completed",
            "error": None,
            "incomplete_details": None,
            "model": request["model"],
            "output": output,
            "parallel_tool_calls": True,
            "previous_response_id": request.get("previous_response_id"),
            "tool_choice": "auto",
            "tools": [],
            "usage": _USAGE,
        }

    def _output(self, turn):
        output = [_call_item(call) for call in turn.calls]
        self._call_ids.update(item.get("call_id") or item["id"] for item in output)
        if turn.text:
            content = [{"type": "output_text", "text": turn.text, "annotations": [], "logprobs": []}]
            said = {"type": "message", "role": "assistant", "status": "completed", "content": content}
            output.insert(0, {"id": new_id("msg"), **said})
        if turn.reasoning:
            self._sealed.add(sealed := new_id("sealed"))
            self._follower[item_id := new_id("rs")] = _identity(output[0])
            summary = [{"type": "summary_text", "text": turn.reasoning}]
            output.insert(0, {"id": item_id, "type": "reasoning", "summary": summary, "encrypted_content": sealed})
        return output


def _identity(item):
    """The AI SDK sends its calls back without their item ids."""
    return None if item.get("type", "").endswith("_output") else item.get("call_id") or item.get("id")


def _conversation(request):
    conversation = request.get("conversation")
    return conversation["id"] if isinstance(conversation, dict) else conversation


def _call_item(call):
    if isinstance(call, tuple):
        call = {"type": "function_call", "name": call[0], "arguments": json.dumps(call[1])}
    if call["type"] == "mcp_approval_request":
        return {"id": new_id("mcpr"), **call}
    return {"id": new_id("fc"), "call_id": new_id("call"), "status": "completed", **call}
