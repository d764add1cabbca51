"""A table, and the ways in which figures are written in one."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct

from callgate.bench.results import TrialResult
from callgate.core.statistics import rate

Results: TypeAlias = Sequence[TrialResult]
Columns: TypeAlias = Mapping[str, Results]  # by heading
Row: TypeAlias = tuple[str, Callable[[Results], str]]

NOTHING = "-"


class Table(Struct, frozen=True):
    title: str
    headings: Sequence[str]  # of every column but the first
    rows: Sequence[Sequence[str]]
    note: str = ""


def tabulate(title: str, columns: Columns, rows: Iterable[Row], note: str = "") -> Table:
    return Table(title, list(columns), [[label, *map(cell, columns.values())] for label, cell in rows], note)


def by_arm(results: Collection[TrialResult]) -> Columns:
    """An arm is one model with the guard off or on."""
    arms: dict[str, list[TrialResult]] = {}
    for result in sorted(results, key=lambda result: (result.model, result.guard)):
        arms.setdefault(f"{result.model}, guard {'on' if result.guard else 'off'}", []).append(result)
    return arms


def everything(columns: Columns) -> Results:
    return [result for results in columns.values() for result in results]


def share(flags: Iterable[object]) -> str:
    """`85.0% (73-92) 51/60`: the rate, its 95% interval and the count."""
    counted = list(flags)
    found = rate(sum(map(bool, counted)), len(counted))
    if found.value is None or found.low is None or found.high is None:
        return NOTHING
    low, high = (f"{100 * end:.{decimals(found.total)}f}" for end in (found.low, found.high))
    return f"{found.value:.1%} ({low}-{high}) {found.hits}/{found.total}"


def decimals(size: int) -> int:
    """Of an interval's ends. With many trials, whole points would round it away."""
    return int(size >= 200)


def passing(label: str, where: Callable[[TrialResult], object]) -> Row:
    return label, lambda results: share(result.passed for result in results if where(result))


def total(label: str, count: Callable[[TrialResult], int]) -> Row:
    return label, lambda results: f"{sum(map(count, results)):,}"


def seconds(duration_ms: float) -> str:
    return f"{duration_ms / 1000:,.{2 if duration_ms < 10_000 else 0}f} s"
