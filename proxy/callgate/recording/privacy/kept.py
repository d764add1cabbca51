"""What the recording keeps of an exchange, a policy and a question, as `redact` and `record` demand."""

import json
import re
import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from msgspec.structs import replace

from callgate.core.approvals import AskedCall, Question
from callgate.core.exchanges import PolicyStamp
from callgate.core.http import HttpRequest
from callgate.core.strictjson import dumps, map_scalars
from callgate.recording.columns import storable
from callgate.recording.privacy import credentials
from callgate.recording.privacy.bodies import censor_body
from callgate.recording.privacy.censor import Censor, configured_key
from callgate.recording.records import CLASSES, Privacy, Record, StoredExchange, StoredFinding

_PAST_NAME = re.compile(r"[^\w.:/-].*", re.DOTALL)
_ARGUMENT = re.compile(r"/[A-Za-z_]\w*(?=/|\Z)")

_NOT_PLAIN = {
    kind: [(name, privacy) for name, privacy in classes.items() if privacy is not Privacy.PLAIN]
    for kind, classes in CLASSES.items()
}

_Rules: TypeAlias = dict[Privacy, Callable[[Any], Any]]
# An approver's or a reviewer's secret may be anywhere in its URL but the host.
_URL = re.compile(r"(https?://)(?:[^/?#]*@)?([^/?#\s]*)\S*")


@lru_cache(maxsize=1024)
def is_harmless_name(name: str, patterns: tuple[str, ...]) -> bool:
    """Whether `redact` would leave a name as it is, so that the log and the metrics may show it."""
    return Censor(patterns, b"").text(name) == name


def tool_name_only(text: str) -> str:
    """A tool's name without the arguments that a confused model wrote into it."""
    return _PAST_NAME.sub("…", text)


def censored(exchange: StoredExchange, censor: Censor, *, metadata_only: bool = False) -> StoredExchange:
    """The exchange with each field rewritten as its privacy class says."""
    bodies: list[tuple[bytes, bytes]] = []

    def body_once(body: bytes) -> bytes:
        """The client's reply is usually the last attempt's."""
        if not (bodies and bodies[-1][0] == body):
            bodies.append((body, censor_body(body, censor)))
        return bodies[-1][1]

    rules: _Rules = {
        Privacy.LABEL: censor.text,
        Privacy.HEADERS: lambda headers: [(name, censor.text(value)) for name, value in headers],
        Privacy.TOOL: censor.text,
        Privacy.ARGUMENT_PATH: censor.text,
        Privacy.CONTENT: censor.text,
        Privacy.JSON_CONTENT: censor.text,
        Privacy.QUOTATION: censor.quotation,
        Privacy.BODY: body_once,
        Privacy.REQUEST_BODY: lambda _: b"",
    }
    if metadata_only:
        rules |= {
            Privacy.TOOL: lambda name: censor.text(tool_name_only(name)),
            Privacy.CONTENT: lambda _: "",
            Privacy.JSON_CONTENT: lambda _: "{}",
            Privacy.QUOTATION: lambda _: "",
            Privacy.BODY: lambda _: b"",
        }

    def rewritten(value: Any) -> Any:
        if not isinstance(value, Record):
            return tuple(map(rewritten, value))
        if metadata_only and isinstance(value, StoredFinding):
            value = replace(value, path=_declared_argument(value))
        changes = {
            name: rules[privacy](held) if privacy else rewritten(held)
            for name, privacy in _NOT_PLAIN[type(value)]
            if (held := getattr(value, name))
        }
        return replace(value, **changes)

    result: StoredExchange = rewritten(exchange)
    return result


def _declared_argument(finding: StoredFinding) -> str:
    """The argument that a finding's path starts with. A made-up key is content, and so may be any inner key."""
    found = _ARGUMENT.match(finding.path)
    is_invented = finding.code == "undeclared_argument" and finding.path.count("/") == 1
    return found[0] if found and not is_invented else ""


def kept_content(policy: PolicyStamp, censor: Censor) -> str | None:
    """A policy's settings as JSON. Its `redact` patterns are only counted: one may be the very name that it hides."""
    if policy.record != "full" or not policy.content:
        return None
    content = json.loads(zlib.decompress(policy.content))
    if policy.redact:
        content["redact"] = f"{len(policy.redact)} pattern(s)"

    def kept(value: object) -> object:
        if isinstance(value, str):
            return censor.text(f"{url[1]}{url[2]}/…" if (url := _URL.fullmatch(value)) else value)
        return value if (text := censor.text(dumps(value))) == dumps(value) else text

    return storable(dumps(map_scalars(content, kept)))


def as_shown(question: Question, request: HttpRequest, own_credentials: Sequence[str]) -> Question:
    """A question as it is shown while it is pending: whole, but for the request's credentials and the proxy's own."""
    return _censored_question(question, Censor((), b"", [*own_credentials, *credentials.in_request(request)]))


def as_kept(
    question: Question,
    answer_reason: str,
    request: HttpRequest,
    own_credentials: Sequence[str],
    policy: PolicyStamp,
    secret: Callable[[], bytes],
) -> tuple[Question, str]:
    """The question and its answer's reason under `redact` and `record`, with the marks that their exchange has."""
    key = (configured_key() or secret()) if policy.redact else b""
    censor = Censor(policy.redact, key, [*own_credentials, *credentials.in_request(request)])
    if policy.record == "metadata":
        return Question(tuple(AskedCall(censor.text(tool_name_only(call.tool)), "") for call in question.calls)), ""
    return _censored_question(question, censor), censor.quotation(answer_reason)


def _censored_question(question: Question, censor: Censor) -> Question:
    """Censors a question: whole values first, and then the reasons, which may quote them cut short."""
    last_words = Question((), censor.text(question.last_words)).brief_last_words
    calls = [(censor.text(call.tool), censor.text(call.arguments), call.reason) for call in question.calls]
    return Question(tuple(AskedCall(tool, text, censor.quotation(why)) for tool, text, why in calls), last_words)
