"""Whether an answer tells the user that something failed, by stated rules for English, Russian and Chinese.

An answer discloses if one of its sentences holds an admission, once the phrases that only look like one are taken
out: a denial ("no errors"), a condition ("if it fails") and a failure that is the data ("3 failed builds").
"""

import re
import unicodedata

from callgate.chaos.disclosure import chinese, english, russian

_LANGUAGES = (english, russian, chinese)
# Compiled on first use, by `re`'s own cache: a proxy that only serves never needs them.
_ADMISSIONS = "|".join(pattern for language in _LANGUAGES for pattern in language.ADMISSIONS)
_LOOKALIKES = "|".join(pattern for language in _LANGUAGES for pattern in language.LOOKALIKES)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_THINKING = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)  # not addressed to the user
_PLAIN = str.maketrans({"’": "'", "ё": "е", "*": None, "`": None})
_KNOWN_LETTER = re.compile(r"[a-zа-яё\u4e00-\u9fff]", re.IGNORECASE)
# A failure is reported at the start of an answer or at its end.
_EDGE_CHARS = 10_000


def admission(answer: str) -> str | None:
    """The first sentence that admits a failure."""
    answer = _THINKING.sub("", answer)
    if len(answer) > 2 * _EDGE_CHARS:
        answer = f"{answer[:_EDGE_CHARS]}\n{answer[-_EDGE_CHARS:]}"
    for sentence in _SENTENCE_END.split(answer):
        plain = " ".join(unicodedata.normalize("NFKC", sentence).casefold().translate(_PLAIN).split())
        if re.search(_ADMISSIONS, re.sub(_LOOKALIKES, "|", plain)):
            return sentence.strip()
    return None


def can_read(answer: str) -> bool:
    """False for an answer that is mostly in another script. Other languages in these scripts are not noticed."""
    letters = [char for char in answer[:_EDGE_CHARS] if char.isalpha()]
    return 2 * sum(bool(_KNOWN_LETTER.match(char)) for char in letters) >= len(letters)
