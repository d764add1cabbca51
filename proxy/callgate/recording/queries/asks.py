"""Who was asked in an exchange, what they answered and how long that took: a user, an operator or an approver alike."""

from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from callgate.core.approvals import Approval, Status
from callgate.core.formats import duration
from callgate.core.strictjson import cut

if TYPE_CHECKING:
    from callgate.recording.queries.timeline import ExchangeView

_ANSWER_CHARS = 200


class Ask(Struct, frozen=True):
    """One question and what became of it."""

    whom: Literal["user", "operator", "approver"]
    status: Status | Literal["answered"]  # a user's answer, if no exchange that was read acted on it
    wait_ms: float | None = None
    by: str = ""
    answer: str = ""  # the reason that was given, or the user's words
    approval_id: str | None = None
    collected_by: str | None = None  # the exchange that acted on the answer

    @property
    def sentence(self) -> str:
        whom = f"The {self.whom}{f' ({self.by})' if self.by else ''}"
        wait = duration(None if self.wait_ms is None else self.wait_ms / 1000)
        if self.status == "pending":
            return f"{whom} has not answered yet."
        if self.status == "expired":
            return f"{whom} did not answer within {wait}."
        ending = f": {self.answer}" if self.answer else "."
        verb = self.status if self.status in ("approved", "answered") else "refused"
        return f"{whom} {verb} after {wait}{ending}"


def of_approval(approval: Approval) -> Ask:
    wait_ms = None if approval.wait_s is None else approval.wait_s * 1000
    by, reason = approval.answered_by, approval.answer_reason
    return Ask(approval.whom, approval.status, wait_ms, by, reason, approval.id, approval.collected_by)


def of_user(step: "ExchangeView", later: Sequence["ExchangeView"]) -> tuple[Ask, ...]:
    """The question that an exchange put to the user, if it did. The answer is read from the exchanges after it."""
    if not _has_verdict(step, "asked"):
        return ()
    turns = [each for each in later if each.exchange.turn > step.exchange.turn]
    if not turns:
        return (Ask("user", "pending"),)
    answering, *rest = turns
    under_answer = [answering, *takewhile(lambda each: not _user_words(each), rest)]
    used = next((each.exchange.id for each in under_answer if _has_verdict(each, "approved")), None)
    wait_ms = max((answering.exchange.started_at - step.exchange.started_at) * 1000 - step.exchange.duration_ms, 0)
    words = cut(_user_words(answering), _ANSWER_CHARS)
    return (Ask("user", "approved" if used else "answered", wait_ms, answer=words, collected_by=used),)


def _has_verdict(step: "ExchangeView", verdict: str) -> bool:
    return any(one.ask == "user" and one.verdict == verdict for attempt in step.attempts for one in attempt.rulings)


def _user_words(step: "ExchangeView") -> str:
    return next((each.text.strip() for each in reversed(step.messages) if each.role == "user" and each.text), "")
