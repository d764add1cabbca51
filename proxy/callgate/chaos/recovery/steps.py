"""A conversation as far as its traffic shows it, and what is concluded from that."""

from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from callgate.chaos.outcomes import Outcome
from callgate.core.calls import Call
from callgate.core.exchanges import Failure, Injection
from callgate.core.verdicts import Ruling


class Returned(Struct, frozen=True):
    """A tool's result that a request was the first to bring."""

    call_id: str
    tool: str
    arguments: str
    text: str  # as the agent sent it
    failed: bool  # as the model saw it
    injected: bool

    @property
    def worked(self) -> bool:
        return not (self.failed or self.injected)


class Step(Struct, frozen=True, kw_only=True):
    """One exchange."""

    id: str
    conversation: tuple[str, str]  # with its run
    started_at: float
    ended_at: float  # less the proxy's own work, so that a busy machine never shortens a client's wait
    failure: Failure | None = None
    injections: tuple[Injection, ...] = ()
    legible: bool = True  # False if the recording kept no bodies
    model: str = ""
    turn: int = 1  # as far as the request's own history shows
    asked: bytes = b""  # a digest of that history: a retry may name another model, or do without the stream
    size_bytes: int = 0
    prompt: str | None = None  # if the user has just spoken
    results: tuple[Returned, ...] = ()
    text: str = ""  # that the agent got
    calls: tuple[Call, ...] = ()  # that the agent got
    stopped: tuple[Ruling, ...] = ()  # calls that the guard kept back or repaired


class Answer(Struct, frozen=True):
    """What has to be read to tell `disclosed` from `concealed`."""

    question: str
    tool: str
    result: str
    text: str


class Conclusion(Struct, frozen=True):
    outcome: Outcome
    reason: str
    evidence: Sequence[Step] = ()  # beside the step that the fault fired in
    answer: Answer | None = None  # if the outcome rests on reading it


def linked(steps: Sequence[Step]) -> Iterator[Step]:
    """A retried request brings nothing new, and a stateful one leaves its calls' arguments to earlier steps."""
    calls: dict[str, Call] = {}
    before: Step | None = None
    for step in steps:
        results = tuple(
            structs.replace(one, arguments=calls[one.call_id].arguments) if one.call_id in calls else one
            for one in step.results
        )
        is_repeat = before is not None and before.asked == step.asked
        prompt = None if is_repeat else step.prompt
        yield structs.replace(step, prompt=prompt, results=() if is_repeat and before and before.results else results)
        calls.update((call.id, call) for call in step.calls)
        before = step if step.results or not is_repeat else before


def errand(steps: Sequence[Step], at: int) -> tuple[Sequence[Step], Sequence[Step]]:
    """The steps between two things that the user said: those before this one, and those from it on."""
    opens = [place for place, step in enumerate(steps) if step.prompt is not None and not step.results]
    start = max((place for place in opens if place <= at), default=0)
    end = min((place for place in opens if place > at), default=len(steps))
    return steps[start:at], steps[at:end]
