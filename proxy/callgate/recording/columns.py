"""Values as both engines take them."""

from callgate.core.strictjson import well_formed

# PostgreSQL indexes at most 2,700 bytes a row, and a character may take four.
_NAME_CHARS = 250


def storable(text: str) -> str:
    """Neither engine takes a lone surrogate, and PostgreSQL takes no NUL."""
    return well_formed(text).replace("\0", "\ufffd")


def name(text: str) -> str:
    if len(text) <= _NAME_CHARS and text.isprintable():
        return text
    return storable(text[:_NAME_CHARS])


def count(number: int) -> int:
    """An upstream may report any number of tokens, and sums of them must not overflow."""
    return number if 0 <= number < 1 << 32 else 0
