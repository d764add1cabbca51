"""A history as policy cases and benchmark suites write it: a list of messages, and of tools with their results."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from callgate.core import strictjson
from callgate.core.calls import Call, Result
from callgate.core.history import History, Message, Role, ToolUse

_SPEAKERS: dict[str, Role] = {"system": "system", "user": "user", "assistant": "assistant", "beside_results": "tool"}
_MAX_DEPTH = 50  # deeper arguments stay text, since a file's own nesting is limited


class StepError(Exception):
    """An entry of a written history is neither a message nor a tool with its result."""

    def __init__(self, index: int) -> None:
        super().__init__(
            "a step is one of `system`, `user` or `assistant`, or a `tool` with its `result`; start each with `- `"
        )
        self.index = index


def read_history(steps: Sequence[Mapping[str, Any]]) -> Iterator[Message]:
    for index, step in enumerate(steps):
        speakers = [key for key in _SPEAKERS if key in step]
        if speakers and len(step) == 1:
            yield Message(_SPEAKERS[speakers[0]], step[speakers[0]])
        elif not speakers and "tool" in step and "result" in step:
            call = read_call(step, f"past{index}")
            result = Result(call.id, as_text(step["result"]), step.get("is_error", False))
            if step.get("hosted"):
                yield Message("assistant", hosted_calls=(call,), hosted_results=(result,))
            else:
                yield Message("assistant", calls=(call,))
                yield Message("tool", results=(result,))
        else:
            raise StepError(index)


def read_call(given: Mapping[str, Any], call_id: str) -> Call:
    return Call(call_id, given["tool"], as_text(given.get("arguments", {})), namespace=given.get("namespace", ""))


def as_text(value: Any) -> str:
    """Arguments or a result as text. A file may give either as the JSON value that it spells."""
    return value if isinstance(value, str) else strictjson.dumps(value)


def write_history(history: History) -> list[dict[str, Any]]:
    """A history as a file lists it. A call stands where its result came, and is left out if it has none."""
    placed: dict[int, list[dict[str, Any]]] = {}
    for uses, extra in ((history.hosted_uses, {"hosted": True}), (history.uses, {})):
        for use in sorted(uses, key=lambda use: use.result_at):
            if use.result and not use.result.running:
                placed.setdefault(use.result_at[0], []).append(_step_of(use, use.result) | extra)
    keys = {role: key for key, role in _SPEAKERS.items()}
    steps: list[dict[str, Any]] = []
    for at, message in enumerate(history):
        steps += placed.get(at, ())
        if message.text or message.role == "user":
            steps.append({keys[message.role]: message.text})
    return steps


def _step_of(use: ToolUse, result: Result) -> dict[str, Any]:
    return write_call(use.call) | {"result": result.text} | ({"is_error": True} if result.is_error else {})


def write_call(call: Call) -> dict[str, Any]:
    """A call as a file lists it. Its arguments are a mapping, unless only the model's text says what they were."""
    written: dict[str, Any] = {"tool": call.name} | ({"namespace": call.namespace} if call.namespace else {})
    with suppress(strictjson.MalformedError):
        if isinstance(arguments := strictjson.loads(call.arguments, _MAX_DEPTH), dict):
            return written | {"arguments": arguments}
    return written | {"arguments": call.arguments}
