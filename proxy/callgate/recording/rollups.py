"""Keeps the aggregates of each full block of exchanges, so that a summary need not count them again.

A block is a range of `seq`, and a span is a few blocks, whose rollups are merged into one with a negative number.
An aggregate with time slots is stored twice, with them and without, so a total reads few rows however long the time.
A rollup is only a cache: a reader counts whatever has none, with the same SQL.
Whoever changes an exchange's rows calls `forget` in the same transaction. A rollup is counted without the write lock,
under a claim that `forget` deletes too, so one that a change has overtaken is never stored.
"""

import hashlib
import secrets
import sys
import time
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain
from typing import TypeAlias

import msgspec
from msgspec import Struct

from callgate.recording.engines.interface import Engine, Params, Row, rows_among
from callgate.recording.figures import ROLLED_UP, TIMES, Aggregate, rows_from

# A reader counts the last block and those that its times cut, and merges the rest: this size balances the two.
BLOCK = 8192
SPAN = 8  # blocks
# Each divides every longer step of a chart. Every time zone's midnight falls on a quarter of an hour.
_SLOTS_S = (1, 10, 60, 300, 900)
LONGEST_SLOT_S = 3600  # only a span's may be this long, so that there are blocks to fall back on
_SLOTS_PER_ROLLUP = 8  # at least, so that a chart of a few rollups can use them
_CLAIM_S = 60.0  # after which its writer is taken for dead
_LAYOUT = 2  # raise it when parts are named or encoded differently
_HEAD, _CLAIM = "head", "claim"  # parts that are no aggregate

_ROWS = msgspec.msgpack.Decoder(list[tuple])  # type: ignore[type-arg]
_TIMES = msgspec.msgpack.Decoder(list[tuple[str, str, memoryview, memoryview, memoryview]])  # too large to copy

Query: TypeAlias = Callable[[str, Params], list[Row]]


class Head(Struct, frozen=True):
    """When a block's exchanges started, and the length of the time slots in its rollup."""

    first_at: float
    last_at: float
    slot_s: int


def seqs_of(block: int) -> tuple[int, int]:
    """Its first and last."""
    return block * BLOCK, (block + 1) * BLOCK - 1


def span_of(block: int) -> int:
    return ~(block // SPAN)


def blocks_of(span: int) -> range:
    return range(~span * SPAN, (~span + 1) * SPAN)


def _definition() -> str:
    """A rollup that was made by other SQL is ignored, and made again."""
    return f"{_LAYOUT} {BLOCK} {SPAN} {sys.byteorder} {_digest()}"


@cache
def _digest() -> str:
    return hashlib.sha256(repr(ROLLED_UP).encode()).hexdigest()[:16]


def count(query: Query, aggregate: Aggregate, source: str, params: Params, slot_s: int) -> list[Row]:
    """An aggregate's rows, as a rollup holds them. Kept values are the bytes of an array of doubles."""
    rows = query(aggregate.query(source, slot_s), params)
    if not aggregate.keeps_values:
        return rows
    size, groups = len(aggregate.key_names), defaultdict(list)
    for row in rows:
        groups[row[:size]].append(row)
    return [(*key, *map(_packed, list(zip(*group, strict=True))[size:])) for key, group in groups.items()]


def _packed(values: Iterable[float | None]) -> bytes:
    return array("d", sorted([value for value in values if value is not None])).tobytes()


def heads(engine: Engine) -> dict[int, Head]:
    """Of the blocks and spans that have a rollup."""
    rows = engine.rows("select block, data from rollups where part = ? and definition = ?", [_HEAD, _definition()])
    return {block: msgspec.msgpack.decode(data, type=Head) for block, data in rows}


def read(engine: Engine, aggregate: Aggregate, blocks: Sequence[int], *, by_slot: bool) -> dict[int, list[Row]]:
    """The aggregate's rows in those of these blocks and spans that still have a rollup."""
    if not blocks:
        return {}
    numbers = ", ".join(map(str, blocks))
    sql = f"select block, data from rollups where block in ({numbers}) and part = ? and definition = ?"
    stored = engine.blobs(sql, [_part_name(aggregate, by_slot=by_slot), _definition()])
    return {block: (_TIMES if aggregate is TIMES else _ROWS).decode(data) for block, data in stored}


def _part_name(aggregate: Aggregate, *, by_slot: bool) -> str:
    return aggregate.name + " by slot" * (by_slot and "slot" in aggregate.keys)


def _parts_with(aggregate: Aggregate, rows: list[Row]) -> dict[str, object]:
    totals = _merged(aggregate, rows, sys.maxsize) if "slot" in aggregate.keys else rows
    return {_part_name(aggregate, by_slot=True): rows, aggregate.name: totals}


def forget(engine: Engine, seqs: Iterable[int]) -> None:
    """Drops the rollups of these exchanges."""
    blocks = {seq // BLOCK for seq in seqs}
    rows_among(engine, "delete from rollups where block in ({})", {*blocks, *map(span_of, blocks)})


def make_all(engine: Engine, *, wait_s: float) -> None:
    for _ in make(engine, wait_s=wait_s):
        pass


def make(engine: Engine, *, wait_s: float) -> Iterator[None]:
    """Makes the rollups that are missing, the latest first, and pauses after each with no lock held."""
    [(first, last)] = engine.rows("select (select min(seq) from exchanges), last_seq from recording")
    if first is None or last + 1 < BLOCK:
        return
    full = range(first // BLOCK, (last + 1) // BLOCK)
    for block in sorted({*full} - heads(engine).keys(), reverse=True):
        yield from _make(engine, block, partial(_parts, engine, block), wait_s)
    made = heads(engine).keys()
    for span in sorted({*map(span_of, full)} - made):
        if made >= {*(blocks := [block for block in blocks_of(span) if block >= full.start])}:
            yield from _make(engine, span, partial(_merged_parts, engine, blocks), wait_s)


def _make(engine: Engine, block: int, parts_of: Callable[[], dict[str, object]], wait_s: float) -> Iterator[None]:
    if claim := _claim(engine, block, wait_s):
        rows = [(block, part, _definition(), msgspec.msgpack.encode(value)) for part, value in parts_of().items()]
        with engine.writing(wait_s=wait_s):
            sql = "delete from rollups where block = ? and part = ? and definition = ? returning 1"
            if engine.rows(sql, [block, _CLAIM, claim]):
                engine.insert("rollups", rows)
        yield


def _claim(engine: Engine, block: int, wait_s: float) -> str:
    """Empty if another writer has made the block's rollup, or is making it."""
    now, claim = time.time(), secrets.token_hex(8)
    with engine.writing(wait_s=wait_s):
        sql = "select part, definition, data from rollups where block = ? and part in (?, ?)"
        for part, definition, data in engine.rows(sql, [block, _HEAD, _CLAIM]):
            if definition == _definition() or (part == _CLAIM and abs(now - float(data)) < _CLAIM_S):
                return ""
        engine.rows("delete from rollups where block = ?", [block])
        engine.insert("rollups", [(block, _CLAIM, claim, str(now).encode())])
    return claim


def _parts(engine: Engine, block: int) -> dict[str, object]:
    window = seqs_of(block)
    [(first_at, last_at)] = engine.rows(
        "select coalesce(min(started_at), 0), coalesce(max(started_at), 0) from exchanges where seq between ? and ?",
        window,
    )
    slot_s = _slot_for(last_at - first_at, _SLOTS_S)
    parts: dict[str, object] = {_HEAD: Head(first_at, last_at, slot_s)}
    for aggregate in ROLLED_UP:
        figure = aggregate.figure
        source = f"{rows_from(figure.table, aggregate.join, window)} and {figure.test}"
        parts |= _parts_with(aggregate, count(engine.rows, aggregate, source, (), slot_s))
    return parts


def _slot_for(length_s: float, slots_s: Sequence[int]) -> int:
    return max([1, *(one for one in slots_s if one * _SLOTS_PER_ROLLUP <= length_s)])


def _merged_parts(engine: Engine, blocks: list[int]) -> dict[str, object]:
    """Empty if one of the blocks has lost its rollup meanwhile."""
    found = [head for block, head in heads(engine).items() if block in blocks]
    filled = [head for head in found if head.last_at] or [Head(0, 0, 1)]
    first_at, last_at = min(head.first_at for head in filled), max(head.last_at for head in filled)
    slot_s = _slot_for(last_at - first_at, (*_SLOTS_S, LONGEST_SLOT_S))
    parts: dict[str, object] = {_HEAD: Head(first_at, last_at, slot_s)}
    for aggregate in ROLLED_UP:
        stored = read(engine, aggregate, blocks, by_slot=True)
        if not len(stored) == len(found) == len(blocks):
            return {}
        parts |= _parts_with(aggregate, _merged(aggregate, chain.from_iterable(stored.values()), slot_s))
    return parts


def _merged(aggregate: Aggregate, rows: Iterable[Row], slot_s: int) -> list[Row]:
    names, groups = aggregate.key_names, defaultdict(list)
    size, slot = len(names), names.index("slot") if "slot" in names else None
    for row in rows:
        key = row[:size] if slot is None else (*row[:slot], row[slot] // slot_s * slot_s, *row[slot + 1 : size])
        groups[key].append(row)
    if not aggregate.keeps_values:
        return [(*key, *aggregate.added_up(group).values()) for key, group in groups.items()]
    return [
        (*key, *(_packed(array("d", b"".join(runs))) for runs in list(zip(*group, strict=True))[size:]))
        for key, group in groups.items()
    ]
