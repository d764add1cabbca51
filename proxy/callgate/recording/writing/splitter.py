"""Splits requests into pieces, and remembers them, so that an exchange costs what is new in it.

Most requests start and end like an earlier one. Comparing bytes finds that far more cheaply than parsing and
hashing, which are left for the stretch in between.
"""

from hashlib import sha256

from callgate.dialects.interface import Dialect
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
        self.bodies_bytes = 0  # the part of `size_bytes` that `shed` frees
        self._holding: list[Piece] = []  # the pieces that have their bytes
        self._dialect = dialect
        self._by_content: dict[tuple[str, bytes], Piece] = {}
        self._latest: dict[Piece | None, Piece] = {}  # what followed a piece last time, which is the best guess
        self._successors: dict[tuple[Piece | None, bytes], Piece] = {}  # all that have, by their first bytes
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
            self._latest[previous] = piece
            if end - start >= _SAMPLE_BYTES:
                self._successors[previous, piece.raw[:_SAMPLE_BYTES]] = piece
            pieces.append(piece)
            start = end
        self._grow(len(cuts) * _SUCCESSOR_OVERHEAD_BYTES)
        entries = [piece for piece in pieces[known:] if piece.kind == "entry"]
        if entries:
            rest = ending or pieces[len(pieces) - pieces[::-1].index(entries[-1]) :]
            self._endings.update(dict.fromkeys(entries, rest))
        pieces += ending
        self._restore_input(pieces, censor)
        return pieces

    def shed(self) -> None:
        """Lets go of the bytes of pieces, which must all be stored. Hashing still finds them, without reading them."""
        for piece in self._holding:
            piece.raw, piece.kept, piece.text, piece.has_text = b"", b"", "", False
        self.size_bytes -= self.bodies_bytes
        self.bodies_bytes, self._holding, self._latest, self._successors, self._endings = 0, [], {}, {}, {}

    def _grow(self, size_bytes: int) -> None:
        self.size_bytes += size_bytes
        self.bodies_bytes += size_bytes

    def _restore_input(self, pieces: list[Piece], censor: Censor | None) -> None:
        """What came since the model last spoke is indexed even if it was seen before."""
        for piece in reversed(pieces):
            if piece.role == "assistant":
                return
            if not piece.has_text and piece.role != "system":
                piece.text = read_piece(piece.raw, piece.kind, b"", self._dialect, censor).text
                piece.has_text = True

    def _known_start(self, body: bytes) -> tuple[list[Piece], int]:
        """The known pieces with which the body starts, up to an entry, and where they end."""
        pieces: list[Piece] = []
        start, previous = 0, None
        while piece := self._latest.get(previous):
            if not body.startswith(piece.raw, start):
                piece = self._successors.get((previous, body[start : start + _SAMPLE_BYTES]))
                if not (piece and body.startswith(piece.raw, start)):
                    break
            pieces.append(piece)
            start, previous = start + len(piece.raw), piece
        while pieces and pieces[-1].kind != "entry":
            start -= len(pieces.pop().raw)
        return pieces, start

    def _piece(self, raw: bytes, kind: cutting.Kind, censor: Censor | None) -> Piece:
        digest = sha256(raw).digest()
        piece = self._by_content.get((kind, digest))
        if piece is None:
            piece = self._by_content[kind, digest] = read_piece(raw, kind, digest, self._dialect, censor)
            self.size_bytes += _PIECE_OVERHEAD_BYTES
        elif piece.raw:
            return piece
        piece.raw = raw
        self._holding.append(piece)
        self._grow(len(raw) + len(piece.text))
        return piece


def _start_of(ending: list[Piece], body: bytes) -> int:
    """Where these pieces start if the body ends with them, else its length."""
    end = len(body)
    for piece in reversed(ending):
        if not body.endswith(piece.raw, 0, end):
            return len(body)
        end -= len(piece.raw)
    return end
