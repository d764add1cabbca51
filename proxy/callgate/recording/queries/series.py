"""Figures over time, in buckets of a round length that start at a round local time."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo
from functools import cache
from itertools import count, pairwise

from msgspec import Struct

from callgate.core.statistics import Rate, rate
from callgate.recording.engines.interface import Row
from callgate.recording.figures import CALLS_OVER_TIME, FAILED_RESULTS, TRAFFIC, Aggregate
from callgate.recording.queries.filters import EVERYTHING, Filter
from callgate.recording.queries.scope import Scope
from callgate.recording.store import Store

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_STEPS_S = (1, 2, 5, 10, 30, *(n * _MINUTE for n in (1, 2, 5, 10, 15, 30)), *(n * _HOUR for n in (1, 2, 3, 6, 12, 24)))


class Point(Struct, frozen=True):
    at: float  # the bucket's start
    until: float  # the next one's; a change of the clocks makes one longer or shorter
    exchanges: int
    errors: int
    blocked: int
    faulted: int
    timed: int  # replies that no error or fault touched
    mean_ms: float | None  # of those
    first_valid: Rate
    delivered_valid: Rate
    failed_results: dict[str, int]  # by tool


class Series(Struct, frozen=True):
    step_s: int
    points: tuple[Point, ...]  # with no gaps, from the first exchange that is counted to the last


def series(store: Store, where: Filter = EVERYTHING, *, buckets: int = 60, zone: tzinfo | None = None) -> Series:
    """Of about this many buckets at most. Days begin at midnight in `zone`, which by default is the machine's."""
    return series_of(Scope(store, where), buckets, zone)


def series_of(scope: Scope, buckets: int, zone: tzinfo | None) -> Series:
    # Under a filter on a tool, a result may come in an exchange that does not call the tool.
    spans = [row[-2:] for aggregate in (TRAFFIC, FAILED_RESULTS) for row in scope.rows(aggregate)]
    if not spans:
        return Series(_MINUTE, ())
    first, last = min(spans)[0], max(at for _, at in spans)
    least_s = (last - first) / buckets
    step_s = next((step for step in _STEPS_S if step >= least_s), math.ceil(least_s / _DAY) * _DAY)
    edges = _edges(first, last, step_s, zone)
    parts = (_in_buckets(scope, one, edges) for one in (TRAFFIC, CALLS_OVER_TIME, FAILED_RESULTS))
    return Series(step_s, tuple(map(_point, pairwise(edges), *parts)))


def _edges(first: float, last: float, step_s: int, zone: tzinfo | None) -> list[float]:
    edges: list[float] = []
    for edge in _round_times(first, step_s, zone):
        if edge <= first:
            edges = [edge]
        elif edge > edges[-1]:  # a change of the clocks may skip one
            edges.append(edge)
        if edge > last:
            break
    return edges


def _round_times(first: float, step_s: int, zone: tzinfo | None) -> Iterator[float]:
    """From one that is no later than `first`. Steps of over an hour follow the clock, and shorter ones are equal."""
    midnight = datetime.fromtimestamp(first, zone).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    start = min(midnight.timestamp(), first)
    if step_s <= _HOUR:
        return count(start + (first - start) // step_s * step_s, step_s)
    return ((midnight + timedelta(seconds=number * step_s)).timestamp() for number in count())


def _in_buckets(scope: Scope, aggregate: Aggregate, edges: list[float]) -> list[list[Row]]:
    buckets: list[list[Row]] = [[] for _ in edges[1:]]
    place = aggregate.columns.index("slot")
    number_of = cache(lambda slot: bisect_right(edges, slot, 1, len(buckets)) - 1)
    for row in scope.rows(aggregate, math.gcd(*map(int, edges))):
        buckets[number_of(row[place])].append(row)
    return buckets


def _point(ends: tuple[float, float], exchanges: list[Row], calls: list[Row], results: list[Row]) -> Point:
    traffic, validity = TRAFFIC.added_up(exchanges), CALLS_OVER_TIME.added_up(calls)
    failed: Counter[str] = Counter()
    for _, _, _, tool, number, _, _ in results:
        failed[tool] += number
    return Point(
        *ends,
        **{name: traffic[name] for name in ("exchanges", "errors", "blocked", "faulted", "timed")},
        mean_ms=round(traffic["timed_ms"] / traffic["timed"], 3) if traffic["timed"] else None,
        first_valid=rate(validity["first"] - validity["faulty"], validity["first"]),
        delivered_valid=rate(validity["delivered"], validity["delivered"] + validity["unmended"]),
        failed_results=dict(failed),
    )
