"""Whether a tool's result looks like a failure. Most agents have no flag for it, only habits of wording.

A page or a log that mentions an error was fetched successfully. So a sign counts only where agents put it: at the very
start, in the lines that a shell tool adds round a command's output, or among the top fields of a JSON report.
"""

import re
from functools import lru_cache
from json import JSONDecoder
from typing import Any

import msgspec

from callgate.core.calls import Result
from callgate.core.text import without_bom

# What may stand before the words: quotes, a heading (Playwright's, Cline's), an emoji, bold type.
_HEADING = r"(?:\#\#\#[ ]Result|\w{1,40}(?:[ ]for[ ][^\n]{1,300}?)?\][ ]Result:)\s{1,9}"
_LEAD = rf"""[\s"\[\ufeff]{{0,20}}(?:{_HEADING})?(?:[❌⚠\ufe0f🚫]{{1,2}}[ ]?)?(?:\*\*)?"""
# Error handling, logging and the like are subjects to read about.
_ERROR_DOING = r"error[ ](?!handling|logging|tracking|reporting|monitoring|budgeting)[a-z]{2,20}ing\b"
_FAILED_START = re.compile(
    rf"""{_LEAD}(?:
        (?:(?:tool|api|http|(?:input[ ])?validation|execution|unexpected|internal)[ ])?
        (?:error|exception|failed|failure|fatal|ошибка|错误|失败)(?:\*\*)?[ ]?(?:[:：!\]]|-[ ]|$)
      | \#{{2,6}}[ ](?:tool[ ])?(?:error|ошибка|错误)[ ]?(?:[:：\r\n]|$)
      | error[ ](?:(?:code:[ ]|\()?\d{{3}}\b|in[ ]tool\b|invoking|executing|calling|running|while|occurred)
      | {_ERROR_DOING}[^\n]{{0,300}}:
      | (?-i:[\w.]{{1,80}}(?:Error|Exception))(?:[:(]|[ ]\[\w{{1,60}}\]:)
      | (?:errno|winerror)[ ]-?\d{{1,6}}\]
      | <(?:tool_use_error|tool_error|error)>
      | mcp[ ](?:error\b|tool[ ][^\n]{{1,200}}?reported[ ](?:an|tool)[ ]error)
      | traceback[ ]\(most[ ]recent[ ]call[ ]last\)
      | an[ ](?:unexpected[ ])?error[ ]occurred | there[ ]was[ ]an[ ]error(?::|[ ]during) | i[ ]encountered[ ]an[ ]error
      | encountered[ ]error(?::|[ ]in[ ]tool) | tool[ ]execution[ ]error\b | \d{{1,4}}[ ]validation[ ]errors?[ ]for[ ]
      | failed[ ]to[ ](?:execute|invoke|call|run)[ ](?:the[ ])?(?:mcp[ ])?tool\b | (?-i:panic:[ ])
      | (?:tool|invoking)[ ](?:['"`][^\n]{{1,200}}?['"`]|[\w.-]{{1,80}}(?=[ ]failed:))
        [ ](?:timed[ ]out|failed|not[ ]found)
      | (?:the[ ])?(?:tool[ ]call(?:[ ]\S{{1,200}}[ ]with[ ]id[ ]\S{{1,200}})?|function[ ]call|tool|command|script|code)
        [ ](?:(?:execution|usage)[ ])?(?:was[ ]|could[ ])?
        (?:not[ ](?:approved|run|be[ ]executed)|failed|denied|aborted|rejected|cancell?ed|timed[ ]out)\b
      | (?:the[ ])?user[ ](?:denied[ ]this|rejected[ ](?:permission|the[ ]tool[ ]call)|doesn't[ ]want[ ]to[ ]proceed)
      | request[ ]interrupted[ ]by[ ]user | permission[ ]to[ ]use[ ][^\n]{{1,1000}}?has[ ]been[ ]denied
      | the[ ]script[ ]ran,[ ]then[ ]exited[ ]with[ ]an[ ]error
      | command[ ]'[^\n]{{1,1000}}?'[ ](?:returned[ ]non-zero|timed[ ]out[ ]after)
      | invalid[ ](?:input|arguments)[ ]for[ ]tool
      | model[ ]tried[ ]to[ ]call[ ]unavailable[ ]tool
      | apply_patch[ ]verification[ ]failed
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# Words that a document may start with too. They count if their line is all there is, apart from a bracketed notice.
_ONE_LINE = re.compile(r"\s{0,20}+((?:\# Error\s{1,9})?[^\n]{1,1000}+)\s*+(?:[\[(<][^\n]{0,500}+\s*+)?")
_STRERROR = r"""(?:
    no[ ]such[ ]file[ ]or[ ]directory | (?:permission|access)[ ](?:is[ ])?denied | (?:command|file)[ ]not[ ]found
  | operation[ ]not[ ]permitted | connection[ ](?:refused|reset(?:[ ]by[ ]peer)?|timed[ ]out) | file[ ]exists
  | (?:is|not)[ ]a[ ]directory | no[ ]space[ ]left[ ]on[ ]device | read-only[ ]file[ ]system
)"""
_FAILED_LINE = re.compile(
    rf"""{_LEAD}(?:
        (?:failed[ ]to|unable[ ]to|could[ ]not|couldn't|cannot|не[ ]удалось)[ ] | \#[ ]error\n | {_ERROR_DOING}
      | (?:unknown[ ]tool|no[ ]such[ ]tool|tool[ ]not[ ]found|invalid[ ](?:arguments?|param(?:eter)?s?))(?::|\.?$)
      | (?:request|fetch|execution|operation|authentication)[ ](?:failed|timed[ ]out)\b | timed[ ]out\b
      | (?:http(?:/[\d.]{{1,3}})?[ ])?[45]\d\d:?[ ]
        (?:bad[ ](?:request|gateway)|unauthorized|forbidden|not[ ]found|too[ ]many[ ]requests|service[ ]unavailable
          |gateway[ ]time|(?:internal[ ]server|client|server)[ ]error)
      | (?:(?:exec[ ]command|patch)[ ]rejected|aborted)[ ]by[ ]user
      | (?-i:[a-z]{{1,12}}[ ](?:\S{{1,200}}[ ])?)?
        (?-i:E(?:NOENT|ACCES|PERM|EXIST|ISDIR|NOTDIR|NOTEMPTY|NOSPC|ROFS|BUSY|MFILE|INVAL|PIPE|ADDRINUSE|TIMEDOUT
          |CONN[A-Z]{{5,7}}|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH))\b
      | {_STRERROR}(?:[ ]?[-:(]|\.?$) | (?-i:[a-z/])[^\n]*:[ ]{_STRERROR}\.?"?$ | [^\n]*\(os[ ]error[ ]\d+\)$
      | curl:[ ]\(\d+\)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# Pydantic AI's request to try again, and an MCP result as Python prints it.
_FAILED_ENDS = ("\n\nFix the errors and try again.", "isError=True", "isError=True)")

# Shell tools give the exit code among a few lines of their own: before the output (Codex, Claude Code, Roo Code), or
# after it (OpenHands, Gemini CLI).
_EXIT_CODE = r"""[\[(<]?(?:
    (?:exit|return)[ _]?(?:code|status)(?:>|:?[ ]) | (?:(?:process|command|script)[ ])?
    (?:exited|finished|failed)[ ]with[ ](?:exit[ ])?(?:code|status):?[ ]
)(-?\d{1,10})(?:[ ]\([\w ]{1,30}\))?\.?(?:[\])]|</\w{1,12}>)?[ \r]*+"""
_EXIT_BEFORE = re.compile(
    rf"\s*+(?:(?:command\b|(?:chunk[ ]id|wall[ ]time|duration|directory|cwd):)[^\n]*+\n){{0,6}}{_EXIT_CODE}(?:\n|$)",
    re.IGNORECASE | re.VERBOSE,
)
_EXIT_AFTER = re.compile(
    rf"\n{_EXIT_CODE}(?:\n(?:signal:|background[ ]pids:|process[ ]group|wall[ ]time:|</)[^\n]*+){{0,4}}\s*+$",
    re.IGNORECASE | re.VERBOSE,
)
_END_CHARS = 300
# OpenCode gives no exit code, but it notes after the output that it stopped the command.
_STOPPED = re.compile(
    r"\n<(\w{1,9}_metadata)>\n(?:[^\n]*+\n){0,3}?(?:\w{1,9} tool terminated command after|User aborted the command)"
    r"[^<]*+</\1>\s*+$"
)
_NOTICE_CHARS = 1000

_JSON_START = re.compile(r"""\s*+(?:\{|(?=\[\s*+\{\s*+["'](?:type|text)["']))""")
_WRAPPER_START = re.compile(r"""[\s\[]*+\{\s*+["'](?:type|text|content|result|output)["']""")
_read_json = JSONDecoder(strict=False).raw_decode
# A short result is always parsed, a longer one only if it has a sign, and the longest only if it starts with one.
_SHORT_CHARS = 1000
_MAX_REPORT_CHARS = 100_000
_SIGNS = ("rror", "alse", "xitCode", "xit_code", "eturncode", "eturn_code", '"loc"')
_MAX_WRAPPINGS = 4
_FAILED_TYPES = ("error", "error-text", "error-json", "execution-denied")
_EXIT_CODE_KEYS = ("exit_code", "exitCode", "returncode", "return_code")
# With any other field, a `status` is that of the thing that was looked up, such as a payment.
_REPORT_KEYS = {
    *("status", "statusCode", "status_code", "code", "message", "msg", "reason", "detail", "details", "title"),
    *("error_message", "errorMessage", "error_code", "documentation_url", "request_id"),
}
_FAILED_STATUSES = {"failed", "failure", *map(str, range(400, 600))}
# Web frameworks put the status in the HTTP head, so a tool that returns the body has only a few words of it.
_REPORT_TEXT_KEYS = ("detail", "message", "msg")
_FAILED_PHRASE = re.compile(
    r"(?:[\w'#-]{1,80} ){0,4}not found|bad (?:request|gateway|credentials)|unauthori[sz]ed|forbidden|too many requests"
    r"|method not allowed|(?:internal )?server error|service unavailable|gateway time-?out|not authenticated"
    r"|unauthenticated|missing authentication token|authentication credentials were not provided"
    r"|you do not have permission to perform this action|(?:endpoint )?request timed out|rate limit exceeded",
    re.IGNORECASE,
)
_PYTHON_START = re.compile(r"[\[\s]*\{'|\['")
_PYTHON_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|\b(?:True|False|None)\b""", re.DOTALL)
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_PYTHON_ESCAPE = re.compile(r'\\.|"', re.DOTALL)
_JSON_ESCAPES = {"\\'": "'", "\\x": "\\u00", '"': '\\"'}


def looks_failed(result: Result) -> bool:
    text = result.text
    return result.is_error or (_lately_says_failed if len(text) <= _MAX_REPORT_CHARS else _says_failed)(text)


def as_json(text: str) -> str:
    """The Agents SDK sends a dict or a list as Python prints it. Any other text comes back as it is."""
    text = without_bom(text)
    return _PYTHON_TOKEN.sub(_json_token, text) if _PYTHON_START.match(text) else text


def _json_token(found: re.Match[str]) -> str:
    token = found[0]
    if token in _PYTHON_WORDS:
        return _PYTHON_WORDS[token]
    inner = _PYTHON_ESCAPE.sub(lambda escape: _JSON_ESCAPES.get(escape[0], escape[0]), token[1:-1])
    return f'"{inner}"'


def _says_failed(text: str, wrappings: int = _MAX_WRAPPINGS) -> bool:
    text = without_bom(text)
    is_json = _JSON_START.match(text)
    if wrappings and is_json and _reports_failure(_report(text), wrappings - 1):
        return True
    if text[:1] == "{" and "\n" not in text[-_END_CHARS:]:  # the usual result, in which no pattern below can match
        return text.endswith(_FAILED_ENDS)
    if "_metadata>" in text[-_END_CHARS:] and _STOPPED.search(text[-_NOTICE_CHARS:]):
        return True
    if exited := _EXIT_BEFORE.match(text) or _EXIT_AFTER.search(text, max(len(text) - _END_CHARS, 0)):
        return int(exited[1]) != 0
    if _FAILED_START.match(text) or text.endswith(_FAILED_ENDS):
        return True
    if is_json:
        return False
    return bool((line := _ONE_LINE.fullmatch(text)) and _FAILED_LINE.match(line[1].rstrip()))


# One exchange asks about its new results several times.
_lately_says_failed = lru_cache(64)(_says_failed)


def _report(text: str) -> Any:
    """The JSON with which a text starts, if it may tell of a failure. An agent may have added a line of its own."""
    if len(text) > _MAX_REPORT_CHARS:
        worth_parsing = "rror" in text[:_END_CHARS] or "isError" in text[-_END_CHARS:]
    else:
        worth_parsing = len(text) <= _SHORT_CHARS or bool(_WRAPPER_START.match(text)) or any(s in text for s in _SIGNS)
    if not worth_parsing:
        return None
    try:
        return msgspec.json.decode(text.encode())
    except (ValueError, RecursionError):
        text = as_json(text).lstrip()
    try:
        report, end = _read_json(text)
    except (ValueError, RecursionError):
        return None
    # One object after another is a log.
    return None if text[end:].lstrip().startswith("{") else report


def _reports_failure(report: Any, wrappings: int) -> bool:
    if isinstance(report, list):  # of MCP content blocks, passed on whole
        report = next((each for each in report if isinstance(each, dict) and each.get("type") == "text"), None)
    if not isinstance(report, dict):
        return False
    if (
        report.get("error")
        or report.get("status") in ("error", "ERROR")
        or report.get("object") == "error"  # Notion
        or (report.get("errorMessage") and report.get("errorType"))  # AWS Lambda
        or any(report.get(key) is True for key in ("isError", "is_error"))
        or any(report.get(key) is False for key in ("ok", "success", "successful"))
    ):
        return True
    if (exit_code := _exit_code(report)) is not None:
        return exit_code != 0
    if report.get("type") in _FAILED_TYPES and report.keys() <= {"type", "value", "text", *_REPORT_KEYS}:
        return True
    if isinstance(report.get("errors"), list) and report["errors"] and not report.get("data"):
        return report.keys() <= {"errors", "data", "extensions", *_REPORT_KEYS}
    if report.keys() <= _REPORT_KEYS:
        statuses = [report[key] for key in ("status", "statusCode", "status_code") if key in report]
        if statuses:
            return len(report) > 1 and any(str(each).lower() in _FAILED_STATUSES for each in statuses)
        return any(_is_complaint(report.get(key)) for key in _REPORT_TEXT_KEYS)
    if isinstance(blocks := report.get("content"), list) and "role" not in report:
        return wrappings > 0 and _reports_failure(blocks, wrappings - 1)
    if report.get("type") != "text" and len(report) > 1:  # it is no wrapper
        return False
    inner = next((report[key] for key in ("text", "result", "output") if key in report), None)
    return isinstance(inner, str) and _says_failed(inner, wrappings)


def _is_complaint(said: Any) -> bool:
    """Whether all that a report has to say tells of a failure: a phrase, or FastAPI's list of invalid fields."""
    if isinstance(said, list):
        return bool(said) and all(isinstance(each, dict) and each.keys() >= {"loc", "msg"} for each in said)
    return isinstance(said, str) and bool(_FAILED_PHRASE.fullmatch(said.rstrip(".!")) or _says_failed(said, 0))


def _exit_code(report: dict[str, Any]) -> int | None:
    """Of a command that the tool ran. Without any output beside it, it is that of some job that was looked up."""
    if report.keys().isdisjoint(("stdout", "stderr", "output")):
        return None
    fields = {**report["metadata"], **report} if isinstance(report.get("metadata"), dict) else report
    return next((fields[key] for key in _EXIT_CODE_KEYS if type(fields.get(key)) is int), None)
