"""`cost`: what the models were paid, and how much of that the guard added."""

from collections.abc import Iterator
from typing import Any, get_args

import click
from msgspec.structs import asdict
from rich.text import Text

from callgate.cli.log.filters import COUNT, filter_options, json_option, note, open_filtered, why_nothing
from callgate.cli.options import db_option
from callgate.cli.printing import Cell, Column, console, show, show_json, table
from callgate.core.formats import NOTHING, compact, counted, dollars, percent
from callgate.recording import queries
from callgate.recording.queries import Cost, CostRow, Grouping

_COLUMNS = (
    *(Column(title, "right") for title in ("COST", "EXCHANGES", "RE-ASKS", "REVIEWS")),
    Column("TOKENS IN", "right", spare=1),
    Column("CACHED", "right", spare=2),
    Column("CACHE WRITES", "right", spare=3),
    Column("TOKENS OUT", "right", spare=1),
    Column("COMPACTION", "right", spare=4),
)
_NAMED = 5
_ROWS = 30


@click.command()
@db_option
@click.option("--by", type=click.Choice(get_args(Grouping)), help="[default: agent, or model if no agent is named]")
@filter_options()
@click.option("--limit", "-n", type=COUNT, metavar="N", help=f"Rows.  [default: {_ROWS}, and all with --json]")
@json_option
def cost(by: Grouping | None, limit: int | None, as_json: bool, **filters: Any) -> None:
    """Show what was spent, in USD.

    RE-ASKS and REVIEWS are the shares of the cost that the guard added. With --json, cost_usd is null where any
    part of it is unknown, and known_usd holds the rest.
    """
    with open_filtered(**filters) as (store, where):
        by = by or ("agent" if queries.names(store, limit=1).agents else "model")
        rows = queries.list_costs(store, by, where)
        limit = limit or (len(rows) if as_json else _ROWS)
        shown = rows[-limit:] if by == "day" else rows[:limit]
        if as_json:
            return show_json([{by: row.key, **asdict(row.cost), **asdict(row.tokens)} for row in shown])
        if not rows:
            return note(why_nothing(store, where))
        out, total = console(), queries.total_cost([row.cost for row in rows])
        cells = [_cells(row) for row in shown]
        if len(rows) > 1:
            cells.append([Text("total", "bold"), *_money(total), *[""] * 5])
        show(out, table([Column(by.upper(), least=12), *_COLUMNS], cells, out.width))
        if len(shown) < len(rows):
            note(f"{len(shown)} of {len(rows):,} rows; --limit shows more.")
        if total.unpriced:
            note(" ".join(_why_unknown(total, queries.unpriced_models(store, where))))
    return None


def _money(cost: Cost) -> list[Cell]:
    shares = (percent(cost.share_of(part)) if part else NOTHING for part in (cost.reask_usd, cost.review_usd))
    return [dollars(cost.known_usd, cost.unpriced), f"{cost.exchanges:,}", *shares]


def _cells(row: CostRow) -> list[Cell]:
    tokens = (compact(count) if count else NOTHING for count in asdict(row.tokens).values())
    return [row.key or "(none)", *_money(row.cost), *tokens]


def _why_unknown(total: Cost, models: list[str]) -> Iterator[str]:
    yield f"The cost of {counted(total.unpriced, 'exchange')} is unknown."
    if models:
        names = ", ".join(models[:_NAMED]) + " and more" * (len(models) > _NAMED)
        yield f"No price was known for {names}: give one under `prices` in the file of `serve --config`."
    else:
        yield "The upstream reported no tokens, or an older callgate made the record."
