"""Finds call markup in a reply's text, and what the text is without it."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from callgate.core import schemas, strictjson
from callgate.core.calls import Call, Tool
from callgate.core.markup.families import FAMILIES, MARKUPS, OPENINGS, Family, Untyped, Written, raw_json
from callgate.core.markup.starts import FENCE, starts_as_calls

_LANDMARK = re.compile(
    "|".join(f"({re.escape(markup.opening)})(?=\\s*(?:{markup.then}))" for markup in MARKUPS)
    + r"|^[ ]{0,8}(`{3,}(?=[^`\n]*$)|~{3,})",
    re.MULTILINE,
)
_FENCE = re.compile(rf"{FENCE}(.*)\1", re.DOTALL)
_MAY_BE_WHOLE = re.compile(r"\s*[`~{\[]")
_HEAD_CHARS = 400


class Leak(Struct, frozen=True):
    family: Family  # of the first markup
    calls: tuple[Call, ...]  # with empty ids
    text: str  # without the markup that was read
    complete: bool = True  # False if some markup could not be read; it and all after it stay in `text`


def find_calls(text: str, tools: Mapping[str, Tool], families: Collection[Family] = FAMILIES) -> Leak | None:
    """Markup in code is an example and not a call, unless one fence is the whole reply."""
    if _MAY_BE_WHOLE.match(text) and (leak := _whole(text.strip(), tools, families)):
        return leak
    if ("<" in text or "[" in text) and any(opening in text for opening in OPENINGS):
        return _marked(text, tools, families)
    return None


def _whole(text: str, tools: Mapping[str, Tool], families: Collection[Family]) -> Leak | None:
    if not starts_as_calls("".join(text[:_HEAD_CHARS].split())):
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
    while complete and (found := _LANDMARK.search(text, at)):
        at, group = found.end(), found.lastindex or 0
        if group > len(MARKUPS):
            fence = found[group] if not fence else "" if found[group].startswith(fence) else fence
            continue
        markup = MARKUPS[group - 1]
        if fence or markup.family not in families or text[found.start() - 1 : found.start()] == "`":
            continue
        family = family or markup.family
        try:
            written, at = markup.read(text, at)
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


def _call(written: Written, tools: Mapping[str, Tool], budget: schemas.Budget) -> Call:
    if isinstance(written.arguments, str):
        return Call("", written.name, written.arguments)
    tool = _offered(written.name, tools)
    schema = schemas.compiled(tool.schema) if tool and tool.schema else None
    pairs = [(key, _typed(key, value, schema, budget)) for key, value in written.arguments.items()]
    return Call("", written.name, strictjson.dumps(strictjson.Ambiguous(pairs)))


def _typed(key: str, value: Any, schema: schemas.Schema | None, budget: schemas.Budget) -> Any:
    """Text stays text unless the schema gives the parameter types, and a string is not among them."""
    if not isinstance(value, Untyped) or schema is None:
        return value
    with suppress(strictjson.MalformedError, schemas.TooCostlyError):
        nodes = schema.expand(schema.member(schema.expand([schema.root], budget), key, budget), budget)
        types = {name for node in nodes for name in node.get("type", ())}
        if types and "string" not in types:
            return strictjson.loads({"True": "true", "False": "false", "None": "null"}.get(value.strip(), value))
    return value
