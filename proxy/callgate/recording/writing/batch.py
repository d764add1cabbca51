"""Gathers records and writes them in one transaction. Writing a record twice leaves it there once."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from threading import Lock

from msgspec import Struct

from callgate.core.exchanges import Exchange, PolicyStamp, Trial
from callgate.core.linking import Position
from callgate.recording import packing, rollups, schema, words
from callgate.recording.engines import connect
from callgate.recording.engines.interface import Engine, StoreError, rows_among
from callgate.recording.privacy.censor import configured_key
from callgate.recording.wire import WireRecord, read_record, write_record
from callgate.recording.writing import conversations
from callgate.recording.writing.preparing import ExchangePreparer, PreparedExchange, new_text
from callgate.recording.writing.rows import Tables, write_trials
from callgate.recording.writing.segments import SegmentWriter

_CACHE_BYTES = 8 << 20
_CACHED_PER_BYTE = 3  # of a request: its bytes, its text, and the segments that hold them
_PREPARED_AT_ONCE = 32  # what more of them need would not stay in the processor's cache
_DIRECT_BATCH_BYTES = 4 << 20
_DIRECT_WAIT_S = 30.0
# A process's batches take turns, or each would take the other for a program that keeps the database locked.
_TURN = Lock()


class _Waiting(Struct, gc=False):
    sent: WireRecord
    prepared: PreparedExchange | Trial | None = None


class Batch:
    """Records wait in order. Each leaves by being written or by being counted in `lost`."""

    def __init__(self, credentials: Sequence[str] = ()) -> None:
        self.size_bytes = 0
        self.lost = 0
        self.last_seq = 0  # of the recording, at the last write
        self.complaint = ""  # about the last record that could not be stored
        self._records: list[_Waiting] = []
        self._credentials = credentials
        self._preparer = ExchangePreparer(credentials)
        self._generation: int | None = None  # of the recording, when the preparer's segments got their ids
        self._key = configured_key()

    def __len__(self) -> int:
        return len(self._records)

    def add(self, record: WireRecord) -> None:
        self._records.append(_Waiting(record))
        self.size_bytes += record.size_bytes

    def drop(self, number: int) -> None:
        """Gives up the oldest records."""
        self._take(number)
        self.lost += number
        self._preparer.policies.clear()
        if self._preparer.size_bytes > _CACHE_BYTES:
            self._forget()

    def write(self, engine: Engine, *, wait_s: float, durable: bool = False) -> None:
        """After a `StoreError`, what was not written still waits."""
        # There is always room for the longest history at hand, or it would be read afresh on every turn.
        room_bytes = max([_CACHE_BYTES, *(_CACHED_PER_BYTE * len(record.sent.body) for record in self._records)])
        settled = self._settle(engine, len(self._records), wait_s, durable)
        while self._records:
            settled = self._settle(engine, min(2 * settled, len(self._records)), wait_s, durable)
        if self._preparer.size_bytes > room_bytes:
            self._preparer.shed()
            if self._preparer.size_bytes > room_bytes * 3 // 4:
                self._forget()

    def write_first(self, engine: Engine, *, wait_s: float) -> None:
        """Tries a store that was down, without doing the work on a whole backlog in vain."""
        self._settle(engine, min(len(self._records), 1), wait_s, durable=True)

    def _settle(self, engine: Engine, size: int, wait_s: float, durable: bool) -> int:
        """Settles some of the first `size` records, and says how many. Halving finds a bad one in a few tries."""
        try:
            self._write(engine, self._records[:size], wait_s, durable)
        except StoreError:
            raise
        except Exception as error:
            self._preparer.policies.clear()  # the exchange that took one along may have been given up
            if size > 1:
                return self._settle(engine, size // 2, wait_s, durable)
            # The error's own words could quote the record.
            if size == 0:
                raise StoreError(f"{engine.label}: its tables have been changed ({type(error).__name__})") from None
            self.lost += 1
            self.complaint = f"a record could not be stored ({type(error).__name__})"
        self._take(size)
        return size

    def _take(self, number: int) -> None:
        self.size_bytes -= sum(record.sent.size_bytes for record in self._records[:number])
        del self._records[:number]

    def _forget(self) -> None:
        self._preparer, self._generation = ExchangePreparer(self._credentials), None
        for record in self._records:
            record.prepared = None

    def _prepare(self, engine: Engine, records: list[_Waiting]) -> None:
        fresh = [record for record in records if record.prepared is None]
        for start in range(0, len(fresh), _PREPARED_AT_ONCE):
            exchanges = []
            for record in fresh[start : start + _PREPARED_AT_ONCE]:
                if isinstance(entry := read_record(record.sent), Trial):
                    record.prepared = entry
                else:
                    exchanges.append((record, entry))
            compacts = [entry for _, entry in exchanges]
            keys = [self._key_for(entry.exchange.policy, engine) for entry in compacts]
            for (record, _), prepared in zip(exchanges, self._preparer.prepare(compacts, keys), strict=True):
                record.prepared = prepared

    def _key_for(self, policy: PolicyStamp, engine: Engine) -> bytes:
        """Only a policy that keeps something back needs one."""
        if policy.record == "full" and not policy.redact:
            return b""
        self._key = self._key or engine.secret()
        return self._key

    def _write(self, engine: Engine, records: list[_Waiting], wait_s: float, durable: bool) -> None:
        self._prepare(engine, records)
        begun = False
        try:
            with _TURN, engine.writing(wait_s=wait_s, durable=durable):
                begun = True
                [(version, generation, *last)] = engine.rows(
                    "select version, generation, last_seq, last_call, last_piece from recording"
                )
                if version != len(schema.MIGRATIONS):
                    raise StoreError(f"{engine.label}: a newer callgate has upgraded it to format {version}")
                if generation != self._generation:
                    if self._generation is not None:
                        self._forget()
                        self._prepare(engine, records)
                    self._generation = generation
                prepared = [record.prepared for record in records]
                exchanges = {one.id: one for one in prepared if isinstance(one, PreparedExchange)}
                last = _write_exchanges(engine, self._preparer, exchanges, *last)
                for policy in [one.policy for one in prepared if isinstance(one, PreparedExchange) and one.policy]:
                    engine.rows("insert into policies (id, content) values (?, ?) on conflict do nothing", policy)
                write_trials(engine, [one for one in prepared if isinstance(one, Trial)])
                engine.rows("update recording set last_seq = ?, last_call = ?, last_piece = ?", last)
                self.last_seq = last[0]
        except BaseException:
            if begun:  # the preparer holds ids that were rolled back
                self._forget()
            raise

    def reconnected(self) -> None:
        """The database may be another one now, or one restored from a backup."""
        self._forget()


def _write_exchanges(
    engine: Engine,
    preparer: ExchangePreparer,
    exchanges: dict[str, PreparedExchange],
    last_seq: int,
    last_call: int,
    last_piece: int,
) -> list[int]:
    """Returns the three counters as they now stand."""
    sql = "select seq, id, conversation_id, turn, started_at, duration_ms from exchanges where id in ({})"
    places = {row[1]: Position(*row) for row in rows_among(engine, sql, exchanges)}
    for place in list(places.values()):
        if place.duration_ms > exchanges[place.id].duration_ms:  # an early form, which the final one has overtaken
            del places[place.id], exchanges[place.id]
    segment_writer = SegmentWriter(engine, preparer.groups, last_piece)
    new_segments = segment_writer.store(
        [
            segment
            for one in exchanges.values()
            for segments in one.requests
            for segment in segments or ()
            if not segment.id
        ]
    )
    _place(engine, exchanges, places, last_seq)
    tables, placed = Tables(last_call), [(places[one.id], one) for one in exchanges.values()]
    for place, one in placed:
        tables.add(one.rows, place.seq, place.conversation_id, place.turn)
        requests = packing.encode(
            [None if segments is None else segment_writer.name(segments) for segments in one.requests]
        )
        tables.rows["documents"].append((place.seq, requests, one.document))
    texts = [(place.seq, new_text(one, new_segments)) for place, one in placed if place.seq > last_seq]
    segment_writer.finish()
    tables.insert(engine)
    engine.index([(seq, words.indexable(text)) for seq, text in texts if text])
    return [max([last_seq, *(place.seq for place in places.values())]), tables.last_call, segment_writer.last_id]


def _place(engine: Engine, exchanges: dict[str, PreparedExchange], places: dict[str, Position], last_seq: int) -> None:
    """Adds the new exchanges to `places`. One that is there already loses its rows, but keeps its indexed words."""
    replaced = [(place, exchanges[place.id].links) for place in places.values()]
    arrivals = []
    for seq, one in enumerate([one for one in exchanges.values() if one.id not in places], last_seq + 1):
        places[one.id] = Position(seq, one.id, one.conversation_id, one.links.turn, one.started_at, one.duration_ms)
        arrivals.append((places[one.id], one.links))
    conversations.place_all(engine, arrivals, replaced)
    rollups.forget(engine, [place.seq for place, _ in replaced])
    for table in schema.EXCHANGE_TABLES:
        rows_among(engine, f"delete from {table} where seq in ({{}})", [place.seq for place, _ in replaced])


def write_all(target: str, entries: Iterable[Exchange | Trial]) -> None:
    """Records in this process, with no queue. Raises `ValueError` at the end if an entry could not be stored."""
    batch = Batch()
    with closing(connect(str(target), "create")) as engine:
        for entry in entries:
            batch.add(write_record(entry))
            if batch.size_bytes > _DIRECT_BATCH_BYTES:
                batch.write(engine, wait_s=_DIRECT_WAIT_S)
        batch.write(engine, wait_s=_DIRECT_WAIT_S)
        rollups.make_all(engine, wait_s=_DIRECT_WAIT_S)
    if batch.lost:
        raise ValueError(batch.complaint)
