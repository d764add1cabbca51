"""The families of call markup, and a reader for each.

A reader gets the text and the place where the markup starts. It returns the calls and the place where they end,
or raises `ValueError`.
"""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias, get_args

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.calls import Call

Family: TypeAlias = Literal[
    "hermes", "qwen_coder", "anthropic", "mistral", "deepseek", "glm", "gemma", "kimi", "harmony", "llama", "raw_json"
]
FAMILIES: tuple[Family, ...] = get_args(Family)

# JSON text, or parameters one by one.
Arguments: TypeAlias = str | Mapping[str, Any]


class Untyped(str):
    """A parameter written between tags, whose type only the tool's schema can tell."""


class MarkupCall(Struct, frozen=True):
    name: str
    arguments: Arguments


CallsAndEnd: TypeAlias = tuple[list[MarkupCall], int]

# A key given twice must reach the guard as it was written.
_DECODER = json.JSONDecoder(object_pairs_hook=strictjson.object_of)
_NAME = r"""([^\s<>"\[\]{}]{1,200})"""
_WORD = r"([\w.-]{1,200}+)"
_GEMMA_TOKEN = (
    r'(?s:(?P<quote><\|"\|>|<escape>)(?P<text>.*?)(?P=quote))|"(?:[^"\\]|\\.)*+"'
    r'|(?P<key>[^\s:,{}()\[\]"<]++)(?=\s*:)|[\w.+-]++|[{}()\[\]:,]'
)


def _take(pattern: str, text: str, at: int) -> re.Match[str] | None:
    return re.compile(rf"\s*+(?:{pattern})").match(text, at)


def _expect(pattern: str, text: str, at: int) -> re.Match[str]:
    if found := _take(pattern, text, at):
        return found
    raise ValueError(pattern)


def _json(text: str, at: int) -> tuple[Any, int]:
    return _DECODER.raw_decode(text, _expect("", text, at).end())


def _named(value: Any) -> MarkupCall:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict) or not isinstance(value.get("name"), str):
        raise ValueError("no name")
    if not value.keys() <= {"name", "arguments", "parameters", "id", "type"} or isinstance(value, strictjson.Ambiguous):
        raise ValueError("not a call")
    arguments = value.get("arguments", value.get("parameters"))
    text = arguments if isinstance(arguments, str) else strictjson.dumps({} if arguments is None else arguments)
    return MarkupCall(value["name"], text or "{}")


class _JsonCalls(Struct, frozen=True):
    """Reads calls that are JSON objects with a `name`, alone or in a list, between two patterns."""

    start: str = ""
    end: str | None = None

    def __call__(self, text: str, at: int) -> CallsAndEnd:
        value, at = _json(text, _expect(self.start, text, at).end())
        calls = [_named(item) for item in (value if isinstance(value, list) and value else [value])]
        return calls, _expect(rf"{self.end}|\Z", text, at).end() if self.end else at


def raw_json(text: str) -> list[MarkupCall]:
    calls, end = _JsonCalls()(text, 0)
    # `{"name": "search"}` alone is as likely an answer as a call.
    if end < len(text) or not ('"arguments"' in text or '"parameters"' in text):
        raise ValueError("not only calls")
    return calls


def _json_arguments(text: str, at: int) -> tuple[Arguments, int]:
    value, at = _json(text, at)
    return strictjson.dumps(value), at


def _harmony_arguments(text: str, at: int) -> tuple[Arguments, int]:
    arguments, at = _json_arguments(text, at)
    closed = _take(r"<\|(?:call|end)\|>", text, at)
    return arguments, closed.end() if closed else at


def _gemma_arguments(text: str, at: int) -> tuple[Arguments, int]:
    """Reads JSON with bare keys, a special token for a quote and no escapes."""
    pieces: list[str] = []
    depth = 0
    while depth > 0 or not pieces:
        token = _expect(_GEMMA_TOKEN, text, at)
        literal = token["text"] if token["quote"] else token["key"]
        piece = token[0].lstrip() if literal is None else json.dumps(literal)
        pieces.append({"(": "{", ")": "}"}.get(piece, piece))
        depth += (pieces[-1] in "{[") - (pieces[-1] in "}]")
        at = token.end()
    return strictjson.dumps(_DECODER.decode(" ".join(pieces))), at


class _Parameters(Struct, frozen=True):
    """Reads arguments that are written one by one, each between two patterns. The first captures the name."""

    start: str
    end: str

    def __call__(self, text: str, at: int) -> tuple[Arguments, int]:
        found: list[tuple[str, Any]] = []
        while head := _take(self.start, text, at):
            if not (tail := re.compile(self.end).search(text, head.end())):
                raise ValueError(self.end)
            written, is_text = text[head.end() : tail.start()], head.groupdict().get("string")
            value = Untyped(written) if not is_text else written if is_text == "true" else strictjson.loads(written)
            found.append((head[1], value))
            at = tail.end()
        return strictjson.object_of(found), at


class _Calls(Struct, frozen=True):
    """Reads calls that are each a pattern which captures the name, then the arguments, then a closing pattern.

    A section may enclose them. Servers often swallow its start, and take a closing tag as a stop sequence.
    """

    start: str
    arguments: Callable[[str, int], tuple[Arguments, int]]
    end: str | None
    section: tuple[str, str] | None = None

    def __call__(self, text: str, at: int) -> CallsAndEnd:
        opened = _take(self.section[0], text, at) if self.section else None
        calls, at = [], opened.end() if opened else at
        while head := _take(self.start, text, at):
            arguments, at = self.arguments(text, head.end())
            calls.append(MarkupCall(head[1], arguments))
            if self.end:
                # JSON shows that it is whole. After parameters, more of them may have been lost.
                at = _expect(rf"{self.end}|\Z" if isinstance(arguments, str) else self.end, text, at).end()
        if not calls:
            raise ValueError("no call")
        if self.section and (closed := (_expect if opened else _take)(rf"{self.section[1]}|\Z", text, at)):
            at = closed.end()
        return calls, at


class Markup(Struct, frozen=True):
    """One way to write calls."""

    family: Family
    opening: str
    then: str  # a pattern for what follows, which tells a call from prose about the tag
    read: Callable[[str, int], CallsAndEnd]
    vague: bool = False  # prose can look like it, so it counts only if an offered tool's name follows the opening


_QWEN = _Calls(
    f"<function={_NAME}>",
    _Parameters(f"<parameter={_NAME}>\n?", "\n?</parameter>"),
    "</function>",
    ("<tool_call>", "</tool_call>"),
)
_ANTHROPIC = _Calls(
    f'<invoke name="{_NAME}">',
    _Parameters(f'<parameter name="{_NAME}">\n?', "\n?</parameter>"),
    "</invoke>",
    ("<(?:function_calls|minimax:tool_call)>", "</(?:function_calls|minimax:tool_call)>"),
)
# Servers and models render DeepSeek's bar in all these ways.
_BARS = ("｜", "｜｜", "|", "||", "‖", " | ")
_DSML = "[ ｜|‖]{1,3}DSML[ ｜|‖]{1,3}"
_DSML_SECTION = "(?:(?:tool_|function_)?calls|tool_use)>"
_DEEPSEEK = _Calls(
    f'<{_DSML}invoke name="{_NAME}">',
    _Parameters(f'<{_DSML}parameter name="{_NAME}"(?: string="(?P<string>true|false)")?>', f"</{_DSML}parameter>"),
    f"</{_DSML}invoke>",
    (f"<{_DSML}{_DSML_SECTION}", f"</{_DSML}{_DSML_SECTION}"),
)
_DEEPSEEK_V3 = _Calls(
    rf"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>(?!\{{))?{_WORD}(?:<｜tool▁sep｜>|\s*```json)",
    _json_arguments,
    r"(?:```\s*)?<｜tool▁call▁end｜>",
    ("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"),
)
_GLM = _Calls(
    rf"<tool_call>\s*{_WORD}(?=\s*(?:<arg_key>|</tool_call>))",
    _Parameters(r"<arg_key>([^<]{1,200})</arg_key>\s*<arg_value>", "</arg_value>"),
    "</tool_call>",
)
_GEMMA = _Calls(
    rf"(?:<\|tool_call>|<start_function_call>)\s*call:(?:[\w.-]{{1,200}}:)?{_WORD}(?=\s*[{{(])",
    _gemma_arguments,
    r"<tool_call\|>|<end_function_call>",
)
_KIMI = _Calls(
    rf"<\|tool_call_begin\|>\s*(?:functions\.)?{_WORD}(?::\d+)?\s*<\|tool_call_argument_begin\|>",
    _json_arguments,
    r"<\|tool_call_end\|>",
    (r"<\|tool_calls?_section_begin\|>", r"<\|tool_calls?_section_end\|>"),
)
# The recipient stands before the channel or after it, and some servers strip the special tokens.
_CHANNEL = r"(?:<\|channel\|>)?(?:commentary|analysis)\s*+"
_HARMONY = _Calls(
    rf"(?:<\|start\|>assistant\s*+)?(?:{_CHANNEL})?to=functions\.{_WORD}\s*+(?:{_CHANNEL})?"
    r"(?:<\|constrain\|>\s*+)?(?:(?:json|code)\s*+)?(?:<\|message\|>)?",
    _harmony_arguments,
    None,
)
_MISTRAL = _Calls(rf"\[TOOL_CALLS\]\s*{_NAME}(?:\[CALL_ID\]\w+)?\[ARGS\]", _json_arguments, None)
_LLAMA = _Calls(f"<function={_WORD}>?", _json_arguments, ">?</function>")

MARKUPS = (
    Markup("hermes", "<tool_call>", r"[{\[]", _JsonCalls("<tool_call>", "</tool_call>")),
    Markup("qwen_coder", "<tool_call>", "<function=", _QWEN),
    Markup("qwen_coder", "<function=", r"[\w.-]{1,200}>\s*(?:<parameter=|</function>)", _QWEN),
    Markup("anthropic", "<function_calls>", "<invoke ", _ANTHROPIC),
    Markup("anthropic", "<minimax:tool_call>", "<invoke ", _ANTHROPIC),
    Markup("anthropic", '<invoke name="', r'[\w.-]{1,200}">\s*(?:<parameter |</invoke>)', _ANTHROPIC, vague=True),
    Markup("mistral", "[TOOL_CALLS]", r"[{\[]", _JsonCalls(r"\[TOOL_CALLS\]")),
    Markup("mistral", "[TOOL_CALLS]", r"[\w.-]{1,200}\[(?:ARGS|CALL_ID)\]", _MISTRAL),
    *(Markup("deepseek", f"<{bar}DSML{bar}", rf"(?:{_DSML_SECTION}\s*<{_DSML})?invoke ", _DEEPSEEK) for bar in _BARS),
    Markup("deepseek", "<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>", _DEEPSEEK_V3),
    Markup("deepseek", "<｜tool▁call▁begin｜>", r"[\w.-]{1,200}<｜tool▁sep｜>", _DEEPSEEK_V3),
    Markup("glm", "<tool_call>", r"[\w.-]{1,200}\s*<arg_key>", _GLM),
    Markup("glm", "<tool_call>", r"[\w.-]{1,200}\s*</tool_call>", _GLM, vague=True),
    Markup("gemma", "<|tool_call>", "call:", _GEMMA),
    Markup("gemma", "<start_function_call>", "call:", _GEMMA),
    Markup("kimi", "<|tool_calls_section_begin|>", r"<\|tool_call_begin\|>", _KIMI),
    Markup("kimi", "<|tool_call_section_begin|>", r"<\|tool_call_begin\|>", _KIMI),
    Markup("kimi", "<|tool_call_begin|>", r"[\w.:-]{1,200}\s*<\|tool_call_argument_begin\|>", _KIMI),
    Markup("harmony", "<|start|>assistant", rf"(?:{_CHANNEL})?to=functions\.", _HARMONY),
    Markup("harmony", "<|channel|>", rf"{_CHANNEL}to=functions\.", _HARMONY),
    Markup("harmony", "to=functions.", r"[\w.-]{1,200}+\s*+(?:(?:json|code)\s*+)?(?:\{|<\|)", _HARMONY, vague=True),
    Markup("llama", "<function=", r"[\w.-]{1,200}>?\s*\{", _LLAMA),
    Markup("llama", "<|python_tag|>", r"\{", _JsonCalls(r"<\|python_tag\|>")),
)
OPENINGS = tuple(dict.fromkeys(markup.opening for markup in MARKUPS))


def write(call: Call) -> str:
    """The call as Hermes markup."""
    return f'<tool_call>\n{{"name": {strictjson.dumps(call.name)}, "arguments": {call.arguments}}}\n</tool_call>'
