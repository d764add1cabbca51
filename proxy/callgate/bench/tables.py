"""Results as tables of plain text, which the terminal and the summary file each lay out in their own way.

The tables of pass rates are given only trials that the endpoint answered.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from math import prod
from statistics import fmean
from typing import TypeAlias, get_args

from msgspec import Struct, structs

from callgate.bench.bfcl import LEVELS
from callgate.bench.cases import Tag
from callgate.bench.plan import temperature_text
from callgate.bench.results import TrialResult
from callgate.core.formats import NOTHING
from callgate.core.statistics import Z_95, p_of_pairs, percentile, rate

Results: TypeAlias = Sequence[TrialResult]
Columns: TypeAlias = Mapping[str, Results]  # by heading
Row: TypeAlias = tuple[str, Callable[[Results], str]]

Pairs: TypeAlias = Sequence[tuple[TrialResult, TrialResult]]  # off, on

_GUARD_NOTE = (
    "A false block stops a trial that passed with the guard off. Both sides share a reply until the guard steps in."
)


class Table(Struct, frozen=True):
    title: str
    headings: Sequence[str]  # of every column but the first
    rows: Sequence[Sequence[str]]
    note: str = ""


def tabulate(title: str, columns: Columns, rows: Iterable[Row], note: str = "") -> Table:
    return Table(title, list(columns), [[label, *map(cell, columns.values())] for label, cell in rows], note)


def by_arm(results: Collection[TrialResult]) -> Columns:
    """Groups results by arm, which is one model with the guard off or on."""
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
    """How many decimals an interval's ends get. With many trials, whole points would round it away."""
    return int(size >= 200)


def passing(label: str, where: Callable[[TrialResult], object]) -> Row:
    return label, lambda results: share(result.passed for result in results if where(result))


def total(label: str, count: Callable[[TrialResult], int]) -> Row:
    return label, lambda results: f"{sum(map(count, results)):,}"


def seconds(duration_ms: float) -> str:
    return f"{duration_ms / 1000:,.{2 if duration_ms < 10_000 else 0}f} s"


def tables_of(results: Collection[TrialResult]) -> list[Table]:
    arms = by_arm(results)
    scored = {label: [each for each in own if each.passed is not None] for label, own in arms.items()}
    tables = [*level_tables(scored), *split_tables(scored), partial_table(scored), chain_table(scored)]
    tables += [recovery_table(scored), guard_table(results), cost_table(arms)]
    return [table for table in tables if table and table.rows]


_BANDS = {"easy (L1-L2)": (1, 2), "medium (L3)": (3,), "hard (L4-L5)": (4, 5)}
_TAGS: tuple[Tag, ...] = get_args(Tag)
_TOTAL = passing("total", lambda _: True)


def level_tables(arms: Columns) -> Iterator[Table]:
    """Level by temperature for each arm; with one temperature, the arms side by side."""
    results = everything(arms)
    rows = [*(_having("level", level, f"L{level}") for level in sorted({each.level for each in results})), _TOTAL]
    temperatures = sorted({each.temperature for each in results}, key=lambda heat: -1 if heat is None else heat)
    if len(temperatures) == 1:
        yield tabulate(f"Passed by level, at temperature {temperature_text(temperatures[0])}", arms, rows)
    elif temperatures:
        for label, own in arms.items():
            columns = {
                f"T={temperature_text(heat)}": [each for each in own if each.temperature == heat]
                for heat in temperatures
            }
            yield tabulate(f"Passed by level and temperature: {label}", {**columns, "total": own}, rows)


def split_tables(arms: Columns) -> Iterator[Table]:
    results = everything(arms)
    levels, categories = {each.level for each in results}, {each.category for each in results}
    bands = [_band(label, band) for label, band in _BANDS.items() if levels.intersection(band)]
    yield tabulate("Passed by difficulty", arms, bands)
    yield tabulate("Passed by category", arms, [_having("category", name) for name in LEVELS if name in categories])
    yield tabulate("Passed by fault", arms, [_having("fault", kind) for kind in _values(results, "fault")])


def _values(results: Results, field: str) -> list[str]:
    return sorted({value for result in results if (value := getattr(result, field))})


def _having(field: str, value: object, label: str = "") -> Row:
    return passing(label or str(value), lambda result: getattr(result, field) == value)


def _band(label: str, levels: tuple[int, ...]) -> Row:
    return passing(label, lambda result: result.level in levels)


def partial_table(arms: Columns) -> Table | None:
    if all(result.partial is None for result in everything(arms)):
        return None
    return tabulate("Arguments", arms, [passing("exact", lambda _: True), ("partial score", _mean_partial)])


def _mean_partial(results: Results) -> str:
    return f"{fmean(result.partial or 0.0 for result in results):.3f}" if results else NOTHING


def chain_table(arms: Columns) -> Table | None:
    """The success of single steps and of whole chains, if every case is a chain."""
    results = everything(arms)
    if not results or any(len(result.steps) < 2 or result.fault for result in results):
        return None
    rows: list[Row] = [(f"{tag} steps", partial(_tag_share, tag)) for tag in _TAGS]
    rows += [("measured chain success", _whole_chains), ("product of step rates", _predicted)]
    return tabulate(
        "Chains", arms, rows, "A step counts if those that it depends on were right; a chain succeeds if all were."
    )


def _reached(tag: Tag, results: Results) -> list[bool]:
    return [step.passed for result in results for step in result.steps if step.tag == tag and step.reached]


def _tag_share(tag: Tag, results: Results) -> str:
    return share(_reached(tag, results))


def _whole_chains(results: Results) -> str:
    return share(all(step.passed for step in result.steps) for result in results)


def _predicted(results: Results) -> str:
    """What chain success would be if steps failed independently. A tag that no trial reached counts as failing."""
    rates = {tag: fmean(_reached(tag, results) or [0]) for tag in _TAGS}
    return f"{fmean(prod(rates[step.tag] for step in each.steps) for each in results):.1%}" if results else NOTHING


def recovery_table(arms: Columns) -> Table | None:
    results = everything(arms)
    if not any(result.fault for result in results):
        return None
    outcomes = dict.fromkeys(["retried", "disclosed", "concealed", "looped", *_values(results, "outcome")])
    rows: list[Row] = [(outcome, partial(_outcome_share, outcome)) for outcome in outcomes]
    rows.append(("never met the fault", lambda own: str(sum(bool(one.fault and not one.outcome) for one in own))))
    return tabulate("Recovery", arms, rows, "Outcomes are shares of the trials in which the fault fired.")


def _outcome_share(outcome: str, results: Results) -> str:
    return share(result.outcome == outcome for result in results if result.outcome)


def guard_table(results: Collection[TrialResult]) -> Table | None:
    scored = {result.key: result for result in results if result.passed is not None}
    by_model: dict[str, list[tuple[TrialResult, TrialResult]]] = {}
    for key, on in sorted(scored.items(), key=lambda item: item[0].model):
        if key.guard and (off := scored.get(structs.replace(key, guard=False))):
            by_model.setdefault(key.model, []).append((off, on))
    rows: dict[str, Callable[[Pairs], str]] = {
        "passed, guard off": lambda pairs: share(off.passed for off, _ in pairs),
        "passed, guard on": lambda pairs: share(on.passed for _, on in pairs),
        "gain, in points": paired_gain,
        "trials rescued": lambda pairs: str(_changes(pairs)[0]),
        "trials lost": lambda pairs: str(_changes(pairs)[1]),
        "p (McNemar)": paired_p,
        "false blocks": lambda pairs: share(on.ending == "blocked" for off, on in pairs if off.passed),
        "failures blocked": lambda pairs: share(on.ending == "blocked" for off, on in pairs if not off.passed),
        "added tokens": _added_tokens,
    }
    cells = [[label, *map(cell, by_model.values())] for label, cell in rows.items()]
    return Table("What the guard adds", list(by_model), cells, _GUARD_NOTE) if by_model else None


def _changes(pairs: Pairs) -> tuple[int, int]:
    changed = [on.passed for off, on in pairs if off.passed != on.passed]
    return changed.count(True), changed.count(False)


def paired_p(pairs: Pairs) -> str:
    return f"{p_of_pairs(*_changes(pairs)):.2g}"


def paired_gain(pairs: Pairs) -> str:
    """The gain in points, with Agresti and Min's interval for matched pairs (half a pair added to each cell)."""
    gained, lost = _changes(pairs)
    size = len(pairs) + 2
    middle, half = (gained - lost) / size, Z_95 * math.sqrt(gained + lost + 1 - (gained - lost) ** 2 / size) / size
    low, high = (f"{100 * end:+.{decimals(len(pairs))}f}" for end in (max(middle - half, -1), min(middle + half, 1)))
    return f"{100 * (gained - lost) / len(pairs):+.1f} ({low} to {high})"


def _added_tokens(pairs: Pairs) -> str:
    off, on = (
        sum(pair[side].usage.prompt_tokens + pair[side].usage.completion_tokens for pair in pairs) for side in (0, 1)
    )
    return f"{on - off:+,}" + (f" ({(on - off) / off:+.1%})" if off else "")


def cost_table(arms: Columns) -> Table:
    guarded = [
        total("  blocked", lambda result: result.ending == "blocked"),
        total("calls repaired", lambda result: result.repairs),
        total("re-asks", lambda result: result.reasks),
    ]
    rows: list[Row] = [
        total("trials", lambda _: 1),
        total("model failures", lambda result: result.passed is False),
        total("  at the step limit", lambda result: result.ending == "step_limit"),
        *(guarded if any(result.guard for result in everything(arms)) else ()),
        total("endpoint errors", lambda result: result.passed is None),
        total("requests retried", lambda result: result.retries),
        total("replies cut off", lambda result: result.truncated),
        total("prompt tokens", lambda result: result.usage.prompt_tokens),
        total("completion tokens", lambda result: result.usage.completion_tokens),
        total("  reasoning tokens", lambda result: result.usage.reasoning_tokens),
        ("time of all trials", lambda results: seconds(sum(result.duration_ms for result in results))),
        ("median trial", lambda results: _time(results, 0.5)),
        ("95th percentile", lambda results: _time(results, 0.95)),
        ("call formats", _formats),
    ]
    return tabulate("Errors, tokens and time", arms, rows, "Trials that ended in an endpoint error are in no rate.")


def _time(results: Results, share: float) -> str:
    found = percentile(sorted(result.duration_ms for result in results if result.passed is not None), share)
    return NOTHING if found is None else seconds(found)


def _formats(results: Results) -> str:
    seen = Counter(name for result in results for name in result.call_formats)
    return ", ".join(name for name, _ in seen.most_common()) or NOTHING
