"""The overview: which tool is failing, on which model and since when, and what changed then."""

import math
from collections.abc import Callable, Sequence

from aiohttp import web
from msgspec.structs import replace

from callgate.core import formats
from callgate.recording import queries
from callgate.recording.figures import FIGURES
from callgate.recording.queries import Point
from callgate.ui import charts, times
from callgate.ui.address import Address
from callgate.ui.pages import PageRequest

# Past this many exchanges, the page opens on the recording's last day.
_LARGE = 100_000
_DAY_S = 86400
_BARS = 48
_ROWS = 8
_CHANGES = 20
_CHANGE_FILTERS = {"agent", "model", "run", "last", "since", "until"}
_TOOL_TONES = ("bad", "warn", "fault")
_OTHER_TOOLS = "other tools"


def overview(request: PageRequest) -> web.Response:
    store, address = request.store, request.address.changed(figure=None, of=None)
    if not (latest := queries.list_exchanges(store, limit=1).rows):
        return request.page("empty.html")
    if latest[0].seq > _LARGE and not address.filters.keys() & {"last", "since", "until", "run"}:
        address = address.changed(since=times.local(int(latest[0].started_at) - _DAY_S))
    where = address.where()
    summary, series = queries.overview(store, where, buckets=_BARS, zone=times.ZONE.get())
    if address.get("changes") == "all":
        marks, marked_since = queries.change_marks(store, where), None
    else:
        marks, marked_since = queries.recent_change_marks(store, where)
    tones = dict(zip((one.tool for one in summary.failing_tools), _TOOL_TONES, strict=False))
    return replace(request, address=address).page(
        "overview.html",
        rows=address.number("rows") or _ROWS,
        names=queries.names(store),
        summary=summary,
        charts=_Charts(series, marks, address, where).all(list(tones)),
        tool_tones={_OTHER_TOOLS: "plain", **tones},
        marks=marks,
        marked_since=marked_since,
        pending=queries.count_pending(store),
    )


def changes(request: PageRequest) -> web.Response:
    """What the charts mark, each with its diff. A filter that would not apply is dropped, so that none shows."""
    address = request.address.changed(**dict.fromkeys(request.address.filters.keys() - _CHANGE_FILTERS))
    rows = address.number("rows") or _CHANGES
    found = queries.list_changes(request.store, address.where(), limit=rows + 1)
    names = queries.names(request.store)
    return replace(request, address=address).page("changes.html", changes=found[::-1], rows=rows, names=names)


class _Charts:
    """Each bar opens the rows of one figure, within its own times and the page's."""

    def __init__(
        self, series: queries.Series, changes: list[queries.Mark], address: Address, where: queries.Filter
    ) -> None:
        self._series, self._address, self._where = series, address, where
        self._marks = [(one.at, f"{one.agent} {one.kind} changed".strip()) for one in changes]

    def all(self, worst_tools: Sequence[str]) -> dict[str, charts.Chart]:
        return {
            "exchanges": self._chart("exchanges", lambda point: point.exchanges, _fates, formats.compact),
            "faulty": self._chart("faulty", lambda point: point.first_valid.misses, _faulty, "{:.3g}%".format),
            "failed_results": self._chart(
                "failed_results",
                lambda point: sum(point.failed_results.values()),
                lambda point: _by_tool(point, worst_tools),
                formats.compact,
            ),
            "time": self._chart(
                "timed", lambda point: point.timed, lambda point: {"mean": point.mean_ms or 0}, formats.elapsed
            ),
        }

    def _chart(
        self,
        figure: str,
        count: Callable[[Point], int],
        amounts: Callable[[Point], dict[str, float]],
        label: charts.Label,
    ) -> charts.Chart:
        def bucket(point: Point) -> charts.Bucket:
            since = max(point.at, self._where.since or point.at)
            until = min(point.until, self._where.until or math.inf)
            href = self._address.changed(last=None, since=times.local(since), until=times.local(until)).behind(figure)
            return charts.Bucket(point.at, amounts(point), href, formats.counted(count(point), FIGURES[figure].noun))

        return charts.stacked([bucket(point) for point in self._series.points], self._series.step_s, label, self._marks)


def _fates(point: Point) -> dict[str, float]:
    answered = point.exchanges - point.errors - point.blocked
    return {"answered": answered, "errors": point.errors, "blocked": point.blocked}


def _faulty(point: Point) -> dict[str, float]:
    return {"faulty": 100 * point.first_valid.misses / (point.first_valid.total or 1)}


def _by_tool(point: Point, tools: Sequence[str]) -> dict[str, float]:
    amounts: dict[str, float] = {tool: point.failed_results.get(tool, 0) for tool in tools}
    others = sum(point.failed_results.values()) - sum(amounts.values())
    return amounts | {_OTHER_TOOLS: amounts.get(_OTHER_TOOLS, 0) + others}
