"""How well the model did. Every table here is given only trials that the endpoint answered."""

from collections.abc import Iterator
from functools import partial
from math import prod
from statistics import fmean
from typing import get_args

from callgate.bench.bfcl.loading import LEVELS
from callgate.bench.plan import temperature_text
from callgate.bench.report.tables import NOTHING, Columns, Results, Row, Table, everything, passing, share, tabulate
from callgate.bench.transcripts import Tag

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
    """Only where every case is a chain."""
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
