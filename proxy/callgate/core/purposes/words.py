"""Splits names and descriptions into words, and finds the groups of `words.yaml` in them."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import yaml

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-ZА-ЯЁ]+(?![a-zа-яё])|[A-ZА-ЯЁ]?[a-zа-яёß-ÿ]+|[\u4e00-\u9fff]+")
_ENDINGS = (("s", ""), ("es", ""), ("ies", "y"))


def words_in(text: str) -> list[str]:
    """In lower case, from any casing. A run of Chinese is cut where a known word starts and ends."""
    pieces = (piece for word in _WORD.findall(text) for piece in ([word] if word.isascii() else _chinese().split(word)))
    return [piece.lower() for piece in pieces if piece]


def singular(word: str) -> set[str]:
    """The word, and what it may be without an English ending."""
    return {word, *(word.removesuffix(end) + stem for end, stem in _ENDINGS if word.endswith(end) and len(word) > 3)}


def is_in(group: str, word: str, *, inflected: bool = False) -> bool:
    known = _groups()[group]
    if not word.isascii():
        return any(word[:size] in known for size in range(1, len(word) + 1) if not word[:size].isascii())
    return not known.isdisjoint(singular(word)) if inflected else word in known


def first_in(group: str, words: Sequence[str]) -> str:
    """The first of these words that is in the group, or nothing."""
    return next((word for word in words if is_in(group, word, inflected=True)), "")


@cache
def _groups() -> dict[str, frozenset[str]]:
    listed = yaml.safe_load(files(__package__).joinpath("words.yaml").read_bytes())
    return {group: frozenset(words.split()) for group, words in listed.items()}


@cache
def _chinese() -> re.Pattern[str]:
    known = {word for words in _groups().values() for word in words if word >= "\u4e00"}
    return re.compile(f"({'|'.join(sorted(known, key=lambda word: (-len(word), word)))})")
