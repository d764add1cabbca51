"""Numbers and times as the pages write them. Times are in the zone of the machine that serves them."""

import math
import time

NOTHING = "–"
_DAY_S = 86400


def number(amount: float) -> str:
    return f"{amount:,.0f}"


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def compact(amount: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if amount >= size * 0.9995:
            return f"{amount / size:.3g}{suffix}"
    return f"{amount:.3g}"


def percent(share: float | None) -> str:
    """Never rounds to 0% or 100%, which would say that nothing went wrong."""
    if share is None:
        return NOTHING
    if share == 0 or math.isclose(share, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else f"{min(share, 0.999):.1%}"


def duration(ms: float | None) -> str:
    if ms is None:
        return NOTHING
    if ms >= 999.5:
        return f"{ms / 1000:,.1f} s"
    return f"{ms:.0f} ms" if ms >= 10 else f"{round(ms, 1):g} ms"


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def tick(at: float, step_s: float, span_s: float) -> str:
    if step_s >= _DAY_S:
        shape = "%b %d"
    elif span_s > 2 * _DAY_S:
        shape = "%b %d %H:%M"
    else:
        shape = "%H:%M" if step_s >= 60 else "%H:%M:%S"
    return time.strftime(shape, time.localtime(at))


def zone() -> str:
    return time.strftime("%Z")
