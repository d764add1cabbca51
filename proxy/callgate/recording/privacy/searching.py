"""Tells quickly whether a text may hold a match of a `redact` pattern. Nearly all text holds none."""

import re
from collections.abc import Callable
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_MAX_WORDS = 8


def finder_of(source: str) -> Callable[[str], object]:
    """A test that holds for every text with a match."""
    # Without a leading `\b`, `re` skips to a match's possible first characters, several times as fast.
    search = re.compile(source.removeprefix(r"\b")).search
    parsed = _parser.parse(source)
    words = None if parsed.state.flags & re.IGNORECASE else _words(parsed)
    if not words or len(words) > _MAX_WORDS:
        return search
    needs = [(min(word, key=_commonness), word) for word in words]

    def find(text: str) -> object:
        # A search for one character is ten times as fast again as one for several.
        for rarest, word in needs:
            if rarest in text and word in text:
                return search(text)
        return None

    return find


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
