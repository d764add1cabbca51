"""Lists of exchanges, a page at a time.

Most questions are answered by the latest exchanges, and no index is kept for the rest, so a list reads
backwards through windows of `seq` that grow: a common filter stops in the first, and a rare one costs one scan.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from callgate.core.errors import message_in
from callgate.core.exchanges import Failure, Trial
from callgate.core.strictjson import cut, loads
from callgate.recording.engines.interface import Row
from callgate.recording.figures import FIGURES
from callgate.recording.loading import DamagedError
from callgate.recording.queries.filters import EVERY_EXCHANGE, EVERYTHING, Filter, Selection, condition, selected
from callgate.recording.queries.trials import trials_of
from callgate.recording.store import Store

_FIRST_WINDOW = 2000
_LAST_WINDOW = 250_000
_ROWS_PER_QUERY = 400
_MESSAGE_CHARS = 500


class CallRow(Struct, frozen=True):
    attempt: int
    tool: str
    verdict: str
    injected: bool


class FindingRow(Struct, frozen=True):
    attempt: int
    tool: str | None  # None if it is about the reply as a whole
    code: str
    path: str
    message: str
    value: str
    rule: str
    enforced: bool
    injected: bool

    @property
    def gist(self) -> str:
        """Under `record: metadata` it has no message, and may still have its rule or its path."""
        return self.message or self.rule or self.path


class FaultRow(Struct, frozen=True):
    scenario: str
    kind: str
    outcome: str | None  # None until the recovery has been judged
    reason: str
    evidence: tuple[str, ...]  # exchanges' ids


class ExchangeRow(Struct, frozen=True):
    id: str
    seq: int
    started_at: float
    run: str | None
    conversation_id: str
    turn: int
    dialect: str | None
    method: str
    path: str
    model: str
    status: int
    duration_ms: float
    agent: str
    trace_id: str | None
    end_user: str | None  # as stored, which may be a hash
    cost_usd: float | None  # None if it is unknown
    streamed: bool
    kept: str  # `full`, `redacted` or `metadata`
    error: Failure | None
    attempts: int
    input_tokens: int  # of all attempts
    output_tokens: int
    calls: tuple[CallRow, ...]
    findings: tuple[FindingRow, ...]
    failed_results: tuple[str, ...]  # the tools whose failed results it brings
    faults: tuple[FaultRow, ...]
    trial: Trial | None  # the benchmark trial that it is part of


class Page(Struct, frozen=True):
    rows: tuple[ExchangeRow, ...]  # the last recorded first
    older: int | None  # `before` for the next page; None on the last


class Total(Struct, frozen=True):
    """Of a whole list. One exchange may have several of the rows that its figure counts."""

    rows: int
    exchanges: int


def last_seq(store: Store) -> int:
    return int(store.value("select max(seq) from exchanges") or 0)


def first_seq(store: Store) -> int:
    return int(store.value("select min(seq) from exchanges") or 1)


def count_listed(store: Store, where: Filter = EVERYTHING, selection: Selection = EVERY_EXCHANGE) -> Total:
    rows = selected(store, where, selection, (first_seq(store), last_seq(store)))
    exchanges = "*" if FIGURES[selection.figure].table == "exchanges" else "distinct e.seq"
    [counts] = store.rows(f"select count(*), count({exchanges}) {rows.text}", rows.params)
    return Total(*counts)


def list_exchanges(
    store: Store,
    where: Filter = EVERYTHING,
    selection: Selection = EVERY_EXCHANGE,
    *,
    limit: int = 50,
    before: int | None = None,
) -> Page:
    seqs: list[int] = []
    first, high, size = first_seq(store), last_seq(store), _FIRST_WINDOW
    high = high if before is None else min(high, before - 1)
    while high >= first and len(seqs) <= limit:
        rows = selected(store, where, selection, (high - size + 1, high))
        sql = f"select distinct e.seq {rows.text} order by e.seq desc limit ?"
        seqs += [seq for (seq,) in store.rows(sql, [*rows.params, limit + 1 - len(seqs)])]
        high, size = high - size, min(size * 8, _LAST_WINDOW)
    return Page(tuple(rows_of(store, seqs[:limit])), seqs[limit - 1] if len(seqs) > limit > 0 else None)


def seqs_after(store: Store, where: Filter, after: int = 0, last: int | None = None) -> Iterator[list[int]]:
    """All that match, in batches, in the order recorded. No read stays open between batches to hold up the log."""
    last = last_seq(store) if last is None else last
    for low in range(max(after + 1, first_seq(store)), last + 1, _FIRST_WINDOW * 5):
        test = condition(store, where, (low, min(low + _FIRST_WINDOW * 5 - 1, last)))
        if rows := store.rows(f"select e.seq from exchanges e where {test.text} order by e.seq", test.params):
            yield [seq for (seq,) in rows]


def rows_of(store: Store, seqs: Sequence[int]) -> Iterator[ExchangeRow]:
    """In the order given, less any that have been pruned meanwhile."""
    for start in range(0, len(seqs), _ROWS_PER_QUERY):
        yield from _some_rows(store, seqs[start : start + _ROWS_PER_QUERY])


def _some_rows(store: Store, seqs: Sequence[int]) -> Iterator[ExchangeRow]:
    def read(table: str, columns: str, order: str) -> dict[int, list[Row]]:
        found = defaultdict(list)
        marks = ",".join("?" * len(seqs))
        for seq, *row in store.rows(
            f"select seq, {columns} from {table} where seq in ({marks}) order by {order}", seqs
        ):
            found[seq].append(tuple(row))
        return found

    heads = read(
        "exchanges",
        "id, started_at, run, conversation_id, turn, dialect, method, path, model, status, duration_ms,"
        " agent, trace_id, end_user, cost_usd, streamed, kept, blame, error_code, error_message",
        "seq",
    )
    attempts = read("attempt_rows", "input_tokens, output_tokens", "number")
    calls = read("call_rows", "attempt, tool, verdict, injected", "id")
    findings = read("finding_rows", "attempt, tool, code, path, message, value, rule, enforced, injected", "position")
    results = read("result_rows", "tool, failed", "position")
    faults = read("fault_rows", "scenario, kind, outcome, reason, evidence", "position")
    trials = trials_of(store, {(head[2], head[3]) for [head] in heads.values() if head[2]})
    unread = [seq for seq, [(*_, code, message)] in heads.items() if (code or "").startswith("http_") and not message]
    said = _upstream_messages(store, unread)
    for seq in filter(heads.__contains__, seqs):
        exchange_id, *plain, streamed, kept, blame, code, message = heads[seq][0]
        named = dict(zip(ExchangeRow.__struct_fields__[2:], plain, strict=False))
        yield ExchangeRow(
            exchange_id,
            seq,
            **named,
            streamed=bool(streamed),
            kept=kept,
            error=Failure(blame, code, message or said.get(seq, "")) if blame else None,
            attempts=len(attempts[seq]),
            input_tokens=sum(row[0] for row in attempts[seq]),
            output_tokens=sum(row[1] for row in attempts[seq]),
            calls=tuple(
                CallRow(number, tool, verdict, bool(injected)) for number, tool, verdict, injected in calls[seq]
            ),
            findings=tuple(map(_finding, findings[seq])),
            failed_results=tuple(tool for tool, failed in results[seq] if failed),
            faults=tuple(map(_fault, faults[seq])),
            trial=trials.get((named["run"], named["conversation_id"])),
        )


def _upstream_messages(store: Store, seqs: Sequence[int]) -> dict[int, str]:
    """An upstream's error is forwarded unread, so its words are only in the recorded body."""
    said: dict[int, str] = {}
    for seq in seqs:
        with suppress(DamagedError):  # a list must still show the exchange
            for one in store.load_many([seq]):
                said[seq] = cut(message_in(one.exchange.reply), _MESSAGE_CHARS)
    return said


def _finding(row: Row) -> FindingRow:
    attempt, tool, code, path, message, value, rule, enforced, injected = row
    return FindingRow(attempt, tool, code, path, message, value, rule, bool(enforced), bool(injected))


def _fault(row: Row) -> FaultRow:
    scenario, kind, outcome, reason, evidence = row
    return FaultRow(scenario, kind, outcome, reason or "", tuple(loads(evidence or "[]")))
