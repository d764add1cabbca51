"""Everything at a glance: which tool is failing, on which model, how, and since when."""

from collections import Counter, defaultdict
from datetime import tzinfo
from typing import TypeVar

from msgspec import Struct

from callgate.recording.figures import ERRORS, FAULTS, FINDINGS, INVENTED, Aggregate
from callgate.recording.queries.costs import Cost, cost_of
from callgate.recording.queries.failing import FailingTool, failing_tools
from callgate.recording.queries.filters import EVERYTHING, Filter
from callgate.recording.queries.scope import Scope
from callgate.recording.queries.series import Series, series_of
from callgate.recording.queries.tools import CallStats, ToolStats, call_stats, ranked, tally
from callgate.recording.queries.traffic import Traffic, count_traffic, traffic_of
from callgate.recording.queries.trials import TrialStats, trial_stats
from callgate.recording.store import Store

_COMMONEST = 50

_Count = TypeVar("_Count", bound=Struct)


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
    cost: Cost
    failing_tools: tuple[FailingTool, ...]


def summarise(store: Store, where: Filter = EVERYTHING) -> Summary:
    return _summary_of(Scope(store, where))


def overview(store: Store, where: Filter, *, buckets: int, zone: tzinfo | None = None) -> tuple[Summary, Series]:
    """A summary and a series of the very same exchanges."""
    scope = Scope(store, where)
    return _summary_of(scope), series_of(scope, buckets, zone)


def _summary_of(scope: Scope) -> Summary:
    failing, models, tallies = failing_tools(scope), count_traffic(scope), tally(scope)
    calls_of = defaultdict(list)
    for (model, _), counts in tallies.items():
        calls_of[model].append(counts)
    by_model = [
        ModelStats(model, traffic_of([one]), call_stats(calls_of[model]), cost_of(one.totals))
        for model, one in models.items()
    ]
    totals = [totals for one in models.values() for totals in one.totals]
    findings = _commonest(scope, FINDINGS, FindingCount, "code", "tool", "model")
    codes: Counter[str] = Counter()
    for finding in findings:
        codes[finding.code] += finding.count
    return Summary(
        min((one["first_at"] for one in totals), default=None),
        max((one["last_at"] for one in totals), default=None),
        traffic_of(models.values()),
        call_stats(tallies.values()),
        tuple(sorted(by_model, key=lambda one: (-one.traffic.exchanges, one.model))),
        ranked(tallies, by_model=False),
        ranked(tallies, by_model=True),
        dict(codes.most_common()),
        findings,
        _commonest(scope, INVENTED, InventedValue, "code", "tool", "path", "value")[:_COMMONEST],
        _commonest(scope, ERRORS, ErrorCount, "code", "blame", "model"),
        _commonest(scope, FAULTS, FaultCount, "kind", "outcome"),
        trial_stats(scope.store, scope.where),
        cost_of(totals),
        failing,
    )


def _commonest(scope: Scope, aggregate: Aggregate, kind: type[_Count], *keys: str) -> tuple[_Count, ...]:
    """The fields of `kind` are these keys, and then some of the totals."""
    groups = sorted(
        scope.totals(aggregate, *keys).items(),
        key=lambda group: (-group[1]["count"], [(key is None, key) for key in group[0]]),
    )
    names = kind.__struct_fields__[len(keys) :]
    return tuple(kind(*key, *map(totals.get, names)) for key, totals in groups)
