"""Tells quickly whether a text may hold a match of a `redact` pattern. Nearly all text holds none."""

import re
from collections.abc import Callable, Iterable
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_MAX_WORDS = 8
# What a short escape, a form's `+` or a broken character may stand for. Any other is itself, or a code.
_ESCAPED = re.compile(r'[\x00-\x20"\\/\ud800-\udfff\ufffd]')
_PERCENT_ESCAPE = re.compile(b"%[0-9A-Fa-f]{2}")


def finder_of(source: str) -> Callable[[str], object]:
    """A test that holds for every text with a match."""
    # Without a leading `\b`, `re` skips to a match's possible first characters, several times as fast.
    search = re.compile(source.removeprefix(r"\b")).search
    if not (needs := _needs_of(source)):
        return search

    def find(text: str) -> object:
        # A search for one character is ten times as fast again as one for several.
        for rarest, word in needs:
            if rarest in text and word in text:
                return search(text)
        return None

    return find


def quick_look_for(sources: Iterable[str]) -> Callable[[bytes], bool]:
    """A test that holds for all UTF-8 in which a pattern matches, however deeply the match is quoted or escaped."""
    each = list(map(_needs_of, sources))
    if not all(each) or any(_ESCAPED.search(word) for needs in each for _, word in needs):
        return lambda _: True
    needs = [(rarest.encode(), word.encode()) for one in each for rarest, word in one]

    def may_match(data: bytes) -> bool:
        for rarest, word in needs:
            if rarest in data and data.rfind(word) >= 0:
                return True
        return data.rfind(b"\\u") >= 0 or (b"%" in data and _PERCENT_ESCAPE.search(data) is not None)

    return may_match


def _needs_of(source: str) -> list[tuple[str, str]]:
    """Words of which every match holds one, each after its rarest character. Empty if there are no few such words."""
    parsed = _parser.parse(source)
    words = None if parsed.state.flags & re.IGNORECASE else _words(parsed)
    return [(min(word, key=_commonness), word) for word in words] if words and len(words) <= _MAX_WORDS else []


def _commonness(character: str) -> int:
    return 2 if character.islower() or character == " " else 1 if character.isalnum() else 0


def _words(items: Any) -> list[str] | None:
    """Words of which every match holds one, if there are any: the best that one item or run of literals demands."""
    choices: list[list[str]] = []
    runs = [""]
    for kind, value in items:
        members = [(kind, value)] if kind is _parser.LITERAL else value if kind is _parser.IN else []
        if members and all(one is _parser.LITERAL for one, _ in members) and len(runs) * len(members) <= _MAX_WORDS:
            runs = [run + chr(code) for run in runs for _, code in members]
            continue
        choices.append(runs)
        runs = [""]
        if kind is _parser.SUBPATTERN and not value[1]:  # a group that turns no flag on
            choices.append(_words(value[3]) or [""])
        elif kind is _parser.BRANCH:
            choices.append([word for branch in value[1] for word in _words(branch) or [""]])
    best = max([*choices, runs], key=lambda words: min(map(len, words)))
    return best if all(best) else None
