"""A part of a request, read once: what is stored of it, what is searched, and what it tells of its conversation."""

from hashlib import sha256

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.errors import ExchangeError
from callgate.core.requests import Message
from callgate.dialects.interface import Dialect
from callgate.recording.privacy import credentials
from callgate.recording.privacy.bodies import censor_body
from callgate.recording.privacy.censor import Censor
from callgate.recording.writing.cutting import Kind

_DIGEST_BYTES = 20
_NOT_MESSAGES = ("frame", "opaque")
_NOT_A_MESSAGE = Message("system")


class Piece(Struct, eq=False, gc=False):
    raw: bytes
    kind: Kind
    role: str  # `system` for whatever is no message
    mark: bytes  # identifies the message however a client spells it; empty for an assistant's that says nothing
    has_calls: bool
    text: str = ""  # to be searched
    digest: bytes = b""  # of `kept`
    kept: bytes = b""
    redacted: bool = False
    credentials: tuple[str, ...] = ()  # that were taken out of it
    id: int = 0  # until it is stored
    has_text: bool = True  # False once `text` has been let go to save memory


def read_piece(raw: bytes, kind: Kind, digest: bytes, dialect: Dialect | None, censor: Censor | None) -> Piece:
    """With no censor, nothing of it is going to be stored."""
    message = _message(raw, kind, dialect)
    parts = [message.text]
    for result in message.results:
        parts.append(result.text)
    if message.role == "assistant":
        last = message.calls[-1] if message.calls else None
        mark = reply_mark(message.text, (last.id or last.name) if last else None)
        for call in message.calls:
            parts += (call.name, call.arguments)
    else:
        mark = sha256("".join(parts).encode(errors="replace")).digest()
    piece = Piece(raw, kind, message.role, mark, bool(message.calls))
    if censor:
        kept = _without_credentials(piece)
        if censor.may_change(kept):
            matches = censor.matches
            kept = censor_body(kept, censor) if kind == "opaque" else censor.document(kept)
            parts = [censor.text(part) for part in parts]
            piece.redacted = censor.matches > matches
        piece.text = "\n".join(parts)
        piece.digest = (digest if kept is raw else sha256(kept).digest())[:_DIGEST_BYTES]
        piece.kept = kept
    return piece


def _without_credentials(piece: Piece) -> bytes:
    """A history is the user's and the model's words, except for an entry that defines an MCP server."""
    if piece.kind not in _NOT_MESSAGES and b'"server_label"' not in piece.raw:
        return piece.raw
    found: list[str] = []
    kept = credentials.from_body(piece.raw, found)
    piece.credentials = tuple(found)
    return kept


def reply_mark(text: str, last_call_id: str | None) -> bytes:
    """Clients spell arguments anew when they send a turn back, and may trim its text, but they keep calls' ids."""
    return (text.strip()[-200:] if last_call_id is None else f"call {last_call_id}").encode(errors="replace")


def _message(raw: bytes, kind: Kind, dialect: Dialect | None) -> Message:
    if kind in _NOT_MESSAGES or not dialect:
        return _NOT_A_MESSAGE
    try:
        if kind == "entry":
            return dialect.read_message(raw.lstrip(b", \t\r\n"))
        value = strictjson.loads_fast(raw)
    except (ValueError, ExchangeError):
        return _NOT_A_MESSAGE
    text = value if isinstance(value, str) else strictjson.dumps(value)
    return Message("user" if kind == "prompt" else "system", text)
