"""Stores the pieces that the database lacks, within a batch's transaction."""

from collections.abc import Iterable

from callgate.recording import packing
from callgate.recording.engines.interface import Engine, Row, rows_among
from callgate.recording.writing.pieces import Piece

# A request names at most this many pieces or groups at each level, so its list grows as the logarithm of its history.
_GROUP_SIZE = 16


class Shelf:
    def __init__(self, engine: Engine, groups: dict[tuple[int, ...], int], last_id: int) -> None:
        self.last_id = last_id
        self._engine = engine
        self._groups = groups
        self._rows: list[Row] = []

    def store(self, pieces: Iterable[Piece]) -> set[Piece]:
        """Gives ids to pieces that have none, and returns those that are new to the recording."""
        unknown = dict.fromkeys(pieces)
        sql = "select digest, id from pieces where digest in ({})"
        ids: dict[bytes, int] = dict(rows_among(self._engine, sql, {piece.digest for piece in unknown}))
        new = set()
        for piece in unknown:
            if piece.digest not in ids:
                ids[piece.digest] = self._add(piece.digest, packing.pack_piece(piece.kept))
                new.add(piece)
            piece.id = ids[piece.digest]
        return new

    def name(self, pieces: list[Piece]) -> list[int]:
        ids = [piece.id for piece in pieces]
        while len(ids) > _GROUP_SIZE:
            # The last few are the request's closing frame, which moves with every turn.
            whole = (len(ids) - 1) // _GROUP_SIZE * _GROUP_SIZE
            ids[:whole] = [self._group(tuple(ids[at : at + _GROUP_SIZE])) for at in range(0, whole, _GROUP_SIZE)]
        return ids

    def finish(self) -> None:
        self._engine.insert("pieces", self._rows)

    def _group(self, ids: tuple[int, ...]) -> int:
        """Groups are shared through memory alone: storing one twice costs less than indexing them all."""
        groups = self._groups
        if ids not in groups:
            groups[ids] = self._add(None, packing.encode(ids))
        return -groups[ids]

    def _add(self, digest: bytes | None, data: bytes) -> int:
        self.last_id += 1
        self._rows.append((self.last_id, digest, data))
        return self.last_id
