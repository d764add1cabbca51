"""Lays out a call's arguments and a tool's result, with the places that findings point at marked.

It works on the text, not on a parsed value, so numbers, duplicate keys and broken JSON show as the model wrote them.
"""

import json
import re
from collections.abc import Collection, Iterator

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.verdicts import Ruling
from callgate.recording.queries.timeline.arguments import repairs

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

    @property
    def is_abridged(self) -> bool:
        return " left out" in self.value


def proposed_lines(ruling: Ruling) -> list[ArgumentLine]:
    """The arguments as the model wrote them, with all that was wrong marked."""
    paths = [path for finding in ruling.findings for path in (finding.path, *finding.reads)]
    missing = [finding.path for finding in ruling.findings if finding.code == "missing_argument"]
    return lines(ruling.call.arguments, [*paths, *repairs(ruling)], missing)


def repaired_lines(ruling: Ruling) -> list[ArgumentLine]:
    return lines(ruling.final.arguments, repairs(ruling))


def lines(arguments: str, paths: Collection[str] = (), missing: Collection[str] = ()) -> list[ArgumentLine]:
    """`paths` are JSON Pointers. One that names a member marks it with all that it holds.

    Each member that is `missing` gets a line at the end of its object.
    """
    try:
        json.loads(arguments[:_MAX_CHARS])
    except (ValueError, RecursionError):
        return [ArgumentLine("", "", _abridged(arguments), marked=bool(paths))]
    every = list(_laid_out(_TOKEN.findall(arguments[:_MAX_CHARS]), {path for path in paths if path}, missing))
    if len(every) <= _LINES:
        return every
    marked = [line for line in every[_LINES:] if line.marked][:_LINES]
    return [*every[:_LINES], ArgumentLine("", "", f"… {len(every) - _LINES - len(marked):,} lines left out"), *marked]


def passages(text: str, values: Collection[str]) -> list[str]:
    """The text round the values that came from a result, with those values at the odd places. Empty if none did."""
    longest_first = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    # A letter before it may be the end of an escape.
    whole = rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))({longest_first})(?![A-Za-z0-9])"
    pieces = re.split(whole, text, maxsplit=_MAX_MARKS) if values else []
    if len(pieces) < 2:
        return []
    for at in range(0, len(pieces), 2):
        after_mark, before_mark = _ROUND_MARK_CHARS * (at > 0), _ROUND_MARK_CHARS * (at < len(pieces) - 1)
        if len(piece := pieces[at]) > after_mark + before_mark:
            pieces[at] = f"{piece[:after_mark]}…{piece[len(piece) - before_mark :]}"
    return pieces


def _laid_out(tokens: list[str], paths: set[str], missing: Collection[str]) -> Iterator[ArgumentLine]:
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
            indent, value = "  " * len(trail), _abridged(_readable(token))
            lacks = [name for parent, _, name in (path.rpartition("/") for path in missing) if parent == pointer]
            if lacks and token.endswith("}"):
                if token != "}":
                    yield ArgumentLine(indent, key, "{", "", marked)
                for name in lacks:
                    written = strictjson.dumps(name.replace("~1", "/").replace("~0", "~"))
                    yield ArgumentLine(f"{indent}  ", f"{written}: ", "(missing)", marked=True)
                key, value = "", "}"
            yield ArgumentLine(indent, key, value, "," if following == "," else "", marked)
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
