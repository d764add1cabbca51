"""A page's path and query. They hold all of its state, so that any view can be bookmarked or sent to a colleague."""

import time
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlencode

import msgspec
from msgspec import Struct

from callgate.core.strictjson import quote
from callgate.recording.figures import EXCHANGE_KEYS, FIGURES, KEYS
from callgate.recording.queries import Filter, Selection
from callgate.ui import times

RANGES_S = {"1h": 3600, "24h": 86400, "7d": 7 * 86400, "30d": 30 * 86400, "all": None}
KINDS = {"": "All", "failures": "Failures", "results": "Failed tools", "faults": "Faults"}
_FILTERS = (
    "q",
    "agent",
    "trace",
    "user",
    "run",
    "model",
    "tool",
    "verdict",
    "code",
    "only",
    "last",
    "since",
    "until",
    "figure",
    "of",
)


class PageError(Exception):
    """The address leads to no page. `choices` are the addresses that may have been meant, with their names."""

    def __init__(self, status: int, message: str, choices: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.choices = status, choices or {}


def link(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value is not None and value != ""}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


class Address(Struct, frozen=True):
    path: str
    values: Mapping[str, str]  # of the query and the route, less the empty ones

    def get(self, name: str) -> str:
        return self.values.get(name, "")

    @property
    def filters(self) -> dict[str, str]:
        return {name: self.values[name] for name in _FILTERS if name in self.values}

    def to(self, path: str, **changes: object) -> str:
        """A link that keeps the filters, but for these changes. None drops one."""
        return link(path, **{**self.filters, **changes})

    def changed(self, **changes: str | None) -> "Address":
        """None drops a value."""
        return Address(self.path, {name: value for name, value in {**self.values, **changes}.items() if value})

    def behind(self, figure: str, **keys: str | None) -> str:
        """A link to the list of what a figure counts under these same filters. A key may be empty or None."""
        return self.to("/exchanges", figure=figure, of=msgspec.json.encode(keys).decode() if keys else None)

    def selection(self) -> Selection:
        if (name := self.get("figure") or "exchanges") not in FIGURES:
            raise PageError(400, f"figure is {quote(name)}; allowed: {', '.join(FIGURES)}.")
        allowed = [*EXCHANGE_KEYS, *KEYS[FIGURES[name].table]]
        with suppress(ValueError, msgspec.MsgspecError):
            keys = msgspec.json.decode(self.get("of") or "{}", type=dict[str, str | None])
            if keys.keys() <= {*allowed}:
                return Selection(name, keys)
        raise PageError(400, f"of is {quote(self.get('of'))}; write a JSON object of texts for {', '.join(allowed)}.")

    def clock(self, name: str) -> str:
        """`since` or `until` as the viewer's clock shows it."""
        return "" if (at := self._time(name)) is None else times.moment(at)

    def with_offsets(self) -> "Address":
        """The same, with times that mean the same in every zone."""
        given = {name: self._time(name) for name in ("since", "until")}
        return self.changed(**{name: times.local(at) for name, at in given.items() if at is not None})

    def number(self, name: str) -> int | None:
        text = self.get(name)
        if text and not (text.isdecimal() and len(text) < 18):
            raise PageError(400, f"{name} is {quote(text)}, which is not a whole number.")
        return int(text) if text else None

    def where(self) -> Filter:
        last, only, value = self.get("last") or "all", self.get("only"), self.values.get
        if last not in RANGES_S:
            raise PageError(400, f"last is {quote(last)}; allowed: {', '.join(RANGES_S)}.")
        range_s = RANGES_S[last]
        return Filter(
            agent=value("agent"),
            trace=value("trace"),
            user=value("user"),
            run=value("run"),
            model=value("model"),
            tool=value("tool"),
            verdict=value("verdict"),
            code=value("code"),
            text=value("q"),
            since=self._time("since") or (int(time.time()) - range_s if range_s else None),
            until=self._time("until"),
            failed=only == "failures",
            failed_results=only == "results",
            faulted=only == "faults",
        )

    def _time(self, name: str) -> float | None:
        try:
            return times.parsed(self.values[name]) if name in self.values else None
        except (ValueError, OverflowError, OSError):
            raise PageError(400, f"{name} is {quote(self.get(name))}; write a time like 2027-03-05T14:30.") from None
