"""A conversation as it unfolded: what each exchange added, and what became of each attempt."""

from contextlib import suppress

from msgspec import Struct

from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Attempt, Exchange, Failure, NewResult, PolicyStamp
from callgate.core.replies import Usage
from callgate.core.requests import Message
from callgate.core.verdicts import Finding, Ruling
from callgate.dialects import DIALECTS
from callgate.recording.queries.filters import Filter, condition
from callgate.recording.queries.listing import ExchangeRow, rows_of
from callgate.recording.store import Store

_ERROR_BODY_BYTES = 2000


class AttemptView(Struct, frozen=True):
    number: int
    status: int | None
    duration_ms: float
    first_token_ms: float | None
    usage: Usage
    text: str
    reasoning: str
    rulings: tuple[Ruling, ...]
    findings: tuple[Finding, ...]  # about the reply as a whole
    failure: Failure | None
    error_body: str  # the start of what the upstream sent in place of a reply
    injected: bool


class Step(Struct, frozen=True):
    exchange: ExchangeRow
    messages: tuple[Message, ...]  # what its request added, as the model saw it; the first shown has all its history
    repeats: bool  # it asks what the exchange before it asked, so it has no messages
    results: tuple[NewResult, ...]  # by call id, whether each result among the messages failed and was injected
    attempts: tuple[AttemptView, ...]
    policy: PolicyStamp


class Timeline(Struct, frozen=True):
    conversation_id: str
    steps: tuple[Step, ...]  # in the order in which they started
    earlier: int  # exchanges left out before these
    later: int


def timeline(
    store: Store, conversation_id: str, *, run: str | None = None, around: str | None = None, limit: int = 100
) -> Timeline:
    """At most `limit` exchanges: the first, or else those that lead up to and follow the one with the id `around`."""
    test = condition(store, Filter(conversation_id=conversation_id, run=run))
    found = store.rows(f"select e.seq, e.id from exchanges e where {test.text} order by started_at, seq", test.params)
    place = next((place for place, (_, one) in enumerate(found) if one == around), 0)
    start = max(0, min(place - limit * 3 // 4, len(found) - limit))
    seqs = [seq for seq, _ in found[start : start + limit]]
    rows = {row.seq: row for row in rows_of(store, seqs)}
    steps: list[Step] = []
    before = None
    for recorded in store.load_many(list(rows)):
        exchange = recorded.exchange
        repeats = bool(exchange.request.body) and _asked(exchange) == before
        messages = () if repeats else new_messages(exchange, everything=not steps and not start)
        attempts = tuple(_view(exchange, attempt) for attempt in exchange.attempts)
        steps.append(Step(rows[recorded.seq], messages, repeats, exchange.outcomes, attempts, exchange.policy))
        before = _asked(exchange)
    return Timeline(conversation_id, tuple(steps), start, len(found) - start - len(seqs))


def _asked(exchange: Exchange) -> tuple[bytes, bytes | None]:
    return exchange.request.body, exchange.attempts[0].request if exchange.attempts else None


def new_messages(exchange: Exchange, *, everything: bool = False) -> tuple[Message, ...]:
    """The input since the model last spoke. Nothing if only metadata was kept or the request was unreadable."""
    own, sent = _asked(exchange)
    if not (dialect := DIALECTS.get(exchange.dialect or "")):
        return ()
    try:
        history = dialect.read_request(sent or own).history
        start = len(history)
        while start and (everything or history[start - 1].role != "assistant"):
            start -= 1
        return tuple(history[place] for place in range(start, len(history)))
    except ExchangeError:
        return ()


def error_body(attempt: Attempt) -> str:
    is_error = attempt.failure or (attempt.status or 0) >= 400
    return attempt.reply[:_ERROR_BODY_BYTES].decode(errors="replace") if is_error else ""


def _view(exchange: Exchange, attempt: Attempt) -> AttemptView:
    reasoning = ""
    if (dialect := DIALECTS.get(exchange.dialect or "")) and attempt.reply and not attempt.failure:
        with suppress(ExchangeError):
            reasoning = dialect.read_reply(attempt.reply).reasoning
    return AttemptView(
        attempt.number,
        attempt.status,
        attempt.duration_ms,
        attempt.first_token_ms,
        attempt.usage,
        attempt.text,
        reasoning,
        attempt.rulings,
        attempt.findings,
        attempt.failure,
        error_body(attempt),
        attempt.injected,
    )
