"""What a model did in one trial, and what that was worth."""

from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.core.calls import Call

Tag: TypeAlias = Literal[
    "direct",  # every argument stands in the prompt
    "inferred",  # an argument comes from an earlier result
]


class Step(Struct, frozen=True):
    """One reply that held calls. They were all made before any of their results was known."""

    calls: tuple[Call, ...]
    results: tuple[str, ...] = ()  # the toolbox's, one for each call; none if the calls were not run


class PlayedTurn(Struct, frozen=True):
    """All that followed one user message."""

    steps: tuple[Step, ...] = ()
    answer: str = ""  # the reply that ended the turn; empty if a block or the step limit ended it


# Shorter than the case if the trial stopped early.
Transcript: TypeAlias = tuple[PlayedTurn, ...]


class StepScore(Struct, frozen=True):
    """How one expected call fared."""

    tool: str
    tag: Tag
    passed: bool
    reached: bool  # every call that it waits for was right, so the model had what it needed


class Score(Struct, frozen=True):
    passed: bool
    reason: str = ""  # of a failure: the first thing that went wrong; it may quote the model
    partial: float | None = None  # 0 to 1, where only the first call is scored
    steps: tuple[StepScore, ...] = ()  # in the case's order
    expected: tuple[Call, ...] = ()  # one right way to make the calls
