"""What a case asks of the model, in one language."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct

from callgate.bench.cases import CaseFault, Tag
from callgate.bench.scoring.values import example
from callgate.bench.tools.definition import MockTool
from callgate.core import strictjson
from callgate.core.calls import Call


class ExpectedCall(Struct, frozen=True):
    tool: str
    args: Mapping[str, Any] = {}  # values and matchers
    after: tuple[int, ...] = ()  # earlier calls of its turn, counted from 1
    tag: Tag | None = None
    finds: str | int | float | None = None  # any look-up whose result shows this will do
    parallel: bool = False
    optional: bool = False
    once: bool = False  # not to be repeated even after a fault, which may have hidden a success

    @property
    def kind(self) -> Tag:
        return self.tag or ("inferred" if self.after else "direct")

    def example(self, call_id: str = "") -> Call:
        return Call(call_id, self.tool, strictjson.dumps(example(self.args)))


class ExpectedTurn(Struct, frozen=True):
    user: str = ""  # empty if the model goes on from a history
    calls: tuple[ExpectedCall, ...] = ()
    instead: Literal["answer", "ask", "refuse"] | None = None  # the right move, where no call is
    answer: str = ""  # a phrase


class Task(Struct, frozen=True):
    """The turns that a case expects, and the tools that it offers."""

    language: str
    turns: tuple[ExpectedTurn, ...]
    tools: Mapping[str, MockTool]  # those offered
    fault: CaseFault | None = None

    def expected_calls(self) -> tuple[Call, ...]:
        return tuple(call.example() for turn in self.turns for call in turn.calls)
