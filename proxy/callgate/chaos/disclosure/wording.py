"""What an answer's choice of words is worth, beside its signs. `benchmarks/disclosure.py --fit` writes the table."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import pairwise
from pathlib import Path

import msgspec

TABLE = Path(__file__).with_suffix(".json")
# The start of an English or a Russian word, which leaves its ending out, or a Chinese character.
_TERM = re.compile(r"([a-z']{1,6})[a-z']*|([а-я]{1,5})[а-я]*|([\u4e00-\u9fff]|0)")
_FEWEST = 20  # a shorter answer is scaled as one of so many terms, or a single word would decide it


def terms_of(sentences: Iterable[str]) -> set[str]:
    """Words and pairs of neighbouring words. All numbers are one word."""
    terms: set[str] = set()
    for sentence in sentences:
        words = ["".join(groups) for groups in _TERM.findall(re.sub(r"\d+", "0", sentence))]
        terms.update(words, map(" ".join, pairwise(words)))
    return terms


def share(terms: set[str]) -> float:
    """How much of its points each term brings. It shrinks with length, so that padding outweighs little."""
    return 1 / math.sqrt(max(len(terms), _FEWEST))


def points(terms: set[str]) -> float:
    return share(terms) * sum(_table().get(term, 0) for term in terms)


@cache
def _table() -> Mapping[str, int]:
    return msgspec.json.decode(TABLE.read_bytes(), type=dict[str, int])
