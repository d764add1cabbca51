"""Which tool is failing, on which model, and since when."""

import math
from collections.abc import Callable

from aiohttp import web
from msgspec.structs import replace

from callgate.core import formats
from callgate.recording import queries
from callgate.ui import charts
from callgate.ui.address import Address, local
from callgate.ui.pages import Visit

# Past this many exchanges, summing them all takes seconds, so the page opens on the recording's last day.
_LARGE = 100_000
_DAY_S = 86400
_BARS = 48
_ROWS = 8


def show(visit: Visit) -> web.Response:
    store, address = visit.store, visit.address
    if not (latest := queries.list_exchanges(store, limit=1).rows):
        return visit.page("empty.html")
    if latest[0].seq > _LARGE and not address.filters.keys() & {"last", "since", "until", "run"}:
        address = Address(address.path, {**address.values, "since": local(latest[0].started_at - _DAY_S)})
    where = address.where()
    return replace(visit, address=address).page(
        "overview.html",
        rows=address.number("rows") or _ROWS,
        names=queries.names(store),
        summary=queries.summarise(store, where, reopen=visit.reopen),
        charts=_charts(queries.series(store, where, buckets=_BARS), address, where),
    )


def _charts(series: queries.Series, address: Address, where: queries.Filter) -> dict[str, charts.Chart]:
    def chart(amounts: Callable[[queries.Point], dict[str, float]], label: charts.Label, **only: str) -> charts.Chart:
        def listed(at: float) -> str:
            since, until = max(at, where.since or at), min(at + series.step_s, where.until or math.inf)
            return address.to("/exchanges", last=None, since=local(since), until=local(until), **only)

        slots = [charts.Slot(point.at, amounts(point), listed(point.at)) for point in series.points]
        return charts.stacked(slots, series.step_s, label)

    return {
        "exchanges": chart(_fates, formats.compact),
        "faulty": chart(_faulty_percent, lambda amount: f"{amount:.3g}%", only="failures"),
        "time": chart(lambda point: {"mean": point.mean_ms or 0}, formats.elapsed),
    }


def _fates(point: queries.Point) -> dict[str, float]:
    answered = point.exchanges - point.errors - point.blocked
    return {"answered": answered, "errors": point.errors, "blocked": point.blocked}


def _faulty_percent(point: queries.Point) -> dict[str, float]:
    return {"faulty": 100 * point.first_valid.misses / (point.first_valid.total or 1)}
