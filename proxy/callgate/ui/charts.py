"""The geometry of stacked bars over time. It is in percent, so a chart fits any width and its text keeps its size."""

import math
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from callgate.ui import times

_TIME_LABELS = 3

Label = Callable[[float], str]


class Bucket(Struct, frozen=True):
    """One stretch of time, with an amount for each series from the bottom up."""

    start: float
    amounts: Mapping[str, float]
    href: str
    opens: str = ""  # what the link lists, in words


class BarSegment(Struct, frozen=True):
    """One series' part of a bar."""

    series: str
    y: float
    height: float


class Bar(Struct, frozen=True):
    x: float
    title: str
    href: str
    segments: list[BarSegment]


class Chart(Struct, frozen=True):
    bars: list[Bar]
    bar_width: float
    series: list[str]  # those that occur
    levels: list[tuple[float, str]]  # y and label
    times: list[tuple[float, str]]  # x and label
    marks: list[tuple[float, str]] = []  # x, and what changed there


def stacked(buckets: Sequence[Bucket], step_s: float, label: Label, marks: Sequence[tuple[float, str]] = ()) -> Chart:
    top = _ceiling(max((sum(bucket.amounts.values()) for bucket in buckets), default=0))
    width = 100 / max(len(buckets), 1)
    every = max(math.ceil(len(buckets) / _TIME_LABELS), 1)
    span_s = step_s * len(buckets)
    return Chart(
        bars=[_bar(bucket, place * width, top, label) for place, bucket in enumerate(buckets)],
        bar_width=width,
        series=[name for name in buckets[0].amounts if any(bucket.amounts[name] for bucket in buckets)]
        if buckets
        else [],
        levels=[(100 - 100 * share, label(top * share) if share else "0") for share in (0, 0.5, 1)],
        times=[
            ((place + 0.5) * width, times.tick(buckets[place].start, step_s, span_s))
            for place in range(every // 2, len(buckets), every)
        ],
        marks=_marks(marks, buckets[0].start, span_s) if buckets else [],
    )


def _marks(events: Sequence[tuple[float, str]], start: float, span_s: float) -> list[tuple[float, str]]:
    """Events within one percent of the width share a mark, or the last would hide the others."""
    near: dict[int, tuple[float, list[str]]] = {}
    for at, what in events:
        if 0 <= (x := 100 * (at - start) / span_s) <= 100:
            near.setdefault(int(x), (x, []))[1].append(f"{times.moment(at)} {what}")
    return [(x, "\n".join(lines)) for x, lines in near.values()]


def _bar(bucket: Bucket, x: float, top: float, label: Label) -> Bar:
    segments, y = [], 100.0
    amounts = {name: amount for name, amount in bucket.amounts.items() if amount}
    for name, amount in amounts.items():
        height = max(100 * amount / top, 1)  # one block among thousands of calls must still show
        y -= height
        segments.append(BarSegment(name, y, height))
    parts = (f"{name}: {label(amount)}" for name, amount in amounts.items())
    title = "\n".join(filter(None, [times.moment(bucket.start), bucket.opens, *parts]))
    return Bar(x, title, bucket.href, segments)


def _ceiling(highest: float) -> float:
    """A round number whose half is whole."""
    if highest <= 2:
        return 2
    magnitude = 10.0 ** math.floor(math.log10(highest))
    tops = (factor * magnitude for factor in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10))
    return next(top for top in tops if top >= highest and top % 2 == 0)
