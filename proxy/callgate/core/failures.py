"""Whether a tool's result looks like a failure. Most agents have no flag for it, only habits of wording."""

import re
from collections.abc import Iterable

from callgate.core import strictjson
from callgate.core.calls import Result

# Only the start counts: a log or a page that mentions an error was fetched successfully.
_FAILED_START = re.compile(
    r"""[\s"\[]{0,20}(?:
        (?:error|exception|failed|failure|ошибка|错误|失败)[ ]?(?:[:：!\]]|-[ ]|$)
      | error[ ](?:\(?\d{3}\b|invoking|executing|calling|running|while|occurred)
      | (?-i:[\w.]{1,80}(?:Error|Exception))[:(]
      | <tool_use_error>
      | mcp[ ]error\b
      | traceback[ ]\(most[ ]recent[ ]call[ ]last\)
      | an[ ]error[ ]occurred
      | tool[ ]['"`][^\n]{1,200}?['"`][ ](?:timed[ ]out|failed)
      | tool[ ]execution[ ](?:was[ ]not[ ]approved|failed)
      | invalid[ ]input[ ]for[ ]tool
      | model[ ]tried[ ]to[ ]call[ ]unavailable[ ]tool
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_OBJECT_START = re.compile(r"\s*\{")
# An error report is short, so a longer result is data and need not be parsed.
_MAX_REPORT_CHARS = 100_000


def looks_failed(result: Result, patterns: Iterable[re.Pattern[str]] = ()) -> bool:
    text = result.text
    if result.is_error or _FAILED_START.match(text) or _reports_failure(text):
        return True
    return any(pattern.search(text) for pattern in patterns) if patterns else False


def _reports_failure(text: str) -> bool:
    if len(text) > _MAX_REPORT_CHARS or not _OBJECT_START.match(text):
        return False
    if 'rror"' not in text and not ("false" in text and ('"ok"' in text or '"success"' in text)):
        return False
    try:
        report = strictjson.loads_fast(text.encode(errors="replace"))
    except strictjson.MalformedError:
        return False
    return (
        bool(report.get("error"))
        or report.get("status") == "error"
        or any(report.get(key) is True for key in ("isError", "is_error"))
        or any(report.get(key) is False for key in ("ok", "success"))
    )
