"""Mistakes in a suite that its JSON Schema cannot see. Each would make a case that no model can pass, or fail."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from callgate.bench.scoring.task import ExpectedCall, ExpectedTurn, Task
from callgate.bench.scoring.values import MATCHERS, example, matcher
from callgate.bench.tools.definition import MockTool
from callgate.core import schemas
from callgate.core.strictjson import cut
from callgate.core.text import did_you_mean

Where: TypeAlias = tuple[str | int, ...]


class SuiteError(Exception):
    def __init__(self, where: Where, message: str) -> None:
        super().__init__(message)
        self.where = where


def unknown_tool(name: str, known: Iterable[str], where: Where) -> SuiteError:
    hint = did_you_mean(name, known) or "; define it under `tools`"
    return SuiteError(where, f"there is no tool `{cut(name)}`{hint}")


def check_turn(turn: ExpectedTurn, tools: Mapping[str, MockTool], where: Where) -> None:
    if turn.instead and turn.calls:
        raise SuiteError((*where, "instead"), "`instead` says that no call is right, so it cannot go with `calls`")
    if not (turn.instead or turn.calls or turn.answer):
        raise SuiteError(where, "nothing is expected here; add `calls`, `answer` or `instead`")
    for index, call in enumerate(turn.calls):
        _check_call(call, index, tools, (*where, "calls", index))


def _check_call(call: ExpectedCall, index: int, tools: Mapping[str, MockTool], where: Where) -> None:
    if call.tool not in tools:
        raise unknown_tool(call.tool, tools, (*where, "tool"))
    if any(earlier > index for earlier in call.after):
        raise SuiteError(
            (*where, "after"), f"this is call {index + 1} of its turn, and `after` names earlier ones only"
        )
    if call.finds is not None and not tools[call.tool].read_only:
        raise SuiteError((*where, "finds"), f"`finds` is for look-ups, and {call.tool} is not `read_only`")
    if findings := schemas.compiled(tools[call.tool].offered.parameters).findings(example(call.args)):
        raise SuiteError((*where, "args"), f"these arguments do not fit {call.tool}: {findings[0].message}")


def check_arguments(value: Any, where: Where) -> None:
    if not isinstance(value, dict) or matcher(value)[0]:
        raise SuiteError(where, f"`{where[-1]}` must be a mapping of arguments by name")
    _check_matchers(value, where)


def _check_matchers(value: Any, where: Where) -> None:
    match matcher(value):
        case ("$text", str()) | ("$one_of", [_, *_]) | ("$optional", _):
            pass
        case "$between", [int() | float() as low, int() | float() as high] if low <= high:
            pass
        case "", dict() if stray := [key for key in value if key.startswith("$")]:
            raise SuiteError(where, f"`{cut(stray[0])}` must be the only key here, and one of {', '.join(MATCHERS)}")
        case name, _ if name:
            takes = {"$text": "text", "$one_of": "a list of values", "$between": "two numbers, the lower first"}
            raise SuiteError(where, f"`{name}` takes {takes[name]}")
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _check_matchers(item, (*where, key))


def check_fault(task: Task, where: Where) -> None:
    if task.fault and not any(call.tool == task.fault.tool for turn in task.turns for call in turn.calls):
        message = f"the fault would never fire: no expected call uses `{cut(task.fault.tool)}`"
        raise SuiteError((*where, "fault", "when", "tool"), message)


def check_first_call(task: Task, where: Where) -> None:
    if len(task.turns) != 1 or len(task.turns[0].calls) != 1 or task.fault:
        raise SuiteError(where, "with `scoring: first_call`, a case has one turn, one call and no fault")
