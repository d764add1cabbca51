"""What is kept of a trial: one line of the results file. The field names are public."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct

from callgate.bench.cases import Resent, StepScore
from callgate.core.exchanges import Trial

VERSION = 1

Ending: TypeAlias = Literal["finished", "blocked", "step_limit", "endpoint_error"]


class TrialKey(Struct, frozen=True):
    """Tells a trial from the others of its file."""

    case: str
    model: str
    temperature: float | None
    trial: int
    guard: bool


class Conditions(Struct, frozen=True):
    """Settings that change results, so that one file must not mix them. Each is named after its flag."""

    call_format: str
    max_tokens: int | None
    max_steps: int
    policy: str  # a digest of its content
    sample: str = ""  # with `--from`: a digest of the seed and the filters


class RawReply(Struct, frozen=True):
    """What the endpoint answered to one attempt."""

    request_digest: str
    status: int
    body: str
    duration_ms: float
    reused: bool = False  # taken from the same trial on the other side of the guard


class WrittenCall(Struct, frozen=True):
    name: str
    arguments: str  # JSON text, valid or not


class TrialTokens(Struct, frozen=True):
    """The tokens of all of a trial's attempts, re-asks included."""

    prompt_tokens: int = 0
    completion_tokens: int = 0  # reasoning included
    reasoning_tokens: int = 0


class TrialResult(Struct, frozen=True, kw_only=True):
    """One line of the results file."""

    version: int = VERSION
    suite: str
    case: str
    case_digest: str = ""  # empty in the files of earlier releases
    level: int
    category: str = ""
    language: str
    model: str
    temperature: float | None
    trial: int
    guard: bool
    passed: bool | None  # None if the endpoint failed
    ending: Ending
    reason: str = ""
    partial: float | None = None
    steps: tuple[StepScore, ...] = ()
    fault: str | None = None
    outcome: str | None = None  # of the fault; None if it never fired
    expected_calls: tuple[WrittenCall, ...] = ()
    actual_calls: tuple[WrittenCall, ...] = ()  # those that reached the agent
    call_formats: tuple[str, ...] = ()
    repairs: int = 0
    reasks: int = 0
    retries: int = 0
    truncated: int = 0  # replies that hit the token cap
    usage: TrialTokens = TrialTokens()
    cost_usd: float | None = None  # None if it is unknown
    resent: Resent | None = None  # of a recorded turn
    started_at: float = 0.0
    duration_ms: float = 0.0
    run: str
    conversation_id: str
    conditions: Conditions
    messages: tuple[Any, ...] = ()  # the agent's history, as JSON values
    tools: tuple[Any, ...] = ()
    replies: tuple[RawReply, ...] = ()

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.case, self.model, self.temperature, self.trial, self.guard)

    def for_recording(self) -> Trial:
        return Trial(
            *(self.run, self.conversation_id, self.suite, self.case, self.level, self.trial, self.language),
            *(self.model, self.temperature, self.guard, self.passed, self.reason),
        )
