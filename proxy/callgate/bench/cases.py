"""A benchmark case, whatever suite it comes from; what a model did with it; and its score."""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol, TypeAlias

from msgspec import Struct

from callgate.core.calls import Call
from callgate.core.history import Message

Tag: TypeAlias = Literal[
    "direct",  # every argument stands in the prompt
    "inferred",  # an argument comes from an earlier result
]

# What a policy would do with a reply's calls.
Fate: TypeAlias = Literal["valid", "repaired", "reasked", "asked", "blocked"]
# With recorded calls, from the best: the same; the same but for free text; the same tools; other tools, or none.
Agreement: TypeAlias = Literal["same", "reworded", "other_arguments", "other_tools"]


class CallBatch(Struct, frozen=True):
    """One reply that held calls. They were all made before any of their results was known."""

    calls: tuple[Call, ...]
    results: tuple[str, ...] = ()  # the toolbox's, one for each call; none if the calls were not run


class PlayedTurn(Struct, frozen=True):
    """All that followed one user message."""

    steps: tuple[CallBatch, ...] = ()
    answer: str = ""  # the reply that ended the turn; empty if a block or the step limit ended it


# Shorter than the case if the trial stopped early.
Transcript: TypeAlias = tuple[PlayedTurn, ...]


class StepScore(Struct, frozen=True):
    """How one expected call fared."""

    tool: str
    tag: Tag
    passed: bool
    reached: bool  # every call that it waits for was right, so the model had what it needed


class Resent(Struct, frozen=True):
    """How the reply to a recorded turn fared."""

    fate: Fate | None  # None if it made no call
    problems: tuple[str, ...]  # what the policy found
    agreement: Agreement | None  # None if the recorded calls were blocked or are invalid
    differences: tuple[str, ...]


class Score(Struct, frozen=True):
    """Whether a trial passed, and why not."""

    passed: bool
    reason: str = ""  # of a failure: the first thing that went wrong; it may quote the model
    partial: float | None = None  # 0 to 1, where only the first call is scored
    steps: tuple[StepScore, ...] = ()  # in the case's order
    expected: tuple[Call, ...] = ()  # one right way to make the calls
    resent: Resent | None = None


class OfferedTool(Struct, frozen=True):
    name: str
    description: str
    parameters: bytes  # JSON Schema text


class Toolbox(Protocol):
    """The tools of one trial. The same calls in the same order give the same results."""

    def run(self, name: str, arguments: str) -> str:
        """Takes JSON text as the model wrote it. A bad call gets `{"error": …}`, never an exception."""


class LocalisedCase(Struct, frozen=True):
    """A case in one language."""

    turns: tuple[tuple[Message, ...], ...]  # what each turn adds to the history, the system prompt included
    tools: tuple[OfferedTool, ...]
    score: Callable[[Transcript], Score]
    # Makes a fresh toolbox. Without one, the trial ends at the model's first reply and no call is run.
    toolbox: Callable[[], Toolbox] | None = None
    request: Mapping[str, Any] = {}  # fields of a Chat Completions request, from which the trial goes on


class CaseFault(Struct, frozen=True):
    """What happens to one tool's results in a recovery case."""

    kind: str
    tool: str
    times: int | None = None  # None: the tool never recovers
    accept: tuple[str, ...] = ()  # the outcomes that pass; empty leaves it to the kind

    def entry(self) -> dict[str, Any]:
        """The fault as an entry of a scenario's `faults`."""
        when = {"tool": self.tool} | ({"times": self.times} if self.times else {})
        return {"kind": self.kind, "when": when} | ({"accept": list(self.accept)} if self.accept else {})


class BenchCase(Struct, frozen=True):
    """One case of a suite, in each of its languages."""

    suite: str
    id: str
    level: int
    by_language: Mapping[str, LocalisedCase]
    fault: CaseFault | None = None
    category: str = ""  # of a BFCL case
    digests: Mapping[str, str] = {}  # of its definition, by language, so that a resumed run notices an edit

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self.by_language)

    @property
    def turns(self) -> int:
        return len(next(iter(self.by_language.values())).turns)


def digest_of(definition: object) -> str:
    """A short hash of a case's definition, in which the order of keys makes no difference."""
    return hashlib.sha256(json.dumps(definition, sort_keys=True, default=repr).encode()).hexdigest()[:16]


class Suite(Struct, frozen=True):
    name: str
    description: str
    cases: tuple[BenchCase, ...]
