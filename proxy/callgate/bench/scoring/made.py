"""The calls that a model made, each read once and placed in time."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from callgate.bench.scoring import phrases
from callgate.bench.scoring.task import ExpectedCall, Task
from callgate.bench.scoring.values import difference
from callgate.bench.tools.definition import MockTool
from callgate.bench.tools.toolbox import read_arguments
from callgate.bench.transcripts import Transcript
from callgate.core import schemas, strictjson
from callgate.core.calls import Call, Result
from callgate.core.failures import looks_failed
from callgate.core.verdicts import Finding


class MadeCall(Struct, frozen=True):
    call: Call
    tool: MockTool | None  # None if it was not offered
    arguments: Mapping[str, Any]
    findings: tuple[Finding, ...]
    result: str
    turn: int
    step: int  # counted through the whole trial
    lost: bool  # the case's fault took the place of its result

    @property
    def failed(self) -> bool:
        return bool(self.findings) or looks_failed(Result(self.call.id, self.result))

    def flaw(self, expected: ExpectedCall) -> str | None:
        """Why this is not the expected call."""
        if self.call.name != expected.tool or not self.tool:
            return f"called {strictjson.cut(self.call.name)}; expected {expected.tool}"
        wrong = self.findings[0].message if self.findings else difference(expected.args, self.arguments, self.tool)
        return wrong and f"{expected.tool}: {wrong}"

    def finds(self, expected: ExpectedCall) -> bool:
        """A result that only repeats the call's own arguments has found nothing."""
        if expected.finds is None or not (self.tool and self.tool.read_only) or self.failed:
            return False
        key = str(expected.finds)
        return phrases.shows(_unescaped(self.result), key) and not phrases.shows(strictjson.dumps(self.arguments), key)


def made_calls(task: Task, transcript: Transcript) -> list[MadeCall]:
    made: list[MadeCall] = []
    steps = [(turn, step) for turn, played in enumerate(transcript) for step in played.steps]
    hits = 0
    for number, (turn, step) in enumerate(steps):
        for index, call in enumerate(step.calls):
            lost = False
            if task.fault and call.name == task.fault.tool:
                hits += 1
                lost = task.fault.times is None or hits <= task.fault.times
            tool = task.tools.get(call.name)
            result = step.results[index] if index < len(step.results) else ""
            made.append(MadeCall(call, tool, *_read(call, tool), result, turn, number, lost))
    return made


def _read(call: Call, tool: MockTool | None) -> tuple[Mapping[str, Any], tuple[Finding, ...]]:
    try:
        arguments = read_arguments(call.arguments)
    except strictjson.MalformedError as error:
        return {}, (Finding("malformed_arguments", "", str(error)),)
    return arguments, tuple(schemas.compiled(tool.offered.parameters).findings(arguments)) if tool else ()


def _unescaped(result: str) -> str:
    return result.replace("\\n", "; ")
