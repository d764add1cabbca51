"""What exchanges cost. Each was priced when it was recorded, so these are plain sums."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.recording.queries.filters import EVERYTHING, Filter
from callgate.recording.queries.scope import Scope
from callgate.recording.queries.traffic import SECOND
from callgate.recording.store import Store

Grouping: TypeAlias = Literal["agent", "model", "run", "day", "conversation"]

_QUARTER_S = 900  # every time zone's midnight falls on a quarter of an hour
_KEYS: dict[Grouping, str] = {
    "agent": "e.agent",
    "model": "e.model",
    "run": "e.run",
    "day": f"{SECOND} / {_QUARTER_S}",
    "conversation": "e.conversation_id",
}
_MONEY = "count(*), count(e.cost_usd), sum(e.cost_usd), sum(e.reask_cost_usd), sum(e.review_cost_usd)"
_TOKENS = (
    "sum(c.input_tokens), sum(c.cached_tokens), sum(c.cache_write_tokens), sum(c.output_tokens),"
    " sum(c.compaction_input_tokens + c.compaction_output_tokens)"
)
_RECENT = 5000  # exchanges read for a hint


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


def costs_by(scope: Scope, by: Grouping) -> dict[str | None, Cost]:
    sql = f"select {_KEYS[by]}, {_MONEY} from exchanges e where e.dialect is not null and {{}} group by 1"
    return {key: _cost(*sums) for key, sums in _added_up(scope, by, sql).items()}


def list_costs(store: Store, by: Grouping, where: Filter = EVERYTHING) -> list[CostRow]:
    """Days in order, and anything else with the dearest first."""
    scope = Scope(store, where)
    sql = f"select {_KEYS[by]}, {_TOKENS} {{from}} where e.dialect is not null and {{}} group by 1"
    tokens = _added_up(scope, by, sql, "attempt_rows")
    rows = [CostRow(key, cost, Tokens(*map(int, tokens.get(key, ())))) for key, cost in costs_by(scope, by).items()]
    return sorted(rows, key=lambda row: (0 if by == "day" else -(row.cost.known_usd or 0), row.key or ""))


def total_cost(costs: Sequence[Cost]) -> Cost:
    exchanges = sum(one.exchanges for one in costs)
    sums = (sum(getattr(one, name) or 0.0 for one in costs) for name in ("known_usd", "reask_usd", "review_usd"))
    return _cost(exchanges, exchanges - sum(one.unpriced for one in costs), *sums)


def unpriced_models(store: Store, where: Filter = EVERYTHING) -> list[str]:
    """The models that lately reported tokens and had no price."""
    found: set[str] = set()
    scope = Scope(store, where)
    for table, model in (("attempt_rows", "coalesce(nullif(c.served_model, ''), e.model)"), ("review_rows", "c.model")):
        sql = (
            f"select {model} {{from}} where c.cost_usd is null and c.input_tokens + c.output_tokens > 0"
            f" and c.cached_tokens is not null and {{}} order by c.seq desc limit {_RECENT}"
        )
        found.update(name for (name,) in scope.rows(sql, of=table, few=True))
    return sorted(found)


def _added_up(scope: Scope, by: Grouping, sql: str, table: str = "") -> dict[str | None, list[float]]:
    totals: defaultdict[str | None, list[float]] = defaultdict(lambda: [0] * 5)
    for key, *sums in scope.in_steps(sql, of=table):
        key = date.fromtimestamp(key * _QUARTER_S).isoformat() if by == "day" else key
        totals[key] = [so_far + (more or 0) for so_far, more in zip(totals[key], sums, strict=True)]
    return totals


def _cost(exchanges: float, priced: float, *sums_usd: float) -> Cost:
    """Sums are rounded, so that the order of adding leaves no trace."""
    known, reask, review = (round(float(one), 9) if priced or not exchanges else None for one in sums_usd)
    return Cost(int(exchanges), known if priced == exchanges else None, int(exchanges - priced), known, reask, review)
