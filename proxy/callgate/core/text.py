"""Text from users and models, made safe to show."""

import re

# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNSAFE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_IN_LINE = re.compile(f"[\t\n{_UNSAFE}]")
_IN_TEXT = re.compile(f"[{_UNSAFE}]")


def printable(text: str, *, keep_lines: bool = False) -> str:
    """Writes as escapes whatever a terminal would obey."""
    if text.isprintable():
        return text
    return (_IN_TEXT if keep_lines else _IN_LINE).sub(lambda found: ascii(found[0])[1:-1], text)
