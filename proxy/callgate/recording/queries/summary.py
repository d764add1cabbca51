"""Everything at a glance: which tool is failing, on which model, how, and since when."""

from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct

from callgate.recording.queries.costs import Cost, costs_by, total_cost
from callgate.recording.queries.filters import EVERYTHING, Filter, Sql, given, joined
from callgate.recording.queries.scope import Scope
from callgate.recording.queries.tools import CallStats, Tallies, ToolStats, call_stats, ranked, tally
from callgate.recording.queries.traffic import ErrorCount, Traffic, count_traffic, traffic_of
from callgate.recording.queries.trials import TrialStats, trial_stats
from callgate.recording.store import Store

_COMMONEST = 50
_WORTH_A_THREAD = 20_000


class ModelStats(Struct, frozen=True):
    model: str
    traffic: Traffic
    calls: CallStats
    cost: Cost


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
    cost: Cost


def summarise(store: Store, where: Filter = EVERYTHING, *, reopen: Callable[[], Store] | None = None) -> Summary:
    """Given a way to open the recording again, it counts a large one's calls on a second core."""
    scope = Scope(store, where)
    with ThreadPoolExecutor(1) as pool:
        aside = pool.submit(_tally_aside, scope, reopen) if reopen and scope.size > _WORTH_A_THREAD else None
        models, findings, invented, faults = count_traffic(scope), _findings(scope), _invented(scope), _faults(scope)
        costs = costs_by(scope, "model")
        tallies = aside.result() if aside else tally(scope)
    calls_of = defaultdict(list)
    for (model, _), counts in tallies.items():
        calls_of[model].append(counts)
    by_model = [
        ModelStats(model, traffic_of([one]), call_stats(calls_of[model]), costs.get(model, Cost()))
        for model, one in models.items()
    ]
    errors = [error for one in models.values() for error in one.errors]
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
        invented,
        tuple(sorted(errors, key=lambda one: (-one.count, one.code, one.model))),
        faults,
        trial_stats(store, where),
        total_cost(list(costs.values())),
    )


def _tally_aside(scope: Scope, reopen: Callable[[], Store]) -> Tallies:
    with reopen() as store:
        return tally(scope.on(store))


def _own_findings(scope: Scope) -> Sql:
    """On `finding_rows c`: those that the filter asks for and that no fault caused."""
    return joined("and", [Sql("c.injected = 0"), *given({"c.code = ?": scope.where.code})])


def _findings(scope: Scope) -> tuple[FindingCount, ...]:
    own = _own_findings(scope)
    rows = scope.rows(
        "select c.code, c.tool, e.model, count(*), min(e.started_at), max(e.started_at)"
        f" {{from}} where {own.text} and {{}} group by 1, 2, 3 order by 4 desc, 1, 2 nulls last, 3",
        own.params,
        of="finding_rows",
        by_tool=True,
        few=True,
    )
    return tuple(FindingCount(*row) for row in rows)


def _invented(scope: Scope) -> tuple[InventedValue, ...]:
    own = _own_findings(scope)
    rows = scope.rows(
        "select c.code, c.tool, c.path, case when c.code in ('unknown_tool', 'undeclared_argument') then ''"
        f" else c.value end, count(*) {{from}} where {own.text}"
        " and c.code in ('invalid_enum', 'unknown_tool', 'undeclared_argument', 'ungrounded_argument')"
        f" and {{}} group by 1, 2, 3, 4 order by 5 desc, 1, 2, 3, 4 limit {_COMMONEST}",
        own.params,
        of="finding_rows",
        by_tool=True,
        few=True,
    )
    return tuple(InventedValue(*row) for row in rows)


def _faults(scope: Scope) -> tuple[FaultCount, ...]:
    sql = "select c.kind, c.outcome, count(*) {from} where {} group by 1, 2 order by 3 desc, 1, 2 nulls last"
    return tuple(FaultCount(*row) for row in scope.rows(sql, of="fault_rows", few=True))
