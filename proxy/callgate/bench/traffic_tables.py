"""The tables of `bench --from`: each model beside the recorded replies to the same turns."""

import random
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from statistics import fmean, median

from callgate.bench.cases import Resent
from callgate.bench.plan import temperature_text
from callgate.bench.results import TrialResult
from callgate.bench.tables import (
    Columns,
    Results,
    Row,
    Table,
    paired_gain,
    paired_p,
    passing,
    seconds,
    share,
    tabulate,
    total,
)
from callgate.bench.traffic import RecordedReply
from callgate.core.formats import NOTHING, dollars
from callgate.core.statistics import percentile

_FATES = {"repaired": "repaired", "reasked": "re-asked", "asked": "put to a person", "blocked": "blocked"}
_RESAMPLES = 400
_VALIDITY_NOTE = "Shares of the replies that made a call. A trial has one attempt, as the recorded column has."
_AGREEMENT_NOTE = (
    "A turn passes if its calls are valid and agree with the recorded ones, free text aside. Where those were blocked"
    " or are invalid, validity alone counts. The recorded call is not always the only right one."
)


def traffic_tables(results: Collection[TrialResult], recorded: Mapping[str, RecordedReply]) -> list[Table]:
    arms: dict[str, list[TrialResult]] = {}
    several = len({result.temperature for result in results}) > 1
    for each in results:
        arms.setdefault(each.model + f", T={temperature_text(each.temperature)}" * several, []).append(each)
    arms = dict(sorted(arms.items()))
    scored = {label: [each for each in own if each.resent] for label, own in arms.items()}
    before = [recorded[case] for case in dict.fromkeys(each.case for each in results) if case in recorded]
    tables = [_validity(scored, before), _agreement(scored), _against_first(scored), _costs(arms, before)]
    return [table for table in tables if table.headings]


def _resent(results: Results) -> list[Resent]:
    return [each.resent for each in results if each.resent]


def _validity(arms: Columns, before: Sequence[RecordedReply]) -> Table:
    columns = [[each.fate for each in before], *([each.fate for each in _resent(own)] for own in arms.values())]
    labels = {"valid": "valid"} | {fate: f"  {label}" for fate, label in _FATES.items()}
    rows = [
        [label, *(share(each == fate for each in fates if each) for fates in columns)]
        for fate, label in labels.items()
        if fate == "valid" or any(fate in fates for fates in columns)
    ]
    return Table("Validity under the policy", ["recorded", *arms], rows, _VALIDITY_NOTE)


def _agreement(arms: Columns) -> Table:
    def among(has_calls: bool, *agreeing: str) -> Callable[[Results], str]:
        return lambda results: share(
            each.agreement in agreeing
            for each in _resent([one for one in results if bool(one.expected_calls) == has_calls])
            if each.agreement
        )

    rows: list[Row] = [
        ("same tools", among(True, "same", "reworded", "other_arguments")),
        ("same but for free text", among(True, "same", "reworded")),
        ("same arguments", among(True, "same")),
        ("no call, as recorded", among(False, "same")),
        passing("passed", lambda _: True),
    ]
    return tabulate("Agreement with the recorded reply", arms, rows, _AGREEMENT_NOTE)


def _against_first(arms: Columns) -> Table:
    first, *others = arms
    base = {(each.case, each.trial): each for each in arms[first]}
    columns = [
        [(base[each.case, each.trial], each) for each in arms[label] if (each.case, each.trial) in base]
        for label in others
    ]
    rows = [
        ["passed, in points", *(paired_gain(pairs) if pairs else NOTHING for pairs in columns)],
        ["p (McNemar)", *map(paired_p, columns)],
    ]
    return Table(f"Against {first}, on the same turns", others, rows)


def _costs(arms: Columns, before: Sequence[RecordedReply]) -> Table:
    answered = [[each for each in own if each.passed is not None] for own in arms.values()]
    costs = [[each.cost_usd for each in before], *([one.cost_usd for one in own] for own in answered)]
    # Of the request that was answered, without the pauses before a retry.
    times = [[each.duration_ms for each in before], *([one.replies[-1].duration_ms for one in own] for own in answered)]
    counts = [
        total("prompt tokens", lambda result: result.usage.prompt_tokens),
        total("completion tokens", lambda result: result.usage.completion_tokens),
        total("replies cut off", lambda result: result.truncated),
        total("endpoint errors", lambda result: result.passed is None),
    ]
    tokens = [sum(each.usage.input_tokens for each in before), sum(each.usage.output_tokens for each in before)]
    firsts = [*(f"{count:,}" for count in tokens), NOTHING, NOTHING]
    rows = [
        ["cost", *(dollars(sum(filter(None, each)), each.count(None)) for each in costs)],
        ["  of 1,000 turns", *map(_per_thousand, costs)],
        ["median latency", *(_estimate(each, median, seconds) for each in times)],
        ["95th percentile", *(seconds(percentile(sorted(each), 0.95) or 0) if each else NOTHING for each in times)],
        *([label, first, *map(cell, arms.values())] for first, (label, cell) in zip(firsts, counts, strict=True)),
    ]
    note = "Intervals are 95%, by bootstrap. The recorded turns had their own load and prompt cache."
    return Table("Cost and latency", ["recorded", *arms], rows, note)


def _per_thousand(costs: Sequence[float | None]) -> str:
    known = [1000 * cost for cost in costs if cost is not None]
    return _estimate(known, fmean, dollars) if len(known) == len(costs) else dollars(None)


def _estimate(values: Sequence[float], of: Callable[[Sequence[float]], float], shown: Callable[[float], str]) -> str:
    """`1.20 s (0.98-1.41)`: a figure, and its interval by the percentile bootstrap."""
    if len(values) < 2:
        return shown(values[0]) if values else NOTHING
    resample = partial(random.Random(0).choices, sorted(values), k=len(values))
    figures = sorted(of(resample()) for _ in range(_RESAMPLES))
    low, high = (shown(percentile(figures, end) or 0).strip("$ s") for end in (0.025, 0.975))
    return f"{shown(of(values))} ({low}-{high})"
