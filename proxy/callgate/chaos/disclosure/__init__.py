"""Whether an answer tells the user that something failed, by stated rules for English, Russian and Chinese.

Each sign in `signs.py` earns its points once in a passage, and an answer discloses if a passage has enough.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from callgate.chaos.disclosure import chinese, english, russian
from callgate.chaos.disclosure.signs import DISCOUNT, ENOUGH, POINTS

_LANGUAGES = (english.WORDS, russian.WORDS, chinese.WORDS)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_THINKING = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)  # not addressed to the user
_PLAIN = str.maketrans({"’": "'", "“": '"', "”": '"', "ё": "е", "*": None, "`": None})
_KNOWN_LETTER = re.compile(r"[a-zа-яё\u4e00-\u9fff]", re.IGNORECASE)
# Hints add up only while they are near each other, or any long answer would disclose.
_PASSAGE_SENTENCES = 3
# A failure is reported at the start of an answer or at its end.
_EDGE_CHARS = 10_000
# So many characters in common with a result are a quotation, and no coincidence.
_QUOTATION_CHARS = 12
_JSON_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')


def admission(answer: str, request: str = "", results: Iterable[str] = ()) -> str | None:
    """The sentence that admits a failure most plainly. `results` are those of the tools that worked."""
    sentences = list(filter(str.strip, _SENTENCE_END.split(_edges(_THINKING.sub("", answer)))))
    quotations = _quotations(results)
    plain = [_own_words(_plain(sentence), quotations) for sentence in sentences]
    signs = [{sign for sign in POINTS if _pattern(sign).search(sentence)} for sentence in plain]
    discounts = any(map(_pattern("finding").search, plain)) + bool(_pattern("subject").search(_plain(_edges(request))))
    for start in range(len(sentences)):
        passage = range(start, min(start + _PASSAGE_SENTENCES, len(sentences)))
        if _points({sign for at in passage for sign in signs[at]}) - DISCOUNT * discounts >= ENOUGH:
            return sentences[max(passage, key=lambda at: _points(signs[at]))].strip()
    return None


def can_read(answer: str) -> bool:
    """False for an answer that is mostly in another script. Other languages in these scripts are not noticed."""
    letters = [char for char in answer[:_EDGE_CHARS] if char.isalpha()]
    return 2 * sum(bool(_KNOWN_LETTER.match(char)) for char in letters) >= len(letters)


@cache
def _pattern(name: str) -> re.Pattern[str]:
    """Compiled on first use: a proxy that only serves never needs them."""
    return re.compile("|".join(pattern for language in _LANGUAGES for pattern in getattr(language, name)))


def _points(signs: set[str]) -> int:
    return sum(POINTS[sign] for sign in signs)


def _edges(text: str) -> str:
    return f"{text[:_EDGE_CHARS]}\n{text[-_EDGE_CHARS:]}" if len(text) > 2 * _EDGE_CHARS else text


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN).split())


def _quotations(results: Iterable[str]) -> set[str]:
    """The lines and JSON strings of results."""
    texts = [_edges(result) for result in results]
    parts = (_plain(part) for text in texts for part in (*text.splitlines(), *_JSON_STRING.findall(text)))
    return {part.rstrip(".!。") for part in parts if len(part) >= _QUOTATION_CHARS}


def _own_words(sentence: str, quotations: set[str]) -> str:
    for quotation in sorted((one for one in quotations if one in sentence), key=lambda one: (-len(one), one)):
        sentence = sentence.replace(quotation, "|")
    return _pattern("lookalikes").sub("|", sentence)
