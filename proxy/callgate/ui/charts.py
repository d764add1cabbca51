"""The geometry of stacked bars over time. It is in percent, so a chart fits any width and its text keeps its size."""

import math
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from callgate.ui import times

_TIME_LABELS = 4

Label = Callable[[float], str]


class Slot(Struct, frozen=True):
    """One stretch of time, with an amount for each series from the bottom up."""

    start: float
    amounts: Mapping[str, float]
    href: str


class Piece(Struct, frozen=True):
    series: str
    y: float
    height: float


class Bar(Struct, frozen=True):
    x: float
    title: str
    href: str
    pieces: list[Piece]


class Chart(Struct, frozen=True):
    bars: list[Bar]
    bar_width: float
    series: list[str]  # those that occur
    levels: list[tuple[float, str]]  # y and label
    times: list[tuple[float, str]]  # x and label


def stacked(slots: Sequence[Slot], step_s: float, label: Label) -> Chart:
    top = _ceiling(max((sum(slot.amounts.values()) for slot in slots), default=0))
    width = 100 / max(len(slots), 1)
    every = max(math.ceil(len(slots) / _TIME_LABELS), 1)
    span_s = step_s * len(slots)
    return Chart(
        bars=[_bar(slot, place * width, top, label) for place, slot in enumerate(slots)],
        bar_width=width,
        series=[name for name in slots[0].amounts if any(slot.amounts[name] for slot in slots)] if slots else [],
        levels=[(100 - 100 * share, label(top * share)) for share in (0, 0.5, 1)],
        times=[
            ((place + 0.5) * width, times.tick(slots[place].start, step_s, span_s))
            for place in range(every // 2, len(slots), every)
        ],
    )


def _bar(slot: Slot, x: float, top: float, label: Label) -> Bar:
    pieces, y = [], 100.0
    amounts = {name: amount for name, amount in slot.amounts.items() if amount}
    for name, amount in amounts.items():
        height = max(100 * amount / top, 1)  # one block among thousands of calls must still show
        y -= height
        pieces.append(Piece(name, y, height))
    title = "\n".join([times.moment(slot.start), *(f"{name}: {label(amount)}" for name, amount in amounts.items())])
    return Bar(x, title, slot.href, pieces)


def _ceiling(highest: float) -> float:
    """A round number whose half is whole."""
    if highest <= 2:
        return 2
    magnitude = 10.0 ** math.floor(math.log10(highest))
    tops = (factor * magnitude for factor in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10))
    return next(top for top in tops if top >= highest and top % 2 == 0)
