"""Chat Completions, with the rules of DeepSeek, Gemini and Claude for reasoning that comes back through it."""

import json

from tests.support.strict.rules import Rules, parsed, require


class ChatRules(Rules):
    def __init__(self, trusting):
        super().__init__(trusting)
        self._reasoned = {}  # by call id
        self._signatures = {}  # Gemini's, by call id
        self._bound = {}  # by Claude's signature: the histories that it was issued for

    def accept(self, request):
        called, answered = [], []
        for place, message in enumerate(request["messages"]):
            if message["role"] == "tool":
                answered.append(message["tool_call_id"])
                continue
            self.check_pairs(called, answered)
            called, answered = [call["id"] for call in message.get("tool_calls") or ()], []
            if message["role"] == "assistant":
                self._check_turn(request, place, message)
        self.check_pairs(called, answered)
        return request["messages"]

    def _check_turn(self, request, place, message):
        has_calls = message.get("tool_calls") or message.get("function_call")
        require(has_calls or message.get("content") is not None, "a message has neither content nor calls")
        require(message.get("tool_calls") != [], "tool_calls is empty")
        for call in message.get("tool_calls") or ():
            call_id, inner = call["id"], call.get("function") or call.get("custom") or {}
            self.check_call(request, call_id, inner.get("name", ""), parsed(inner.get("arguments", "{}")))
            require(message.get("reasoning_content") or not self._reasoned.get(call_id), "a call lacks its reasoning")
            require(self._signatures.get(call_id) in (None, _signature(message, call)), "a call lacks its signature")
        kept = {call["id"] for call in message.get("tool_calls") or ()}
        signed = {detail.get("id") for detail in message.get("reasoning_details") or ()} & self.call_ids
        require(signed <= kept, "a signature belongs to no call")
        for signature in _claude_signatures(message):
            if self.judges(signature, self._bound):
                require(
                    _prefix(request, place) in self._bound.get(signature, ()), "thinking is bound to another history"
                )

    def note(self, request, reply):
        for message in (choice["message"] for choice in reply["choices"]):
            for call in message.get("tool_calls") or ():
                self.call_ids.add(call["id"])
                self._reasoned[call["id"]] = bool(message.get("reasoning_content"))
                self._signatures[call["id"]] = _signature(message, call)
            for signature in _claude_signatures(message):
                self._bound.setdefault(signature, set()).add(_prefix(request, None))

    @staticmethod
    def assemble(chunks):
        """The first choice, from a stream that numbers its calls properly."""
        message, calls = {"role": "assistant", "content": None}, {}
        for delta in (c.get("delta") or {} for chunk in chunks for c in chunk["choices"] if not c.get("index")):
            for key, value in delta.items():
                if key == "tool_calls":
                    for call in value or ():
                        _add(calls.setdefault(call["index"], {}), {k: v for k, v in call.items() if k != "index"})
                elif key != "role":
                    _add(message, {key: value})
        return {"choices": [{"message": {**message, **({"tool_calls": [*calls.values()]} if calls else {})}}]}

    @staticmethod
    def next_turn(request, reply, said, result, stateful):
        message = reply["choices"][0]["message"]
        answers = [
            {"role": "tool", "tool_call_id": c["id"], "content": result} for c in message.get("tool_calls") or ()
        ]
        if legacy := message.get("function_call"):
            answers.append({"role": "function", "name": legacy["name"], "content": result})
        return {
            **request,
            "messages": [*request["messages"], message, *(answers or [{"role": "user", "content": said}])],
        }


def _add(whole, delta):
    for key, value in delta.items():
        if isinstance(value, dict):
            _add(whole.setdefault(key, {}), value)
        elif value:
            whole[key] = whole[key] + value if whole.get(key) and key not in ("id", "type", "name") else value


def _signature(message, call):
    """Google's own endpoint puts it on the call, and OpenRouter beside it."""
    beside = (detail.get("data") for detail in message.get("reasoning_details") or () if detail.get("id") == call["id"])
    return call.get("extra_content") or next(beside, None)


def _claude_signatures(message):
    details = [each for each in message.get("reasoning_details") or () if "anthropic" in each.get("format", "")]
    blocks = [*details, *(message.get("thinking_blocks") or ())]
    return [signature for block in blocks if (signature := block.get("signature") or block.get("data"))]


def _prefix(request, place):
    return json.dumps([request.get("tools"), request["messages"][:place]], sort_keys=True)
