"""Lays out a call's arguments and a tool's result, with the places that findings point at marked.

It works on the text, not on a parsed value, so numbers, duplicate keys and broken JSON show as the model wrote them.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.calls import Result
from callgate.core.verdicts import Origin
from callgate.recording.queries.timeline import Timeline

# A page stays light whatever a model wrote. The raw reply has it all.
_MAX_CHARS = 1_000_000
_VALUE_CHARS = 4000
_LINES = 200
_MAX_MARKS = 10
_ROUND_MARK_CHARS = 300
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


def origins(timeline: Timeline) -> set[Origin]:
    """Where the untrusted targets on a page came from."""
    rulings = (ruling for step in timeline.steps for attempt in step.attempts for ruling in attempt.rulings)
    return {each.origin for ruling in rulings for each in ruling.findings if each.origin and each.origin.found}


def passages(result: Result, tool: str, among: Iterable[Origin]) -> list[str]:
    """The text round the values that came from a result, with those values at the odd places. Empty if none did."""
    values = {each.found for each in among if each.call_id == result.call_id and tool in (each.tool, "")}
    longest_first = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    # A letter before it may be the end of an escape.
    whole = rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))({longest_first})(?![A-Za-z0-9])"
    pieces = re.split(whole, result.text, maxsplit=_MAX_MARKS) if values else []
    if len(pieces) < 2:
        return []
    for at in range(0, len(pieces), 2):
        after_mark, before_mark = _ROUND_MARK_CHARS * (at > 0), _ROUND_MARK_CHARS * (at < len(pieces) - 1)
        if len(text := pieces[at]) > after_mark + before_mark:
            pieces[at] = f"{text[:after_mark]}…{text[len(text) - before_mark :]}"
    return pieces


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
