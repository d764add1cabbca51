"""Events that carry their kind twice, on the `event:` line and as `type`. Clients differ on which one they go by."""

import msgspec

from callgate.core.errors import unreadable
from callgate.dialects import documents, sse
from callgate.dialects.documents import Object, write

_decode = msgspec.json.Decoder(dict).decode


def read_event(block: bytes) -> Object | None:
    """The event's data, with a `type` that is safe to write on a line. None for what carries nothing."""
    name, data = sse.parse(block)
    if name == "error":
        return {**documents.read_error(data), "type": "error"}
    if not data or data == b"[DONE]" or (name == "ping" and not sse.is_json(data)):
        return None
    event: Object
    try:
        event = _decode(data)
    except (ValueError, RecursionError):
        event = {}
    # Deltas are the bulk of a stream, and hold only strings. Elsewhere duplicate keys must show.
    if not documents.text(event.get("type")).endswith("delta"):
        event = documents.read(data)
    kind = "error" if event.get("error") else event.get("type") or name
    if not (isinstance(kind, str) and kind.isascii() and kind.isprintable() and kind.strip() == kind != ""):
        raise unreadable("an event has no `type`")
    event["type"] = kind
    return event


def write_event(event: Object) -> bytes:
    return b"event: %b\ndata: %b" % (event["type"].encode(), write(event))
