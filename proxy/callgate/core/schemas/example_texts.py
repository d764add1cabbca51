"""Strings for a schema's format, pattern and length."""

import re
import string
import warnings
from collections.abc import Iterator
from contextlib import suppress
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from callgate.core.schemas.shape import Node

_MAX_CHARS = 10_000
_VARIANTS = 28
_FORMATS = {
    "date": "2027-03-{:02}",
    "date-time": "2027-03-{:02}T09:00:00Z",
    "time": "09:{:02}:00Z",
    "duration": "PT{}H",
    "idn-email": "user{}@example.com",
    "idn-hostname": "host{}.example.com",
    "ipv4": "192.0.2.{}",
    "ipv6": "2001:db8::{}",
    "iri": "https://example.com/{}",
    "url": "https://example.com/{}",
    "uuid": "00000000-0000-4000-8000-{:012}",
    "json-pointer": "/{}",
    "relative-json-pointer": "{}",
}
_ALPHABET = string.ascii_lowercase + string.digits + string.ascii_uppercase + string.punctuation + " "
_CATEGORIES = {"DIGIT": r"\d", "NOT_DIGIT": r"\D", "WORD": r"\w", "NOT_WORD": r"\W", "SPACE": r"\s", "NOT_SPACE": r"\S"}
_CLASSES = {r"\p{L}": "a", r"\p{Ll}": "a", r"\p{Lu}": "A", r"\p{N}": "1", r"\p{Nd}": "1"}


def texts(node: Node) -> Iterator[str]:
    shortest = min(int(node.get("minLength", 0)), _MAX_CHARS)
    longest = min(int(node.get("maxLength", _MAX_CHARS)), _MAX_CHARS)
    if node.get("format") in _FORMATS:
        yield from (_FORMATS[node["format"]].format(number) for number in range(1, _VARIANTS))
    elif "pattern" in node:
        with suppress(re.error, OverflowError):
            tree = _parsed(node["pattern"])
            for variant, repeats in enumerate((1, shortest, 0, shortest // 2, *range(2, _VARIANTS))):
                yield _spell(tree, repeats, variant // 4).ljust(shortest, "a")
    for number in range(1, _VARIANTS):
        yield f"example{number if number > 1 else ''}".ljust(shortest, "x")[-longest:] if longest else ""


def _parsed(pattern: str) -> Any:
    pattern = re.sub(r"\\[pP]\{\w+\}", lambda found: _CLASSES.get(found[0], "~"), pattern)
    with warnings.catch_warnings(action="ignore"):
        return _parser.parse(re.sub(r"\(\?<(?![=!])", "(?P<", pattern))


def _spell(tree: Any, repeats: int, variant: int) -> str:
    """Text that follows a parsed pattern, taking each repetition `repeats` times where its bounds allow."""
    text = ""
    for operation, operand in tree:
        name = str(operation)
        if name == "LITERAL":
            text += chr(operand)
        elif name in ("ANY", "NOT_LITERAL"):
            text += "b" if operand == ord("a") else "a"
        elif name == "IN":
            text += _member(operand, variant)
        elif name == "BRANCH":
            text += _spell(operand[1][variant % len(operand[1])], repeats, variant)
        elif name == "SUBPATTERN":
            text += _spell(operand[3], repeats, variant)
        elif name.endswith("_REPEAT"):
            piece = _spell(operand[2], repeats, variant)
            text += piece * min(max(operand[0], min(repeats, operand[1])), _MAX_CHARS // (len(piece) or 1))
    return text[:_MAX_CHARS]


def _member(items: list[tuple[Any, Any]], variant: int) -> str:
    ranges = [
        (item, item) if str(kind) == "LITERAL" else item for kind, item in items if str(kind) in ("LITERAL", "RANGE")
    ]
    classes = [_CATEGORIES[str(item).removeprefix("CATEGORY_")] for kind, item in items if str(kind) == "CATEGORY"]
    negated = str(items[0][0]) == "NEGATE"

    def is_listed(char: str) -> bool:
        return any(low <= ord(char) <= high for low, high in ranges) or any(re.match(each, char) for each in classes)

    fitting = [char for char in _ALPHABET + "".join(chr(low) for low, _ in ranges) if is_listed(char) != negated]
    return fitting[variant % len(fitting)] if fitting else "é"
