"""OpenAI's Responses: stored responses, conversations and items, programs, and reasoning tied to the item after it."""

from collections import Counter
from itertools import pairwise

from tests.support.strict.rules import Rules, parsed, require

_CLIENT_RUN = (
    "function_call",
    "custom_tool_call",
    "shell_call",
    "local_shell_call",
    "apply_patch_call",
    "computer_call",
)


class ResponsesRules(Rules):
    def __init__(self, trusting):
        super().__init__(trusting)
        self.conversations = {}
        self._responses = {}
        self._items = {}  # stored, by id
        self._issued = Counter()  # item ids; a script may give one reply twice
        self._sealed = set()  # encrypted reasoning
        self._follower = {}  # by a reasoning item's id
        self._programs = set()

    def accept(self, request):
        history = self._history(request)
        for item_id, times in Counter(item.get("id") for item in history).items():
            require(not item_id or "_callgate" not in item_id, "no such item")
            if item_id and self.judges(item_id, self._issued):
                require(times <= max(self._issued[item_id], 1), "an item is there twice")
        self._check_calls(request, history)
        self._check_programs(history)
        self._check_reasoning(history)
        return history

    def _history(self, request):
        conversation, previous = _conversation(request), request.get("previous_response_id")
        require(not (conversation and previous), "a conversation and a previous response exclude each other")
        require(self.trusting or not conversation or conversation in self.conversations, "no such conversation")
        require(self.trusting or not previous or previous in self._responses, "no such response")
        held = self.conversations.get(conversation) or self._responses.get(previous, [])
        return [*held, *map(self._resolved, _input(request))]

    def _resolved(self, item):
        if item.get("encrypted_content"):
            require(self.trusting or item["encrypted_content"] in self._sealed, "a signature is invalid")
        elif item.get("type") in ("item_reference", "reasoning") and not item.get("content"):
            require(item.get("id") in self._items or not self.judges(item.get("id"), self._issued), "no such item")
            return self._items.get(item.get("id"), item)
        return item

    def _check_calls(self, request, history):
        called, answered = {}, set()
        for item in history:
            kind, call_id = item.get("type", "message"), _call_id(item)
            if not self.judges(call_id, self.call_ids):
                continue
            if _result_type(item):
                self.check_call(request, call_id, item.get("name", kind), _arguments(item))
                called[call_id] = item
            elif _is_result(item):
                require(_result_type(called.get(call_id, {})) == kind, "a result answers no call")
                require(_program(item) == _program(called[call_id]), "a result lacks its call's caller")
                answered.add(call_id)
        require(answered == set(called), "a call has no result")

    def _check_programs(self, history):
        started, running = set(), set()
        for item in history:
            kind = item.get("type")
            program = item["call_id"] if kind in ("program", "program_output") else _program(item)
            if kind == "program" and self.judges(program, self._programs):
                started.add(program)
                running.add(program)
            elif program and self.judges(program, self._programs):
                require(program in started, "an item lacks its program")
                running -= {program} if kind == "program_output" else set()
        require(running <= set(map(_program, history)), "a program has neither a call nor an output")

    def _check_reasoning(self, history):
        leader = {follower: reasoning for reasoning, follower in self._follower.items()}
        for before, after in pairwise([None, *map(_identity, history), None]):
            require(self._follower.get(before, after) == after, "reasoning lacks the item that followed it")
        for before, item in pairwise([{}, *history]):
            if item.get("id") and _identity(item) in leader:
                require(before.get("id") == leader[_identity(item)], "a call lacks its reasoning")

    def note(self, request, reply):
        output = reply["output"]
        held = [*self._history(request), *output]
        self._issued.update(item.get("id") for item in output)
        self._sealed.update(item.get("encrypted_content") for item in output)
        self._programs.update(item["call_id"] for item in output if item["type"] == "program")
        self.call_ids.update(_call_id(item) for item in output if _result_type(item))
        for item, after in pairwise(output):
            if item["type"] == "reasoning" and _identity(after):
                self._follower[item["id"]] = _identity(after)
        if request.get("store") is not False:
            self._responses[reply["id"]] = held
            self._items.update((item.get("id"), item) for item in output)
        if conversation := _conversation(request):
            self.conversations[conversation] = held

    @staticmethod
    def assemble(events):
        if events[-1]["type"] not in ("response.completed", "response.incomplete"):
            raise ValueError("the stream has no proper end")
        return events[-1]["response"]

    @staticmethod
    def next_turn(request, reply, said, result, stateful):
        results = [
            {"type": kind, "call_id": _call_id(item), "output": result, "caller": item.get("caller")}
            for item in reply["output"]
            if (kind := _result_type(item))
        ]
        added = results or [{"role": "user", "content": said}]
        if _conversation(request):
            return {**request, "input": added}
        if stateful:
            return {**request, "input": added, "previous_response_id": reply["id"]}
        return {**request, "input": [*_input(request), *reply["output"], *added]}


def _input(request):
    given = request.get("input") or []
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


def _result_type(item):
    """The kind of item with which the client must answer this one, if any."""
    kind = item.get("type")
    if kind == "tool_search_call" and item.get("execution") == "client":
        return "tool_search_output"
    return f"{kind}_output" if kind in _CLIENT_RUN else {"mcp_approval_request": "mcp_approval_response"}.get(kind)


def _is_result(item):
    kind = item.get("type", "")
    is_search = kind == "tool_search_output" and item.get("execution") == "client"
    return is_search or kind == "mcp_approval_response" or kind.removesuffix("_output") in _CLIENT_RUN


def _call_id(item):
    return item.get("call_id") or item.get("approval_request_id") or item.get("id")


def _arguments(item):
    return parsed(item["arguments"]) if item["type"] == "function_call" else {}


def _program(item):
    return (item.get("caller") or {}).get("caller_id")


def _identity(item):
    """The AI SDK sends its calls back without their item ids."""
    return None if item.get("type", "").endswith("_output") else item.get("call_id") or item.get("id")


def _conversation(request):
    conversation = request.get("conversation")
    return conversation["id"] if isinstance(conversation, dict) else conversation
