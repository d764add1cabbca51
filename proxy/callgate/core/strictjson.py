"""JSON that every reader takes the same way, and a lenient reading that keeps what a strict one would refuse."""

import json
import math
import re
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any

import msgspec

from callgate.core.text import without_bom

# Far beyond any real argument, and well inside the recursion limits of Python and of the validator.
MAX_DEPTH = 200
QUOTE_CHARS = 200

_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_ONE_KIND = bytes.maketrans(b"{}", b"[]")
_STEPS = {ord("["): 1, ord("]"): -1}
_QUICK_LEVELS = 16  # peeling this many innermost levels settles any ordinary document


class MalformedError(ValueError):
    """Says what is wrong, as the end of a sentence."""


class Ambiguous(dict[str, Any]):
    """An object that gave a key twice. It reads as the last value, and `dumps` writes it with both."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs

    def items(self) -> Iterable[tuple[str, Any]]:  # type: ignore[override]
        return self.pairs


def too_deep(data: bytes, limit: int = MAX_DEPTH, *, exactly: bool = False) -> bool:
    """Whether JSON is nested past the limit.

    Unless `exactly`, brackets inside strings can hide depth from a quick look, so parsers still catch `RecursionError`.
    """
    brackets = data.translate(_ONE_KIND, _NOT_BRACKETS)
    for peeled in range(1 if exactly else min(limit, _QUICK_LEVELS) + 1):
        if peeled + brackets.count(b"[") <= limit:
            return False
        if b"[" * limit in brackets:  # a tower, which peeling would not bring down
            break
        brackets = brackets.replace(b"[]", b"")
    steps = map(_STEPS.__getitem__, _STRING.sub(b"", data).translate(_ONE_KIND, _NOT_BRACKETS))
    return any(map(limit.__lt__, accumulate(steps)))


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise MalformedError(f"the key {quote(key)} is given twice")
            seen.add(key)
    return found


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise MalformedError(f"{cut(text)} is not a finite number")
    return number


def object_of(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The object with these members, `Ambiguous` if a key is repeated."""
    found = dict(pairs)
    return found if len(found) == len(pairs) else Ambiguous(pairs)


_STRICT = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=_finite, parse_float=_finite)
_LENIENT = json.JSONDecoder(object_pairs_hook=object_of)
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_decode, _encode = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode


def _read_quickly(data: bytes) -> Any:
    """The value, if msgspec reads it and it has no duplicate key. Otherwise None, and `json` has to read it.

    A key that is dropped takes its quotes along, so the value is written back with fewer.
    """
    try:
        value = _decode(data)
        return value if _encode(value).count(b'"') == data.count(b'"') and b"\\u0022" not in data else None
    except (ValueError, RecursionError):
        return None


def loads(text: str, max_depth: int = MAX_DEPTH) -> Any:
    """One value, with no duplicate keys, NaN or infinity."""
    if len(text) > max_depth and too_deep(text.encode(errors="replace"), max_depth):
        raise MalformedError(f"it is nested more than {max_depth} levels deep")
    try:
        return _read_quickly(text.encode(errors="surrogatepass")) or _STRICT.decode(text)
    except json.JSONDecodeError as error:
        raise MalformedError(f"{error.msg.removesuffix(' at').lower()} at character {error.pos + 1}") from None
    except MalformedError:
        raise
    except RecursionError:
        raise MalformedError("it is nested too deeply") from None
    except ValueError:
        raise MalformedError("a number has too many digits") from None


def loads_lenient(data: bytes) -> Any:
    """What a client's parser would read. Objects with duplicate keys come back as `Ambiguous`."""
    try:
        return _read_quickly(data) or _LENIENT.decode(without_bom(data).decode(errors="replace"))
    except RecursionError:
        raise MalformedError("it is nested too deeply") from None
    except ValueError as error:
        raise MalformedError(f"it is not JSON ({error})") from None


def loads_fast(data: bytes | msgspec.Raw) -> Any:
    """For JSON whose duplicate keys do not matter. msgspec refuses lone surrogates, which clients do send."""
    try:
        return _decode(data)
    except (ValueError, RecursionError):
        return loads_lenient(bytes(data))


def dumps(value: object) -> str:
    """Compact JSON that is always valid Unicode: a lone surrogate is written as its escape."""
    text = _ENCODER.encode(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def encode(value: object) -> bytes:
    return _ENCODER.encode(value).encode(errors="backslashreplace")


def well_formed(text: str) -> str:
    """Joins surrogate pairs and puts U+FFFD for lone halves, on which SQLite and the validator raise."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def map_scalars(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of a JSON value with `change` applied to every key and scalar. Tuples come back as lists."""
    if isinstance(value, dict):
        return {change(key): map_scalars(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_scalars(item, change) for item in value]
    return change(value)


def well_formed_value(value: Any) -> Any:
    """A copy of a JSON value in which every key and string is `well_formed`."""
    return map_scalars(value, lambda scalar: well_formed(scalar) if isinstance(scalar, str) else scalar)


def cut(text: str, limit: int = QUOTE_CHARS) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def quote(value: object) -> str:
    """A value as it appears in a message."""
    return cut(dumps(value))
