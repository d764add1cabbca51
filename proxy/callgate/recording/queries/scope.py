"""The stretch of a recording that one answer is about, and its aggregates.

They are added up from rollups where the filter allows, and else by counting a block's rows.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from typing import Any, TypeAlias

from msgspec.structs import asdict, replace

from callgate.recording import rollups
from callgate.recording.columns import listed, storable
from callgate.recording.engines.interface import Row
from callgate.recording.figures import ROLLED_UP, Aggregate
from callgate.recording.queries.filters import EVERYTHING, Filter, condition, source
from callgate.recording.queries.listing import first_seq, last_seq
from callgate.recording.store import Store

# An aggregate's sums over some rows, with `first_at`, `last_at` and the keys that the rows share.
Totals: TypeAlias = dict[str, Any]

_CHOOSING_ROWS = ("agent", "model", "run", "tool")  # fields of a filter that mean the same as an aggregate's key


class Scope:
    """Its ends are fixed when it is made, so its figures agree with each other while the proxy goes on writing."""

    def __init__(self, store: Store, where: Filter) -> None:
        self.store, self.where = store, where
        self._conditions = {name: value for name, value in asdict(where).items() if _is_set(name, value)}
        first, last = first_seq(store), last_seq(store)
        self._heads = store.rollup_heads()
        self._uncut: set[int] = set()  # rollups that are wholly within the filter's times
        self._windows: dict[int, tuple[int, int]] = {}
        since, until = self._conditions.pop("since", -math.inf), self._conditions.pop("until", math.inf)
        for block in range(first // rollups.BLOCK, last // rollups.BLOCK + 1):
            head, (low, high) = self._heads.get(block), rollups.seqs_of(block)
            if head is None or (head.last_at >= since and head.first_at < until):
                self._windows[block] = low, min(high, last)
            if head and since <= head.first_at and head.last_at < until and high <= last:
                self._uncut.add(block)
        for span in (one for one in self._heads if one < 0):
            if all(block in self._uncut or block < first // rollups.BLOCK for block in rollups.blocks_of(span)):
                self._uncut.add(span)
        self._narrowed: dict[int, tuple[int, int] | None] = {}
        self._read: dict[tuple[str, int], list[list[Row]]] = {}
        self._counted: dict[tuple[str, tuple[int, int], int], list[Row]] = {}

    def by_block(self, aggregate: Aggregate) -> dict[int, list[Row]]:
        """The aggregate's rows in each block, in order."""
        parts = self._parts(aggregate, 0, self.blocks)
        self._read[aggregate.name, 0] = list(parts.values())
        return parts

    def rows(self, aggregate: Aggregate, cuts_s: int = 0) -> Iterator[Row]:
        """No row's time slot lies across a multiple of `cuts_s`. Without that, the slots mean nothing."""
        slot_s = cuts_s and math.gcd(cuts_s, rollups.LONGEST_SLOT_S)
        if aggregate.figure.is_rare and aggregate not in ROLLED_UP:  # one query is quicker than one for each block
            ends = [end for window in self._windows.values() for end in window]
            return iter(self._count(aggregate, (min(ends), max(ends)) if ends else None, slot_s))
        if (aggregate.name, slot_s) not in self._read:
            spans = self._stored(aggregate, slot_s, {*map(rollups.span_of, self.blocks)})
            rest = self._parts(aggregate, slot_s, [one for one in self.blocks if rollups.span_of(one) not in spans])
            self._read[aggregate.name, slot_s] = [*spans.values(), *rest.values()]
        return chain.from_iterable(self._read[aggregate.name, slot_s])

    def totals(self, aggregate: Aggregate, *keys: str) -> dict[Any, Totals]:
        """By the value of one key, or by the values of several."""
        key_of, groups = itemgetter(*map(aggregate.columns.index, keys)), defaultdict(list)
        for row in self.rows(aggregate):
            groups[key_of(row)].append(row)
        places = {name: aggregate.columns.index(name) for name in keys}
        return {
            key: aggregate.added_up(rows) | {name: rows[0][place] for name, place in places.items()}
            for key, rows in groups.items()
        }

    @property
    def blocks(self) -> list[int]:
        return list(self._windows)

    def window(self, block: int) -> tuple[int, int] | None:
        """The first and last `seq` in a block that may match, if any may."""
        if self.where == EVERYTHING:
            return self._windows[block]
        if block not in self._narrowed:
            plain = replace(self.where, tool=None, verdict=None, code=None, failed=False, failed_results=False)
            test = condition(self.store, plain, self._windows[block])
            [ends] = self.store.rows(f"select min(seq), max(seq) from exchanges e where {test.text}", test.params)
            self._narrowed[block] = None if ends[0] is None else ends
        return self._narrowed[block]

    def _parts(self, aggregate: Aggregate, slot_s: int, blocks: list[int]) -> dict[int, list[Row]]:
        stored = self._stored(aggregate, slot_s, {*blocks})
        return {
            one: stored[one] if one in stored else self._count(aggregate, self.window(one), slot_s) for one in blocks
        }

    def _stored(self, aggregate: Aggregate, slot_s: int, wanted: set[int]) -> dict[int, list[Row]]:
        if aggregate not in ROLLED_UP or self._conditions.keys() - ({*aggregate.key_names} & {*_CHOOSING_ROWS}):
            return {}
        blocks = [
            one for one in self._uncut & wanted if "slot" not in aggregate.keys or slot_s % self._heads[one].slot_s == 0
        ]
        stored = self.store.rolled_up(aggregate, blocks, by_slot=bool(slot_s))
        for name, choice in self._conditions.items():
            place, values = aggregate.columns.index(name), {*map(storable, listed(choice))}
            stored = {block: [row for row in rows if row[place] in values] for block, rows in stored.items()}
        return stored

    def _count(self, aggregate: Aggregate, window: tuple[int, int] | None, slot_s: int) -> list[Row]:
        if window is None:
            return []
        slot_s = slot_s or rollups.LONGEST_SLOT_S  # which a chart may then use too
        if (key := (aggregate.name, window, slot_s)) not in self._counted:
            rows = source(self.store, self.where, aggregate.figure, window, aggregate.join)
            self._counted[key] = rollups.count(self.store.rows, aggregate, rows.text, rows.params, slot_s)
        return self._counted[key]


def _is_set(name: str, value: object) -> bool:
    return value != () and value is not getattr(EVERYTHING, name)
