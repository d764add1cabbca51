"""What word processors, input methods and other formats put in a file, and YAML would take for ordinary text.

Each function gives a line and a message, or a message alone, and None if it finds nothing.
"""

import re

_ODD_SPACES = "\xa0\u2000-\u200b\u202f\u3000"
# In the indentation, after a list's dash or after a key. Inside a value these are plain characters.
_KEY = r"""[A-Za-z0-9_*.'"-]++"""
_LOOKALIKE = re.compile(rf"[ -]*+(?:(?:{_KEY}: *+)?([{_ODD_SPACES}])|{_KEY}(：))")
_CURLY = re.compile("[“”„][^“”]*[“”]?|‘[^‘’]*’?")
# An unclosed string runs to the end, or each later quote would start another search of the rest.
_QUOTED_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*+"?|'[^'\n]*'|\#.*|(?<![^\s,"{}\[\]])(//|/\*)""")


def lookalike(text: str, refused_line: int) -> tuple[int, str] | None:
    """The likely cause of a refusal. It can lie lines before the place where the parser gives up."""
    for number, line in enumerate(text.split("\n")[:refused_line], 1):
        if found := _LOOKALIKE.match(line):
            if found[2]:
                return number, "the full-width `：` is not a colon to YAML; type `:` and a space"
            return number, f"a no-break or other special space (U+{ord(found[1]):04X}) is no space to YAML; retype it"
    return None


def curly_quotes(unquoted: str) -> str | None:
    """They would stay in the value, so that a pattern or an enum silently matches nothing."""
    if _CURLY.fullmatch(unquoted):
        return "curly quotes do not quote in YAML; type straight ones, or put those round them if they are meant"
    return None


def json_comment(text: str) -> tuple[int, str] | None:
    """In a list, YAML would join the comment and the next item into one text."""
    if text.lstrip().startswith(("{", "[", "//", "/*")):
        for found in _QUOTED_OR_COMMENT.finditer(text):
            if found[1]:
                line = text.count("\n", 0, found.start()) + 1
                return line, f"`{found[1]}` starts no comment in JSON or YAML; remove it, or use `#`"
    return None
