"""Values as both engines take them, and the tests that compare columns with them."""

from collections.abc import Mapping
from typing import TypeAlias, TypeVar

from callgate.core.strictjson import well_formed

# PostgreSQL indexes at most 2,700 bytes a row, and a character may take four.
_NAME_CHARS = 250

_Value = TypeVar("_Value")
# A condition on a column: one value, or any of several. None and () set no condition.
AnyOf: TypeAlias = _Value | tuple[_Value, ...] | None


def storable(text: str) -> str:
    """A text without lone surrogates, which neither engine takes, and without NUL, which PostgreSQL refuses."""
    return well_formed(text).replace("\0", "\ufffd")


def name(text: str) -> str:
    if len(text) <= _NAME_CHARS and text.isprintable():
        return text
    return storable(text[:_NAME_CHARS])


def count(number: int) -> int:
    """A count of tokens as it is stored. An upstream may report any number, and sums must not overflow."""
    return number if 0 <= number < 1 << 32 else 0


def listed(wanted: AnyOf[_Value]) -> tuple[_Value, ...]:
    return wanted if isinstance(wanted, tuple) else () if wanted is None else (wanted,)


def all_of(tests: Mapping[str, object]) -> tuple[str, tuple[object, ...]]:
    """One SQL condition and its parameters, from tests such as `run = ?`, each with its `AnyOf`. It may be empty."""
    given = {test: values for test, wanted in tests.items() if (values := listed(wanted))}
    texts = [
        test if len(values) == 1 else test.replace("= ?", f"in ({', '.join('?' * len(values))})")
        for test, values in given.items()
    ]
    return " and ".join(texts), tuple(value for values in given.values() for value in values)
