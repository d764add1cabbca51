"""A question to an operator or an approver, its answer, and the reply that is held while an operator decides."""

import secrets
from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.http import HttpRequest
from callgate.core.reviews import Review

Status: TypeAlias = Literal["pending", "approved", "refused", "expired"]

WAITING_STATUS = 202  # an exchange's status on record while it waits for an operator
_MAX_LAST_WORDS_CHARS = 2000


class QueueError(Exception):
    """The operator cannot be asked. The message says why, and the client may read it."""


class AskedCall(Struct, frozen=True):
    """One of the calls that a yes releases."""

    tool: str
    arguments: str  # JSON text; empty where the policy keeps only metadata
    reason: str = ""  # why it needs a yes, a finding a line; empty if it only shares a reply with one that does

    @property
    def value(self) -> object:
        """The arguments as a value, or as text where they are not JSON."""
        try:
            return strictjson.loads(self.arguments)
        except strictjson.MalformedError:
            return self.arguments or None


class Question(Struct, frozen=True):
    """What is shown to whoever answers."""

    calls: tuple[AskedCall, ...]  # those that need the yes come first
    last_words: str = ""  # the user's

    @property
    def brief_last_words(self) -> str:
        """The last words, cut to what is shown. Redact them first: a value that is cut matches no pattern."""
        return strictjson.cut(self.last_words, _MAX_LAST_WORDS_CHARS)


class Approval(Struct, frozen=True):
    """A question with its answer, once it has one. Times are Unix seconds."""

    id: str
    whom: Literal["operator", "approver"]
    exchange_id: str  # of the request that led to the question
    agent: str
    asked_at: float
    expires_at: float
    question: Question
    status: Status = "pending"
    answered_at: float | None = None
    answered_by: str = ""
    answer_reason: str = ""
    collected_by: str | None = None  # the one exchange that acted on the answer, which may be a retry

    @property
    def ending(self) -> str:
        """How it ended, for whoever answers too late."""
        if self.status == "expired":
            return "has expired"
        return f"was already {self.status}{f' by {self.answered_by}' if self.answered_by else ''}"

    @property
    def wait_s(self) -> float | None:
        """The time from the question to its answer or its timeout."""
        return None if self.answered_at is None else max(self.answered_at - self.asked_at, 0.0)


class ApproverAnswer(Struct, frozen=True):
    """What came of asking an approver."""

    status: Status
    reason: str = ""  # of anything but a yes, the text of the finding
    by: str = ""  # who decided, if the approver says


class Requester(Struct, frozen=True):
    """What tells a retry from another request: these, of which `http` gives the route, the credential and the body."""

    agent: str
    conversation_id: str | None
    http: HttpRequest


class HeldAttempt(Struct, frozen=True):
    """The upstream's answer to one attempt, as it came."""

    status: int | None  # None if none came whole
    headers: tuple[tuple[str, str], ...]
    body: bytes
    reviews: tuple[Review, ...] = ()


class HeldReply(Struct, frozen=True):
    """All that a retry needs to reach the same question with no call to the model."""

    approval_id: str
    expires_at: float
    calls: tuple[tuple[str, str], ...]  # the tool and the arguments of each that a yes releases
    attempts: tuple[HeldAttempt, ...]


def new_approval_id() -> str:
    """An id that is short enough to type. It is random, so that a mistyped one names no other approval."""
    return secrets.token_hex(6)
