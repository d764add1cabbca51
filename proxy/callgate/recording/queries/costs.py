"""What exchanges cost. Each was priced when it was recorded, so these are plain sums."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cache
from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.recording.figures import CONVERSATIONS, RUNS, TRAFFIC, UNPRICED
from callgate.recording.queries.filters import EVERYTHING, Filter
from callgate.recording.queries.scope import Scope, Totals
from callgate.recording.store import Store

_DAY_S = 86400

Grouping: TypeAlias = Literal["agent", "model", "run", "day", "conversation"]


class Cost(Struct, frozen=True):
    """In USD, of exchanges that asked a model for a reply."""

    exchanges: int = 0
    cost_usd: float | None = 0.0  # None if any exchange's is unknown
    unpriced: int = 0  # how many are
    known_usd: float | None = 0.0  # of the others, as are the next two; None if there are none
    reask_usd: float | None = 0.0
    review_usd: float | None = 0.0

    def share_of(self, part_usd: float | None) -> float | None:
        return part_usd / self.known_usd if part_usd is not None and self.known_usd else None


class Tokens(Struct, frozen=True):
    """Of every attempt. A reviewer's are not among them."""

    input_tokens: int = 0  # the next two included
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    compaction_tokens: int = 0  # read and written, on top of the others


class CostRow(Struct, frozen=True):
    key: str | None
    cost: Cost
    tokens: Tokens


def cost_of(parts: Sequence[Totals]) -> Cost:
    """Of totals that are apart by `asks_a_model`."""
    names = ("exchanges", "priced", "cost_usd", "reask_cost_usd", "review_cost_usd")
    return _cost(*(math.fsum(one[name] for one in parts if one.get("asks_a_model", True)) for name in names))


def list_costs(store: Store, by: Grouping, where: Filter = EVERYTHING) -> list[CostRow]:
    """Days in order, and anything else with the dearest first."""
    aggregate = CONVERSATIONS if by == "conversation" else RUNS if by == "run" else TRAFFIC
    key, asks_a_model = map(aggregate.columns.index, ("slot" if by == "day" else by, "asks_a_model"))
    day_of = cache(lambda slot: date.fromtimestamp(slot).isoformat())
    groups = defaultdict(list)
    for row in Scope(store, where).rows(aggregate, math.gcd(_DAY_S, time.timezone, time.altzone) if by == "day" else 0):
        if row[asks_a_model]:
            groups[day_of(row[key]) if by == "day" else row[key]].append(row)
    rows = [_row(name, aggregate.added_up(group)) for name, group in groups.items()]
    return sorted(rows, key=lambda row: (0 if by == "day" else -(row.cost.known_usd or 0), row.key or ""))


def _row(key: str | None, totals: Totals) -> CostRow:
    return CostRow(key, cost_of([totals]), Tokens(*(totals[name] for name in Tokens.__struct_fields__)))


def total_cost(costs: Sequence[Cost]) -> Cost:
    exchanges = sum(one.exchanges for one in costs)
    sums = (sum(getattr(one, name) or 0.0 for one in costs) for name in ("known_usd", "reask_usd", "review_usd"))
    return _cost(exchanges, exchanges - sum(one.unpriced for one in costs), *sums)


def unpriced_models(store: Store, where: Filter = EVERYTHING) -> list[str]:
    """The models that reported tokens and had no price."""
    scope = Scope(store, where)
    return sorted({model for aggregate in UNPRICED for model in scope.totals(aggregate, "served")})


def _cost(exchanges: float, priced: float, *sums_usd: float) -> Cost:
    """Sums are rounded, so that the order of adding leaves no trace."""
    known, reask, review = (round(float(one), 9) if priced or not exchanges else None for one in sums_usd)
    return Cost(int(exchanges), known if priced == exchanges else None, int(exchanges - priced), known, reask, review)
