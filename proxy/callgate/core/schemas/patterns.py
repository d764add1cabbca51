"""A schema's regular expressions: respelling them for the validator's engine, and what compiling one costs."""

import re

# Letters, marks and digits of any script, as whole blocks without those of punctuation, symbols and emoji.
# Unicode's exact class takes 25 times as long to compile, and again for each repetition of a count such as {1,255}.
_WORD = (
    "0-9A-Z_-_a-z\xaa-\xaa\xb2-\xb3\xb5-\xb5\xb9-\xba\xc0-\xd6\xd8-\xf6\xf8-\u1fff\u200c-\u200d\u2c00-\u2dff\u3005-\u3007"
    "\u3021-\ud7ff\uf900-\ufdff\ufe70-\ufefc\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uffdc"
    "\U00010000-\U0001efff\U00020000-\U0003ffff"
)
_NOT_WORD = "".join(
    rf"\u{{{start:x}}}-\u{{{end:x}}}"
    for start, end in zip(
        [0, *(0xE000 if last == "\ud7ff" else ord(last) + 1 for last in _WORD[2::3])],
        [*(ord(first) - 1 for first in _WORD[::3]), 0x10FFFF],
        strict=True,
    )
)
_WIDE = {r"\w": f"[{_WORD}]", r"\d": r"\p{Nd}"}
_WIDE_IN_SET = {**_WIDE, r"\w": _WORD}
_WIDE_IN_NEGATED_SET = {r"\W": _NOT_WORD}

_ESCAPE = re.compile(r"\\[pP](?:\{[^}]{0,80}\}|.)|\\[ux]\{\w{0,8}\}|\\.", re.DOTALL)
_TOKEN = re.compile(
    rf"\[(?:\\.|[^\]])++\]?|\{{(?P<least>\d{{1,9}})(?:,(?P<most>\d{{0,9}}))?\}}|{_ESCAPE.pattern}|.",
    re.DOTALL,
)
_NONSTANDARD = re.compile(r"\\[dws]-(?!\])|\\.|\(\?P<|\{,(?=\d+\})|\[\^\]", re.DOTALL)
_STANDARD = {r"\A": "^", r"\Z": "$", r"\z": "$", "(?P<": "(?<", "{,": "{0,", "[^]": r"[\s\S]"}
_POSIX_CLASSES = {
    "alpha": "A-Za-z",
    "alnum": "0-9A-Za-z",
    "digit": "0-9",
    "xdigit": "0-9A-Fa-f",
    "lower": "a-z",
    "upper": "A-Z",
    "word": "0-9A-Z_a-z",
    "blank": r" \t",
    "space": r" \t-\r",
    "punct": r"!-/:-@\x5b-`\x7b-~",
    "graph": "!-~",
    "print": " -~",
    "ascii": r"\x00-\x7f",
}
_POSIX_CLASS = re.compile(rf"(?<!\\)\[:({'|'.join(_POSIX_CLASSES)}):\]")
_IGNORES_CASE = re.compile(r"\(\?[a-zA-Z]*i")

# The engine copies an atom for each repetition. These are steps for one copy.
_PROPERTY_STEPS = 500
_CLASS_STEPS = 15
_DIGIT_STEPS = 45
# Ignoring case, it goes through every character of a set, once.
_FOLDING_STEPS = 7000


def without_posix_classes(pattern: str) -> str:
    """Spells out `[[:alpha:]]`, which pydantic and Go know, and the strict grammar takes for a set and a bracket."""
    return _POSIX_CLASS.sub(lambda found: _POSIX_CLASSES[found[1]], pattern)


def portable(pattern: str) -> str:
    """Respells what Python and browsers accept but the strict grammar does not: `[\\w-.]`, `\\_`, `\\Z`, `{,3}`."""

    def respell(found: re.Match[str]) -> str:
        piece = found[0]
        if piece in _STANDARD:
            return _STANDARD[piece]
        if len(piece) == 3:
            return piece[:2] + r"\x2d"
        return piece if piece[1].isalnum() or not piece.isascii() else rf"\x{ord(piece[1]):02x}"

    return _NONSTANDARD.sub(respell, pattern)


def widened(pattern: str) -> str:
    """Lets `\\w` and `\\d` take any script, as they do for Python and pydantic.

    They are ASCII in JavaScript, and the tool may be written in either. So a class keeps the reading that takes more.
    """

    def widen(token: re.Match[str]) -> str:
        wide = _WIDE_IN_NEGATED_SET if token[0].startswith("[^") else _WIDE_IN_SET if token[0][0] == "[" else _WIDE
        return _ESCAPE.sub(lambda escape: wide.get(escape[0], escape[0]), token[0])

    return _TOKEN.sub(widen, pattern)


def as_written(pattern: str) -> str:
    """Undoes `widened`."""
    for name, wide in (*_WIDE.items(), *_WIDE_IN_SET.items(), *_WIDE_IN_NEGATED_SET.items()):
        pattern = pattern.replace(wide, name)
    return pattern


def without_counts(pattern: str) -> str:
    """A pattern that is valid if this one is, and much quicker to compile."""

    def is_count(token: re.Match[str]) -> bool:
        return bool(token["least"]) and int(token["least"]) <= int(token["most"] or token["least"])

    return _TOKEN.sub(lambda token: "{1}" if is_count(token) else token[0], pattern)


def compile_steps(pattern: str) -> int:
    """An estimate, from above, of the microseconds that compiling it takes."""
    groups, last, once = [0], 0, 100 + 10 * len(pattern)
    folds = _IGNORES_CASE.search(pattern) is not None
    for token in _TOKEN.finditer(pattern):
        text = token[0]
        if text == "(":
            groups.append(1)
            continue
        if text in "?*+":
            continue
        if token["least"]:
            copies = max(int(token["most"] or 0), int(token["least"]), 1)
            groups[-1] += last * (copies - 1)
            last = min(last * copies, 10**12)
            continue
        last = groups.pop() if text == ")" and len(groups) > 1 else _atom_steps(text)
        groups[-1] += last
        once += _FOLDING_STEPS * (folds and len(text) > 2 and ("\\" in text or not text.isascii()))
    return once + sum(groups)


def _atom_steps(atom: str) -> int:
    escapes = _ESCAPE.findall(atom)
    if any(escape[1] in "pP" and escape != r"\p{Nd}" for escape in escapes):
        return _PROPERTY_STEPS + len(atom)
    is_wide = atom == "." or atom.startswith("[^") or any(escape[1] in "sSWD" for escape in escapes)
    return 1 + len(atom) // 3 + _CLASS_STEPS * is_wide + _DIGIT_STEPS * (r"\p{Nd}" in escapes)
