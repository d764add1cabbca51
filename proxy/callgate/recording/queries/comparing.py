"""Two sets of exchanges side by side, and which of their differences are beyond noise."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.core import statistics
from callgate.core.exchanges import Trial
from callgate.core.formats import counted
from callgate.core.statistics import Rate
from callgate.recording.queries.filters import Filter
from callgate.recording.queries.scope import Scope
from callgate.recording.queries.tools import CallStats, call_stats, ranked, tally
from callgate.recording.queries.traffic import Traffic, count_traffic, times_of, traffic_of
from callgate.recording.queries.trials import TrialStats, list_trials, trial_stats
from callgate.recording.store import Store

Measure: TypeAlias = Literal[
    "trials_passed", "first_valid", "delivered_valid", "reasks", "failed_results", "blocked", "errors", "latency_p50_ms"
]
_SAMPLE = 10_000  # about so many durations of each side are tested
_LESS_IS_BETTER = ("failed_results", "blocked", "errors", "latency_p50_ms")


class Difference(Struct, frozen=True):
    measure: Measure
    part: str  # a tool or `level N`; empty for the whole
    a: Rate | float
    b: Rate | float
    change: float | None  # b less a; None if a side has nothing to measure
    p_value: float  # corrected for the number of differences looked at
    beyond_noise: bool
    better: Literal["a", "b"] | None  # None within noise
    comparable: bool  # not if a side has nothing to measure, or the sides share no benchmark case


class ChangedCase(Struct, frozen=True):
    """A benchmark case that both sides played, with different results."""

    suite: str
    case: str
    a: Rate
    b: Rate
    a_trial: Trial  # one to look at: a failed one, if there is any
    b_trial: Trial


class Comparison(Struct, frozen=True):
    a: Traffic
    b: Traffic
    differences: tuple[Difference, ...]  # the whole first, then its parts
    cases: tuple[ChangedCase, ...]  # the greatest loss first
    warning: str  # if the sides did different work, so that a difference may come from that alone


class _Side(Struct, frozen=True):
    traffic: Traffic
    durations_ms: list[float]
    calls: CallStats
    tools: dict[str, CallStats]
    trials: TrialStats | None
    cases: dict[tuple[str, str], list[Trial]]  # by suite and case


class _Pair(Struct, frozen=True):
    measure: Measure
    part: str
    a: Rate | float
    b: Rate | float
    p_value: float


def compare(store_a: Store, where_a: Filter, store_b: Store, where_b: Filter) -> Comparison:
    a, b = _side(store_a, where_a), _side(store_b, where_b)
    whole = [_pair(measure, "", one, other) for measure, one, other in _of_whole(a, b) if one.total or other.total]
    medians = a.traffic.latency.p50_ms, b.traffic.latency.p50_ms
    if medians[0] is not None and medians[1] is not None:
        p_value = statistics.p_of_samples(a.durations_ms, b.durations_ms)
        whole.append(_Pair("latency_p50_ms", "", medians[0], medians[1], p_value))
    parts = [_pair(*each) for each in _of_parts(a, b) if each[2].total and each[3].total]
    shared = sorted(a.cases.keys() & b.cases.keys())
    both = (_case(a.cases[key], b.cases[key]) for key in shared)
    cases = [case for case in both if case.a.total and case.b.total and case.a.value != case.b.value]
    cases.sort(key=lambda case: (case.b.value or 0.0) - (case.a.value or 0.0))
    ranking = bool(shared) or not (a.cases and b.cases)
    # Corrected apart, so that a hundred tools do not drown a plain change in the whole.
    differences = (*_judged(whole, ranking), *_judged(parts, ranking))
    return Comparison(a.traffic, b.traffic, differences, tuple(cases), _warning(a.cases.keys(), b.cases.keys()))


def _case(a: list[Trial], b: list[Trial]) -> ChangedCase:
    def passed(trials: list[Trial]) -> Rate:
        results = [trial.passed for trial in trials if trial.passed is not None]
        return statistics.rate(sum(results), len(results))

    def shown(trials: list[Trial]) -> Trial:
        return min(trials, key=lambda trial: ((False, True, None).index(trial.passed), trial.number))

    return ChangedCase(a[0].suite, a[0].case, passed(a), passed(b), shown(a), shown(b))


def _warning(a: Collection[tuple[str, str]], b: Collection[tuple[str, str]]) -> str:
    """From the suites and cases that each side played."""

    def played(cases: Collection[tuple[str, str]]) -> str:
        suites = ", ".join(sorted({suite for suite, _ in cases}))
        return f"{counted(len(cases), 'case')} of {suites}" if cases else "no benchmark"

    if (shared := len(set(a) & set(b))) == len(a) == len(b):
        return ""
    sides = f"A played {played(a)}, and B played {played(b)}."
    if a and b and not shared:
        return f"{sides} They share no case, so neither is called better."
    return f"{sides} They share {counted(shared, 'case')}, so a difference may come from the work alone."


def _side(store: Store, where: Filter) -> _Side:
    scope = Scope(store, where)
    models, tallies = count_traffic(scope).values(), tally(scope)
    cases = defaultdict(list)
    for trial in list_trials(store, where):
        cases[trial.suite, trial.case].append(trial)
    return _Side(
        traffic_of(models),
        times_of(models).sample(_SAMPLE),
        call_stats(tallies.values()),
        {one.tool: one.calls for one in ranked(tallies, by_model=False)},
        trial_stats(store, where),
        cases,
    )


def _of_whole(a: _Side, b: _Side) -> Iterator[tuple[Measure, Rate, Rate]]:
    yield "trials_passed", a.trials.passed if a.trials else Rate(), b.trials.passed if b.trials else Rate()
    yield "first_valid", a.calls.first_valid, b.calls.first_valid
    yield "delivered_valid", a.calls.delivered_valid, b.calls.delivered_valid
    yield "reasks", a.calls.reasks, b.calls.reasks
    yield "failed_results", a.calls.failed_results, b.calls.failed_results
    yield "blocked", a.traffic.blocked, b.traffic.blocked
    yield "errors", a.traffic.errors, b.traffic.errors


def _of_parts(a: _Side, b: _Side) -> Iterator[tuple[Measure, str, Rate, Rate]]:
    if a.trials and b.trials:
        for level in sorted(a.trials.levels.keys() & b.trials.levels.keys()):
            yield "trials_passed", f"level {level}", a.trials.levels[level], b.trials.levels[level]
    for tool in sorted(a.tools.keys() & b.tools.keys()):
        one, other = a.tools[tool], b.tools[tool]
        if one.first_valid.misses or other.first_valid.misses:
            yield "first_valid", tool, one.first_valid, other.first_valid
        if one.failed_results.hits or other.failed_results.hits:
            yield "failed_results", tool, one.failed_results, other.failed_results


def _pair(measure: Measure, part: str, a: Rate, b: Rate) -> _Pair:
    return _Pair(measure, part, a, b, statistics.p_of_rates(a, b))


def _judged(pairs: list[_Pair], ranking: bool) -> Iterator[Difference]:
    for pair, p_value in zip(pairs, statistics.adjusted([pair.p_value for pair in pairs]), strict=True):
        a, b = (side.value if isinstance(side, Rate) else side for side in (pair.a, pair.b))
        change = None if a is None or b is None else b - a
        better: Literal["a", "b"] | None = None
        if ranking and change and p_value < statistics.NOISE:
            better = "b" if (change < 0) == (pair.measure in _LESS_IS_BETTER) else "a"
        comparable = ranking and change is not None
        yield Difference(pair.measure, pair.part, pair.a, pair.b, change, p_value, bool(better), better, comparable)
