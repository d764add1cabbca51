"""A conversation as it unfolded: what each exchange added, and what became of each attempt."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from callgate.core.calls import Result
from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Attempt, Exchange, Failure, NewResult, PolicyStamp
from callgate.core.history import History, Message
from callgate.core.replies import Usage
from callgate.core.reviews import Review
from callgate.core.verdicts import Finding, Ruling
from callgate.dialects import DIALECTS
from callgate.recording.columns import AnyOf
from callgate.recording.queries.approvals import approvals_of
from callgate.recording.queries.asks import Ask, of_approval, of_user
from callgate.recording.queries.filters import Filter, condition
from callgate.recording.queries.listing import ExchangeRow, rows_of
from callgate.recording.store import Store

_ERROR_BODY_BYTES = 2000


class AttemptView(Struct, frozen=True):
    """One request to the upstream, with its reply and what the guard made of that."""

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
    held: bool  # no model was called: it is the reply that was held for an operator
    reviews: tuple[Review, ...]


class ExchangeView(Struct, frozen=True):
    """One exchange of a timeline: what its request added to the conversation, and its attempts."""

    exchange: ExchangeRow
    messages: tuple[Message, ...]  # what its request added, as the model saw it; the first shown has all its history
    repeats: bool  # it asks what the exchange before it asked, so it has no messages
    results: tuple[NewResult, ...]  # the tool and the fate of each result among the messages, in their order
    attempts: tuple[AttemptView, ...]
    policy: PolicyStamp
    asks: tuple[Ask, ...] = ()

    def paired(self) -> list[tuple[Message, list[tuple[Result, NewResult]]]]:
        """Each message, and each of its results with its entry in `results`."""
        known = iter(self.results)
        return [(message, [(result, next(known)) for result in message.results]) for message in self.messages]


class Timeline(Struct, frozen=True):
    conversation_id: str
    steps: tuple[ExchangeView, ...]  # in the order in which they started
    earlier: int  # exchanges left out before these
    later: int


def timeline(
    store: Store, conversation_id: str, *, run: AnyOf[str] = None, around: str | None = None, limit: int = 100
) -> Timeline:
    """At most `limit` exchanges: the first, or else those that lead up to and follow the one with the id `around`."""
    test = condition(store, Filter(conversation_id=conversation_id, run=run))
    found = store.rows(f"select e.seq, e.id from exchanges e where {test.text} order by started_at, seq", test.params)
    place = next((place for place, (_, one) in enumerate(found) if one == around), 0)
    start = max(0, min(place - limit * 3 // 4, len(found) - limit))
    seqs = [seq for seq, _ in found[start : start + limit]]
    rows = {row.seq: row for row in rows_of(store, seqs)}
    steps: list[ExchangeView] = []
    before = None
    for recorded in store.load_many(list(rows)):
        exchange = recorded.exchange
        repeats = bool(exchange.request.body) and _asked(exchange) == before
        history = History() if repeats else history_of(exchange)
        first = history.new_at if steps or start else 0
        results = _results(history, first, exchange.outcomes) if history else exchange.outcomes
        attempts = tuple(_view(exchange, attempt) for attempt in exchange.attempts)
        steps.append(
            ExchangeView(rows[recorded.seq], tuple(history[first:]), repeats, results, attempts, exchange.policy)
        )
        before = _asked(exchange)
    return Timeline(conversation_id, _with_asks(store, steps), start, len(found) - start - len(seqs))


def _with_asks(store: Store, steps: Sequence[ExchangeView]) -> tuple[ExchangeView, ...]:
    approvals = approvals_of(store, [step.exchange.id for step in steps])
    return tuple(
        replace(step, asks=(*of_user(step, steps[after:]), *map(of_approval, approvals[step.exchange.id])))
        for after, step in enumerate(steps, 1)
    )


def _asked(exchange: Exchange) -> tuple[bytes, bytes | None]:
    return exchange.request.body, exchange.attempts[0].request if exchange.attempts else None


def history_of(exchange: Exchange) -> History:
    """The history that the model was sent. It is empty if only metadata was kept or the request was unreadable."""
    own, sent = _asked(exchange)
    if dialect := DIALECTS.get(exchange.dialect or ""):
        with suppress(ExchangeError):
            return dialect.read_request(sent or own).history
    return History()


def _results(history: History, first: int, recorded: Sequence[NewResult]) -> tuple[NewResult, ...]:
    """An entry for each result from the message `first` on.

    The recorded ones are those that the client sent last. The proxy may have put its own answers before them.
    """
    new_at, waiting, found = history.new_at, list(recorded), []
    for use in reversed(history.new_results() if first else history.results()):
        assert use.result
        if waiting and use.result_at[0] >= new_at and waiting[-1].call_id == use.call.id:
            found.append(waiting.pop())
        else:
            found.append(NewResult(use.call.full_name, use.call.id, use.result.is_error))
    return tuple(reversed(found))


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
        attempt.held,
        attempt.reviews,
    )
