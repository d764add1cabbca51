"""Times as the pages write them, in the zone of the machine that serves them."""

import time

_DAY_S = 86400


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def brief(at: float) -> str:
    then = time.localtime(at)
    return time.strftime("%b %d %H:%M" if then.tm_year == time.localtime().tm_year else "%Y-%m-%d", then)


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
