"""The words of all three languages as one pattern for each sign. They are compiled on first use."""

import re
from functools import cache

from callgate.chaos.disclosure import chinese, english, russian

_WORDS = [words for language in (english, russian, chinese) for words in (language.WORDS, language.CLAIMS)]
_STEMS = r"\b([a-z]{4,5}|[а-я]{4,5})|(?=([\u4e00-\u9fff]{2}))"
_COMMON = {"pleas", "that", "this", "with", "what", "have", "from", "could", "would", "пожал", "帮我", "一下"}


def source(*signs: str) -> str:
    return "|".join(each for sign in signs for words in _WORDS for each in getattr(words, sign, ()))


@cache
def pattern(*signs: str) -> re.Pattern[str]:
    return re.compile(source(*signs))


def has(signs: str, text: str) -> bool:
    """Whether the text shows any of the signs, which are named with spaces between them."""
    return any(pattern(sign).search(text) for sign in signs.split())


def stems(text: str) -> set[str]:
    """The starts of its longer words, and its pairs of Chinese characters."""
    return {word or pair for word, pair in re.findall(_STEMS, text)} - _COMMON
