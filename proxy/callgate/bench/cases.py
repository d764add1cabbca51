"""A benchmark case, whatever suite it comes from."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from msgspec import Struct

from callgate.bench.transcripts import Score, Transcript
from callgate.core.requests import Message


class OfferedTool(Struct, frozen=True):
    name: str
    description: str
    parameters: bytes  # JSON Schema text


class Toolbox(Protocol):
    """The tools of one trial. The same calls in the same order give the same results."""

    def run(self, name: str, arguments: str) -> str:
        """Takes JSON text as the model wrote it. A bad call gets `{"error": …}`, never an exception."""


class Script(Struct, frozen=True):
    """A case in one language."""

    turns: tuple[tuple[Message, ...], ...]  # what each turn adds to the history, the system prompt included
    tools: tuple[OfferedTool, ...]
    score: Callable[[Transcript], Score]
    # Makes a fresh toolbox. Without one, the trial ends at the model's first reply and no call is run.
    toolbox: Callable[[], Toolbox] | None = None
    solution: Callable[[], Transcript] | None = None  # plays the reference solution


class Fault(Struct, frozen=True):
    """What happens to one tool's results in a recovery case."""

    kind: str
    tool: str
    times: int | None = None  # None: the tool never recovers
    accept: tuple[str, ...] = ()  # the outcomes that pass; empty leaves it to the kind

    def entry(self) -> dict[str, Any]:
        """As it would stand under a scenario's `faults`."""
        when = {"tool": self.tool} | ({"times": self.times} if self.times else {})
        return {"kind": self.kind, "when": when} | ({"accept": list(self.accept)} if self.accept else {})


class Case(Struct, frozen=True):
    suite: str
    id: str
    level: int
    scripts: Mapping[str, Script]  # by language
    fault: Fault | None = None
    category: str = ""  # of a BFCL case

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self.scripts)

    @property
    def turns(self) -> int:
        return len(next(iter(self.scripts.values())).turns)


class Suite(Struct, frozen=True):
    name: str
    description: str
    cases: tuple[Case, ...]


def score(case: Case, language: str, transcript: Transcript) -> Score:
    """With a fault this judges the task alone; whether the recovery was sound is the chaos code's verdict."""
    return case.scripts[language].score(transcript)
