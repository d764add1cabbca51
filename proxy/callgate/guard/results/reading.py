"""Tries each format on a result, once a wrapper of content blocks is off. Text inside a value stays text."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from callgate.core.strictjson import map_scalars, too_deep
from callgate.core.text import without_bom
from callgate.guard.results.limits import MAX_CHARS, MAX_DEPTH, MAX_VALUES, Bare, Tally, UnreadableError
from callgate.guard.results.printed import read_printed
from callgate.guard.results.yamltext import read_yaml

_CHARS_PER_STEP = 100
_JSON = json.JSONDecoder(parse_int=Bare, parse_float=Bare, parse_constant=Bare, strict=False)
_BLANKS = re.compile(r"\s*+")
# As YAML, a backslash does not protect a quote and a date's commas part values, so text would come out as fields.
_NOT_FOR_YAML = re.compile(r"""[\[{(][^\\(]*+[\\(]|[^\W\d][\w.]*+[(=]""")
_TEXT_TYPES = ("text", "input_text", "output_text")
_TEXT_BLOCK = re.compile(rb'"type":"(?:input_|output_)?text"')
_OTHER_TYPES = ("image", "audio", "resource", "resource_link", "image_url", "input_image", "file")
# With any other key it is a record that happens to have a text, such as a chat message.
_BLOCK_KEYS = {"type", "text", "annotations", "meta", "_meta", "cache_control", "citations"}
_STRUCTURED = ("structuredContent", "structured_content")
_ENVELOPE_KEYS = {"content", "isError", "is_error", "meta", "_meta", "data", *_STRUCTURED}
_WORDS = {
    **dict.fromkeys(("true", "True"), True),
    **dict.fromkeys(("false", "False"), False),
    **dict.fromkeys(("null", "None", "~", ""), None),
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]{1,30}(?:[eE][-+]?[0-9]{1,2})?)?")


class Reading(Struct, frozen=True):
    """A result as data. One that is in no format is a single value, its text."""

    values: list[Any]  # one for each block, document or line of JSON
    steps: int  # what reading it cost, for the budget

    def scalars(self) -> list[str]:
        """Each key and scalar once, as written."""
        found: dict[str, None] = {}
        _gather(self.values, found)
        return list(found)


def read(text: str) -> Reading:
    tally = Tally()
    values = _values(text, tally)
    if len(values) == 1 and (blocks := _blocks(values[0])):
        values = [value for block in blocks for value in _opened(block, tally)]
    steps = 1 + tally.steps + min(len(text), MAX_CHARS) // _CHARS_PER_STEP
    # Each value is walked through later. What was past a limit is one text.
    return Reading(values, steps + (tally.values if tally.values <= MAX_VALUES else 0))


def as_compact_json(text: str) -> bytes:
    """JSON written anew without escaped quotes, so that a word between quotes is a whole key or text of `read`'s.

    That takes a tenth of the time of `read`. It is empty for another format, a wrapper, or a text near any limit.
    """
    try:
        compact = msgspec.json.encode(msgspec.json.decode(text.encode())) if len(text) < MAX_VALUES else b""
    except (ValueError, RecursionError):
        return b""
    if _TEXT_BLOCK.search(compact) or too_deep(compact, MAX_DEPTH, exactly=True):
        return b""
    return compact.replace(b'\\"', b"\0")


def as_data(reading: Reading) -> Any:
    """With numbers, booleans and null typed. What would lose its spelling as a number, such as `0041`, stays text."""
    return map_scalars(reading.values[0] if len(reading.values) == 1 else reading.values, _typed)


def _values(whole: str, tally: Tally) -> list[Any]:
    text = without_bom(whole).strip()
    if text and len(text) <= MAX_CHARS:
        with suppress(ValueError, RecursionError):
            return _read_json(text, tally)
        with suppress(UnreadableError):
            return [read_printed(text, tally)]
        if not _NOT_FOR_YAML.match(text):
            with suppress(UnreadableError):
                # The first line keeps its indentation, which the others share.
                return read_yaml(without_bom(whole).rstrip(), tally)
    return [text]


def _read_json(text: str, tally: Tally) -> list[Any]:
    """One value, or several objects in a row, as JSON Lines and the joined parts of a result are."""
    values, at = [], 0
    while at < len(text):
        value, end = _JSON.raw_decode(text, at)
        if not isinstance(value, dict | list) and (at or end < len(text)):
            raise UnreadableError
        _count(value, 0, tally)
        values.append(value)
        at = _BLANKS.match(text, end).end()  # type: ignore[union-attr]
    return values


def _count(value: Any, depth: int, tally: Tally) -> None:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    tally.add(depth, len(items), len(items))
    for item in items:
        if isinstance(item, (dict, list)):
            _count(item, depth + 1, tally)


def _blocks(value: Any) -> list[Any] | None:
    """The blocks of an MCP result, of a list of them or of a single one. None if the value is no such wrapper."""
    beside = []
    if isinstance(value, dict) and isinstance(value.get("content"), list) and value.keys() <= _ENVELOPE_KEYS:
        beside = [{key: value[key]} for key in _STRUCTURED if isinstance(value.get(key), dict)]
        value = value["content"]
    blocks = value if isinstance(value, list) else [value]
    others = [block for block in blocks if not _is_text_block(block)]
    if len(others) < len(blocks) and all(
        isinstance(each, dict) and each.get("type") in _OTHER_TYPES for each in others
    ):
        return blocks + beside
    return None


def _is_text_block(block: Any) -> bool:
    if not (isinstance(block, dict) and block.get("type") in _TEXT_TYPES and isinstance(block.get("text"), str)):
        return False
    more = block.keys() - _BLOCK_KEYS
    return not more or (more == {"id"} and str(block["id"]).startswith("lc_"))  # LangChain numbers its blocks


def _opened(block: Any, tally: Tally) -> list[Any]:
    return _values(block["text"], tally) if _is_text_block(block) else [block]


def _gather(container: dict[str, Any] | list[Any], found: dict[str, None]) -> None:
    if isinstance(container, dict):
        found.update(dict.fromkeys(container))
    for item in container.values() if isinstance(container, dict) else container:
        if isinstance(item, str):
            found[item] = None
        elif isinstance(item, (dict, list)):
            _gather(item, found)


def _typed(scalar: Any) -> Any:
    if not isinstance(scalar, Bare):
        return scalar
    if number := _NUMBER.fullmatch(scalar):
        return float(scalar) if number[1] else int(scalar)
    return _WORDS.get(scalar, str(scalar))
