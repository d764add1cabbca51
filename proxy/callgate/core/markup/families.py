"""One reader for each family of markup.

A reader gets the text and the place where its opening ended. It gives the calls and the place where they end,
or raises `ValueError`.
"""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.calls import Call

Family: TypeAlias = Literal["hermes", "qwen_coder", "anthropic", "mistral", "deepseek", "raw_json"]
FAMILIES: tuple[Family, ...] = ("hermes", "qwen_coder", "anthropic", "mistral", "deepseek", "raw_json")


class Untyped(str):
    """A parameter written between tags, whose type only the tool's schema can tell."""


class Written(Struct, frozen=True):
    name: str
    arguments: str | Mapping[str, Any]  # JSON text, or parameters one by one


Reading: TypeAlias = tuple[list[Written], int]

_DECODER = json.JSONDecoder(object_pairs_hook=lambda pairs: _object(pairs))
_NAME = r"""([^\s<>"\[\]{}]{1,200})"""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # A key given twice must reach the guard as it was written.
    return strictjson.Ambiguous(pairs) if len(dict(pairs)) < len(pairs) else dict(pairs)


def _take(pattern: str, text: str, at: int) -> re.Match[str] | None:
    return re.compile(rf"\s*(?:{pattern})").match(text, at)


def _past(pattern: str, text: str, at: int) -> int:
    if found := _take(pattern, text, at):
        return found.end()
    raise ValueError(pattern)


def _json(text: str, at: int) -> tuple[Any, int]:
    return _DECODER.raw_decode(text, _past("", text, at))


def _named(value: Any) -> Written:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict) or not isinstance(value.get("name"), str):
        raise ValueError("no name")
    if not value.keys() <= {"name", "arguments", "parameters", "id", "type"} or isinstance(value, strictjson.Ambiguous):
        raise ValueError("not a call")
    arguments = value.get("arguments", value.get("parameters"))
    text = arguments if isinstance(arguments, str) else strictjson.dumps({} if arguments is None else arguments)
    return Written(value["name"], text or "{}")


def _json_calls(text: str, at: int) -> Reading:
    value, at = _json(text, at)
    return [_named(item) for item in (value if isinstance(value, list) and value else [value])], at


def raw_json(text: str) -> list[Written]:
    calls, end = _json_calls(text, 0)
    # `{"name": "search"}` alone is as likely an answer as a call.
    if end < len(text) or not ('"arguments"' in text or '"parameters"' in text):
        raise ValueError("not only calls")
    return calls


def _hermes(text: str, at: int) -> Reading:
    calls, at = _json_calls(text, at)
    # Servers often take the closing tag as a stop sequence, and drop it.
    return calls, _past(r"</tool_call>|\Z", text, at)


def _mistral(text: str, at: int) -> Reading:
    if head := _take(rf"{_NAME}(?:\[CALL_ID\]\w+)?\[ARGS\]", text, at):
        arguments, at = _json(text, head.end())
        return [Written(head[1], strictjson.dumps(arguments))], at
    return _json_calls(text, at)


class _Tags(Struct, frozen=True):
    """A family that writes each call and each parameter as an element."""

    call: str
    call_end: str
    parameter: str
    parameter_end: str
    end: str

    def __call__(self, text: str, at: int) -> Reading:
        calls = []
        while head := _take(self.call, text, at):
            parameters, at = self._parameters(text, head.end())
            calls.append(Written(head[1], _object(parameters)))
            at = _past(self.call_end, text, at)
        if not calls:
            raise ValueError("no call")
        return calls, _past(rf"{self.end}|\Z", text, at)

    def _parameters(self, text: str, at: int) -> tuple[list[tuple[str, Any]], int]:
        found: list[tuple[str, Any]] = []
        while head := _take(self.parameter, text, at):
            end = text.index(self.parameter_end, head.end())
            written, is_text = text[head.end() : end], head.groupdict().get("string")
            if is_text:
                found.append((head[1], written if is_text == "true" else strictjson.loads(written)))
            else:
                found.append((head[1], Untyped(written.removeprefix("\n").removesuffix("\n"))))
            at = end + len(self.parameter_end)
        return found, at


class Markup(Struct, frozen=True):
    family: Family
    opening: str
    then: str  # a pattern for what follows, which tells a call from prose about the tag
    read: Callable[[str, int], Reading]


_QWEN = _Tags(f"<function={_NAME}>", "</function>", f"<parameter={_NAME}>", "</parameter>", "</tool_call>")
_ANTHROPIC = _Tags(
    f'<invoke name="{_NAME}">', "</invoke>", f'<parameter name="{_NAME}">', "</parameter>", "</function_calls>"
)
_DEEPSEEK = _Tags(
    f'<｜DSML｜invoke name="{_NAME}">',
    "</｜DSML｜invoke>",
    f'<｜DSML｜parameter name="{_NAME}"(?: string="(?P<string>true|false)")?>',
    "</｜DSML｜parameter>",
    "</｜DSML｜(?:tool|function)_calls>",
)

MARKUPS = (
    Markup("hermes", "<tool_call>", r"[{\[]", _hermes),
    Markup("qwen_coder", "<tool_call>", "<function=", _QWEN),
    Markup("anthropic", "<function_calls>", "<invoke ", _ANTHROPIC),
    Markup("mistral", "[TOOL_CALLS]", r"[{\[]|[\w.-]{1,200}\[(?:ARGS|CALL_ID)\]", _mistral),
    Markup("deepseek", "<｜DSML｜tool_calls>", "<｜DSML｜invoke ", _DEEPSEEK),
    Markup("deepseek", "<｜DSML｜function_calls>", "<｜DSML｜invoke ", _DEEPSEEK),
)
OPENINGS = tuple(dict.fromkeys(markup.opening for markup in MARKUPS))


def write(call: Call) -> str:
    """The call as Hermes markup."""
    return f'<tool_call>\n{{"name": {strictjson.dumps(call.name)}, "arguments": {call.arguments}}}\n</tool_call>'
