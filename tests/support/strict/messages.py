"""Anthropic's Messages: thinking that is bound to all before it, server tools, containers, tokens and threads."""

import json
from itertools import groupby

from tests.support.strict.rules import Rules, parsed, require

_THINKING = ("thinking", "redacted_thinking")
_HOSTED = ("server_tool_use", "mcp_tool_use")


class MessagesRules(Rules):
    def __init__(self, trusting):
        super().__init__(trusting)
        self.hosted_runs = []  # the ids of the server tools that it ran because a request brought them back
        self._thought = {}  # by call id
        self._bound = {}  # by signature: each (thinking, prefix, signature before it) that it was issued for
        self._hosted_ids = set()
        self._containers = {}  # by the id of a call that code made
        self._tokens = {}  # with the messages that each was first sent with
        self._threads = {}  # each a request that holds the whole history
        self._continued = set()

    def accept(self, request):
        request = self._resumed(request)
        turns = _turns(request["messages"])
        called = []
        for role, blocks in turns:
            answered = _ids(blocks, "tool_use_id", "tool_result")
            self.check_pairs(called, answered)
            require(answered == _ids(blocks[: len(answered)], "tool_use_id", "tool_result"), "a call has no result")
            called = _ids(blocks, "id", "tool_use")
            if role == "assistant":
                self._check_turn(request, blocks)
        self.check_pairs(called, [])
        require(self.trusting or turns[-1][0] != "assistant", "the history ends on the model's turn")
        for signature, binding in _bindings(request, turns):
            if self.judges(signature, self._bound):
                issued = [each for each in self._bound.get(signature, ()) if each[0] == binding[0]]
                require(issued, "a signature is invalid")
                # Thinking may be left out from the start or the end of a history, but not from between.
                fits = any(prefix == binding[1] and binding[2] in (None, before) for _, prefix, before in issued)
                require(fits, "thinking is bound to another history")
        for token in filter(
            None, [(request.get("resumption") or {}).get("token"), request.get("fallback_credit_token")]
        ):
            sent = request["messages"]
            require(self._tokens.setdefault(str(token), sent) == sent, "a token is for another request")
        self.hosted_runs += self._pending(request, turns)
        return request["messages"]

    def _resumed(self, request):
        if not (previous := _previous(request)) or not self.judges(previous, self._threads):
            return request
        require(previous in self._threads, "no such thread", details={"error_code": "thread_not_found"})
        once = {"error_code": "thread_already_continued"}
        require(previous not in self._continued, "the thread was already continued", details=once)
        held = self._threads[previous]
        inherited = {key: held[key] for key in ("system", "tools") if key in held}
        return {**inherited, **request, "messages": [*held["messages"], *request["messages"]]}

    def _check_turn(self, request, blocks):
        require(blocks and all(b["text"].strip() for b in blocks if b["type"] == "text"), "a message is empty")
        for block in blocks:
            if block["type"] == "tool_use":
                self.check_call(request, block["id"], block["name"], block["input"])
                is_needed = self._thought.get(block["id"]) and _is_manual(request)
                require(not is_needed or blocks[0]["type"] in _THINKING, "a call lacks its reasoning")

    def _pending(self, request, turns):
        """The server tools that this request would run, or go on with."""
        waiting = []
        for role, blocks in turns:
            for block in blocks:
                if block["type"] in _HOSTED and self.judges(block["id"], self._hosted_ids):
                    require(block["id"] not in waiting, "a server tool is there twice")
                    waiting.append(block["id"])
                elif block["type"].endswith("_tool_result") and self.judges(block["tool_use_id"], self._hosted_ids):
                    require(block["tool_use_id"] in waiting, "a server tool's result answers no call")
                    waiting.remove(block["tool_use_id"])
                elif role == "user" and block["type"] != "tool_result":
                    require(not waiting, "a server tool has no result")
                program = (block.get("caller") or {}).get("tool_id")
                require(program not in self._hosted_ids or program in waiting, "a call lacks the code that made it")
        given = request.get("container")
        for call_id in _ids(turns[-1][1], "tool_use_id", "tool_result"):
            needed = self._containers.get(call_id)
            require(needed in (None, given["id"] if isinstance(given, dict) else given), "the container is missing")
        return waiting

    def note(self, request, reply):
        content, resumed = reply["content"], self._resumed(request)
        held = {**resumed, "messages": [*resumed["messages"], {"role": "assistant", "content": content}]}
        own = {_signature(block) for block in content if block["type"] in _THINKING}
        for signature, binding in _bindings(held, _turns(held["messages"])) if own else ():
            if signature in own:
                self._bound.setdefault(signature, set()).add(binding)
        self._hosted_ids.update(_ids(content, "id", *_HOSTED))
        for call in (block for block in content if block["type"] == "tool_use"):
            self.call_ids.add(call["id"])
            self._thought[call["id"]] = bool(own)
            if (call.get("caller") or {}).get("tool_id"):
                self._containers[call["id"]] = (reply.get("container") or {}).get("id")
        if request.get("thread"):
            self._threads[reply["id"]] = held
            self._continued = (self._continued | {_previous(request)}) - {reply["id"]}

    @staticmethod
    def assemble(events):
        message, blocks = {}, {}
        for event in events:
            if event["type"] == "error":
                raise ValueError("the stream ends in an error")
            message.update(event.get("message") or (event["delta"] if event["type"] == "message_delta" else {}))
            if event["type"] == "content_block_start":
                blocks[event["index"]] = dict(event["content_block"])
            elif event["type"] == "content_block_delta":
                block = blocks[event["index"]]
                for key in event["delta"].keys() & {"text", "thinking", "signature", "partial_json"}:
                    block[key] = block.get(key, "") + event["delta"][key]
        for block in blocks.values():
            if streamed := block.pop("partial_json", ""):
                block["input"] = parsed(streamed)
        return {**message, "content": [*message["content"], *blocks.values()]}

    @staticmethod
    def next_turn(request, reply, said, result, stateful):
        calls = _ids(reply["content"], "id", "tool_use")
        results = [{"type": "tool_result", "tool_use_id": call_id, "content": result} for call_id in calls]
        added = [{"role": "user", "content": results or said}]
        request = {key: value for key, value in request.items() if key not in ("fallback_credit_token", "resumption")}
        if reply.get("container"):
            request["container"] = reply["container"]["id"]
        if stateful:
            return {**request, "messages": added, "thread": {"type": "continue", "previous_message_id": reply["id"]}}
        return {
            **request,
            "messages": [*request["messages"], {"role": "assistant", "content": reply["content"]}, *added],
        }


def _previous(request):
    return (request.get("thread") or {}).get("previous_message_id")


def _is_manual(request):
    """With adaptive thinking, a turn need not begin with any."""
    return (request.get("thinking") or {}).get("type") == "enabled"


def _turns(messages):
    """The API joins neighbouring messages of one role."""
    grouped = groupby(messages, key=lambda message: message["role"])
    return [(role, [block for each in group for block in _blocks(each["content"])]) for role, group in grouped]


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _ids(blocks, key, *kinds):
    return [block[key] for block in blocks if block["type"] in kinds]


def _signature(block):
    return block.get("signature") or block.get("data")


def _bindings(request, turns):
    """Each thinking block's signature, with its text, a hash of all that stands before it, and the signature before."""
    prefix, before = hash(json.dumps([request.get("system"), request.get("tools")], sort_keys=True)), None
    for role, blocks in turns:
        for block in blocks:
            if block["type"] in _THINKING:
                yield _signature(block), (block.get("thinking"), prefix, before)
                before = _signature(block)
            else:
                meant = [block.get(key) for key in ("type", "id", "name", "input", "text", "tool_use_id", "content")]
                prefix = hash((prefix, role, json.dumps(meant, sort_keys=True)))
