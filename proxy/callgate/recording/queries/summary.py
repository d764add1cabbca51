"""Everything at a glance: which tool is failing, on which model, how, and since when."""

from collections import Counter, defaultdict

from msgspec import Struct

from callgate.recording.queries.filters import EVERYTHING, Filter, Sql, condition, given, joined
from callgate.recording.queries.tools import CallStats, ToolStats, about_tool, call_stats, ranked, tally
from callgate.recording.queries.traffic import IS_ERROR, Traffic, count_traffic, traffic_of
from callgate.recording.queries.trials import TrialStats, trial_stats
from callgate.recording.store import Store

_COMMONEST = 50


class ModelStats(Struct, frozen=True):
    model: str
    traffic: Traffic
    calls: CallStats


class FindingCount(Struct, frozen=True):
    code: str
    tool: str | None
    model: str
    count: int
    first_at: float
    last_at: float


class InventedValue(Struct, frozen=True):
    """An enum value, an argument, a tool or an identifier that the model made up."""

    code: str
    tool: str | None
    path: str
    value: str  # as cut JSON; empty where the tool or the path is itself the invention
    count: int


class ErrorCount(Struct, frozen=True):
    code: str
    blame: str
    model: str
    count: int
    first_at: float
    last_at: float


class FaultCount(Struct, frozen=True):
    kind: str
    outcome: str | None
    count: int


class Summary(Struct, frozen=True):
    """Counts come with the commonest first."""

    first_at: float | None
    last_at: float | None
    traffic: Traffic
    calls: CallStats
    models: tuple[ModelStats, ...]
    tools: tuple[ToolStats, ...]  # the worst first
    tools_by_model: tuple[ToolStats, ...]
    codes: dict[str, int]
    findings: tuple[FindingCount, ...]
    invented: tuple[InventedValue, ...]
    errors: tuple[ErrorCount, ...]
    faults: tuple[FaultCount, ...]
    trials: TrialStats | None


def summarise(store: Store, where: Filter = EVERYTHING) -> Summary:
    test = condition(store, where)
    models, tallies = count_traffic(store, test), tally(store, where)
    calls_of = defaultdict(list)
    for (model, _), counts in tallies.items():
        calls_of[model].append(counts)
    by_model = [ModelStats(model, traffic_of([one]), call_stats(calls_of[model])) for model, one in models.items()]
    of_findings = joined("and", [about_tool(store, where, "f.tool"), *given({"f.code = ?": where.code})])
    findings = _findings(store, of_findings)
    codes: Counter[str] = Counter()
    for finding in findings:
        codes[finding.code] += finding.count
    return Summary(
        min((one.first_at for one in models.values()), default=None),
        max((one.last_at for one in models.values()), default=None),
        traffic_of(models.values()),
        call_stats(tallies.values()),
        tuple(sorted(by_model, key=lambda one: (-one.traffic.exchanges, one.model))),
        ranked(tallies, by_model=False),
        ranked(tallies, by_model=True),
        dict(codes.most_common()),
        findings,
        _invented(store, of_findings),
        _errors(store, test),
        _faults(store, test),
        trial_stats(store, where),
    )


def _findings(store: Store, test: Sql) -> tuple[FindingCount, ...]:
    rows = store.rows(
        "select f.code, f.tool, e.model, count(*), min(e.started_at), max(e.started_at)"
        f" from finding_rows f join exchanges e on e.seq = f.seq where f.injected = 0 and {test.text}"
        " group by 1, 2, 3 order by 4 desc, 1, 2, 3",
        test.params,
    )
    return tuple(FindingCount(*row) for row in rows)


def _invented(store: Store, test: Sql) -> tuple[InventedValue, ...]:
    rows = store.rows(
        "select f.code, f.tool, f.path, case when f.code in ('unknown_tool', 'undeclared_argument') then ''"
        " else f.value end, count(*) from finding_rows f join exchanges e on e.seq = f.seq"
        " where f.code in ('invalid_enum', 'unknown_tool', 'undeclared_argument', 'ungrounded_argument')"
        f" and f.injected = 0 and {test.text} group by 1, 2, 3, 4 order by 5 desc, 1, 2, 3, 4 limit {_COMMONEST}",
        test.params,
    )
    return tuple(InventedValue(*row) for row in rows)


def _errors(store: Store, test: Sql) -> tuple[ErrorCount, ...]:
    rows = store.rows(
        "select e.error_code, e.blame, e.model, count(*), min(e.started_at), max(e.started_at) from exchanges e"
        f" where e.blame is not null and {IS_ERROR} and {test.text}"
        f" group by 1, 2, 3 order by 4 desc, 1, 2, 3 limit {_COMMONEST}",
        test.params,
    )
    return tuple(ErrorCount(*row) for row in rows)


def _faults(store: Store, test: Sql) -> tuple[FaultCount, ...]:
    rows = store.rows(
        "select f.kind, f.outcome, count(*) from fault_rows f join exchanges e on e.seq = f.seq"
        f" where {test.text} group by 1, 2 order by 3 desc, 1, 2 nulls last",
        test.params,
    )
    return tuple(FaultCount(*row) for row in rows)
