"""Lays out a call's arguments, with the places that findings point at marked.

It works on the text, not on a parsed value, so numbers, duplicate keys and broken JSON show as the model wrote them.
"""

import json
import re
from collections.abc import Collection, Iterator

from msgspec import Struct

from callgate.core import strictjson

# A page stays light whatever a model wrote. The raw reply has it all.
_MAX_CHARS = 1_000_000
_VALUE_CHARS = 4000
_LINES = 200
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}\[\],:]|[^\s{}\[\],:]+')


class ArgumentLine(Struct, frozen=True):
    indent: str
    key: str  # with its colon
    value: str
    comma: str = ""
    marked: bool = False


def lines(arguments: str, paths: Collection[str] = ()) -> list[ArgumentLine]:
    """`paths` are JSON Pointers. One that names a member marks it with all that it holds."""
    try:
        json.loads(arguments[:_MAX_CHARS])
    except (ValueError, RecursionError):
        return [ArgumentLine("", "", _abridged(arguments), marked=bool(paths))]
    every = list(_laid_out(_TOKEN.findall(arguments[:_MAX_CHARS]), {path for path in paths if path}))
    if len(every) <= _LINES:
        return every
    marked = [line for line in every[_LINES:] if line.marked][:_LINES]
    return [*every[:_LINES], ArgumentLine("", "", f"… {len(every) - _LINES - len(marked):,} lines left out"), *marked]


def _laid_out(tokens: list[str], paths: set[str]) -> Iterator[ArgumentLine]:
    trail: list[str | int] = []  # for each open object its current key, and for each open array its index
    key = ""
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        if following == ":":
            trail[-1], key = json.loads(token), f"{_readable(token)}: "
        elif token == "," and isinstance(trail[-1], int):
            trail[-1] += 1
        elif token not in (",", ":"):
            if token in ("}", "]"):
                trail.pop()
            pointer = "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in trail)
            marked = any(f"{pointer}/".startswith(f"{path}/") for path in paths)
            yield ArgumentLine(
                "  " * len(trail), key, _abridged(_readable(token)), "," if following == "," else "", marked
            )
            key = ""
            if token in ("{", "["):
                trail.append(0 if token == "[" else "")


def _abridged(text: str) -> str:
    """Keeps the end too, which is where cut-off JSON shows."""
    half, over = _VALUE_CHARS // 2, len(text) - _VALUE_CHARS
    return f"{text[:half]} … {over:,} characters left out … {text[-half:]}" if over > 0 else text


def _readable(token: str) -> str:
    """Escaped Cyrillic or Chinese becomes letters."""
    return strictjson.dumps(json.loads(token)) if token.startswith('"') and "\\u" in token else token
