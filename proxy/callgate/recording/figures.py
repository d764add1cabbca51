"""What each figure counts, said once, as SQL that both engines run.

A `Figure` is a kind of row, such as a faulty call. The overview counts those rows, and the figure's list shows the
exchanges that have them. An `Aggregate` counts several figures in one pass, and is what a rollup stores.
In the SQL, `e` is an exchange and `c` one of its rows in the figure's table.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from callgate.core.verdicts import DELIVERED, MISTAKES


def _has(rows: str) -> str:
    """A look-up that few rows need. Without the offset, PostgreSQL may first read the whole table into a hash."""
    return f"exists (select 1 from {rows} limit 1 offset 0)"


_BLAME = "coalesce(e.blame, '')"  # after a null, PostgreSQL would go on to the look-ups
# A client that hangs up on an injected stall has made no error of its own.
IS_FAULTED = "exists (select 1 from fault_rows x where x.seq = e.seq)"
IS_ERROR = f"({_BLAME} = 'upstream' or {_BLAME} in ('client', 'proxy') and not {IS_FAULTED})"
IS_BLOCKED = f"({_BLAME} = 'model' and not {_has('attempt_rows x where x.seq = e.seq and x.injected = 1')})"

# A withheld call is valid unless it had been repaired or flagged before another call stopped it.
# One that a person was asked about is valid unless the model had made a mistake in it.
_FINDINGS = "finding_rows f where f.seq = c.seq and f.call_id = c.id"
_MISTAKES = f"{_FINDINGS} and f.code in {tuple(sorted(MISTAKES))}"
_IS_INVALID = (
    "case when c.verdict in ('allowed', 'unchecked') then false"
    f" when c.verdict = 'withheld' then {_has(_FINDINGS)}"
    f" when c.verdict in ('asked', 'approved') then {_has(_MISTAKES)}"
    " else true end"
)
_LATER = "select 1 from call_rows d where d.seq = c.seq and d.attempt > c.attempt"
_IS_REJECTED = "{0}.attempt = 1 and {0}.verdict in ('reasked', 'blocked')"
# A call stays `blocked` if its re-ask failed upstream.
_WAS_REASKED = (
    f"{_IS_REJECTED.format('c')} and (c.verdict = 'reasked'"
    f" or {_has('attempt_rows a where a.seq = c.seq and a.number = 2')})"
)
# A call is lost too if its re-ask was answered in prose.
_IS_LOST = f"(c.verdict in ('flagged', 'blocked') or c.verdict = 'reasked' and not exists ({_LATER}))"
_INVENTED_NAMES = ("unknown_tool", "undeclared_argument")
_INVENTIONS = (*_INVENTED_NAMES, "invalid_enum", "ungrounded_argument")

# What rows are grouped by, and what one group's list is narrowed by. A key goes into an address, so it is short.
EXCHANGE_KEYS = {"agent": "e.agent", "model": "e.model", "run": "e.run"}
KEYS: dict[str, dict[str, str]] = {
    "exchanges": {"code": "e.error_code", "blame": "e.blame"},
    "attempt_rows": {},
    "review_rows": {},
    "call_rows": {"tool": "c.tool", "verdict": "c.verdict"},
    "result_rows": {"tool": "c.tool"},
    "finding_rows": {
        "code": "c.code",
        "tool": "c.tool",
        "path": "substr(c.path, 1, 250)",
        "value": f"case when c.code in {_INVENTED_NAMES} then '' else c.value end",
    },
    "fault_rows": {"kind": "c.kind", "outcome": "c.outcome"},
}


class Figure(Struct, frozen=True):
    noun: str  # for one of its rows
    table: str
    test: str = "true"
    is_rare: bool = False  # so the query should start from its rows

    def key(self, name: str) -> str:
        return (EXCHANGE_KEYS | KEYS[self.table])[name]


def _own(noun: str, table: str, test: str = "true", *, is_rare: bool = False) -> Figure:
    """What a fault caused counts against no model and no tool."""
    return Figure(noun, table, f"c.injected = 0 and {test}", is_rare)


FIGURES = {
    "exchanges": Figure("exchange", "exchanges"),
    "blocked": Figure("blocked exchange", "exchanges", IS_BLOCKED, is_rare=True),
    "errors": Figure("error", "exchanges", IS_ERROR, is_rare=True),
    "faulted": Figure("faulted exchange", "exchanges", IS_FAULTED),
    "timed": Figure("timed exchange", "exchanges", f"e.blame is null and e.dialect is not null and not {IS_FAULTED}"),
    "calls": _own("call", "call_rows"),
    "first": _own("first call", "call_rows", "c.attempt = 1 and c.verdict != 'unchecked'"),
    "faulty": _own("faulty call", "call_rows", f"c.attempt = 1 and {_IS_INVALID}", is_rare=True),
    "delivered": _own("valid call", "call_rows", "c.verdict in ('allowed', 'repaired', 'approved')"),
    "unmended": _own("uncorrected call", "call_rows", _IS_LOST, is_rare=True),
    "reasked": _own("re-asked call", "call_rows", _WAS_REASKED, is_rare=True),
    "results": _own("result", "result_rows"),
    "failed_results": _own("failed result", "result_rows", "c.failed = 1", is_rare=True),
    "findings": _own("finding", "finding_rows", is_rare=True),
    "invented": _own("invented value", "finding_rows", f"c.code in {_INVENTIONS}", is_rare=True),
    "faults": Figure("injected fault", "fault_rows", is_rare=True),
}


class Aggregate(Struct, frozen=True):
    """Sums over a figure's rows, by agent, model and its own keys. They add up, which rates and percentiles do not."""

    name: str
    figure: Figure
    keys: Mapping[str, str]  # in which `{slot_s}` stands for the length of a time slot
    sums: Mapping[str, str]
    join: str = ""  # of the exchanges' attempts, as `a`
    keeps_values: bool = False  # each of `sums` is then a value of one row, and a group has all of them, sorted

    @property
    def key_names(self) -> tuple[str, ...]:
        return ("agent", "model", *self.keys)

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.key_names, *self.sums, *(() if self.keeps_values else ("first_at", "last_at")))

    def added_up(self, rows: Iterable[Sequence[Any]]) -> dict[str, Any]:
        """The sums of some of its rows, with `first_at` and `last_at`. Of no rows they are 0, and the times None."""
        columns = dict(zip(self.columns, zip(*rows, strict=True), strict=False))
        totals: dict[str, Any] = {name: _sum(columns.get(name, ())) for name in self.sums}
        totals["first_at"] = min(columns.get("first_at", ()), default=None)
        totals["last_at"] = max(columns.get("last_at", ()), default=None)
        return totals

    def query(self, source: str, slot_s: int) -> str:
        """`source` is the `from` and `where` clauses."""
        keys = ["e.agent", "e.model", *(key.replace("{slot_s}", str(slot_s)) for key in self.keys.values())]
        if self.keeps_values:
            return f"select {', '.join([*keys, *self.sums.values()])} {source}"
        sums = [*(f"coalesce({one}, 0)" for one in self.sums.values()), "min(e.started_at)", "max(e.started_at)"]
        return f"select {', '.join(keys + sums)} {source} group by {', '.join(map(str, range(1, len(keys) + 1)))}"


def _sum(values: Sequence[float]) -> float:
    """The order of the values leaves no trace."""
    total = sum(values)
    return math.fsum(values) if isinstance(total, float) else total


def rows_from(table: str, join: str, window: tuple[int, int]) -> str:
    """The `from` and `where` clauses for a table's rows in a window of `seq`. The caller adds tests with `and`."""
    # PostgreSQL does not carry a range from one side of a join to the other, so each table is given it.
    within = f"seq between {window[0]:d} and {window[1]:d}"
    if table == "exchanges":
        return f"from exchanges e {join and f'{join} and a.{within}'} where e.{within}"
    # To SQLite, a cross join says which table to start from. It has no statistics to find that out.
    return f"from {table} c cross join exchanges e where e.seq = c.seq and c.{within} and e.{within}"


def _counts(*names: str, only: str = "true") -> dict[str, str]:
    return {name: f"count(*) filter (where {only} and {FIGURES[name].test})" for name in names}


def _by(name: str, *keys: str) -> Aggregate:
    """One figure's count."""
    figure = FIGURES[name]
    return Aggregate(name, figure, {key: figure.key(key) for key in keys}, {"count": "count(*)"})


# Rounded down, as a filter on time sees it. PostgreSQL's cast may round up, and not every SQLite has floor().
_SECOND = "(cast(e.started_at as bigint) - cast(cast(e.started_at as bigint) > e.started_at as integer))"
_SLOT = {"slot": _SECOND + " / {slot_s} * {slot_s}"}

_WITH_ATTEMPTS = "left join attempt_rows a on a.seq = e.seq"
_ONCE = "coalesce(a.number, 1) = 1"  # holds for one row of each exchange
_SPENDING = {
    **_counts("exchanges", only=_ONCE),
    "priced": f"count(e.cost_usd) filter (where {_ONCE})",
    **{f"{part}cost_usd": f"sum(e.{part}cost_usd) filter (where {_ONCE})" for part in ("", "reask_", "review_")},
    **{f"{kind}_tokens": f"sum(a.{kind}_tokens)" for kind in ("input", "cached", "cache_write", "output")},
    "compaction_tokens": "sum(a.compaction_input_tokens + a.compaction_output_tokens)",
}
_ASKS_A_MODEL = {"asks_a_model": "cast(e.dialect is not null as integer)"}


def _spending(name: str, key: str) -> Aggregate:
    return Aggregate(name, FIGURES["exchanges"], {name: key, **_ASKS_A_MODEL}, _SPENDING, _WITH_ATTEMPTS)


def _unpriced(name: str, table: str, model: str) -> Aggregate:
    test = "c.cost_usd is null and c.input_tokens + c.output_tokens > 0 and c.cached_tokens is not null"
    return Aggregate(name, Figure("reply", table, test, is_rare=True), {"served": model}, {})


TRAFFIC = Aggregate(
    "traffic",
    FIGURES["exchanges"],
    _SLOT | _ASKS_A_MODEL,
    {
        **_SPENDING,
        **_counts("errors", "blocked", "faulted", "timed", only=_ONCE),
        "timed_ms": f"sum(e.duration_ms) filter (where {_ONCE} and {FIGURES['timed'].test})",
    },
    _WITH_ATTEMPTS,
)
TIMES = Aggregate(
    "times",
    FIGURES["timed"],
    {},
    {"duration_ms": "e.duration_ms", "overhead_ms": "e.overhead_ms", "first_token_ms": "a.first_token_ms"},
    f"{_WITH_ATTEMPTS} and a.number = 1",
    keeps_values=True,
)
_VALIDITY = _counts("first", "faulty", "delivered", "unmended")
# The calls that one re-ask was about share its cost.
_REASK_TOKENS = (
    "(select sum(input_tokens + output_tokens) from attempt_rows a where a.seq = c.seq and a.number > 1) * 1.0"
    f" / (select count(*) from call_rows d where d.seq = c.seq and {_IS_REJECTED.format('d')})"
)
CALLS = Aggregate(
    "calls",
    FIGURES["calls"],
    KEYS["call_rows"],
    {
        "count": "count(*)",
        **_VALIDITY,
        "invalid": f"count(*) filter (where {_IS_INVALID})",
        "reasks": _counts("reasked")["reasked"],
        "reasks_mended": f"count(*) filter (where {_IS_REJECTED.format('c')}"
        f" and exists ({_LATER} and d.verdict in {(*sorted(DELIVERED), 'asked')}))",
        "reask_tokens": f"sum(case when {_IS_REJECTED.format('c')} then {_REASK_TOKENS} end)",
    },
)
CALLS_OVER_TIME = Aggregate("calls_over_time", FIGURES["calls"], _SLOT, _VALIDITY)
RESULTS = Aggregate("results", FIGURES["results"], KEYS["result_rows"], _counts("results", "failed_results"))
FAILED_RESULTS = Aggregate(
    "failed_results", FIGURES["failed_results"], _SLOT | KEYS["result_rows"], {"count": "count(*)"}
)
ERRORS = _by("errors", "code", "blame")
FINDINGS = _by("findings", "code", "tool")
INVENTED = _by("invented", "code", "tool", "path", "value")
RUNS = _spending("run", "e.run")
UNPRICED = (
    _unpriced("unpriced_attempts", "attempt_rows", "coalesce(nullif(c.served_model, ''), e.model)"),
    _unpriced("unpriced_reviews", "review_rows", "c.model"),
)
ROLLED_UP = (
    *(TRAFFIC, TIMES, CALLS, CALLS_OVER_TIME, RESULTS, FAILED_RESULTS, ERRORS, FINDINGS, INVENTED, RUNS),
    *UNPRICED,
)
# These are always counted afresh: a fault's outcome comes later, and two conversations may turn out to be one.
FAULTS = _by("faults", "kind", "outcome")
CONVERSATIONS = _spending("conversation", "e.conversation_id")
