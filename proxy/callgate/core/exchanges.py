"""What is recorded and measured: an exchange with its attempts, and a benchmark's trial."""

from typing import Literal

from msgspec import Struct

from callgate.core.errors import Blame
from callgate.core.http import Headers, HttpRequest
from callgate.core.replies import Usage
from callgate.core.reviews import Review
from callgate.core.verdicts import Finding, Mode, Ruling


class PolicyStamp(Struct, frozen=True):
    """Which policy judged an exchange, and what it lets the recording keep."""

    id: str  # a digest of its content
    name: str
    mode: Mode = "enforce"
    record: Literal["full", "metadata"] = "full"
    redact: tuple[str, ...] = ()  # regexes
    content: bytes = b""  # its settings as JSON under zlib, since it travels with every exchange


class Failure(Struct, frozen=True):
    """Why an attempt or an exchange did not end with a model's reply."""

    blame: Blame
    code: str  # `http_429`, `client_left`, `unreadable_reply`, or a block's finding code
    message: str = ""


class Attempt(Struct, frozen=True):
    """One request to the upstream and its answer. A re-ask adds another to the exchange."""

    number: int  # from 1
    request: bytes | None  # the body sent upstream; None if it was the client's own
    status: int | None  # None if the upstream never answered
    headers: Headers = ()
    reply: bytes = b""  # raw
    duration_ms: float = 0.0
    first_token_ms: float | None = None  # streams only
    usage: Usage = Usage()
    text: str = ""  # the reply's assembled text
    rulings: tuple[Ruling, ...] = ()
    findings: tuple[Finding, ...] = ()  # about the reply as a whole
    failure: Failure | None = None
    injected: bool = False  # a fault changed what was judged, so its calls say nothing about the model
    held: bool = False  # no model was called: a retry got the reply that was held for an operator
    reviews: tuple[Review, ...] = ()
    started_ms: float = 0.0  # after its exchange did
    model: str = ""  # as the reply names it
    cost_usd: float | None = None  # without its reviews'; None if it is unknown, or not yet priced


class NewResult(Struct, frozen=True):
    """A tool result that this request is the first to carry."""

    tool: str
    call_id: str
    failed: bool
    injected: bool = False


class Injection(Struct, frozen=True):
    """A fault that fired."""

    scenario: str
    kind: str
    detail: str = "{}"  # JSON: what judging the recovery needs to know


class Handover(Struct, frozen=True):
    """What the next stateful turn needs from this one.

    Turns form a chain: a turn's predecessor is the latest earlier turn whose `key` is its `parent`.
    A provider-side conversation's turns all have its key as both.
    """

    key: str  # by which the client will name this turn
    parent: str | None  # None if the history starts here
    accepted_id: str = ""  # the id by which the provider knows the final attempt, if the client holds another
    owed: bytes = b""  # a JSON array of history entries that the provider must get before the next input


class PastTurn(Struct, frozen=True):
    """An earlier stateful turn, as read back from the recording."""

    handover: Handover
    request: bytes  # the client's body
    reply: bytes  # what the client got
    intact: bool = True  # False if redaction changed a body or only metadata was kept


class Exchange(Struct, frozen=True):
    """One request from a client, the attempts made for it, and what the client got.

    It holds credentials as the client sent them. The recording removes them; nothing else may store or log them.
    """

    id: str
    started_at: float  # Unix time
    request: HttpRequest
    dialect: str | None  # None on a route that is only forwarded
    policy: PolicyStamp
    status: int  # what the client got; 499 if it left before any
    duration_ms: float
    run: str | None = None
    conversation_id: str | None = None  # if it was named; otherwise the recording infers it
    model: str = ""
    streamed: bool = False
    attempts: tuple[Attempt, ...] = ()
    headers: Headers = ()  # of the reply that the client got
    reply: bytes = b""  # what the client got
    overhead_ms: float = 0.0  # the duration less the waits for the upstream, a reviewer, people and injected delays
    failure: Failure | None = None
    unchecked: bool = False  # it took an unguarded route, so it may have carried calls that nobody judged
    results: tuple[NewResult, ...] = ()
    injections: tuple[Injection, ...] = ()
    handover: Handover | None = None
    tracked_conversation_id: str | None = None  # in which a scenario counted its faults; it is not stored
    agent: str = ""  # its name in the config
    trace_id: str | None = None  # in hex, if it was traced


class Trial(Struct, frozen=True):
    """One benchmark case played once. Its exchanges are those of its conversation."""

    run: str
    conversation_id: str
    suite: str
    case: str
    level: int
    number: int  # from 1
    language: str
    model: str
    temperature: float | None
    guard: bool
    passed: bool | None  # None if the endpoint failed
    reason: str = ""
