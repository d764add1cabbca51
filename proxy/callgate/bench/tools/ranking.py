"""Keyword search that forgives inflection, so that any sensible query finds its record."""

import re
from collections.abc import Mapping

from callgate.bench.languages import folded

_WORD = re.compile(r"[^\W_]{2,}")
_FILLER = frozenset(
    re.findall(r"\w+", "the an of to in on at is for and my about from на по за из от об для про мой что")
)


def ranked(query: str, texts: Mapping[str, str]) -> list[str]:
    """The keys of the texts that share a word with the query, best first."""
    wanted = _words(query)
    hits = {}
    for key, text in texts.items():
        words = _words(text)
        hits[key] = sum(any(_alike(one, other) for other in words) for one in wanted)
    return sorted(filter(hits.get, hits), key=lambda key: -hits[key])


def _words(text: str) -> set[str]:
    text = folded(text)
    return set(_WORD.findall(f"{text} {text.replace('-', '')}")) - _FILLER


def _alike(one: str, other: str) -> bool:
    if one[:3] != other[:3] or not one.isalpha():
        return one == other
    shared = max(size for size in range(len(one) + 1) if other.startswith(one[:size]))
    ending = max(len(one), len(other)) - shared
    return shared >= 6 or ending <= (3 if shared > 3 else 2)
