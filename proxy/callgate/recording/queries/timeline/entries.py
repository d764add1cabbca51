"""What a timeline is made of: messages, calls and results, each under its own speaker."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.core.calls import Call, Result, canonical_arguments
from callgate.core.history import Message
from callgate.core.verdicts import Origin

Kind: TypeAlias = Literal["message", "call", "result"]
# `callgate` writes the result of a call that the agent never got. `other` is a role that the dialect does not know.
Speaker: TypeAlias = Literal["system", "user", "assistant", "tool", "callgate", "other"]
ResultStatus: TypeAlias = Literal["returned", "failed", "running"]
Remark: TypeAlias = tuple[str, Literal["plain", "good", "warn", "bad", "fault"]]


class CallTrace(Struct):
    """A call, where it is shown, and what came back. Later exchanges fill that in."""

    key: str
    exchange_id: str
    call: Call  # as the agent got it
    number: int = 1  # among the calls of its reply
    among: int = 1
    outcome: ResultStatus | None = None
    result_key: str = ""
    result_in: str = ""  # an exchange's id
    returned: str = ""  # the result of a hosted call, which comes in the same reply

    @property
    def place(self) -> str:
        return f"call {self.number} of {self.among}" if self.among > 1 else ""


class Entry(Struct):
    """One message, call or result that a request was the first to carry."""

    key: str  # unique in its conversation
    kind: Kind
    speaker: Speaker
    text: str = ""
    attachments: tuple[str, ...] = ()
    trace: CallTrace | None = None  # the call that it is or answers, if that is known
    call_id: str = ""
    tool: str = ""
    outcome: ResultStatus | None = None
    # How it stands to an earlier entry: it takes that one's place, or it is that one once more.
    change: Literal["edited", "again"] | None = None
    new_lines: str = ""  # of an edited system prompt
    injected: str | None = None  # what a fault gave the model in place of this result

    @property
    def remarks(self) -> list[Remark]:
        """What a screen says beside it."""
        found: list[Remark] = []
        if self.outcome in ("failed", "running"):
            found.append(("failed", "bad") if self.outcome == "failed" else ("still running", "warn"))
        if self.injected is not None:
            found.append(("changed by a fault", "fault"))
        if self.change == "again":
            found.append(("the same result, sent again", "warn"))
        elif self.change:
            found.append(("changed" if self.speaker == "system" else f"an earlier {self.kind}, edited", "warn"))
        elif self.speaker == "assistant":
            found.append(("from the agent's history", "plain"))
        if self.trace and self.trace.call.kind == "hosted":
            found.append(("run by the provider", "plain"))
        if self.speaker == "other":
            found.append(("a message in an unknown role", "warn"))
        elif self.kind == "result" and not self.tool:
            found.append(("its call is not in the recording", "warn"))
        return found

    @property
    def attached(self) -> str:
        """Stands in for the parts that are no text."""
        return " ".join(f"[{kind}]" for kind in self.attachments)

    def gave(self, origins: Iterable[Origin]) -> set[str]:
        """The untrusted targets that were taken from this result."""
        own = (one for one in origins if one.call_id == self.call_id and self.tool in (one.tool, ""))
        return {one.found for one in own if self.kind == "result" and one.found in self.text}


class HistoryPart(Struct, frozen=True, gc=False):
    """One message, call or result as a history holds it."""

    kind: Kind
    speaker: Speaker
    mark: Hashable  # the same however a client spells it
    call: Call | None = None
    result: Result | None = None
    is_hosted: bool = False

    @property
    def is_agents_result(self) -> bool:
        return self.kind == "result" and not self.is_hosted


def parts_of(message: Message) -> Iterator[HistoryPart]:
    """In the order in which they happened."""
    for call in message.hosted_calls:
        yield _call(call)
    for result in message.hosted_results:
        if result.text or result.is_error:
            yield HistoryPart("result", "tool", ("hosted", result.call_id), result=result, is_hosted=True)
    for result in message.results:
        yield HistoryPart("result", "tool", ("result", result), result=result)
    speaker: Speaker = message.role
    if message.role == "tool":  # only the user's own entry can hold both results and words
        speaker = "user" if message.results else "other"
    if message.text.strip() or message.attachments or (speaker in ("user", "other") and not message.results):
        said = squeezed(message.text) if speaker == "assistant" else message.text.strip()
        yield HistoryPart("message", speaker, (speaker, said, message.attachments))
    for call in message.calls:
        yield _call(call)


def _call(call: Call) -> HistoryPart:
    return HistoryPart(
        "call", "assistant", ("call", call.id, call.full_name, canonical_arguments(call.arguments)), call
    )


def outcome_of(result: Result) -> ResultStatus:
    return "failed" if result.is_error else "running" if result.running else "returned"


def squeezed(text: str) -> str:
    """Clients trim a reply's text, and split or join its parts."""
    return "".join(text.split())
