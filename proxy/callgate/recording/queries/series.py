"""Figures over time, in buckets of a round length."""

import math

from msgspec import Struct

from callgate.core.statistics import Rate, rate
from callgate.recording.queries.filters import EVERYTHING, Filter
from callgate.recording.queries.scope import Scope
from callgate.recording.queries.tools import IS_DROPPED, IS_VALID
from callgate.recording.queries.traffic import IS_BLOCKED, IS_ERROR, IS_FAULTED, SECOND
from callgate.recording.store import Store

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_STEPS_S = (1, 2, 5, 10, 30, *(n * _MINUTE for n in (1, 2, 5, 10, 15, 30)), *(n * _HOUR for n in (1, 2, 3, 6, 12, 24)))


class Point(Struct, frozen=True):
    at: float  # the bucket's start
    exchanges: int = 0
    errors: int = 0
    blocked: int = 0
    faulted: int = 0
    mean_ms: float | None = None  # of replies that no error or fault touched
    first_valid: Rate = Rate()
    delivered_valid: Rate = Rate()


class Series(Struct, frozen=True):
    step_s: int
    points: tuple[Point, ...]  # with no gaps, from the first exchange that matches to the last


def series(store: Store, where: Filter = EVERYTHING, *, buckets: int = 60) -> Series:
    """Of about this many buckets at most."""
    scope = Scope(store, where)
    [(first, last)] = scope.rows("select min(e.started_at), max(e.started_at) from exchanges e where {}")
    if first is None:
        return Series(_MINUTE, ())
    least_s = (last - first) / buckets
    step_s = next((step for step in _STEPS_S if step >= least_s), math.ceil(least_s / _DAY) * _DAY)
    bucket = f"{SECOND} / {step_s}"
    traffic = scope.rows(
        f"select {bucket}, count(*), count(*) filter (where {IS_ERROR}), count(*) filter (where {IS_BLOCKED}),"
        f" count(*) filter (where {IS_FAULTED}), avg(e.duration_ms) filter"
        f" (where e.blame is null and e.dialect is not null and not {IS_FAULTED})"
        " from exchanges e where {} group by 1"
    )
    counts, rates = {row[0]: row[1:] for row in traffic}, _validity(scope, bucket)
    numbers = range(min(counts, default=0), max(counts, default=-1) + 1)
    quiet = (0, 0, 0, 0, None)
    return Series(step_s, tuple(Point(n * step_s, *counts.get(n, quiet), *rates.get(n, ())) for n in numbers))


def _validity(scope: Scope, bucket: str) -> dict[int, tuple[Rate, Rate]]:
    rows = scope.rows(
        f"select {bucket}, count(*) filter (where c.attempt = 1 and {IS_VALID}), count(*) filter (where c.attempt = 1),"
        " count(*) filter (where c.verdict in ('allowed', 'repaired', 'approved')),"
        f" count(*) filter (where c.verdict not in ('reasked', 'asked', 'withheld') or {IS_DROPPED})"
        " {from} where c.injected = 0 and c.verdict != 'unchecked' and {} group by 1",
        of="call_rows",
        by_tool=True,
    )
    return {number: (rate(valid, first), rate(delivered, final)) for number, valid, first, delivered, final in rows}
