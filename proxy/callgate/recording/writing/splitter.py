"""Splits requests into pieces, and remembers them, so that an exchange costs what is new in it.

Most requests start and end like an earlier one. Comparing bytes finds that far more cheaply than parsing and
hashing, which are left for the stretch in between.
"""

from hashlib import sha256

from callgate.dialects.seam import Dialect
from callgate.recording.privacy.censor import Censor
from callgate.recording.writing import cutting
from callgate.recording.writing.pieces import Piece, read_piece

# Long enough to get past the boilerplate with which different messages start.
_SAMPLE_BYTES = 256
_PIECE_OVERHEAD_BYTES = 600
_SUCCESSOR_OVERHEAD_BYTES = 450


class Splitter:
    """For one dialect under one policy's privacy settings, since those decide how a piece is read and kept."""

    def __init__(self, dialect: Dialect | None) -> None:
        self.size_bytes = 0
        self._dialect = dialect
        self._by_content: dict[tuple[str, bytes], Piece] = {}
        # Of the pieces too short to be sampled, only the latest to follow is known.
        self._successors: dict[tuple[Piece | None, bytes | None], Piece] = {}
        self._endings: dict[Piece, list[Piece]] = {}  # what came after the history that this entry was last seen in

    def split(self, body: bytes, censor: Censor | None) -> list[Piece]:
        if not (body and self._dialect):
            return [self._piece(body, "opaque", censor)] if body else []
        pieces, start = self._known_start(body)
        ending = self._endings.get(pieces[-1], []) if pieces else []
        end = _start_of(ending, body)
        cuts = cutting.entries_between(body, start, end) if start <= end < len(body) else None
        if cuts is None:
            pieces, start, ending = [], 0, []
            cuts = cutting.cuts(body, self._dialect.history_key)
        known = len(pieces)
        for end, kind in cuts:
            piece = self._piece(body[start:end], kind, censor)
            previous = pieces[-1] if pieces else None
            self._successors[previous, piece.raw[:_SAMPLE_BYTES] if end - start >= _SAMPLE_BYTES else None] = piece
            pieces.append(piece)
            start = end
        self.size_bytes += len(cuts) * _SUCCESSOR_OVERHEAD_BYTES
        entries = [piece for piece in pieces[known:] if piece.kind == "entry"]
        if entries:
            rest = ending or pieces[len(pieces) - pieces[::-1].index(entries[-1]) :]
            self._endings.update(dict.fromkeys(entries, rest))
        return pieces + ending

    def _known_start(self, body: bytes) -> tuple[list[Piece], int]:
        """The known pieces with which the body starts, up to an entry, and where they end."""
        pieces: list[Piece] = []
        successor = self._successors.get
        start = 0
        piece = None
        while (
            piece := successor((piece, body[start : start + _SAMPLE_BYTES])) or successor((piece, None))
        ) and body.startswith(piece.raw, start):
            pieces.append(piece)
            start += len(piece.raw)
        while pieces and pieces[-1].kind != "entry":
            start -= len(pieces.pop().raw)
        return pieces, start

    def _piece(self, raw: bytes, kind: cutting.Kind, censor: Censor | None) -> Piece:
        digest = sha256(raw).digest()
        piece = self._by_content.get((kind, digest))
        if piece is None:
            piece = self._by_content[kind, digest] = read_piece(raw, kind, digest, self._dialect, censor)
            self.size_bytes += len(raw) + len(piece.text) + _PIECE_OVERHEAD_BYTES
        return piece


def _start_of(ending: list[Piece], body: bytes) -> int:
    """Where these pieces start if the body ends with them, else its length."""
    end = len(body)
    for piece in reversed(ending):
        if not body.endswith(piece.raw, 0, end):
            return len(body)
        end -= len(piece.raw)
    return end
