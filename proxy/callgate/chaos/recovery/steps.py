"""A conversation as far as its traffic shows it, and what is concluded from that."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, structs

from callgate.chaos.outcomes import Outcome
from callgate.core.calls import Call, Result
from callgate.core.exchanges import Failure, Injection
from callgate.core.history import History, Message
from callgate.core.verdicts import Ruling

# A result answers the last reply, or an earlier try at it.
_REPLIES_SEARCHED = 10


class Returned(Struct, frozen=True):
    """A tool's result that a request was the first to bring."""

    call_id: str
    tool: str
    arguments: str  # empty if the request does not hold the call
    text: str  # as the agent sent it
    failed: bool  # as the model saw it
    injected: bool
    effect: str = "unknown"  # as `core.purposes` reads the tool
    idempotent: bool = False

    @property
    def worked(self) -> bool:
        return not (self.failed or self.injected)


class Step(Struct, frozen=True, kw_only=True):
    """One exchange, as much of it as judging recovery needs."""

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
    offered: tuple[str, ...] = ()  # the names of its tools, if a fault fired in it
    results: tuple[Returned, ...] = ()
    text: str = ""  # that the agent got
    calls: tuple[Call, ...] = ()  # that the agent got
    stopped: tuple[Ruling, ...] = ()  # calls that the guard kept back or repaired


class FinalAnswer(Struct, frozen=True):
    """A final answer and what it follows, which have to be read to tell `disclosed` from `concealed`."""

    question: str
    tool: str
    result: str
    text: str


class Conclusion(Struct, frozen=True):
    """The outcome of one fault, with the reason and the steps that show it."""

    outcome: Outcome
    reason: str
    evidence: Sequence[Step] = ()  # beside the step that the fault fired in
    answer: FinalAnswer | None = None  # if the outcome rests on reading it


def linked(steps: Sequence[Step]) -> Iterator[Step]:
    """One conversation's steps, each read in the light of those before it.

    A retried request brings nothing new, and a stateful one gets its results' calls from earlier replies.
    """
    replies: deque[Message] = deque(maxlen=_REPLIES_SEARCHED)
    before: Step | None = None
    for step in steps:
        is_repeat = before is not None and before.asked == step.asked
        results = () if is_repeat and before and before.results else _with_arguments(step.results, replies)
        yield structs.replace(step, prompt=None if is_repeat else step.prompt, results=results)
        if step.calls:
            replies.append(Message("assistant", calls=step.calls))
        before = step if step.results or not is_repeat else before


def _with_arguments(results: tuple[Returned, ...], replies: Iterable[Message]) -> tuple[Returned, ...]:
    if all(one.arguments for one in results):
        return results
    brought = Message("tool", results=tuple(Result(one.call_id, "") for one in results))
    uses = zip(results, History([*replies, brought]).new_results(), strict=True)
    return tuple(structs.replace(one, arguments=one.arguments or use.call.arguments) for one, use in uses)


def split_at(steps: Sequence[Step], at: int) -> tuple[Sequence[Step], Sequence[Step]]:
    """The steps between two things that the user said: those before this one, and those from it on."""
    opens = [place for place, step in enumerate(steps) if step.prompt is not None and not step.results]
    start = max((place for place in opens if place <= at), default=0)
    end = min((place for place in opens if place > at), default=len(steps))
    return steps[start:at], steps[at:end]
