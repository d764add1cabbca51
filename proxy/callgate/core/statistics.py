"""Rates with their intervals, and tests of whether a difference is beyond noise.

Every test is two-sided and takes its observations to be independent.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, repeat

from msgspec import Struct

NOISE = 0.05  # a difference is beyond noise if its p-value is below this
Z_95 = 1.959963984540054
# With this many expected in every cell, the normal approximation is as good as the exact sum and far quicker.
_ENOUGH_FOR_NORMAL = 1000


class Rate(Struct, frozen=True):
    """A share with its counts and its interval, as `rate` makes it. The last three are None if nothing was counted."""

    hits: int = 0
    total: int = 0
    value: float | None = None
    low: float | None = None  # the ends of the 95% Wilson interval
    high: float | None = None

    @property
    def misses(self) -> int:
        return self.total - self.hits


def rate(hits: int, total: int) -> Rate:
    return Rate(hits, total, hits / total, *wilson(hits, total)) if total else Rate()


def wilson(hits: float, total: float) -> tuple[float, float]:
    """The 95% interval of a share. Unlike the textbook one, it keeps a width at 0% and at 100%."""
    if not total:
        return 0.0, 1.0
    square = Z_95**2
    middle = (hits + square / 2) / (total + square)
    half = Z_95 * math.sqrt(hits * (total - hits) / total + square / 4) / (total + square)
    return (middle - half if hits else 0.0), (middle + half if hits < total else 1.0)


def p_of_rates(one: Rate, other: Rate) -> float:
    """Fisher's exact test: how likely rates this far apart are when both sides have the same true rate."""
    hits, total = one.hits + other.hits, one.total + other.total
    if not (one.total and other.total and 0 < hits < total):
        return 1.0
    if min(hits, total - hits) * min(one.total, other.total) / total >= _ENOUGH_FOR_NORMAL:
        variance = hits / total * (1 - hits / total) * (1 / one.total + 1 / other.total)
        return _both_tails((one.hits / one.total - other.hits / other.total) / math.sqrt(variance))
    every = _log_choose(total, hits)

    def chance(in_one: int) -> float:
        return math.exp(_log_choose(one.total, in_one) + _log_choose(other.total, hits - in_one) - every)

    seen = chance(one.hits) * (1 + 1e-7)
    possible = range(max(0, hits - other.total), min(one.total, hits) + 1)
    return min(1.0, sum(each for each in map(chance, possible) if each <= seen))


def p_of_pairs(gained: int, lost: int) -> float:
    """McNemar's exact test, for the same cases tried both ways: only those whose result changed count."""
    changed = gained + lost
    tail = sum(math.exp(_log_choose(changed, few) - changed * math.log(2)) for few in range(min(gained, lost) + 1))
    return min(1.0, 2 * tail)


def p_of_samples(one: Sequence[float], other: Sequence[float]) -> float:
    """The Mann-Whitney test of whether one side's values tend to be larger, by its normal approximation."""
    in_one, in_both = Counter(one), Counter([*one, *other])
    if not (one and other) or len(in_both) == 1:
        return 1.0
    ranks, below = 0.0, 0
    for value, count in sorted(in_both.items()):
        ranks += in_one[value] * (below + (count + 1) / 2)
        below += count
    ties = sum(count**3 - count for count in in_both.values()) / (below * (below - 1))
    distance = abs(ranks - len(one) * (below + 1) / 2)
    return _both_tails(max(distance - 0.5, 0.0) / math.sqrt(len(one) * len(other) * (below + 1 - ties) / 12))


def adjusted(p_values: Sequence[float]) -> list[float]:
    """Holm's correction, in the order given: of twenty comparisons of equal things, one would look real by luck."""
    result, floor = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        result[place] = floor = max(floor, min(1.0, p_values[place] * (len(p_values) - rank)))
    return result


def percentile(ordered: Sequence[float], share: float) -> float | None:
    """A percentile of sorted values, by nearest rank, so it is always a value that was seen."""
    return ordered[max(math.ceil(share * len(ordered)), 1) - 1] if ordered else None


class SortedRuns:
    """Values that come as many sorted lists. It finds their percentiles without merging the lists."""

    _LANDMARKS = 1000

    def __init__(self, runs: Iterable[Sequence[float]]) -> None:
        self._runs = [run for run in runs if len(run)]
        self._size = sum(map(len, self._runs))
        self._landmarks = sorted(self.sample(self._LANDMARKS))

    def sample(self, size: int) -> list[float]:
        """About this many, spread evenly over the values; all of them if there are fewer than twice as many."""
        stride, found, passed = max(self._size // size, 1), [], 0
        for run in self._runs:
            found.append(run[-passed % stride :: stride])
            passed += len(run)
        return list(chain.from_iterable(found))

    def percentile(self, share: float) -> float | None:
        """The same as `percentile` of them all. Only the values between two landmarks are sorted."""
        if not self._size:
            return None
        rank, marks = max(math.ceil(share * self._size), 1), [-math.inf, *self._landmarks, math.inf]
        place = bisect_left(marks, rank, key=lambda mark: sum(map(bisect_right, self._runs, repeat(mark))))
        low, high = marks[place - 1 : place + 1]
        starts = [bisect_right(run, low) for run in self._runs]
        parts = (run[start : bisect_left(run, high)] for run, start in zip(self._runs, starts, strict=True))
        between, rank = sorted(chain.from_iterable(parts)), rank - sum(starts)
        return between[rank - 1] if rank <= len(between) else high


def _log_choose(many: int, few: int) -> float:
    return math.lgamma(many + 1) - math.lgamma(few + 1) - math.lgamma(many - few + 1)


def _both_tails(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))
