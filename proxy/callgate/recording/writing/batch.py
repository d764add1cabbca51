"""Gathers records and writes them in one transaction. Writing a record twice leaves it there once."""

import os

from msgspec import Struct

from callgate.core.exchanges import Exchange, Trial
from callgate.recording import packing, schema, words
from callgate.recording.columns import name
from callgate.recording.engines.seam import Engine, StoreError, rows_among
from callgate.recording.wire import read_record
from callgate.recording.writing import conversations
from callgate.recording.writing.conversations import Place
from callgate.recording.writing.drafts import Draft, draft, new_text
from callgate.recording.writing.pieces import PieceCache
from callgate.recording.writing.rows import Rows, write_trials
from callgate.recording.writing.shelving import Shelf

_CACHE_BYTES = 16 << 20


class _Record(Struct, gc=False):
    data: bytes | memoryview
    prepared: Draft | Trial | None = None


class Batch:
    """`records` wait in order. Each leaves by being written or by being counted in `lost`."""

    def __init__(self) -> None:
        self.size_bytes = 0
        self.lost = 0
        self.complaint = ""  # about the last record that could not be stored
        self._records: list[_Record] = []
        self._cache = PieceCache()
        self._generation = -1
        self._key = os.environ.get("CALLGATE_REDACT_KEY", "").encode(errors="replace")

    def __len__(self) -> int:
        return len(self._records)

    def add(self, data: bytes | memoryview) -> None:
        self._records.append(_Record(data))
        self.size_bytes += len(data)

    def drop(self, number: int) -> None:
        """Gives up the oldest records."""
        self._take(number)
        self.lost += number

    def write(self, engine: Engine, *, wait_s: float, durable: bool = False) -> None:
        """After a `StoreError`, what was not written still waits."""
        size = len(self._records)
        while True:
            try:
                self._write(engine, self._records[:size], wait_s, durable)
                self._take(size)
            except StoreError:
                raise
            except Exception as error:
                # Halving finds a bad record in a few tries, and saves the rest.
                if size > 1:
                    size //= 2
                    continue
                if size == 0:
                    raise StoreError(f"{engine.label}: its tables have been changed ({type(error).__name__})") from None
                self._take(1)
                self._give_up(error)
            size = len(self._records)
            if not size:
                break
        if self._cache.size_bytes > _CACHE_BYTES:
            self._forget()

    def _take(self, number: int) -> None:
        self.size_bytes -= sum(len(record.data) for record in self._records[:number])
        del self._records[:number]

    def _give_up(self, error: Exception) -> None:
        # The error's own words could quote the record.
        self.lost += 1
        self.complaint = f"a record could not be stored ({type(error).__name__})"

    def _forget(self) -> None:
        self._cache = PieceCache()
        for record in self._records:
            record.prepared = None

    def _prepare(self, engine: Engine, records: list[_Record]) -> None:
        for record in records:
            if record.prepared is None:
                entry = read_record(record.data)
                if isinstance(entry, Exchange):
                    if entry.policy.redact and not self._key:
                        self._key = engine.secret()
                    record.prepared = draft(entry, self._cache, self._key)
                else:
                    record.prepared = entry

    def _write(self, engine: Engine, records: list[_Record], wait_s: float, durable: bool) -> None:
        self._prepare(engine, records)
        begun = False
        try:
            with engine.writing(wait_s=wait_s, durable=durable):
                begun = True
                [(version, generation, *last)] = engine.rows(
                    "select version, generation, last_seq, last_call, last_piece from recording"
                )
                if version != schema.VERSION:
                    raise StoreError(f"{engine.label}: a newer callgate has upgraded it to format {version}")
                if generation != self._generation:
                    self._generation = generation
                    self._forget()
                    self._prepare(engine, records)
                prepared = [record.prepared for record in records]
                drafts = {one.exchange.id: one for one in prepared if isinstance(one, Draft)}
                last = _write_drafts(engine, self._cache, drafts, *last)
                write_trials(engine, [one for one in prepared if isinstance(one, Trial)])
                engine.rows("update recording set last_seq = ?, last_call = ?, last_piece = ?", last)
        except BaseException:
            if begun:  # the cache holds ids that were rolled back
                self._forget()
            raise

    def reconnected(self) -> None:
        """The database may be another one now, or one restored from a backup."""
        self._generation = -1


def _write_drafts(
    engine: Engine, cache: PieceCache, drafts: dict[str, Draft], last_seq: int, last_call: int, last_piece: int
) -> list[int]:
    shelf = Shelf(engine, cache, last_piece)
    new_pieces = shelf.store(piece for one in drafts.values() for pieces in one.requests for piece in pieces or ())
    sql = "select seq, id, conversation_id, turn, started_at, duration_ms from exchanges where id in ({})"
    replaced = [Place(*row) for row in rows_among(engine, sql, drafts)]
    places = {place.id: place for place in replaced}
    arrivals, texts = [], []
    for exchange_id, one in drafts.items():
        if exchange_id not in places:
            last_seq += 1
            exchange, named = one.exchange, name(one.exchange.conversation_id or "")
            places[exchange_id] = Place(
                last_seq, exchange_id, named, one.clues.turn, exchange.started_at, exchange.duration_ms
            )
            arrivals.append((places[exchange_id], one.clues))
            if text := new_text(one, new_pieces):
                texts.append((last_seq, words.indexable(text)))
    # An exchange that is recorded again keeps its place and its entry in the search index.
    conversations.place_all(engine, arrivals, [(place, drafts[place.id].clues) for place in replaced])
    for table in schema.EXCHANGE_TABLES:
        rows_among(engine, f"delete from {table} where seq in ({{}})", [place.seq for place in replaced])
    rows = Rows(last_call)
    for exchange_id, one in drafts.items():
        requests = [None if pieces is None else shelf.name(pieces) for pieces in one.requests]
        rows.add(one, places[exchange_id], packing.encode(requests))
    shelf.finish()
    rows.insert(engine)
    engine.index(texts)
    return [last_seq, rows.last_call, shelf.last_id]
