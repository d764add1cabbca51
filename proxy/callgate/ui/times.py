"""Times as the pages write them: in the viewer's zone if the browser has named it, and else in this machine's."""

from contextlib import suppress
from contextvars import ContextVar
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

_DAY_S = 86400

ZONE: ContextVar[tzinfo | None] = ContextVar("zone", default=None)  # of the page that is being made


def zone_named(name: str) -> tzinfo | None:
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    return None


def _then(at: float) -> datetime:
    return datetime.fromtimestamp(at, ZONE.get())


def _now() -> datetime:
    return datetime.now().astimezone(ZONE.get())


def parsed(text: str) -> float:
    """Raises `ValueError`, `OverflowError` or `OSError` if it is no time."""
    then = datetime.fromisoformat(text)
    at = (then if then.tzinfo else then.replace(tzinfo=ZONE.get())).timestamp()
    local(at)  # it must be possible to write it
    return at


def local(at: float) -> str:
    """For an address. With its offset, it means the same to a colleague elsewhere, and in an hour that repeats."""
    return _then(at).astimezone(ZONE.get()).isoformat()


def moment(at: float) -> str:
    return _then(at).isoformat(" ", "seconds")[:19]


def brief(at: float) -> str:
    then = _then(at)
    return then.strftime("%b %d %H:%M" if then.year == _now().year else "%Y-%m-%d")


def tick(at: float, step_s: float, span_s: float) -> str:
    if step_s >= _DAY_S:
        shape = "%b %d"
    elif span_s > _DAY_S + step_s:
        shape = "%b %d %H:%M"
    else:
        shape = "%H:%M" if step_s >= 60 else "%H:%M:%S"
    return _then(at).strftime(shape)


def utc_offset_minutes() -> int:
    return (_now().utcoffset() or timedelta()) // timedelta(minutes=1)


def zone() -> str:
    return str(ZONE.get() or _now().tzname())
