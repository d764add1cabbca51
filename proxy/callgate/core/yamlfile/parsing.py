"""A file's bytes as JSON values with their lines. The parser gets the bytes as they are, so damage is never hidden.

YAML values are built from the parser's events, so limits hold before anything is expanded. Plain scalars follow
YAML 1.2: `no`, `on`, `2027-03-05` and `1:30` are text. So are `010` and `.nan`, which as numbers would lose what was
written. Keys are always text.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

from callgate.core import strictjson
from callgate.core.text import decoded
from callgate.core.yamlfile import Location

MAX_DEPTH = 100
# What aliases may add to a document, counting one for a value and one for each character of text.
MAX_ALIASED_SIZE = 2_000_000

_WORDS = {
    spelling: value
    for word, value in {"": None, "~": None, "null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,400})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_TEXT_TAG = "tag:yaml.org,2002:str"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_QUOTE_IT = "put the value in quotes"
_NO_TABS = "YAML does not allow a tab here; use spaces"
_NO_COMMENT = "`//` or `/*` starts no comment in JSON or YAML; remove it"
_NO_FENCE = "remove the ``` lines around the file"
_NOT_UTF8 = "this is not UTF-8; save the file as UTF-8"
_ZERO_BYTES = "the file holds zero bytes here; restore it if it is damaged, or else save it as UTF-8"
# As a failed `command > file` leaves it. Taken as a policy, it would protect nothing.
_EMPTY = "the file is empty; to ask for the defaults, write `version: 1`"
_TOO_DEEP = f"this is nested more than {MAX_DEPTH} levels deep"
_HINTS = {
    "mapping values are not allowed": f"check the indentation, or {_QUOTE_IT} if it holds `: `",
    "while scanning an alias": f"{_QUOTE_IT} if it starts with `*`",
    "unknown escape character": "use single quotes around text with backslashes",
    "invalid Unicode character escape": "write the character itself, or name a JSON file `.json`",
    "tab character": _NO_TABS,
    "while scanning a quoted scalar": "a closing quote is missing",
    "while parsing a block": f"check the indentation, or {_QUOTE_IT} if only a part of it is quoted",
    "while parsing a flow": "a comma or a closing bracket is missing",
    "could not find expected ':'": "a key needs a colon and a space after it",
    "cannot start any token": _QUOTE_IT,
}
_COMMENT = re.compile(r"""(?:^|[,"{}\[\]])\s*(?://|/\*)""")
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*+:)?|[{}\[\]\n]|[^\s"{}\[\],]++')
# What word processors and input methods type in the indentation, after a list's dash or after a key.
_KEY = r"""[A-Za-z0-9_*.'"-]++"""
_LOOKALIKE = re.compile(rf"[ -]*+(?:(?:{_KEY}: *+)?([\xa0\u2000-\u200b\u202f\u3000])|{_KEY}(：))")
_CURLY = re.compile("[“”„][^“”]*[“”]?|‘[^‘’]*’?")


class ParseError(Exception):
    """A file cannot be parsed, from this line on."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line
        self.message = message


def parse_yaml(content: bytes) -> tuple[Any, dict[Location, int]]:
    builder = _Builder(content)
    try:
        data = builder.document()
    except yaml.MarkedYAMLError as error:
        raise _explained(error, _text_lines(content)) from None
    except yaml.reader.ReaderError as error:
        message = f"the control character U+{error.character:04X} is not allowed; remove it"
        message = _NOT_UTF8 if "not allowed" not in error.reason else message if error.character else _ZERO_BYTES
        raise ParseError(len(_text_lines(content[: error.position])), message) from None
    if data is None and not "".join(_text_lines(content)).strip():
        raise ParseError(1, _EMPTY)
    return data, builder.lines


def parse_json(content: bytes) -> tuple[Any, dict[Location, int]]:
    try:
        data = json.loads(content)
    except UnicodeDecodeError as error:
        raise ParseError(len(_text_lines(content[: error.start])), _NOT_UTF8) from None
    except json.JSONDecodeError as error:
        causes = {"\0": _ZERO_BYTES, "/": _NO_COMMENT, "`": _NO_FENCE} if error.doc.strip() else {"": _EMPTY}
        if error.doc[: error.pos].rstrip().endswith(","):
            causes |= dict.fromkeys("]}", "JSON allows no comma before a closing bracket; remove it")
        invalid = f"this is not valid JSON ({error.msg.removesuffix(' at')}); if it is YAML, name the file `.yaml`"
        raise ParseError(error.lineno, causes.get(error.doc[error.pos : error.pos + 1], invalid)) from None
    except (RecursionError, ValueError) as error:
        raise ParseError(1, _TOO_DEEP if isinstance(error, RecursionError) else "a number is too long") from None
    lines = _json_lines("\n".join(_text_lines(content)))
    return strictjson.well_formed_value(data), lines


def lookalike(content: bytes, refused_line: int) -> tuple[int, str] | None:
    """A character that only looks like YAML's, as the likely cause of a refusal. It can lie lines before that."""
    for number, line in enumerate(_text_lines(content)[:refused_line], 1):
        if found := _LOOKALIKE.match(line):
            if found[2]:
                return number, "the full-width `：` is not a colon to YAML; type `:` and a space"
            return number, f"a no-break or other special space (U+{ord(found[1]):04X}) is no space to YAML; retype it"
    return None


def _text_lines(content: bytes) -> list[str]:
    """For line numbers and hints. No value is read from them."""
    return re.split(r"\r\n?|\n", decoded(content))


def _json_lines(text: str) -> dict[Location, int]:
    """The line of each value of valid JSON. It refuses what `json` lets pass: a repeated key, NaN and great depth."""
    lines: dict[Location, int] = {}
    path: list[str | int] = []  # in a list it ends with the last item's index, in an object with the last key
    line = 1
    for token in _JSON_TOKEN.finditer(text):
        if token[2]:
            path[-1] = strictjson.well_formed(json.loads(token[1]))
            _note_key(lines, tuple(path), line)
        elif token[0] in "]}":
            path.pop()
        elif token[0] != "\n":
            if path and isinstance(path[-1], int):
                path[-1] += 1
            lines.setdefault(tuple(path), line)
            if len(path) > MAX_DEPTH:
                raise ParseError(line, _TOO_DEEP)
            if token[0] in "[{":
                path.append(-1 if token[0] == "[" else "")
            elif isinstance(value := json.loads(token[0]), float) and not math.isfinite(value):
                raise ParseError(line, f"{strictjson.cut(token[0])} is not a finite number")
        line += token[0].count("\n")
    return lines


def _note_key(lines: dict[Location, int], where: Location, line: int) -> None:
    if where in lines:
        key = strictjson.cut(str(where[-1]))
        raise ParseError(line, f"duplicate key `{key}`, first given on line {lines[where]}; merge the two")
    lines[where] = line


def _explained(error: yaml.MarkedYAMLError, text_lines: list[str]) -> ParseError:
    said = f"{error.context or ''} {error.problem or ''}"
    last = len("\n".join(text_lines).rstrip().split("\n"))
    at_end = error.problem_mark is not None and error.problem_mark.line >= last
    unclosed = at_end or any(start in said for start in ("scanning a quoted scalar", "simple key"))
    mark = (error.context_mark if unclosed else None) or error.problem_mark
    line = min(mark.line + 1, last) if mark else 1
    if "nesting depth" in said:
        return ParseError(line, _TOO_DEEP)
    if mark and text_lines[line - 1][mark.column : mark.column + 1] == "\t":
        return ParseError(line, _NO_TABS)
    if text_lines[line - 1].startswith("```"):
        return ParseError(line, _NO_FENCE)
    for near in (line, line - 1):
        if near and _COMMENT.search(text_lines[near - 1]):
            return ParseError(near, _NO_COMMENT)
    hint = next((f"; {hint}" for sign, hint in _HINTS.items() if sign in said), "")
    return ParseError(line, f"this is not valid YAML ({error.problem}){hint}")


def _check_unquoted(event: Any) -> None:
    """Refuses what YAML would keep as part of the text, so that a pattern or a name silently matched nothing."""
    if _CURLY.fullmatch(event.value):
        message = "curly quotes do not quote in YAML; type straight ones, or put those round them if they are meant"
        raise ParseError(_line(event), message)
    if event.value.startswith(("//", "/*")) and ('"' in event.value or event.end_mark.line > event.start_mark.line):
        raise ParseError(_line(event), _NO_COMMENT)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.style or event.tag:
        return text
    _check_unquoted(event)
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) and math.isfinite(float(text)) else text


class _Builder:
    """Builds one document's value from the parser's events."""

    def __init__(self, content: bytes) -> None:
        self.lines: dict[Location, int] = {}
        self._events: Iterator[Any] = yaml.parse(content, _LOADER)
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # value, size, height
        self._size = 0
        self._aliased_size = 0
        self._deepest = 0

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                first = next(self._events)
                if found is None:
                    found = self._value(first, ())
                elif not isinstance(first, yaml.ScalarEvent) or _scalar(first) is not None:
                    raise ParseError(_line(event), "a second document starts here; remove the `---`")
        return found

    def _value(self, event: Any, where: Location) -> Any:
        self.lines.setdefault(where, _line(event))
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, len(where))
        if event.tag not in (None, _TEXT_TAG):
            raise ParseError(_line(event), f"a value that starts with `!` is a YAML tag; {_QUOTE_IT}")
        size_before, deepest_before = self._size, self._deepest
        self._deepest = 0
        self._reach(event, len(where))
        self._size += 1
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*where, index)) for index, item in enumerate(self._members())]
        else:
            value = self._mapping(where)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size_before, self._deepest - len(where))
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _reach(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise ParseError(_line(event), _TOO_DEEP)
        self._deepest = max(self._deepest, depth)

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            message = f"`*{event.anchor}` names no earlier anchor; {_QUOTE_IT} if it is meant as text"
            raise ParseError(_line(event), message)
        value, size, height = self._anchors[event.anchor]
        self._reach(event, depth + height)
        self._size += size
        self._aliased_size += size
        if self._aliased_size > MAX_ALIASED_SIZE:
            raise ParseError(_line(event), f"aliases expand to more than {MAX_ALIASED_SIZE:,} characters")
        return value

    def _mapping(self, where: Location) -> dict[str, Any]:
        found: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._members():
            if not isinstance(event, yaml.ScalarEvent) or event.tag not in (None, _TEXT_TAG):
                raise ParseError(_line(event), "a key must be text; put it in quotes if it starts with `*` or `!`")
            key = event.value
            if not event.style:
                _check_unquoted(event)
            _note_key(self.lines, (*where, key), _line(event))
            self._size += len(key)
            value = self._value(next(self._events), (*where, key))
            if key == "<<" and not event.style:
                merged = _merged(value, _line(event))
            else:
                found[key] = value
        return merged | found


def _merged(value: Any, line: int) -> dict[str, Any]:
    sources = value if isinstance(value, list) else [value]
    if not all(isinstance(source, dict) for source in sources):
        raise ParseError(line, "`<<` takes a mapping or a list of mappings")
    return {key: item for source in reversed(sources) for key, item in source.items()}
