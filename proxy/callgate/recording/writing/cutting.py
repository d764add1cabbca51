"""Says where to cut a request so that the parts which agents resend come out the same every time.

Only offsets come from here. However odd the body, its parts joined are the body.
"""

import re
from functools import cache
from typing import Any, Literal, TypeAlias

import msgspec
from msgspec import Raw

Kind: TypeAlias = Literal[
    "entry",  # an element of the history, with the comma and whitespace before it
    "prompt",  # a history that is one string
    "system",  # a system prompt that has a field of its own
    "frame",  # tools and settings
    "opaque",  # a whole body that is not a request of its dialect, or has none
]
Cut: TypeAlias = tuple[int, Kind]  # where a part ends

_LARGE_FIELDS: dict[str, Kind] = {"tools": "frame", "functions": "frame", "system": "system", "instructions": "system"}
# What providers accept and msgspec does not, each with a stand-in of the same length.
_REFUSED = re.compile(rb"\A\xef\xbb\xbf|\\u[dD][89a-fA-F]|NaN|-?Infinity|[\x80-\xff]+")
_PROBE_BYTES = 48
_NOTHING = Raw()
_ENTRIES = msgspec.json.Decoder(list[Raw])


@cache
def _decoder(history_key: str) -> msgspec.json.Decoder[Any]:
    fields: list[Any] = [("history", list[Raw] | str | None, None), *((name, Raw, _NOTHING) for name in _LARGE_FIELDS)]
    return msgspec.json.Decoder(msgspec.defstruct("Outline", fields, rename={"history": history_key}))


def _stand_in(found: re.Match[bytes]) -> bytes:
    if found[0][:1] == b"\\":
        return b"\\u00"
    return (b" " if found.start() == 0 else b"1") * len(found[0])


def cuts(body: bytes, history_key: str) -> list[Cut]:
    try:
        return _cuts(body, history_key)
    except (ValueError, RecursionError):
        pass
    try:
        return _cuts(_REFUSED.sub(_stand_in, body), history_key)
    except (ValueError, RecursionError):
        return [(len(body), "opaque")]


def entries_between(body: bytes, start: int, end: int) -> list[Cut] | None:
    """The cuts of a stretch that follows an entry, if it is nothing but further entries."""
    try:
        entries = _ENTRIES.decode(b"[{}%b]" % body[start:end])
    except (ValueError, RecursionError):
        return None
    found = _entry_cuts(body, entries[1:], start)
    return found if (found[-1][0] if found else start) == end else None


def _entry_cuts(body: bytes, entries: list[Raw], start: int) -> list[Cut]:
    found: list[Cut] = []
    for entry in entries:
        start = _find(body, entry, start) + len(entry)
        found.append((start, "entry"))
    return found


def _cuts(body: bytes, history_key: str) -> list[Cut]:
    outline = _decoder(history_key).decode(body)
    spans: list[tuple[int, list[Cut]]] = []
    history_start = history_end = 0
    if isinstance(outline.history, str):
        prompt = re.search(rb'"%b"\s*:\s*("[^"\\]*+(?:\\.[^"\\]*+)*+")' % history_key.encode(), body)
        if prompt:
            spans.append((prompt.start(1), [(prompt.end(1), "prompt")]))
    elif outline.history:
        history_start = _find(body, outline.history[0], body.find(b'"%b"' % history_key.encode()))
        entries = _entry_cuts(body, outline.history, history_start)
        history_end = entries[-1][0]
        spans.append((history_start, entries))
    for name, kind in _LARGE_FIELDS.items():
        if len(value := getattr(outline, name)) > _PROBE_BYTES:
            start = _find(body, value, 0, history_start)
            start = start if start >= 0 else _find(body, value, history_end)
            spans.append((start, [(start + len(value), kind)]))
    return _with_frames(spans, len(body))


def _find(body: bytes, value: Raw, start: int, end: int | None = None) -> int:
    """`bytes.find` studies the whole of a long needle first, so a short one goes ahead."""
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
