"""Where the parts of a request lie in its bytes, so that what an agent resends comes out the same every time.

However odd the body, its parts joined are the body.
"""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, TypeAlias

import msgspec
from msgspec import Raw

from callgate.core.errors import ExchangeError
from callgate.core.history import Message
from callgate.core.text import BOM

PartKind: TypeAlias = Literal[
    "entry",  # an element of the history, with the comma and whitespace before it
    "prompt",  # a history that is one string
    "system",  # a system prompt that has a field of its own
    "frame",  # tools and settings
    "opaque",  # a whole body that is not a request of its dialect, or has none
]
Cut: TypeAlias = tuple[int, PartKind]  # where a part ends

NOT_A_MESSAGE = Message("system")
# What providers accept and msgspec does not, each with a stand-in of the same length.
_REFUSED = re.compile(rb"\A" + BOM + rb"|\\u[dD][89a-fA-F]|NaN|-?Infinity|[\x80-\xff]+")
_PROBE_BYTES = 48
_ENTRIES = msgspec.json.Decoder(list[Raw])


class Layout:
    """Cuts one dialect's requests into parts, and reads a part as a message."""

    def __init__(self, history_key: str, read_message: Callable[[bytes], Message], **large_fields: PartKind) -> None:
        self._history_key = history_key
        self._read_message = read_message
        self._large_fields = large_fields

    def cuts(self, body: bytes) -> list[Cut]:
        try:
            return self._cuts(body)
        except (ValueError, RecursionError):
            pass
        try:
            return self._cuts(_REFUSED.sub(_stand_in, body))
        except (ValueError, RecursionError):
            return [(len(body), "opaque")]

    def entries_between(self, body: bytes, start: int, end: int) -> list[Cut] | None:
        """The cuts of a stretch that follows an entry, if it is nothing but further entries."""
        try:
            entries = _ENTRIES.decode(b"[{}%b]" % body[start:end])
        except (ValueError, RecursionError):
            return None
        found = _entry_cuts(body, entries[1:], start)
        return found if (found[-1][0] if found else start) == end else None

    def read(self, part: bytes, kind: PartKind) -> Message:
        """The message that a part holds, as `Request.history` has it."""
        if kind in ("frame", "opaque"):
            return NOT_A_MESSAGE
        if kind != "entry":
            part = b'{"role":"%b","content":%b}' % (b"user" if kind == "prompt" else b"system", part)
        try:
            return self._read_message(part.lstrip(b", \t\r\n"))
        except (ValueError, ExchangeError):
            return NOT_A_MESSAGE

    @cached_property
    def _decoder(self) -> msgspec.json.Decoder[Any]:
        fields: list[Any] = [("history", list[Raw] | str | None, None)]
        fields += [(name, Raw, Raw()) for name in self._large_fields]
        return msgspec.json.Decoder(msgspec.defstruct("Fields", fields, rename={"history": self._history_key}))

    def _cuts(self, body: bytes) -> list[Cut]:
        fields, key = self._decoder.decode(body), self._history_key.encode()
        spans: list[tuple[int, list[Cut]]] = []
        history_start = history_end = 0
        if isinstance(fields.history, str):
            if prompt := re.search(rb'"%b"\s*:\s*("[^"\\]*+(?:\\.[^"\\]*+)*+")' % key, body):
                spans.append((prompt.start(1), [(prompt.end(1), "prompt")]))
        elif fields.history:
            history_start = _find(body, fields.history[0], body.find(b'"%b"' % key))
            entries = _entry_cuts(body, fields.history, history_start)
            history_end = entries[-1][0]
            spans.append((history_start, entries))
        for name, kind in self._large_fields.items():
            if len(value := getattr(fields, name)) > _PROBE_BYTES:
                start = _find(body, value, 0, history_start)
                start = start if start >= 0 else _find(body, value, history_end)
                spans.append((start, [(start + len(value), kind)]))
        return _with_frames(spans, len(body))


def _stand_in(found: re.Match[bytes]) -> bytes:
    if found[0][:1] == b"\\":
        return b"\\u00"
    return (b" " if found.start() == 0 else b"1") * len(found[0])


def _entry_cuts(body: bytes, entries: list[Raw], start: int) -> list[Cut]:
    found: list[Cut] = []
    for entry in entries:
        start = _find(body, entry, start) + len(entry)
        found.append((start, "entry"))
    return found


def _find(body: bytes, value: Raw, start: int, end: int | None = None) -> int:
    """Where a value starts. `bytes.find` studies the whole of a long needle first, so a short one goes ahead."""
    view = memoryview(value)
    found = body.find(view[:_PROBE_BYTES], max(start, 0), end)
    return found if found < 0 or body.startswith(view, found) else body.find(view, found, end)


def _with_frames(spans: list[tuple[int, list[Cut]]], size: int) -> list[Cut]:
    found: list[Cut] = []
    reached = 0
    for start, inner in sorted(spans):
        if start > reached:
            found += [(start, "frame"), *inner]
            reached = inner[-1][0]
    return [*found, (size, "frame")]
