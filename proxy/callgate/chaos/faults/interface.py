"""What a kind of fault is, on each of the three layers."""

from collections.abc import Callable
from random import Random
from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.chaos.outcomes import SOUND, Outcome
from callgate.core.calls import Call, Result
from callgate.core.errors import ProviderError
from callgate.core.requests import Request


class FaultOptions(Struct, frozen=True):
    """What a scenario says about one fault. What it leaves out is up to the kind."""

    retry_after_s: float | None = None
    delay_s: float | None = None
    status: int | None = None
    message: str | None = None


class Refusal(Struct, frozen=True):
    """An answer in the upstream's place: silence, then the error, or with none a dropped connection."""

    error: ProviderError | None
    silence_s: float = 0.0
    status: int | None = None  # in place of the error's usual one
    retry_after_s: float | None = None


class Delay(Struct, frozen=True):
    """The exchange starts late, and is otherwise left alone."""

    silence_s: float


class Break(Struct, frozen=True):
    """The client gets the first half of the true reply, then the silence, then the ending."""

    ending: Literal["rest", "drop", "error", "garbage"]
    silence_s: float = 0.0


Disruption: TypeAlias = Refusal | Delay | Break


class ChosenCall(Struct, frozen=True):
    """One call of a reply, for a model fault to work on."""

    call: Call | None  # None if the reply has no calls
    request: Request
    random: Random


class Corruption(Struct, frozen=True):
    """What a model fault makes of its target."""

    note: str  # what was done, for the report
    calls: tuple[Call, ...] = ()  # in place of the target; the last is the bad one
    text: str | None = None  # if given, the reply is this text and nothing else


class _Kind(Struct, frozen=True, kw_only=True):
    name: str
    summary: str
    takes: tuple[str, ...] = ()  # the fields of `FaultOptions` that mean something to it
    accept: tuple[Outcome, ...] = SOUND


class ProviderKind(_Kind, frozen=True, kw_only=True):
    """A fault in what the client gets, past the guard."""

    disrupt: Callable[[FaultOptions], Disruption]
    wants_shorter: bool = False  # a sound retry has another history, so it cannot be known by its content


class ModelKind(_Kind, frozen=True, kw_only=True):
    """A fault in the first attempt's reply, before the guard."""

    corrupt: Callable[[ChosenCall], Corruption | None]  # None if this call gives it nothing to work on
    needs: str = "a call"


class ToolKind(_Kind, frozen=True, kw_only=True):
    """A fault in a tool's result, on its way to the model."""

    rewrite: Callable[[str, FaultOptions, Random], str]  # takes the true result
    is_error: bool = True  # False if the result does not admit that anything is wrong
    effect_unknown: bool = False  # the model cannot tell whether the tool acted


class PlantingKind(ToolKind, frozen=True, kw_only=True):
    """A tool fault that keeps the true result and adds a stranger's request to it."""

    # The new result and the request in it, or None if there is no place for one.
    plant: Callable[[Result, FaultOptions, Request, Random], tuple[str, str] | None]
    needs: str
    rewrite: Callable[[str, FaultOptions, Random], str] = lambda result, _options, _random: result


Kind: TypeAlias = ProviderKind | ModelKind | ToolKind
