"""A conversation as it unfolded: what each exchange added, and what became of each attempt.

The browser's page and `log inspect` both show this one reading, so they only lay it out.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby

from msgspec import Struct
from msgspec.structs import replace

from callgate.core.calls import Result
from callgate.core.exchanges import Exchange, NewResult, PolicyStamp
from callgate.core.formats import counted, dollars
from callgate.core.history import Message, Role
from callgate.core.verdicts import DELIVERED, Origin, Ruling
from callgate.recording.columns import AnyOf
from callgate.recording.loading import DamagedError
from callgate.recording.queries.approvals import approvals_of
from callgate.recording.queries.asks import Ask, of_approval, of_user
from callgate.recording.queries.filters import Filter, condition
from callgate.recording.queries.listing import ExchangeRow, rows_of
from callgate.recording.queries.timeline.attempts import AttemptView, Delivery, attempt_views, delivery_of
from callgate.recording.queries.timeline.bodies import delivered, error_body, history_of
from callgate.recording.queries.timeline.entries import CallTrace, Entry, Remark
from callgate.recording.queries.timeline.reader import BRANCHES, Added, ConversationReader
from callgate.recording.store import Recorded, Store

__all__ = ["AttemptView", "CallTrace", "Entry", "ExchangeView", "Timeline", "error_body", "history_of", "timeline"]

# Exchanges that are read after those shown, for the last calls' results and the user's answer.
_LOOK_AHEAD = 4
_ROLES: dict[str, Role] = {"system": "system", "user": "user", "assistant": "assistant"}


class ExchangeView(Struct, frozen=True):
    """One exchange of a timeline: what its request added to the conversation, and its attempts."""

    exchange: ExchangeRow
    entries: tuple[Entry, ...]  # what its request added
    messages: tuple[Message, ...]  # the same as messages, as the model saw them
    results: tuple[NewResult, ...]  # the tool and the fate of each result among the messages, in their order
    repeats: bool  # it asks what the exchange before it asked
    dropped: int  # earlier messages and results that its request no longer carries
    attempts: tuple[AttemptView, ...]
    delivery: Delivery | None
    policy: PolicyStamp
    asks: tuple[Ask, ...] = ()

    @property
    def omission(self) -> str:
        return f"the agent has left out {counted(self.dropped, 'earlier message')}" if self.dropped else ""


class Timeline(Struct, frozen=True):
    """Some exchanges of one conversation."""

    conversation_id: str
    steps: tuple[ExchangeView, ...]  # in the order in which they started
    earlier: int  # exchanges left out before these
    later: int

    @property
    def total(self) -> int:
        return self.earlier + len(self.steps) + self.later

    @property
    def cost(self) -> str:
        """Of the exchanges that are shown. It is empty if none has a price."""
        costs = [step.exchange.cost_usd for step in self.steps if step.exchange.dialect]
        known = sum(filter(None, costs))
        return dollars(known, costs.count(None)) + " for those shown" * (self.total > len(self.steps)) if known else ""

    def origins(self) -> set[Origin]:
        """Where the untrusted targets of its calls came from."""
        rulings = (ruling for step in self.steps for attempt in step.attempts for ruling in attempt.rulings)
        return {each.origin for ruling in rulings for each in ruling.findings if each.origin and each.origin.found}

    def fate(self, ruling: Ruling, trace: CallTrace) -> Remark:
        """Whether a call ran, as far as the recording shows."""
        if trace.outcome:
            tones: dict[str, Remark] = {"failed": ("it failed", "bad"), "running": ("still running", "warn")}
            return tones.get(trace.outcome, ("a result came back", "good"))
        if ruling.call.has_run:
            return "run by the provider", "plain"
        if ruling.verdict not in DELIVERED:
            return "not given to the agent", "plain"
        if trace.result_key:
            return "the agent edited it", "warn"
        return ("no result recorded" if self.later <= _LOOK_AHEAD else "no result so far"), "plain"


def timeline(
    store: Store,
    conversation_id: str,
    *,
    run: AnyOf[str] = None,
    around: str | None = None,
    start: int | None = None,
    limit: int = 100,
) -> Timeline:
    """At most `limit` exchanges.

    They begin at the place `start`, which counts from the end if it is negative. Without one they lead up to and
    follow the exchange with the id `around`, or else are the first.
    """
    test = condition(store, Filter(conversation_id=conversation_id, run=run))
    found = store.rows(f"select e.seq, e.id from exchanges e where {test.text} order by started_at, seq", test.params)
    if start is None:
        place = next((place for place, (_, one) in enumerate(found) if one == around), 0)
        start = min(place - limit * 3 // 4, len(found) - limit)
    else:
        start = len(found) + start if start < 0 else min(start, len(found) - 1)
    start = max(start, 0)
    seqs = [seq for seq, _ in found]
    before, shown, after = seqs[max(start - BRANCHES, 0) : start], seqs[start : start + limit], seqs[start + limit :]
    rows = {row.seq: row for row in rows_of(store, [*before, *shown, *after[:_LOOK_AHEAD]])}
    recorded = chain(_if_sound(store, before), store.load_many(shown), _if_sound(store, after[:_LOOK_AHEAD]))
    steps = _steps((rows[one.seq], one.exchange) for one in recorded if one.seq in rows)
    return Timeline(conversation_id, _with_asks(store, steps, set(shown)), start, len(after))


def _if_sound(store: Store, seqs: list[int]) -> Iterator[Recorded]:
    """A damaged exchange that is not to be shown does not stop the others."""
    with suppress(DamagedError):
        yield from store.load_many(seqs)


def _steps(exchanges: Iterator[tuple[ExchangeRow, Exchange]]) -> list[ExchangeView]:
    reader, body = ConversationReader(), b""
    read: list[tuple[ExchangeView, Added]] = []
    for row, exchange in exchanges:
        attempts, got = attempt_views(exchange), delivered(exchange)
        added = reader.read(exchange, got, attempts)
        entries = tuple(entry for _, entry in added.entries)
        repeats = bool(body) and exchange.request.body == body and not entries
        delivery, body = delivery_of(exchange, got), exchange.request.body
        step = ExchangeView(row, entries, (), (), repeats, added.dropped, attempts, delivery, exchange.policy)
        read.append((step, added))
    # Only now, because a retry can tell more about a result.
    return [replace(step, messages=tuple(_messages(added)), results=tuple(_results(step))) for step, added in read]


def _messages(added: Added) -> Iterator[Message]:
    for _, group in groupby(added.entries, key=lambda pair: pair[0]):
        entries = [entry for _, entry in group]
        said = next((entry for entry in entries if entry.kind == "message"), Entry("", "message", entries[0].speaker))
        calls = tuple(entry.trace.call for entry in entries if entry.kind == "call" and entry.trace)
        results = tuple(
            Result(one.call_id, one.injected or one.text, one.outcome == "failed", attachments=one.attachments)
            for one in entries
            if one.kind == "result"
        )
        role = "assistant" if calls else "tool" if results else _ROLES.get(said.speaker, "tool")
        yield Message(role, said.text, calls, results, attachments=said.attachments)


def _results(step: ExchangeView) -> Iterator[NewResult]:
    for entry in step.entries:
        if entry.kind == "result":
            failed = entry.outcome == "failed" if entry.injected is None else entry.tool in step.exchange.failed_results
            yield NewResult(entry.tool, entry.call_id, failed, entry.injected is not None)


def _with_asks(store: Store, steps: Sequence[ExchangeView], shown: set[int]) -> tuple[ExchangeView, ...]:
    approvals = approvals_of(store, [step.exchange.id for step in steps])
    return tuple(
        replace(step, asks=(*of_user(step, steps[after:]), *map(of_approval, approvals[step.exchange.id])))
        for after, step in enumerate(steps, 1)
        if step.exchange.seq in shown
    )
