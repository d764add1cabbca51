"""Whether a value occurs in a text, as whole tokens and whatever its case.

A token is letters, digits and `_`, joined by an inner `-` or `.`. Scripts that are written without spaces have no
tokens to cut through, so each of their characters is a boundary. A URL occurs with any scheme and `www.`, or none.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from json import JSONDecoder
from json.decoder import scanstring  # type: ignore[attr-defined]

from callgate.core.cache import remembered
from callgate.core.schemas import Budget
from callgate.core.strictjson import well_formed

# Thai and Lao, Hangul jamo, kana to the unified ideographs, Hangul, and the further ideographs.
_UNSPACED = "\u0e00-\u0eff\u1100-\u11ff\u3005-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af"
# Accents and the vowel signs of Indic scripts are parts of words, though `\w` leaves them out.
LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_WITHIN = rf"(?<={LETTER})[-.]?{LETTER}|(?<={LETTER}[-.]){LETTER}"
_GROUPED = r"[1-9]\d{0,2}(?:,\d{3}){1,6}(?:\.\d+)?"
_CONTINENTAL = r"[1-9]\d{0,2}(?:(?: \d{3}){1,6}(?:[.,]\d+)?|(?:\.\d{3}){1,6},\d+)|\d+,\d\d?"
_NUMBER = rf"(?=[-\d])(?!{_WITHIN})(-?)(?:({_GROUPED})|({_CONTINENTAL})|(\d+(?:\.\d+)?))(?!{_WITHIN})"
# Patterns that hold `LETTER` take tens of milliseconds to compile, so that waits for their first use.
_compiled = cache(re.compile)
_ESCAPE = r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])'
# From an escape to the end of its string, so that a sentence is decoded in one go. `re` skips to a leading `\`.
_ESCAPES = re.compile(rf'{_ESCAPE}[^"\\]*+(?:{_ESCAPE}[^"\\]*+)*+')
_URL = re.compile(r"(?:https?://)?(?:www\.)?((?:[\w-]++(?:\.[\w-]++)++|localhost)(?::\d++)?)(?:/|([/?#]\S*+))?")
# What stands before a host that is part of an address, or of another URL's path.
_NO_URL_START = re.compile(r"(?<=@)|(?<=[^/]/)")
_NEVER_ESCAPED = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@+-]*+")
_decode = JSONDecoder(strict=False).decode
# JSON inside JSON inside JSON, as when an MCP result wraps an HTTP body.
_MAX_ESCAPINGS = 3
_CHARS_PER_STEP = 2000
_TEXTS_PER_STEP = 8
# Texts are searched this many at a time, so that an early find leaves the rest untouched.
_BATCH = 32
_SHORT_CHARS = 3000
_ONLY_ASCII_WORDS = bytes(code if bytes([code]).isalnum() else ord(" ") for code in range(256))


def fold(text: str) -> str:
    return (text if text.isascii() else unicodedata.normalize("NFKC", well_formed(text))).casefold()


def quoted(value: str | float) -> str:
    """An id or an address as JSON writes it. Empty for any other value. Between quotes, it is whole in any reading."""
    return f'"{value}"' if isinstance(value, str) and _NEVER_ESCAPED.fullmatch(value) else ""


class Texts:
    """Texts in which values are looked for, newest first. The budget pays for each search, whatever the cache holds."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._lacking: set[str] = set()  # several checks look for the same value
        self._vocabularies: dict[int, bytes] = {}  # asking the cache means hashing a whole batch

    def __getitem__(self, at: int) -> str:
        return self._texts[at]

    def has(self, value: str | float, budget: Budget) -> bool:
        if value in self._lacking:
            return False
        is_found = next(self.places(value, budget), None) is not None
        if isinstance(value, str) and not is_found:
            self._lacking.add(value)
        return is_found

    def places(self, value: str | float, budget: Budget) -> Iterator[int]:
        """Which of the texts hold the value. One may come more than once."""
        if self._is_quoted_in_newest(value, budget):
            yield 0
        if isinstance(value, str):
            words = fold(value).split()
            yield from self._search(" ".join(words), _spaced if len(words) > 1 else _folded, budget)
            if len(words) == 1 and (url := _URL.fullmatch(words[0])):
                yield from self.places_of_url(url[1] + (url[2] or ""), budget)
        else:
            number = Decimal(str(value))
            yield from self._search(f"{number:f}".removesuffix(".0"), _folded, budget)
            yield from self._search(f" {_plain(number)} ", _numbers, budget)

    def places_of_url(self, bare: str, budget: Budget) -> Iterator[int]:
        """The same for a URL that is folded and has neither its scheme nor `www.`."""
        for spelling in (bare, f"www.{bare}"):
            yield from self._search(spelling, _folded, budget, is_url=True)

    def with_words_of(self, value: str, budget: Budget) -> Iterator[int]:
        """Which of the texts may hold the value in some quoting: those that have its longest runs of ASCII."""
        if self._is_quoted_in_newest(value, budget):
            yield 0
        words = sorted(_ascii_words(fold(value)), key=len)[:-4:-1]
        longest, *others = map(bytes.decode, words or [b""])
        if self._few_lack(longest, budget):
            return
        for start, texts in self._batches_with(words, _folded, budget):
            for at, text in enumerate(texts, start):
                if longest in text and all(map(text.__contains__, others)):
                    yield at

    def _is_quoted_in_newest(self, value: str | float, budget: Budget) -> bool:
        """Most values are copied from the last result, which the cache has yet to see. This spares folding it."""
        if not (self._texts and (wanted := quoted(value))):
            return False
        budget.spend(len(self._texts[0]) // _CHARS_PER_STEP)
        return wanted in self._texts[0]

    def _few_lack(self, word: str, budget: Budget) -> bool:
        """Whether the texts are short and lack this run of ASCII. Folding them as one costs less than the cache."""
        if len(self._texts) >= _BATCH or sum(map(len, self._texts)) > _SHORT_CHARS:
            return False
        budget.spend(1 + len(self._texts) // _TEXTS_PER_STEP)
        joined = "\0".join(self._texts)
        return "\\u" not in joined and word not in fold(joined)  # no other escape stands for a letter or a digit

    def _search(self, wanted: str, form: Callable[[str], str], budget: Budget, is_url: bool = False) -> Iterator[int]:
        words = [] if form is _numbers else _ascii_words(wanted)[:-4:-1]
        if words and self._few_lack(words[0].decode(), budget):
            return
        words = [b" %b " % word for word in words]
        for start, texts in self._batches_with(words, form, budget):
            for at, text in enumerate(texts, start):
                if wanted in text and _occurs(wanted, text, budget, is_url):
                    yield at

    def _batches_with(
        self, words: list[bytes], form: Callable[[str], str], budget: Budget
    ) -> Iterator[tuple[int, list[str]]]:
        # Counted from the oldest, so that the next turn has the same batches and the cache knows them.
        newest = len(self._texts) % _BATCH
        if newest:
            yield 0, _paid(list(map(form, self._texts[:newest])), budget)
        vocabularies = self._vocabularies
        for start in range(newest, len(self._texts), _BATCH):
            if words:
                if not (vocabulary := vocabularies.get(start)):
                    vocabulary = vocabularies[start] = _vocabulary(tuple(self._texts[start : start + _BATCH]))
                budget.spend(2 + len(vocabulary) // _CHARS_PER_STEP)
                if words[0] not in vocabulary or not all(word in vocabulary for word in words):
                    continue
            yield start, _paid(list(map(form, self._texts[start : start + _BATCH])), budget)


def _paid(texts: list[str], budget: Budget) -> list[str]:
    budget.spend(1 + len(texts) // _TEXTS_PER_STEP + sum(map(len, texts)) // _CHARS_PER_STEP)
    return texts


@remembered
def _vocabulary(texts: tuple[str, ...]) -> bytes:
    """Each run of ASCII letters and digits once. It is far shorter than the texts, and rules most of them out."""
    return b" %b " % b" ".join(set(_ascii_words(" ".join(map(_folded, texts)))))


def _ascii_words(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_ONLY_ASCII_WORDS).split()


@remembered
def _folded(text: str) -> str:
    return fold(unescaped(text))


def unescaped(text: str) -> str:
    """Each way in which the text may be meant, with NUL between them."""
    forms = [text]
    while "\\" in forms[-1] and len(forms) <= _MAX_ESCAPINGS:
        forms.append(_ESCAPES.sub(lambda found: scanstring(found[0] + '"', 0, False)[0], forms[-1]))
    # In JSON an escape is no text of its own, whereas `C:\new` in prose means what it says.
    return "\0".join(dict.fromkeys(forms[1:] if len(forms) > 1 and _is_json(text) else forms))


@remembered
def _spaced(text: str) -> str:
    return " ".join(_folded(text).split())


@remembered
def _numbers(text: str) -> str:
    """Each number once, between spaces of its own, so that 1200.5 is found in `1,200.50` and in `1 200,50`."""
    numbers = set()
    for sign, grouped, continental, plain in set(_compiled(_NUMBER).findall(_folded(text))):
        if "," in continental:
            continental = continental.replace(".", "").replace(",", ".")
        with suppress(ArithmeticError):
            numbers.add(_plain(Decimal(sign + (grouped.replace(",", "") or continental.replace(" ", "") or plain))))
    return "".join(f" {number} " for number in numbers)


def _plain(number: Decimal) -> str:
    digits = f"{number:f}" if number else "0"
    return digits.rstrip("0").removesuffix(".") if "." in digits else digits


def _is_json(text: str) -> bool:
    try:
        _decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def _occurs(wanted: str, text: str, budget: Budget, is_url: bool) -> bool:
    budget.spend(1)
    at, within = text.find(wanted), _compiled(_WITHIN).match
    while at >= 0:
        end = at + len(wanted)
        is_whole = not within(text, at) and not within(text, end)
        if is_whole and not (is_url and (_NO_URL_START.match(text, at) or text.startswith("@", end))):
            return True
        budget.spend(1 + len(wanted) // _CHARS_PER_STEP)
        at = text.find(wanted, at + 1)
    return False
