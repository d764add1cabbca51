"""YAML text to JSON values.

Values are built from the parser's events, so limits hold before anything is expanded. Plain scalars follow YAML 1.2:
`no`, `on`, `2027-03-05` and `1:30` are text. So are `010` and `.nan`, which as numbers would lose what was written.
Keys are always text.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import yaml

from callgate.core import strictjson
from callgate.core.yamlfile import slips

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
_FAST_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_QUOTE_IT = "put the value in quotes"
_HINTS = {
    "mapping values are not allowed": f"check the indentation, or {_QUOTE_IT} if it holds `: `",
    "while scanning an alias": f"{_QUOTE_IT} if it starts with `*`",
    "unknown escape character": "use single quotes around text with backslashes",
    "while scanning a quoted scalar": "a closing quote is missing",
    "while parsing a block": f"check the indentation, or {_QUOTE_IT} if only a part of it is quoted",
    "while parsing a flow": "a comma or a closing bracket is missing",
    "could not find expected ':'": "a key needs a colon and a space after it",
    "character '`'": "remove the ``` lines around it, or put the value in quotes",
    "cannot start any token": _QUOTE_IT,
}


class ParseError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line
        self.message = message


def parse(text: str) -> Any:
    # YAML is not quite a superset of JSON: tabs, long keys and some characters differ.
    with suppress(strictjson.MalformedError):
        return strictjson.loads(text, MAX_DEPTH)
    if comment := slips.json_comment(text):
        raise ParseError(*comment)
    with suppress(yaml.YAMLError):
        return _Builder(text, _FAST_LOADER).document()
    try:
        # The slow parser reads surrogate escapes, and explains itself better.
        return _Builder(_untabbed(text), yaml.SafeLoader).document()
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ParseError(line, f"the control character U+{error.character:04X} is not allowed; remove it") from None
    except (ValueError, OverflowError):
        raise ParseError(1, "an escape or a directive holds a number that is out of range") from None


def line_of(text: str, where: Sequence[str | int]) -> int:
    for loader in (_FAST_LOADER, yaml.SafeLoader):
        with suppress(yaml.YAMLError, ParseError):
            builder = _Builder(_untabbed(text), loader)
            builder.document()
            places = (tuple(where[:length]) for length in range(len(where), -1, -1))
            return next((builder.lines[place] for place in places if place in builder.lines), 1)
    return 1


def _untabbed(text: str) -> str:
    return text.replace("\t", " ") if text.lstrip().startswith(("{", "[")) else text


def _explained(error: yaml.MarkedYAMLError, text: str) -> ParseError:
    said = f"{error.context or ''} {error.problem or ''}"
    unclosed = any(start in said for start in ("quoted scalar", "simple key")) or "<stream end>" in said
    mark = (error.context_mark if unclosed else None) or error.problem_mark
    line = mark.line + 1 if mark else 1
    if "'\\t'" in said:
        return ParseError(line, "YAML does not allow a tab here; use spaces")
    hint = next((f"; {hint}" for sign, hint in _HINTS.items() if sign in said), "")
    return ParseError(min(line, text.rstrip().count("\n") + 1), f"this is not valid YAML ({error.problem}){hint}")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.style or event.tag:
        return strictjson.well_formed(text)
    if mistake := slips.curly_quotes(text):
        raise ParseError(_line(event), mistake)
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) and math.isfinite(float(text)) else text


class _Builder:
    def __init__(self, text: str, loader: Any) -> None:
        self.lines: dict[tuple[str | int, ...], int] = {}
        self._events: Iterator[Any] = yaml.parse(text, loader)
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # value, size, height
        self._size = 0
        self._aliased_size = 0
        self._deepest = 0

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(next(self._events), ())
                if found is not None and value is not None:
                    raise ParseError(_line(event), "a second document starts here; remove the `---`")
                found = found if value is None else value
        return found

    def _value(self, event: Any, where: tuple[str | int, ...]) -> Any:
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
            raise ParseError(_line(event), f"this is nested more than {MAX_DEPTH} levels deep")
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

    def _mapping(self, where: tuple[str | int, ...]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        seen: dict[str, int] = {}
        for event in self._members():
            if not isinstance(event, yaml.ScalarEvent) or event.tag not in (None, _TEXT_TAG):
                raise ParseError(_line(event), "a key must be text; put it in quotes if it starts with `*` or `!`")
            key = strictjson.well_formed(event.value)
            if not event.style and (mistake := slips.curly_quotes(key)):
                raise ParseError(_line(event), mistake)
            if key in seen:
                message = f"duplicate key `{strictjson.cut(key)}`, first given on line {seen[key]}; merge the two"
                raise ParseError(_line(event), message)
            seen[key] = self.lines[(*where, key)] = _line(event)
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
