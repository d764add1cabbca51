"""Whether a value occurs in a text, as whole tokens and whatever its case.

A token is letters, digits and `_`, joined by an inner `-` or `.`. Scripts that are written without spaces have no
tokens to cut through, so each of their characters is a boundary.
"""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from json import JSONDecoder

from callgate.core.schemas import Budget
from callgate.core.strictjson import well_formed

# Thai and Lao, Hangul jamo, kana to the unified ideographs, Hangul, and the further ideographs.
_UNSPACED = "\u0e00-\u0eff\u1100-\u11ff\u3005-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af"
# Accents and the vowel signs of Indic scripts are parts of words, though `\w` leaves them out.
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_WITHIN = rf"(?<={_LETTER})[-.]?{_LETTER}|(?<={_LETTER}[-.]){_LETTER}"
_WITHIN_TOKEN = re.compile(_WITHIN)
_GROUPED = r"[1-9]\d{0,2}(?:,\d{3}){1,6}(?:\.\d+)?"
_CONTINENTAL = r"[1-9]\d{0,2}(?:(?: \d{3}){1,6}(?:[.,]\d+)?|(?:\.\d{3}){1,6},\d+)|\d+,\d\d?"
_NUMBER = re.compile(rf"(?=[-\d])(?!{_WITHIN})(-?)(?:({_GROUPED})|({_CONTINENTAL})|(\d+(?:\.\d+)?))(?!{_WITHIN})")
_ESCAPE = r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])'
# From an escape to the end of its string, so that a sentence is decoded in one go.
_ESCAPES = re.compile(rf'(?:{_ESCAPE}[^"\\]*+)++')
_decode = JSONDecoder(strict=False).decode
# JSON inside JSON inside JSON, as when an MCP result wraps an HTTP body.
_MAX_ESCAPINGS = 3
_CHARS_PER_STEP = 2000


def fold(text: str) -> str:
    return (text if text.isascii() else unicodedata.normalize("NFKC", well_formed(text))).casefold()


class Source:
    """A text in which values are looked for. Each form of it is made when first needed."""

    def __init__(self, text: str) -> None:
        self._text = text

    def has(self, value: str | float, budget: Budget) -> bool:
        if isinstance(value, str):
            words = fold(value).split()
            return _occurs(" ".join(words), self._spaced if len(words) > 1 else self._folded, budget)
        number = Decimal(str(value))
        return _occurs(f"{number:f}".removesuffix(".0"), self._folded, budget) or number in self._numbers

    @cached_property
    def _folded(self) -> str:
        forms = [self._text]
        while "\\" in forms[-1] and len(forms) <= _MAX_ESCAPINGS:
            forms.append(_ESCAPES.sub(lambda found: _decode(f'"{found[0]}"'), forms[-1]))
        # In JSON an escape is no text of its own, whereas `C:\new` in prose means what it says.
        return fold("\0".join(dict.fromkeys(forms[1:] if len(forms) > 1 and _is_json(self._text) else forms)))

    @cached_property
    def _spaced(self) -> str:
        return " ".join(self._folded.split())

    @cached_property
    def _numbers(self) -> set[Decimal]:
        """So that 1200.5 is found in `1,200.50` and in `1 200,50`."""
        numbers = set()
        for sign, grouped, continental, plain in set(_NUMBER.findall(self._folded)):
            if "," in continental:
                continental = continental.replace(".", "").replace(",", ".")
            with suppress(ArithmeticError):
                numbers.add(Decimal(sign + (grouped.replace(",", "") or continental.replace(" ", "") or plain)))
        return numbers


def _is_json(text: str) -> bool:
    try:
        _decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def _occurs(wanted: str, text: str, budget: Budget) -> bool:
    budget.spend(1 + len(text) // _CHARS_PER_STEP)
    at = text.find(wanted)
    while at >= 0:
        if not _WITHIN_TOKEN.match(text, at) and not _WITHIN_TOKEN.match(text, at + len(wanted)):
            return True
        budget.spend(1 + len(wanted) // _CHARS_PER_STEP)
        at = text.find(wanted, at + 1)
    return False
