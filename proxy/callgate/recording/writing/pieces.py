"""Turns request bodies into pieces, and remembers those that it has seen so that a history is worked on once."""

from hashlib import sha256
from typing import TypeAlias

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.errors import ExchangeError
from callgate.core.requests import Message
from callgate.dialects.seam import Dialect
from callgate.recording import packing
from callgate.recording.privacy import credentials
from callgate.recording.privacy.censor import Censor
from callgate.recording.privacy.replies import censor_reply
from callgate.recording.writing import cutting

# Long enough to get past the boilerplate with which different messages start.
_SAMPLE_BYTES = 256
_OVERHEAD_BYTES = 900
_NOT_A_MESSAGE = Message("system")

# Whatever else decides how a piece is read and kept: the dialect's name, `record` and `redact`.
Scope: TypeAlias = tuple[str | None, str, tuple[str, ...]]


class Piece(Struct, eq=False, gc=False):
    raw: bytes
    kind: cutting.Kind
    role: str  # `system` for whatever is no message
    mark: bytes  # what identifies the message, however a client spells it; empty for an assistant's that says nothing
    has_calls: bool
    digest: bytes  # of what is stored
    redacted: bool
    credentials: tuple[str, ...]
    text: str  # to be searched, censored
    packed: bytes  # emptied once it is stored
    id: int = 0  # 0 until it is stored


class PieceCache:
    def __init__(self) -> None:
        self.size_bytes = 0
        self.groups: dict[tuple[int, ...], int] = {}
        self._by_content: dict[tuple[Scope, str, bytes], Piece] = {}
        self._successors: dict[tuple[Scope | Piece, bytes], Piece] = {}

    def split(self, body: bytes, dialect: Dialect | None, scope: Scope, censor: Censor) -> list[Piece]:
        if not body:
            return []
        if not dialect:
            return [self._piece(body, "frame", None, scope, censor)]
        pieces, start = self._follow(body, scope)
        key = dialect.history_key
        previous: Scope | Piece = pieces[-1] if pieces else scope
        for end, kind in cutting.cuts_after(body, start, key) if pieces else cutting.cuts(body, key):
            piece = self._piece(body[start:end], kind, dialect, scope, censor)
            self._successors[previous, body[start : start + _SAMPLE_BYTES]] = piece
            self.size_bytes += 2 * _SAMPLE_BYTES
            pieces.append(piece)
            previous, start = piece, end
        return pieces

    def _follow(self, body: bytes, scope: Scope) -> tuple[list[Piece], int]:
        """The known pieces with which the body starts, up to an entry. Comparing is far cheaper than parsing."""
        pieces: list[Piece] = []
        successors = self._successors
        previous: Scope | Piece = scope
        start = 0
        while (piece := successors.get((previous, body[start : start + _SAMPLE_BYTES]))) and body.startswith(
            piece.raw, start
        ):
            pieces.append(piece)
            previous = piece
            start += len(piece.raw)
        while pieces and not (pieces[-1].kind == "entry" and pieces[-1].raw.endswith(b"}")):
            start -= len(pieces.pop().raw)
        return pieces, start

    def _piece(self, raw: bytes, kind: cutting.Kind, dialect: Dialect | None, scope: Scope, censor: Censor) -> Piece:
        digest = sha256(raw).digest()
        piece = self._by_content.get((scope, kind, digest))
        if piece is None:
            piece = self._by_content[scope, kind, digest] = _read(raw, kind, digest, dialect, scope, censor)
            self.size_bytes += len(raw) + len(piece.text) + _OVERHEAD_BYTES
        return piece


def _read(
    raw: bytes, kind: cutting.Kind, digest: bytes, dialect: Dialect | None, scope: Scope, censor: Censor
) -> Piece:
    message = _message(raw, kind, dialect)
    parts = [message.text, *(result.text for result in message.results)]
    if message.role == "assistant":
        mark = reply_mark(message.text, (message.calls[-1].id or message.calls[-1].name) if message.calls else None)
        parts += [part for call in message.calls for part in (call.name, call.arguments)]
    else:
        mark = sha256("".join(parts).encode(errors="replace")).digest()
    if scope[1] == "metadata":
        return Piece(raw, kind, message.role, mark, bool(message.calls), b"", False, (), "", b"")
    found: list[str] = []
    # A history is the user's and the model's words, unless an entry defines an MCP server.
    kept = credentials.from_body(raw, found) if kind == "frame" or b'"server_label"' in raw else raw
    was_redacted, censor.redacted = censor.redacted, False
    if censor.may_change(kept):
        kept = censor.document(kept) if dialect else censor_reply(kept, censor)
        parts = [censor.text(part) for part in parts]
    redacted, censor.redacted = censor.redacted, was_redacted
    digest = (digest if kept is raw else sha256(kept).digest())[:20]
    packed = packing.compress(kept)
    return Piece(
        raw, kind, message.role, mark, bool(message.calls), digest, redacted, tuple(found), "\n".join(parts), packed
    )


def reply_mark(text: str, last_call_id: str | None) -> bytes:
    """Clients spell arguments anew when they send a turn back, and may trim its text, but they keep calls' ids."""
    return (text.strip()[-200:] if last_call_id is None else f"call {last_call_id}").encode(errors="replace")


def _message(raw: bytes, kind: cutting.Kind, dialect: Dialect | None) -> Message:
    if kind == "frame" or not dialect:
        return _NOT_A_MESSAGE
    try:
        if kind == "entry":
            return dialect.read_message(raw.lstrip(b", \t\r\n"))
        value = strictjson.loads_fast(raw)
    except (ValueError, ExchangeError):
        return _NOT_A_MESSAGE
    return Message(
        "user" if kind == "prompt" else "system", value if isinstance(value, str) else strictjson.dumps(value)
    )
