"""Puts stored exchanges together again."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from callgate.core.errors import UserError
from callgate.core.exchanges import Exchange
from callgate.recording import packing
from callgate.recording.engines.interface import Engine, Row, rows_among

# Neighbouring exchanges share most of their pieces.
_CACHE_BYTES = 16 << 20
_DOCUMENTS_PER_QUERY = 16


class DamagedError(UserError):
    """One exchange cannot be read."""


class Recorded(Struct, frozen=True):
    exchange: Exchange  # with its conversation's id, named or inferred
    seq: int
    turn: int
    kept: str  # `full`, `redacted` or `metadata`

    @property
    def intact(self) -> bool:
        """Whether the bodies are as they travelled, credentials aside."""
        return self.kept == "full"


class Loader:
    """For one reading: a piece's id never names other content, but pruning should not leave text in memory."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._pieces: dict[int, bytes] = {}
        self._size_bytes = 0

    def load(self, seqs: list[int]) -> Iterator[Recorded]:
        """In the order given, less any that have been pruned meanwhile."""
        for start in range(0, len(seqs), _DOCUMENTS_PER_QUERY):
            wanted = seqs[start : start + _DOCUMENTS_PER_QUERY]
            rows = rows_among(
                self._engine,
                "select e.seq, conversation_id, turn, kept, requests, data"
                " from exchanges e join documents d on d.seq = e.seq where e.seq in ({})",
                wanted,
            )
            by_seq = {row[0]: row for row in rows}
            for seq in wanted:
                if seq in by_seq and (recorded := self._assemble(by_seq[seq])):
                    yield recorded

    def _assemble(self, row: Row) -> Recorded | None:
        seq, conversation_id, turn, kept, requests, data = row
        if self._size_bytes > _CACHE_BYTES:
            self._pieces, self._size_bytes = {}, 0
        try:
            body, *sent = [None if ids is None else self._join(ids) for ids in packing.read_requests(requests)]
            stored = packing.read_document(data)
        except (KeyError, *packing.ERRORS):
            for (exchange_id,) in self._engine.rows("select id from exchanges where seq = ?", [seq]):
                raise DamagedError(f"{self._engine.label}: the bodies of exchange {exchange_id} are damaged") from None
            return None
        attempts = tuple(replace(one, request=request) for one, request in zip(stored.attempts, sent, strict=True))
        exchange = replace(
            stored,
            conversation_id=conversation_id,
            request=replace(stored.request, body=body or b""),
            attempts=attempts,
        )
        return Recorded(exchange, seq, turn, kept)

    def _join(self, ids: list[int]) -> bytes:
        while groups := [-one for one in ids if one < 0]:
            self._fetch(groups)
            ids = [part for one in ids for part in (packing.read_group(self._pieces[-one]) if one < 0 else (one,))]
        self._fetch(ids)
        return b"".join([self._pieces[one] for one in ids])

    def _fetch(self, ids: Iterable[int]) -> None:
        missing = {one for one in ids if one not in self._pieces}
        for one, data in rows_among(self._engine, "select id, data from pieces where id in ({})", missing):
            self._pieces[one] = piece = packing.read_piece(data)
            self._size_bytes += len(piece) + 100
