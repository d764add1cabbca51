"""Ids by prefix, and the names that a filter can take."""

from collections.abc import Iterator
from itertools import chain, count, takewhile
from operator import itemgetter
from typing import Literal

from msgspec import Struct

from callgate.recording import rollups
from callgate.recording.figures import CALLS, RUNS, Aggregate
from callgate.recording.queries.listing import last_seq
from callgate.recording.store import Store

_AFTER_ALL = "\U0010ffff"
_OFFERED, _AMONG_LAST = 200, 100_000


class Match(Struct, frozen=True):
    kind: Literal["exchange", "conversation"]
    id: str
    conversation_id: str
    run: str | None = None  # of an exchange; a named conversation may recur in several runs


class Names(Struct, frozen=True):
    """Each with the most recently seen first."""

    runs: tuple[str, ...]
    models: tuple[str, ...]
    tools: tuple[str, ...]
    agents: tuple[str, ...]


def find(store: Store, prefix: str, *, limit: int = 10) -> list[Match]:
    """Exchanges and conversations whose id starts so. A whole id is never ambiguous."""
    bounds = [prefix, prefix + _AFTER_ALL, limit]
    exchanges = store.rows(
        "select id, conversation_id, run from exchanges where id >= ? and id < ? order by id limit ?", bounds
    )
    conversations = store.rows(
        "select distinct conversation_id from exchanges where conversation_id >= ? and conversation_id < ?"
        " order by conversation_id limit ?",
        bounds,
    )
    found = [Match("exchange", *row) for row in exchanges] + [
        Match("conversation", one, one) for (one,) in conversations
    ]
    return [match for match in found if match.id == prefix][:1] or found[:limit] or _by_other_name(store, prefix, limit)


def _by_other_name(store: Store, name: str, limit: int) -> list[Match]:
    """Conversations by the name that an agent gave them, or by a trace's id. No index serves these."""
    rows = store.rows(
        "select distinct conversation_id from exchanges where conversation_id = agent || ':' || ? or trace_id = ?"
        " order by conversation_id limit ?",
        [name, name, limit],
    )
    return [Match("conversation", one, one) for (one,) in rows]


def names(store: Store, *, limit: int = _OFFERED, among_last: int = _AMONG_LAST) -> Names:
    """For offering choices, so it looks only at the latest exchanges."""
    first = last_seq(store) - among_last
    blocks = [*takewhile(store.rollup_heads().__contains__, count(max(first, 0) // rollups.BLOCK))]

    def common(aggregate: Aggregate, *columns: str) -> Iterator[tuple[str, ...]]:
        """Nearly every row has these, so rollups save most of the work."""
        rows = sorted(chain.from_iterable(store.rolled_up(aggregate, blocks).values()), key=lambda row: -row[-1])
        for column in columns:
            latest = _seen(store, aggregate.figure.table, column, rollups.seqs_of(blocks[-1])[1] if blocks else first)
            older = filter(None, map(itemgetter(aggregate.columns.index(column)), rows))
            yield tuple(dict.fromkeys([*latest, *older]))[:limit]

    runs, models, agents, tools = *common(RUNS, "run", "model", "agent"), *common(CALLS, "tool")
    return Names(runs, models, tools, agents)


def recent_codes(store: Store, *, among_last: int = _AMONG_LAST) -> tuple[str, ...]:
    """The same for the codes of findings and errors, which take a scan."""
    first = last_seq(store) - among_last
    seen = _seen(store, "finding_rows", "code", first) + _seen(store, "exchanges", "error_code", first)
    return tuple(dict.fromkeys(seen))


def _seen(store: Store, table: str, column: str, after: int) -> list[str]:
    sql = f"select {column} from {table} where {column} != '' and seq > ? group by 1 order by max(seq) desc, 1 limit ?"
    return [name for (name,) in store.rows(sql, [after, _OFFERED])]
