"""Censors a whole body: JSON, other text, or a stream, which may have spread one value over many events.

A broken stream must be censored too, and no dialect reads one. So fragments are joined by their place in an
event's JSON: whatever lies under `delta`, at the same path and indexes, belongs together.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypeAlias

from callgate.core import strictjson
from callgate.recording.privacy.censor import Censor

_DATA_LINE = re.compile(rb"(?:(?<![^\r\n])|(?<=\xef\xbb\xbf))data: ?([^\r\n]*)")
# Ollama's own routes stream one object a line, each with `done`.
_JSON_LINE = re.compile(rb'^(\{(?=[^\r\n]*"done")[^\r\n]*)', re.MULTILINE)
_PLACES = ("index", "output_index", "content_index", "summary_index", "item_id")
_LABELS = ("type", "role", "id", "name", "format", "stop_reason")

_Fragment: TypeAlias = tuple[dict[str, Any], str]  # an object, and the key at which it holds the text


def censor_body(body: bytes, censor: Censor) -> bytes:
    start = body.removeprefix(b"\xef\xbb\xbf").lstrip()[:1]
    if start == b"{" and len(parts := _JSON_LINE.split(body)) > 3:
        return _stream(body, parts, b"", censor)
    if start in (b"{", b"["):
        return _plain(body, censor)
    parts = _DATA_LINE.split(body)
    return _text(body, censor) if len(parts) == 1 else _stream(body, parts, b"data: ", censor)


def _stream(body: bytes, parts: list[bytes], prefix: bytes, censor: Censor) -> bytes:
    """Every second one of `parts` is an event."""
    originals = parts[1::2]
    events = [_parsed(data) for data in originals]
    joined = _join_matches(events, censor)
    written = [
        _text(data, censor) if event is None else censor.document(strictjson.encode(event) if joined else data)
        for event, data in zip(events, originals, strict=True)
    ]
    between = [_text(part, censor) for part in parts[::2]]
    if written == originals and between == parts[::2]:
        return body
    parts[::2], parts[1::2] = between, [prefix + _without_logprobs(data) for data in written]
    return b"".join(parts)


def _text(data: bytes, censor: Censor) -> bytes:
    return censor.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _plain(body: bytes, censor: Censor) -> bytes:
    changed = censor.document(body)
    return body if changed == body else _without_logprobs(changed)


def _parsed(data: bytes) -> Any:
    try:
        return strictjson.loads_fast(data)
    except strictjson.MalformedError:
        return None


def _join_matches(events: list[Any], censor: Censor) -> bool:
    """Where the fragments hide a match, the first gets the whole censored value and the others nothing."""
    channels: defaultdict[str, list[_Fragment]] = defaultdict(list)
    for event in events:
        if isinstance(event, dict):
            for channel, fragment in _fragments(event, str(event.get("type")), inside=False):
                channels[channel].append(fragment)
    joined = False
    for fragments in channels.values():
        whole = strictjson.well_formed("".join(holder[key] for holder, key in fragments))
        changed = censor.text(whole)
        if changed != whole:
            joined = True
            for holder, key in fragments:
                holder[key], changed = changed, ""
    return joined


def _fragments(node: dict[str, Any], path: str, *, inside: bool) -> Iterator[tuple[str, _Fragment]]:
    path += str([node.get(place) for place in _PLACES])
    for key, value in node.items():
        below = inside or key == "delta" or ("done" in node and key in ("message", "response", "thinking"))
        if isinstance(value, str):
            if (below or key == "text") and key not in _LABELS:
                yield f"{path}/{key}", (node, key)
        elif key != "logprobs":
            for child in value if isinstance(value, list) else (value,):
                if isinstance(child, dict):
                    yield from _fragments(child, f"{path}/{key}", inside=below)


def _without_logprobs(data: bytes) -> bytes:
    """They spell the text out again, token by token."""
    if b'"token' not in data or b'"logprobs"' not in data or (document := _parsed(data)) is None:
        return data
    return strictjson.encode(_emptied(document))


def _emptied(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            key: ([] if isinstance(item, list) else None) if key == "logprobs" else _emptied(item)
            for key, item in value.items()
        }
    return [_emptied(item) for item in value] if isinstance(value, list) else value
