"""Text from users and models: decoding it, making it safe to show, and the words for what is wrong with it."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from difflib import get_close_matches
from typing import AnyStr
from unicodedata import normalize

BOM = BOM_UTF8
# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNSAFE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_IN_LINE = re.compile(f"[\t\n{_UNSAFE}]")
_IN_TEXT = re.compile(f"[{_UNSAFE}]")
# Twice escaped is JSON inside JSON. There it takes two in a row, so that a Windows path stays as it is.
_ESCAPES = re.compile(r"(?:\\\\u[0-9a-fA-F]{4}){2,}|\\\\|(?:\\u[0-9a-fA-F]{4})+")

# JSON Schema's bounds, for a model's arguments and a user's files alike.
BOUNDS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have at least {} character(s)",
    "maxLength": "must have at most {} character(s)",
    "minItems": "must have at least {} item(s)",
    "maxItems": "must have at most {} item(s)",
    "minProperties": "must have at least {} key(s)",
    "maxProperties": "must have at most {} key(s)",
    "pattern": "must match the pattern {}",
    "uniqueItems": "must not repeat an item",
}


def without_bom(text: AnyStr) -> AnyStr:
    """Text or UTF-8 without the byte-order mark that Windows programs put first."""
    return text.removeprefix("\ufeff") if isinstance(text, str) else text.removeprefix(BOM)


def decoded(content: bytes) -> str:
    """A file's text, whether it was saved as UTF-8 or UTF-16, with or without a byte-order mark."""
    return content.decode(json.detect_encoding(content), "replace")


def printable(text: str, *, keep_lines: bool = False) -> str:
    """Writes as escapes whatever a terminal would obey."""
    if text.isprintable():
        return text
    return (_IN_TEXT if keep_lines else _IN_LINE).sub(lambda found: ascii(found[0])[1:-1], text)


def readable(text: str) -> str:
    """JSON text with letters in place of their escapes. An escape stays if it stands for what would not be seen."""

    def letters(found: re.Match[str]) -> str:
        if "u" not in found[0]:
            return found[0]
        plain: str = json.loads('"' + found[0].replace("\\\\", "\\") + '"')
        return "".join(one if one.isprintable() and one not in '"\\' else json.dumps(one)[1:-1] for one in plain)

    return _ESCAPES.sub(letters, text) if "\\u" in text else text


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """The end of a message, or nothing. Letter case and full-width forms count for no difference."""
    by_folded = {_folded(each): each for each in known}
    close = get_close_matches(_folded(word[:100]), by_folded, n=1, cutoff=cutoff)
    return f"; did you mean `{by_folded[close[0]]}`?" if close else ""


def _folded(word: str) -> str:
    return normalize("NFKC", word).casefold()
