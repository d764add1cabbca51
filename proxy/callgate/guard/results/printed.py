"""Reads a value as Python prints it: literals, and the reprs of models, dates, enums and other objects among them.

`ast` refuses `<Color.RED: 1>` and Pydantic's `id=3 name='Bo'`, and forgets how a number was written.
"""

import re
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from callgate.guard.results.limits import Bare, Tally, UnreadableError

_TOKEN = re.compile(
    r"""\s*+(?:
        (?P<text>[bu]?(?:'[^'\\\n]*+(?:\\.[^'\\\n]*+)*+'|"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"))
      | (?P<keyword>[^\W\d]\w*+)=
      | (?P<call>[^\W\d][\w.]*+(?:\[[\w.]++\])?)\(
      | (?P<bare>-?\d++(?:\.\d++)?(?:e[-+]?\d++)?|-?[^\W\d][\w.]*+|\.\.\.)
      | (?P<enum><[^\W\d][\w.|]*+:[ ])
      | (?P<object><[^\W\d](?:[^<>\n]|<[^<>\n]*+>)*+>)
      | (?P<mark>[][(){},:>]|\Z)
    )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|(.))")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_STEPS_PER_VALUE = 2
_CLOSING = {"[": "]", "(": ")", "{": "}"}
# Their arguments are parts of one value: the 13 of a date is no id.
_MOMENTS: dict[str, Any] = {"datetime": datetime, "date": date, "time": time}
_MEASURES = {"timedelta", "timezone", "tzoffset", "tzinfo", "relativedelta", "struct_time", "range", "fraction"}


def read_printed(text: str, tally: Tally) -> Any:
    """A model comes back as a dict of its fields, a wrapper such as `UUID('…')` as its content, a date as ISO text."""
    parser = _Parser(text, tally)
    value = parser.fields() if parser.kind == "keyword" else parser.value(0)
    if parser.token or isinstance(value, Bare):
        raise UnreadableError
    return value


class _Parser:
    def __init__(self, text: str, tally: Tally) -> None:
        self._text, self._tally, self._at = text, tally, 0
        self.kind, self.token = "", ""
        self._take()

    def fields(self) -> dict[str, Any]:
        """What `str` makes of a Pydantic model."""
        fields = {}
        while self.kind == "keyword":
            name = self._take()
            fields[name] = self.value(1)
        return fields

    def value(self, depth: int) -> Any:
        self._tally.add(depth, 1, _STEPS_PER_VALUE)
        kind, token = self.kind, self._take()
        if kind == "text":
            inner = token.lstrip("bu")[1:-1]
            return _ESCAPE.sub(_unescaped, inner) if "\\" in inner else inner
        if kind == "bare":
            return Bare(token)
        if kind == "object":
            return None
        if kind == "enum":
            value = self.value(depth + 1)
            self._expect(">")
            # A number behind a name says nothing, and could pass for an id.
            return token[:-2].rpartition(".")[2] if isinstance(value, Bare) else value
        if kind == "call":
            return _constructed(token, *self._members(")", depth))
        if token not in _CLOSING:
            raise UnreadableError
        items, named = self._members(_CLOSING[token], depth)
        if named and (items or token != "{"):
            raise UnreadableError
        return named if token == "{" and not items else items

    def _members(self, closing: str, depth: int) -> tuple[list[Any], dict[str, Any]]:
        items, named = [], {}
        while self.token != closing:
            if self.kind == "keyword":
                name = self._take()
                named[name] = self.value(depth + 1)
            else:
                item = self.value(depth + 1)
                if self.token == ":" and closing == "}":
                    self._take()
                    named[str(item)] = self.value(depth + 1)
                else:
                    items.append(item)
            if self.token != closing:
                self._expect(",")
        self._take()
        return items, named

    def _expect(self, mark: str) -> None:
        if self._take() != mark:
            raise UnreadableError

    def _take(self) -> str:
        taken = self.token
        if not (found := _TOKEN.match(self._text, self._at)):
            raise UnreadableError
        self.kind = found.lastgroup or ""
        self.token, self._at = found[self.kind], found.end()
        return taken


def _constructed(name: str, items: list[Any], named: dict[str, Any]) -> Any:
    kind = name.rpartition(".")[2].lower()
    if kind in _MOMENTS and items and all(isinstance(item, Bare) for item in items):
        with suppress(ValueError, TypeError, OverflowError):
            return _MOMENTS[kind](*map(int, items)).isoformat()
        return None
    if kind in _MEASURES:
        return None
    if named:
        return [*items, named] if items else named
    return items[0] if len(items) == 1 else items


def _unescaped(found: re.Match[str]) -> str:
    code = found[1] or found[2] or found[3]
    return chr(int(code, 16)) if code else _ESCAPED.get(found[4], found[0])
