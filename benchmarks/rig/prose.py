"""Seeded text that varies and compresses as English does: short runs of words from Python's own help pages."""

import random
from pydoc_data.topics import topics

_WORDS = [word for word in " ".join(topics.values()).split() if len(word) < 16 and word.strip('.,"').isalpha()]
_WORDS[::400] = (["café", "—", "Zürich", "заказ", "订单\n\n"] * len(_WORDS))[: len(_WORDS[::400])]
_RUN_WORDS = 5


def prose(rng: random.Random, size_chars: int) -> str:
    starts = rng.choices(range(len(_WORDS) - _RUN_WORDS), k=size_chars // (4 * _RUN_WORDS) + 1)
    return " ".join([" ".join(_WORDS[start : start + _RUN_WORDS]) for start in starts])[:size_chars]
