"""Reads a reviewer's answer. A no counts wherever it stands, and a yes only where it cannot be a quotation."""

import re

from callgate.core import strictjson
from callgate.core.reviews import ReviewOutcome

_MAX_REASON_CHARS = 500
_MAX_READ_CHARS = 20_000  # from the end, where the verdict is
_REFUSAL = re.compile(
    r"""\bapprove["'*]*\s*:\s*["']?(?:false|no)\b|\A[\s*`"]*no[*`"]*(?:$|[.,:;!]|\s[-–—])""", re.I | re.M
)
_BARE_YES = re.compile(r"""[\s*`"]*yes[\s*`".!]*""", re.I)
_OBJECT_START = re.compile(r"^(?:```(?:json)?)? ?(?=\{)", re.M)
_MAX_OBJECTS_TRIED = 5


def read_answer(answer: str) -> tuple[ReviewOutcome, str]:
    """The outcome and the reviewer's reason. Where it gives none, the reason is its whole answer."""
    text = answer.strip()
    if text.startswith("<think>"):  # some servers leave a model's reasoning in its text
        text = text.partition("</think>")[2].strip()
    verdict = _last_object(text[-_MAX_READ_CHARS:])
    given = verdict.get("reason")
    reason = strictjson.well_formed(strictjson.cut(given if isinstance(given, str) else text, _MAX_REASON_CHARS))
    if verdict.get("approve") is False or _REFUSAL.search(text):
        return "failed", reason
    if verdict.get("approve") is True or _BARE_YES.fullmatch(text):
        return "passed", reason
    return "unreadable", strictjson.well_formed(strictjson.cut(text, _MAX_REASON_CHARS))


def _last_object(text: str) -> dict[str, object]:
    """The JSON object that starts a line and ends the answer, in a code fence or not."""
    text = text.removesuffix("```")
    for start in list(_OBJECT_START.finditer(text))[-_MAX_OBJECTS_TRIED:]:
        try:
            return dict(strictjson.loads(text[start.end() :]))
        except strictjson.MalformedError:
            continue
    return {}
