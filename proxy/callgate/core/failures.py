"""Whether a tool's result looks like a failure. Most agents have no flag for it, only habits of wording."""

import re
from collections.abc import Iterable
from typing import Any

from callgate.core import strictjson
from callgate.core.calls import Result

# Only the start counts: a log or a page that mentions an error was fetched successfully.
_FAILED_START = re.compile(
    r"""[\s"\[\ufeff]{0,20}(?:
        (?:error|exception|failed|failure|ошибка|错误|失败)[ ]?(?:[:：!\]]|-[ ]|$)
      | error[ ](?:\(?\d{3}\b|invoking|executing|calling|running|while|occurred)
      | (?-i:[\w.]{1,80}(?:Error|Exception))[:(]
      | <tool_use_error>
      | mcp[ ]error\b
      | traceback[ ]\(most[ ]recent[ ]call[ ]last\)
      | an[ ]error[ ]occurred
      | tool[ ]['"`][^\n]{1,200}?['"`][ ](?:timed[ ]out|failed)
      | tool[ ](?:call[ ])?execution[ ](?:was[ ]not[ ]approved|failed|denied)
      | invalid[ ]input[ ]for[ ]tool
      | model[ ]tried[ ]to[ ]call[ ]unavailable[ ]tool
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# How Pydantic AI ends a refused call's result.
_FAILED_END = "\n\nFix the errors and try again."
_OBJECT_START = re.compile(r"[\s\ufeff]*\{")
# A longer result is data, and is not worth parsing, unless its start speaks of an error.
_MAX_REPORT_CHARS = 100_000
_HEAD_CHARS = 200
_JSON_SIGNS = ('rror"', "false", '"ok"', '"success"')
_PYTHON_SIGNS = ("rror'", "False", "'ok'", "'success'")
_PYTHON_START = re.compile(r"[\[\s]*\{'|\['")
_PYTHON_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|\b(?:True|False|None)\b""", re.DOTALL)
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_PYTHON_ESCAPE = re.compile(r'\\.|"', re.DOTALL)
_JSON_ESCAPES = {"\\'": "'", "\\x": "\\u00", '"': '\\"'}


def looks_failed(result: Result, patterns: Iterable[re.Pattern[str]] = ()) -> bool:
    text = result.text
    if result.is_error or _FAILED_START.match(text) or text.endswith(_FAILED_END) or _reports_failure(text):
        return True
    return any(pattern.search(text) for pattern in patterns) if patterns else False


def as_json(text: str) -> str:
    """The Agents SDK sends a dict or a list as Python prints it. Any other text comes back as it is."""
    text = text.removeprefix("\ufeff")
    return _PYTHON_TOKEN.sub(_json_token, text) if _PYTHON_START.match(text) else text


def _json_token(found: re.Match[str]) -> str:
    token = found[0]
    if token in _PYTHON_WORDS:
        return _PYTHON_WORDS[token]
    inner = _PYTHON_ESCAPE.sub(lambda escape: _JSON_ESCAPES.get(escape[0], escape[0]), token[1:-1])
    return f'"{inner}"'


def _reports_failure(text: str) -> bool:
    if not _OBJECT_START.match(text) or not _worth_parsing(text):
        return False
    try:
        report: dict[str, Any] = strictjson.loads_fast(as_json(text).encode(errors="replace"))
    except strictjson.MalformedError:
        return False
    if report.get("type") == "text" and isinstance(inner := report.get("text"), str):
        # An MCP content block, passed on whole.
        return looks_failed(Result("", inner))
    return (
        bool(report.get("error"))
        or report.get("status") == "error"
        or any(report.get(key) is True for key in ("isError", "is_error"))
        or any(report.get(key) is False for key in ("ok", "success"))
    )


def _worth_parsing(text: str) -> bool:
    if len(text) > _MAX_REPORT_CHARS:
        return "rror" in text[:_HEAD_CHARS]
    if text.startswith(('{"type":"text"', '{"type": "text"')):
        return True
    error, false, ok, success = _PYTHON_SIGNS if text.startswith("{'") else _JSON_SIGNS
    return error in text or (false in text and (ok in text or success in text))
