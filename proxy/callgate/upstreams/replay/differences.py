"""For a request that was not recorded: the one most like it, and where the two part."""

import json
import re
from array import array
from collections.abc import Callable, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import islice, takewhile
from typing import Any

from msgspec import Struct

from callgate.core.strictjson import cut, dumps
from callgate.dialects import DIALECTS
from callgate.upstreams.replay.matching import RequestContent, fits

_SHOWN = 5
_VALUE_CHARS = 120
_LEAD_CHARS = 30
_WORDS = 200
_WORD = re.compile(r"[\u2e80-\U0003ffff]|\w+")
_HISTORIES = tuple(dict.fromkeys(dialect.history_key for dialect in DIALECTS.values()))


class Sketch(Struct, frozen=True):
    """Enough of a request to tell how like another it is, in a few hundred bytes."""

    route: str
    parts: "array[int]"  # hashes of its fields and of its history's entries
    words: "array[int]"  # hashes of the words of its last entry


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def sketch(content: RequestContent) -> Sketch:
    fields = dict(content.body) if isinstance(content.body, dict) else {"input": content.body}
    history = [each for key in _HISTORIES if key in fields for each in _listed(fields.pop(key))]
    parts = [*map(_canonical, history), *map(_canonical, fields.items())]
    words = words_of(parts[len(history) - 1]) if history else []
    return Sketch(content.route, array("q", set(map(hash, parts))), array("q", set(map(hash, words))))


def words_of(text: str) -> list[str]:
    """A text's last words."""
    return _WORD.findall(text[-20 * _WORDS :])[-_WORDS:]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def nearest(content: RequestContent, sketches: Mapping[int, Sketch]) -> int:
    live = sketch(content)
    parts, words = set(live.parts), set(live.words)

    def likeness(seq: int) -> tuple[bool, float]:
        other = sketches[seq]
        return other.route == live.route, overlap(parts, other.parts) + overlap(words, other.words)

    return max(sketches, key=likeness)


def overlap(one: set[int], other: "array[int]") -> float:
    shared = len(one.intersection(other))
    return shared / (len(one) + len(other) - shared or 1)


def describe(recorded: RequestContent, live: RequestContent) -> str:
    found = [f"it went to {recorded.route}, and this one to {live.route}"] * (recorded.route != live.route)
    found += islice(_differences("", recorded.body, live.body), _SHOWN + 1)
    if not found:
        return "it has one redacted value in several places, where this one has different values"
    return "; ".join(found[:_SHOWN]) + "; and more" * (len(found) > _SHOWN)


def _differences(path: str, recorded: Any, live: Any) -> Iterator[str]:
    if fits(recorded, live, {}):
        return
    if isinstance(recorded, dict) and isinstance(live, dict):
        for key in sorted(recorded.keys() | live.keys(), key=lambda key: (key in _HISTORIES, key)):
            inner = f"{path}/{cut(key, _LEAD_CHARS * 2)}"
            if key in recorded and key in live:
                yield from _differences(inner, recorded[key], live[key])
            else:
                yield _gone(inner, recorded[key]) if key in recorded else _new(inner, live[key])
    elif isinstance(recorded, list) and isinstance(live, list):
        yield from _of_lists(path, recorded, live)
    else:
        if isinstance(recorded, str) and isinstance(live, str):
            same = sum(takewhile(bool, map(str.__eq__, recorded, live)))
            if same > 2 * _LEAD_CHARS:
                recorded, live = (f"…{text[same - _LEAD_CHARS :]}" for text in (recorded, live))
        yield f"{path or 'the body'} was {_shown(recorded)} and is now {_shown(live)}"


def _of_lists(path: str, recorded: list[Any], live: list[Any]) -> Iterator[str]:
    """Lined up first, or one added message would make all that follow it differ."""
    for olds, news in _blocks(recorded, range(len(recorded)), live, range(len(live)), _canonical):
        for old, new in _blocks(recorded, olds, live, news, _kind):
            for before, now in zip(old, new, strict=False):
                yield from _differences(f"{path}/{now}", recorded[before], live[now])
            yield from (_gone(f"{path}/{place}", recorded[place]) for place in old[len(new) :])
            yield from (_new(f"{path}/{place}", live[place]) for place in new[len(old) :])


def _blocks(
    recorded: list[Any], olds: range, live: list[Any], news: range, key: Callable[[Any], str]
) -> Iterator[tuple[range, range]]:
    matcher = SequenceMatcher(None, [key(recorded[place]) for place in olds], [key(live[place]) for place in news])
    return ((olds[a:b], news[c:d]) for _, a, b, c, d in matcher.get_opcodes())


def _kind(entry: Any) -> str:
    return _canonical([entry.get(key) for key in ("role", "type", "name")]) if isinstance(entry, dict) else ""


def _gone(path: str, value: Any) -> str:
    return f"{path} was {_shown(value)} and is now missing"


def _new(path: str, value: Any) -> str:
    return f"{path} is new: {_shown(value)}"


def _shown(value: Any) -> str:
    return cut(dumps(value), _VALUE_CHARS)
