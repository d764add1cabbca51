"""Server-sent events: splitting, reading and writing them.

Lines end at CR and LF bytes only: U+2028 inside a string is text.
"""

import msgspec

from callgate.core.errors import unreadable
from callgate.core.text import without_bom
from callgate.dialects import documents
from callgate.dialects.documents import Object, write

CONTENT_TYPE = "text/event-stream; charset=utf-8"
_BURST_BYTES = 4096
_decode = msgspec.json.Decoder(dict).decode


class Splitter:
    """Cuts a byte stream into events, each a block of LF-separated lines, in time linear in its length."""

    def __init__(self) -> None:
        self._rest = bytearray()
        self._after_cr = False

    def feed(self, data: bytes) -> list[bytes]:
        if self._after_cr or b"\r" in data:
            data = self._with_lf(data)
        if rest := self._rest:
            searched = len(rest) - 1
            rest += data
            if rest.find(b"\n\n", searched) < 0:
                return []
            data = bytes(rest)
            rest.clear()
        blocks = data.split(b"\n\n") if len(data) < _BURST_BYTES else _split_burst(data)
        if unfinished := blocks.pop():
            rest += unfinished
        return blocks

    def flush(self) -> bytes:
        """A last event that no blank line closed."""
        rest = bytes(self._rest)
        self._rest.clear()
        return rest

    def _with_lf(self, data: bytes) -> bytes:
        rest = data.removeprefix(b"\n") if self._after_cr else data
        if data:
            self._after_cr = data.endswith(b"\r")
        return rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _split_burst(data: bytes) -> list[bytes]:
    """The same as splitting at blank lines, in half the time where every event is one line."""
    lines = data.split(b"\n")
    return lines[::2] if len(lines) % 2 and not any(lines[1::2]) else data.split(b"\n\n")


def parse(block: bytes) -> tuple[str, bytes]:
    """An event's name and data, both empty for a comment."""
    name, lines = b"", []
    for line in without_bom(block).split(b"\n"):
        if line.startswith(b"data:"):
            lines.append(line[5:])
        elif line.startswith(b"event:"):
            name = line[6:]
        elif line.startswith(b"error:"):  # not a field of SSE, but how llama.cpp has reported errors
            name = b"error"
            lines.append(line[6:])
    return name.strip().decode(errors="replace"), b"\n".join(lines).strip()


def is_json(body: bytes) -> bool:
    """Tells a plain body from a stream by how it starts, since servers mislabel both."""
    return body[:1] == b"{" or without_bom(body).lstrip()[:1] in (b"{", b"[")


def read_event(block: bytes) -> Object | None:
    """The data of an event that names its kind, with a `type` that is safe on a line. None if it carries nothing."""
    name, data = parse(block)
    if name == "error":
        return {**documents.read_error(data), "type": "error"}
    if not data or data == b"[DONE]" or (name == "ping" and not is_json(data)):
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
    """An event with its kind on the `event:` line and as `type`, since clients differ on which they go by."""
    return b"event: %b\ndata: %b" % (event["type"].encode(), write(event))
