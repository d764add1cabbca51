"""A question in its two forms: as it is shown while it is pending, and as the recording keeps it."""

import os
from collections.abc import Callable, Sequence

from callgate.core.approvals import AskedCall, Question
from callgate.core.exchanges import PolicyStamp
from callgate.core.http import HttpRequest
from callgate.recording.privacy import credentials
from callgate.recording.privacy.censor import Censor
from callgate.recording.privacy.exchanges import tool_name_only


def as_shown(question: Question, request: HttpRequest, own_credentials: Sequence[str]) -> Question:
    """All of it but the request's credentials and the proxy's own."""
    return _censored(question, _taught(Censor((), b""), request, own_credentials))


def as_kept(
    question: Question,
    answer_reason: str,
    request: HttpRequest,
    own_credentials: Sequence[str],
    policy: PolicyStamp,
    secret: Callable[[], bytes],
) -> tuple[Question, str]:
    """The question and its answer's reason under `redact` and `record`, with the marks that their exchange has."""
    key = (os.environ.get("CALLGATE_REDACT_KEY", "").encode(errors="replace") or secret()) if policy.redact else b""
    censor = _taught(Censor(policy.redact, key), request, own_credentials)
    if policy.record == "metadata":
        return Question(tuple(AskedCall(censor.text(tool_name_only(call.tool)), "") for call in question.calls)), ""
    return _censored(question, censor), censor.quotation(answer_reason)


def _taught(censor: Censor, request: HttpRequest, own_credentials: Sequence[str]) -> Censor:
    found = list(own_credentials)
    credentials.from_headers(request.headers, found)
    credentials.from_query(request.query, found)
    credentials.from_body(request.body, found)
    censor.learn(found)
    return censor


def _censored(question: Question, censor: Censor) -> Question:
    """Whole values come before the reasons, which may quote them cut short."""
    last_words = Question((), censor.text(question.last_words)).brief_last_words
    calls = [(censor.text(call.tool), censor.text(call.arguments), call.reason) for call in question.calls]
    return Question(tuple(AskedCall(tool, text, censor.quotation(why)) for tool, text, why in calls), last_words)
