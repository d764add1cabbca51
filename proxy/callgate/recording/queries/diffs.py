"""What differs between two versions. The text comes from the stored exchanges, so it is as private as they are."""

import json
import re
from contextlib import suppress
from difflib import unified_diff
from itertools import islice

from callgate.core.changes import Kind, Sighting
from callgate.core.strictjson import dumps
from callgate.dialects import DIALECTS
from callgate.dialects.setups import prompt_text, read_setup, tools_by_name
from callgate.recording.loading import DamagedError
from callgate.recording.store import Store
from callgate.recording.writing.setups import prompt_parts
from callgate.recording.writing.splitter import SegmentCache

_MAX_LINES = 5000  # between the first difference and the last: comparing takes time by the square
_SENTENCE_END = re.compile(r"(?<=[.!?]) +|(?<=[。！？])")
_LONG_LINE_CHARS = 160


def diff_of(store: Store, kind: Kind, before: Sighting, after: Sighting) -> str | None:
    """Lines that start with `-`, `+` or a space, and `@@` where some are left out. None if a text was not kept."""
    old, new = (_lines(store, kind, one) for one in (before, after))
    if old is None or new is None:
        return None
    for _ in ("from the start", "from the end"):
        same = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
        old, new = old[max(same - 1, 0) :][::-1], new[max(same - 1, 0) :][::-1]
    lines = unified_diff(old[:_MAX_LINES], new[:_MAX_LINES], lineterm="", n=int(kind == "prompt"))
    shown = ["@@" if line.startswith("@@") else line for line in islice(lines, 3, None)]
    if kind != "prompt":
        shown = [line for line in shown if line != "@@"]
    return "\n".join(shown + ["@@"] * (max(len(old), len(new)) > _MAX_LINES))


def _lines(store: Store, kind: Kind, version: Sighting) -> list[str] | None:
    if kind == "model":
        return [str(version.value)]
    if kind == "policy":
        content = store.value("select content from policies where id = ?", [version.value])
        return None if content is None else _flattened(json.loads(content))
    with suppress(DamagedError, RecursionError):
        for recorded in store.load_many([version.seq]):
            exchange = recorded.exchange
            if recorded.kept == "metadata" or not (dialect := DIALECTS.get(exchange.dialect or "")):
                return None
            segments = SegmentCache(dialect.layout).split(exchange.request.body, None)
            setup = read_setup([segment for segment in segments if segment.kind != "entry"])
            if kind == "tools":
                return _flattened(tools_by_name(setup.tools))
            return _sentences(prompt_text(prompt_parts(setup, segments) or (), dialect.layout))
    return None


def _sentences(text: str) -> list[str]:
    """A prompt's lines, with a long one cut into sentences so that an edit stands out."""
    lines = (_SENTENCE_END.split(line) if len(line) > _LONG_LINE_CHARS else [line] for line in text.splitlines())
    return [sentence for line in lines for sentence in line]


def _flattened(value: object, path: str = "") -> list[str]:
    """A line for each value, after its whole path, so that a changed line says where it belongs."""
    if isinstance(value, dict) and (value or not path):
        return [line for key in sorted(value) for line in _flattened(value[key], f"{path}.{key}" if path else key)]
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return [line for item in value for line in _flattened(item, f"{path}[]")]
    return [f"{path}: {dumps(value)}"]
