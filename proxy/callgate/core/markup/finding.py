"""Finds call markup in a reply's text, whole or as it streams."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from msgspec import Struct

from callgate.core import schemas, strictjson
from callgate.core.calls import Call, Tool
from callgate.core.markup.families import FAMILIES, MARKUPS, OPENINGS, Family, MarkupCall, Untyped, raw_json

_FENCE_START = re.compile(r"(`{3,9}|~{3,9})[\w+-]{0,20}")
_FENCE = re.compile(rf"{_FENCE_START.pattern}(.*)\1", re.DOTALL)
_MAY_BE_WHOLE = re.compile(r"\s*[`~{\[]")
_HEAD_CHARS = 400
_NAME = re.compile(r"\s*([\w.-]*)")
_OPENING = re.compile("|".join(map(re.escape, OPENINGS)))
_LONGEST = max(map(len, OPENINGS))

# How a reply starts, without its white space, if the whole of it is calls: raw JSON, or markup inside one fence.
_JSON_KEYS = ("name", "arguments", "parameters", "type", "id", "function")
_JSON_STARTS = tuple(f'{bracket}{{"{key}"' for bracket in ("", "[") for key in _JSON_KEYS)
# With white space gone, the letters that start an opening read as part of the fence's language.
_FENCED_STARTS = (*_JSON_STARTS, *(re.sub(r"^\w+| ", "", opening) for opening in OPENINGS))


@cache
def _prefixes(*texts: str) -> frozenset[str]:
    return frozenset(text[:length] for text in texts for length in range(len(text)))


_PARTIAL_OPENINGS = _prefixes(*OPENINGS)


@cache
def _landmarks() -> re.Pattern[str]:
    """Matches the opening of each markup, as the group of its number, and what makes text code."""
    openings = "|".join(rf"({re.escape(markup.opening)})(?=\s*+(?:{markup.then}))" for markup in MARKUPS)
    firsts = re.escape("".join({opening[0] for opening in OPENINGS}))
    fence = r"^[ ]{0,8}(?P<fence>`{3,}+(?=[^`\n]*+$)|~{3,})"
    span = r"(?P<span>(?<!`)`++(?:[^`\n]*+|[<\[][^`]*+)`++)"
    return re.compile(f"(?=[{firsts}])(?:{openings})|{fence}|{span}", re.MULTILINE)


class Leak(Struct, frozen=True):
    """The calls that a text holds as markup."""

    family: Family  # of the first markup
    calls: tuple[Call, ...]  # with empty ids
    text: str  # without the markup that was read
    complete: bool = True  # False if some markup could not be read; it and all after it stay in `text`


def find_calls(text: str, tools: Mapping[str, Tool], families: Collection[Family] = FAMILIES) -> Leak | None:
    """The calls written in `text`. Markup in code is an example and no call, unless one fence is the whole reply."""
    if _MAY_BE_WHOLE.match(text) and (leak := _whole(text.strip(), tools, families)):
        return leak
    if ("<" in text or "[" in text or "=" in text) and any(opening in text for opening in OPENINGS):
        return _marked(text, tools, families)
    return None


def _whole(text: str, tools: Mapping[str, Tool], families: Collection[Family]) -> Leak | None:
    if not _starts_as_calls("".join(text[:_HEAD_CHARS].split())):
        return None
    fenced = _FENCE.fullmatch(text)
    body = fenced[2].strip() if fenced else text
    if "raw_json" in families:
        with suppress(ValueError, RecursionError):
            calls = tuple(_call(written, tools, schemas.Budget()) for written in raw_json(body))
            if all(_offered(call.name, tools) for call in calls):
                return Leak("raw_json", calls, "")
    leak = _marked(body, tools, families) if fenced else None
    return leak if leak and leak.complete and not leak.text else None


def _marked(text: str, tools: Mapping[str, Tool], families: Collection[Family]) -> Leak | None:
    kept: list[str] = []
    calls: list[Call] = []
    family: Family | None = None
    at = copied = 0
    fence, complete, budget = "", True, schemas.Budget()
    while complete and (found := _landmarks().search(text, at)):
        at = found.start() + 1 if fence and found["span"] else found.end()
        if mark := found["fence"]:
            fence = mark if not fence else "" if mark.startswith(fence) else fence
        if fence or found.lastgroup:
            continue
        markup = MARKUPS[(found.lastindex or 0) - 1]
        named = _NAME.match(text, at)
        if markup.family not in families or (markup.vague and not (named and _offered(named[1], tools))):
            continue
        family = family or markup.family
        try:
            written, at = markup.read(text, found.start())
            calls += [_call(each, tools, budget) for each in written]
        except (ValueError, RecursionError):
            complete = False
        else:
            kept.append(text[copied : found.start()])
            copied = at
    if family is None:
        return None
    rest = "".join((*kept, text[copied:])).rstrip()
    return Leak(family, tuple(calls), rest.lstrip() if kept and not kept[0].strip() else rest, complete)


def _offered(name: str, tools: Mapping[str, Tool]) -> Tool | None:
    return tools.get(name) or next((tool for tool in tools.values() if tool.name == name), None)


def _call(written: MarkupCall, tools: Mapping[str, Tool], budget: schemas.Budget) -> Call:
    if isinstance(written.arguments, str):
        return Call("", written.name, written.arguments)
    tool = _offered(written.name, tools)
    pairs = [
        (key, _typed(key, value, tool.schema if tool else None, budget)) for key, value in written.arguments.items()
    ]
    return Call("", written.name, strictjson.dumps(strictjson.Ambiguous(pairs)))


def _typed(key: str, value: Any, schema_text: bytes | None, budget: schemas.Budget) -> Any:
    """Text stays text unless the schema gives the parameter types, and a string is not among them."""
    if not isinstance(value, Untyped) or not schema_text:
        return value
    with suppress(strictjson.MalformedError, schemas.TooCostlyError):
        schema = schemas.compiled(schema_text, budget)
        nodes = schema.expand(schema.member(schema.expand([schema.root], budget), key, budget), budget)
        types = {name for node in nodes for name in node.get("type", ())}
        if types and "string" not in types:
            return strictjson.loads({"True": "true", "False": "false", "None": "null"}.get(value.strip(), value))
    return value


def _starts_as_calls(head: str) -> bool | None:
    """`head` is the reply's start without its white space. None if it is too short to tell."""
    if fence := _FENCE_START.match(head):
        head = head[fence.end() :]
        return None if head in _prefixes(*_FENCED_STARTS) else head.startswith(_FENCED_STARTS)
    return None if head in _prefixes(*_JSON_STARTS, "```", "~~~") else head.startswith(_JSON_STARTS)


class Sieve:
    """Lets a streamed reply's text through, short of whatever might be call markup.

    What it has let through is always a prefix of the text, both with its markup and without. From the first opening
    on it keeps everything, since only the whole reply shows what is markup. White space waits for the next word,
    because the space before markup goes with it.
    """

    def __init__(self) -> None:
        self._head: str | None = ""  # the start, without white space, while the whole reply may yet be calls
        self._waiting: list[str] = []
        self._partial = ""
        self._shut = False

    def __call__(self, piece: str) -> str:
        if self._shut:
            return ""
        if self._head is not None:
            self._head += "".join(piece.split())
            self._waiting.append(piece)
            if (is_calls := _starts_as_calls(self._head)) is not False:
                self._shut = bool(is_calls)
                return ""
            piece, self._waiting, self._head = "".join(self._waiting), [], None
        return self._sift(self._partial + piece)

    def _sift(self, text: str) -> str:
        opening = _OPENING.search(text)
        self._shut = opening is not None
        ends = range(max(0, len(text) - _LONGEST), len(text) + 1)
        held = opening.start() if opening else next(at for at in ends if text[at:] in _PARTIAL_OPENINGS)
        clear, self._partial = text[:held], text[held:]
        words = clear.rstrip()
        if not words:
            self._waiting.append(clear)
            return ""
        shown = "".join(self._waiting) + words
        self._waiting = [clear[len(words) :]]
        return shown
