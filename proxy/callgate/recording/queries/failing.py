"""Tools whose results fail, and since when.

A tool that has always failed now and then has no use for the time of its first failure. So its results are split where
a lower rate before and a higher one after explain them best: first between blocks, then among the results nearby.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TypeAlias

from msgspec import Struct

from callgate.core.statistics import Rate, rate
from callgate.recording.figures import FAILED_RESULTS, RESULTS
from callgate.recording.queries.filters import Selection, selected
from callgate.recording.queries.scope import Scope

# Of the log-likelihood. The best of a million splits of a steady rate gains this much less than once in a hundred.
_CLEAR_RISE = 9.0
_EXAMINED = 20  # tools; of the others, the first failure is given

_Results: TypeAlias = defaultdict[str, list[tuple[float, int]]]  # by tool: when each came, and whether it failed


class FailingTool(Struct, frozen=True):
    tool: str
    failed: Rate  # of all its results
    since: float  # when the rate rose, or else the first failure
    last_at: float
    before: Rate | None = None  # these two only if the rate clearly rose
    after: Rate | None = None


def failing_tools(scope: Scope) -> tuple[FailingTool, ...]:
    """Those with the highest rate that the intervals make sure of come first."""
    failures = scope.totals(FAILED_RESULTS, "tool")
    blocks: defaultdict[str, dict[int, tuple[int, int]]] = defaultdict(dict)
    for block, rows in scope.by_block(RESULTS).items():
        for _, _, tool, results, failed, _, _ in rows:
            so_far = blocks[tool].get(block, (0, 0))
            blocks[tool][block] = so_far[0] + failed, so_far[1] + results
    tools = [
        FailingTool(tool, rate(*_sum(list(blocks[tool].values()))), totals["first_at"], totals["last_at"])
        for tool, totals in failures.items()
    ]
    tools.sort(key=lambda one: (-(one.failed.low or 0), one.tool))
    results_in = cache(partial(_results, scope))
    tools[:_EXAMINED] = [_with_rise(results_in, one, blocks[one.tool]) for one in tools[:_EXAMINED]]
    return tuple(sorted(tools, key=lambda one: (-((one.after or one.failed).low or 0), one.tool)))


def _with_rise(
    results_in: Callable[[int], _Results], tool: FailingTool, blocks: dict[int, tuple[int, int]]
) -> FailingTool:
    numbers, counts = list(blocks), list(blocks.values())
    gain, place = _best_split(counts)
    if gain < _CLEAR_RISE:  # it may have begun too lately to show in a whole block
        place = len(counts) - 1
    low, high = max(place - 1, 0), place + 1
    results = sorted(result for block in numbers[low:high] for result in results_in(block)[tool.tool])
    parts = [_sum(counts[:low]), *((failed, 1) for _, failed in results), _sum(counts[high:])]
    gain, place = _best_split(parts)
    if gain < _CLEAR_RISE or place > len(results):
        return tool
    before, after = rate(*_sum(parts[:place])), rate(*_sum(parts[place:]))
    return FailingTool(tool.tool, tool.failed, results[place - 1][0], tool.last_at, before, after)


def _results(scope: Scope, block: int) -> _Results:
    found: _Results = defaultdict(list)
    if window := scope.window(block):
        rows = selected(scope.store, scope.where, Selection("results"), window)
        for tool, at, failed in scope.store.rows(f"select c.tool, e.started_at, c.failed {rows.text}", rows.params):
            found[tool].append((at, failed))
    return found


def _sum(parts: Sequence[tuple[int, int]]) -> tuple[int, int]:
    return sum(failed for failed, _ in parts), sum(total for _, total in parts)


def _best_split(parts: Sequence[tuple[int, int]]) -> tuple[float, int]:
    """How much a rise explains, and the first part after it. Each part is so many failures of so many results."""
    all_failed, everything = _sum(parts)
    steady, best, failed, total = _likelihood(all_failed, everything), (0.0, 0), 0, 0
    for place, (more_failed, more) in enumerate(parts):
        if more_failed and total and failed * everything < all_failed * total:
            gain = _likelihood(failed, total) + _likelihood(all_failed - failed, everything - total) - steady
            best = max(best, (gain, place))
        failed, total = failed + more_failed, total + more
    return best


def _likelihood(failed: int, total: int) -> float:
    return sum(count * math.log(count / total) for count in (failed, total - failed) if count)
