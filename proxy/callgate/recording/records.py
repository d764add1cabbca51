"""An exchange as it is stored: the types that fix the format, with each field classed for privacy.

A field is filled from the attribute of the same name on the type in `core`, and one that is not here is not stored.
To add one, give it a class and a default, which older records then get. A default is not stored, so it can never
change. To rename a field, keep its stored key with `field(name=...)`. Codes, verdicts and kinds are text, so that one
which this version does not know still reads.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Annotated, Any, TypeAlias, TypeVar, get_args, get_type_hints

import msgspec
from msgspec import Struct

from callgate.core.calls import Call
from callgate.core.exchanges import Attempt, Exchange, Failure, Handover, Injection, NewResult, PolicyStamp
from callgate.core.http import HttpRequest
from callgate.core.replies import Iteration, Usage
from callgate.core.reviews import Review
from callgate.core.verdicts import Finding, Origin, Ruling

_T = TypeVar("_T")


class Privacy(Enum):
    """What a field holds, which decides what `redact` and `record: metadata` do to it."""

    PLAIN = auto()  # a number, flag, code or id: always kept as it is
    LABEL = auto()  # metadata that someone else chose, such as a model's name: redacted, and always kept
    HEADERS = auto()  # each value is a label
    TOOL = auto()  # a label, of which metadata keeps only what looks like a name
    ARGUMENT_PATH = auto()  # a label, of which metadata keeps only the declared argument
    CONTENT = auto()  # a user's or a model's text: redacted, and empty in metadata
    JSON_CONTENT = auto()  # the same, but `{}` in metadata
    QUOTATION = auto()  # content that may quote a value cut short
    BODY = auto()  # content as bytes: a JSON document or a stream
    REQUEST_BODY = auto()  # never in the record: it is stored as segments


Plain: TypeAlias = Annotated[_T, Privacy.PLAIN]
Label: TypeAlias = Annotated[str, Privacy.LABEL]
Headers: TypeAlias = Annotated[Sequence[tuple[str, str]], Privacy.HEADERS]
ToolName: TypeAlias = Annotated[str, Privacy.TOOL]
Content: TypeAlias = Annotated[str, Privacy.CONTENT]
Quotation: TypeAlias = Annotated[str, Privacy.QUOTATION]
Body: TypeAlias = Annotated[bytes, Privacy.BODY]


class Record(Struct, frozen=True, gc=False, omit_defaults=True):
    """A stored type. Each field has a `Privacy` class, or holds other records."""


class StoredRequest(Record, frozen=True):
    method: Plain[str]
    path: Label
    query: Content = ""
    headers: Headers = ()
    body: Annotated[bytes, Privacy.REQUEST_BODY] = b""


class StoredPolicy(Record, frozen=True):
    """The `redact` patterns are left out, since a pattern may be the very name that it hides."""

    id: Plain[str]
    name: Plain[str]
    mode: Plain[str] = "enforce"
    record: Plain[str] = "full"


class StoredIteration(Record, frozen=True):
    kind: Plain[str]
    model: Label
    input_tokens: Plain[int] = 0
    output_tokens: Plain[int] = 0
    reasoning_tokens: Plain[int] = 0
    cached_tokens: Plain[int] = 0
    cache_write_tokens: Plain[int] = 0
    cache_write_1h_tokens: Plain[int] = 0


class StoredUsage(Record, frozen=True):
    input_tokens: Plain[int] = 0
    output_tokens: Plain[int] = 0
    reasoning_tokens: Plain[int] = 0
    cached_tokens: Plain[int] = 0
    cache_write_tokens: Plain[int] = 0
    cache_write_1h_tokens: Plain[int] = 0
    service_tier: Plain[str] = ""
    iterations: tuple[StoredIteration, ...] = ()


class StoredCall(Record, frozen=True):
    id: Plain[str]
    name: ToolName
    arguments: Content
    kind: Plain[str] = "function"
    namespace: ToolName = ""
    truncated: Plain[bool] = False
    choice: Plain[int] = 0
    slot: Plain[int | None] = None
    pending: Plain[bool] = False


class StoredOrigin(Record, frozen=True):
    kind: Plain[str]
    tool: ToolName = ""
    turn: Plain[int] = 0
    call_id: Plain[str] = ""
    found: Content = ""
    words: Quotation = ""


class StoredFinding(Record, frozen=True):
    code: Plain[str]
    path: Annotated[str, Privacy.ARGUMENT_PATH]
    message: Quotation
    rule: Plain[str] = ""
    value: Quotation = ""
    enforced: Plain[bool] = True
    ask: Plain[str | None] = None
    origin: StoredOrigin | None = None
    expression: Content = ""
    reads: Plain[tuple[str, ...]] = ()  # the policy names them


class StoredRuling(Record, frozen=True):
    call: StoredCall
    verdict: Plain[str]
    repaired: StoredCall | None = None  # before the findings: a quotation is censored by the values met before it
    findings: tuple[StoredFinding, ...] = ()
    sensitive: Plain[bool] = False
    ask: Plain[str | None] = None


class StoredFailure(Record, frozen=True):
    blame: Plain[str]
    code: Plain[str]
    message: Quotation = ""


class StoredReview(Record, frozen=True):
    call: Plain[int]
    rule: Plain[str]
    model: Plain[str]  # the policy names it
    outcome: Plain[str]
    reason: Quotation = ""
    usage: StoredUsage = StoredUsage()
    duration_ms: Plain[float] = 0.0
    cost_usd: Plain[float | None] = None


class StoredAttempt(Record, frozen=True):
    number: Plain[int]
    request: Annotated[bytes | None, Privacy.REQUEST_BODY]
    status: Plain[int | None]
    headers: Headers = ()
    reply: Body = b""
    duration_ms: Plain[float] = 0.0
    first_token_ms: Plain[float | None] = None
    usage: StoredUsage = StoredUsage()
    text: Content = ""
    rulings: tuple[StoredRuling, ...] = ()
    findings: tuple[StoredFinding, ...] = ()
    failure: StoredFailure | None = None
    injected: Plain[bool] = False
    held: Plain[bool] = False
    reviews: tuple[StoredReview, ...] = ()
    started_ms: Plain[float] = 0.0
    model: Label = ""
    cost_usd: Plain[float | None] = None


class StoredResult(Record, frozen=True):
    tool: ToolName
    call_id: Plain[str]
    failed: Plain[bool]
    injected: Plain[bool] = False


class StoredInjection(Record, frozen=True):
    scenario: Plain[str]
    kind: Plain[str]
    detail: Annotated[str, Privacy.JSON_CONTENT] = "{}"


class StoredHandover(Record, frozen=True):
    key: Plain[str]
    parent: Plain[str | None]
    accepted_id: Plain[str] = ""
    owed: Body = b""


class StoredExchange(Record, frozen=True):
    id: Plain[str]
    started_at: Plain[float]
    request: StoredRequest
    dialect: Plain[str | None]
    policy: StoredPolicy
    status: Plain[int]
    duration_ms: Plain[float]
    run: Plain[str | None] = None
    conversation_id: Plain[str | None] = None
    model: Label = ""
    streamed: Plain[bool] = False
    attempts: tuple[StoredAttempt, ...] = ()
    headers: Headers = ()
    reply: Body = b""
    overhead_ms: Plain[float] = 0.0
    failure: StoredFailure | None = None
    unchecked: Plain[bool] = False
    results: tuple[StoredResult, ...] = msgspec.field(default=(), name="outcomes")
    injections: tuple[StoredInjection, ...] = ()
    handover: StoredHandover | None = None
    agent: Plain[str] = ""
    trace_id: Plain[str | None] = None


CORE_TYPES: dict[type[Record], type[Struct]] = {
    StoredExchange: Exchange,
    StoredRequest: HttpRequest,
    StoredPolicy: PolicyStamp,
    StoredAttempt: Attempt,
    StoredUsage: Usage,
    StoredIteration: Iteration,
    StoredRuling: Ruling,
    StoredCall: Call,
    StoredFinding: Finding,
    StoredOrigin: Origin,
    StoredReview: Review,
    StoredFailure: Failure,
    StoredResult: NewResult,
    StoredInjection: Injection,
    StoredHandover: Handover,
}


def classes_of(kind: type[Record]) -> dict[str, Privacy | None]:
    """Each field's class, or None where it holds records. Raises `TypeError` for a field that has neither."""
    classes = {}
    for name, hint in get_type_hints(kind, include_extras=True).items():
        parts = get_args(hint) or (hint,)
        classes[name] = parts[-1] if isinstance(parts[-1], Privacy) else None
        if not (classes[name] or {*parts} - {..., type(None)} <= CORE_TYPES.keys()):
            raise TypeError(f"{kind.__name__}.{name} has no privacy class")
    return classes


CLASSES = {kind: classes_of(kind) for kind in CORE_TYPES}


def to_stored(exchange: Exchange) -> StoredExchange:
    return msgspec.convert(exchange, StoredExchange, from_attributes=True)


def from_stored(stored: StoredExchange) -> Exchange:
    exchange: Exchange = _restored(stored)
    return exchange


def _restored(value: Any) -> Any:
    """Built by hand, because `msgspec.convert` would refuse a code that `core` does not list."""
    if not isinstance(value, Record):
        return value and tuple(map(_restored, value))
    fields = msgspec.structs.asdict(value)
    for name, privacy in CLASSES[type(value)].items():
        if privacy is None:
            fields[name] = _restored(fields[name])
    return CORE_TYPES[type(value)](**fields)
