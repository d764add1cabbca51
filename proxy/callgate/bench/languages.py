"""Values that differ by language, and text reduced to what its spellings share."""

import unicodedata
from typing import Any

LANGUAGES = ("en", "ru")

_PLAIN = str.maketrans(
    {"ё": "е"} | dict.fromkeys("‐‑‒–—−", "-") | dict.fromkeys("‘’", "'") | dict.fromkeys("«»“”„", '"')
)


class UntranslatedError(LookupError):
    """A value has no version in the language asked for."""

    def __init__(self, where: tuple[str | int, ...]) -> None:
        self.where = where


def localised(value: Any, language: str, where: tuple[str | int, ...] = ()) -> Any:
    """A copy in which every `{en: …, ru: …}` has become its entry for `language`."""
    if isinstance(value, list):
        return [localised(item, language, (*where, index)) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if value and all(key in LANGUAGES for key in value):
        if language not in value:
            raise UntranslatedError(where)
        return localised(value[language], language, (*where, language))
    return {key: localised(item, language, (*where, key)) for key, item in value.items()}


def folded(text: str) -> str:
    """A text without the differences of case, spacing, dashes, quotes and `ё`."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN).split())
