"""Text as the search index takes it: words without case, and pairs of characters in scripts that have no spaces."""

import re
import unicodedata
from functools import lru_cache

from callgate.core.strictjson import well_formed

# Of an exchange's new text. More than this is a dump that nobody searches, and it would hold up its batch.
MAX_CHARS = 1_000_000
_MAX_WORD_CHARS = 200

# Thai and Lao, Myanmar, Khmer, kana, Han and Hangul (whose particles attach to words).
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
)
_RUN = re.compile(f"[{_UNSPACED}]+")
# The vowel signs of Indic scripts are no letters to `\w`, yet they are inside words.
_PUNCTUATION = re.compile(r"[^\x00-\x7f\w\u0900-\u0963\u0966-\u0eff\u1000-\u109f\u1780-\u17ff]")
# ASCII, and then all from the next other character to an ASCII letter. Most text has few such stretches, or only one.
_FOREIGN = re.compile("([\x00-\x7f]*+)([^A-Za-z]*)")
_WORD = re.compile(r"[^\x00-/:-@\[-`{-\x7f]+")
_SPACE_ESCAPE = re.compile(r"\\(?<!\\\\)\\*+[nrt]")
_CODE_ESCAPE = re.compile(r"\\(?<!\\\\)\\*+u([0-9a-fA-F]{4})")
_SHORT_CHARS = 40  # of a stretch that is likely to come again, such as a dash or a name


def unescaped(text: str) -> str:
    """Arguments and most results are JSON, whose writers often escape all that is not ASCII."""
    if "\\" not in text:
        return text
    text = _SPACE_ESCAPE.sub(" ", text)
    if "\\u" not in text:
        return text
    return well_formed(_CODE_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text))


def _folded(text: str) -> str:
    return _PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", text).casefold().replace("ё", "е"))


def _pairs(run: str) -> list[str]:
    """The last character stands alone, so that every character begins a term."""
    return [run[start : start + 2] for start in range(len(run))]


def indexable(text: str) -> str:
    """Text whose terms are parted by ASCII punctuation and spaces, and differ in no case but ASCII's."""
    text = unescaped(text[:MAX_CHARS])
    return text if text.isascii() else _FOREIGN.sub(_foreign_terms, unicodedata.normalize("NFKC", text))


def _foreign_terms(found: re.Match[str]) -> str:
    plain, stretch = found.groups()
    return plain + (_terms_of_short if len(stretch) <= _SHORT_CHARS else _terms_of)(stretch)


def _terms_of(stretch: str) -> str:
    return _RUN.sub(lambda found: f" {' '.join(_pairs(found[0]))} ", _folded(stretch))


_terms_of_short = lru_cache(maxsize=4096)(_terms_of)


def split(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if len(word) <= _MAX_WORD_CHARS]


def terms(query: str) -> list[tuple[str, bool]]:
    """What a text must hold to match, each with whether it is a prefix. `refund*` asks for one."""
    found: list[tuple[str, bool]] = []
    for part in _folded(unescaped(query)).split():
        for word in split(_RUN.sub(r" \g<0> ", part)):
            if _RUN.match(word):
                found += [(pair, False) for pair in _pairs(word)[:-1]] or [(word, True)]
            else:
                found.append((word, part.endswith(f"{word}*")))
    return list(dict.fromkeys(found))
