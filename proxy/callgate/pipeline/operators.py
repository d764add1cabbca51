"""Puts a reply to an operator, or joins the approval that an earlier try of the same request has left waiting.

A retry is answered by the held reply in the upstream's place. So it is judged, streamed and handed over like any other,
under the policy that is in force when it arrives, and it waits for the same yes.
"""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from callgate.core.approvals import (
    WAITING_STATUS,
    Approval,
    AskedCall,
    HeldAttempt,
    HeldReply,
    Question,
    QueueError,
    Requester,
    new_approval_id,
)
from callgate.core.errors import ErrorResponse, ExchangeError, upstream_error
from callgate.core.exchanges import Attempt, Exchange
from callgate.core.http import HttpRequest, HttpResponse, WholeResponse
from callgate.core.requests import Request
from callgate.core.strictjson import cut, well_formed
from callgate.core.verdicts import Finding, Ruling
from callgate.guard.asking.answers import typed
from callgate.guard.judgement import Judgement
from callgate.pipeline.context import ExchangeContext
from callgate.pipeline.ports import ApprovalQueue

_MAX_SHOWN_CHARS = 200_000  # nobody reads more, and a page shows dozens of questions
_CHANGED = Finding("cannot_check", "", "the policy has changed the calls since the operator was asked; try again")
_NOT_RECORDED = "the recording is down, and an operator is asked through it"


class OtherReplyHeldError(Exception):
    """A twin of this request was put to the operator first, with other calls. This one is to get the twin's reply."""


class HeldUpstream:
    """Gives a held reply's attempts in order, as the upstream once did."""

    def __init__(self, held: HeldReply) -> None:
        self._attempts = iter(held.attempts)

    async def send(self, request: HttpRequest) -> HttpResponse:
        attempt = next(self._attempts, None)
        if not (attempt and attempt.status):
            raise upstream_error("unreadable_reply", "the reply that was held for the operator has no such attempt")
        return WholeResponse(attempt.status, attempt.headers, attempt.body)

    async def close(self) -> None:
        pass


class OperatorWait:
    """One exchange's part in an approval. Once it has asked, it must `leave`."""

    def __init__(self, context: ExchangeContext, queue: ApprovalQueue) -> None:
        self.held: HeldReply | None = None  # set once the exchange has an approval
        self.is_retry = False  # its reply is the held one
        self._context = context
        self._queue = queue
        self._requester = Requester(context.request.agent, context.request.conversation_id, context.request.http)

    async def find(self) -> bool:
        """Whether the request is a retry, for which a reply is held."""
        self.held = await self._queue.find(self._requester)
        self.is_retry = self.held is not None
        return self.is_retry

    async def ask(
        self, request: Request, judgement: Judgement, attempts: Sequence[Attempt], snapshot: Callable[[], Exchange]
    ) -> Judgement:
        """Waits for the answer, and gives the judgement as that leaves it."""
        context, clock = self._context, self._context.dependencies.clock
        calls = tuple((each.final.full_name, well_formed(each.final.arguments)) for each in _released(judgement))
        before = clock.monotonic()
        try:
            held = self.held = self.held or await self._add(request, judgement, calls, attempts, snapshot)
            if held.calls == calls:
                return self._answered(judgement, await self._queue.wait(held, context.id, context.started_at))
        except QueueError as error:
            return judgement.unanswerable(str(error))
        finally:
            context.stopwatch.add_wait(clock.monotonic() - before)
        if self.is_retry:
            return judgement.turned_down(_CHANGED)
        self.is_retry = True
        raise OtherReplyHeldError

    def leave(self, *, is_served: bool) -> None:
        """Stops waiting. Unless the client is being served the answer, that stays for a retry."""
        if self.held:
            self._queue.leave(self.held.approval_id, self._context.id, is_served=is_served)

    async def _add(
        self,
        request: Request,
        judgement: Judgement,
        calls: tuple[tuple[str, str], ...],
        attempts: Sequence[Attempt],
        snapshot: Callable[[], Exchange],
    ) -> HeldReply:
        context, policy = self._context, self._context.route.policy
        if sum(len(arguments) for _, arguments in calls) > _MAX_SHOWN_CHARS:
            raise QueueError("the call is too long to show to an operator")
        # The exchange goes first, so that the operator can read its conversation and a prune can find the approval.
        if not await context.dependencies.recorder.commit(_as_waiting(snapshot(), judgement)):
            raise QueueError(_NOT_RECORDED)
        now, question = context.dependencies.clock.now(), question_about(request, _released(judgement))
        expires_at = now + policy.ask.timeout_s
        approval = Approval(new_approval_id(), "operator", context.id, context.request.agent, now, expires_at, question)
        held = HeldReply(approval.id, expires_at, calls, tuple(map(_held, attempts)))
        return await self._queue.ask(approval, self._requester, held, policy.stamp, policy.ask.notify_url_env)

    def _answered(self, judgement: Judgement, approval: Approval | None) -> Judgement:
        if approval is None:
            why = "no operator's answer could be read from the recording"
        elif approval.status == "expired":
            why = f"no operator answered within {round(approval.expires_at - approval.asked_at, 3):g} s"
        elif approval.status != "approved":
            why = ": ".join(filter(None, ("the operator refused", cut(approval.answer_reason, 500))))
        elif approval.collected_by == self._context.id:
            return judgement.approved()
        else:  # an error whatever `on_block` says, since the call has been released and a message would deny that
            why = f"callgate: approval {approval.id} released the call to another try of this request"
            raise ExchangeError(ErrorResponse(422, "tool_call_blocked", "approval_taken", why, "client", retry=False))
        return judgement.turned_down(Finding("approval_refused", "", why))


def question_about(request: Request, rulings: Iterable[Ruling]) -> Question:
    """What to show whoever answers for these calls."""
    calls = [
        AskedCall(
            well_formed(ruling.final.full_name),
            well_formed(ruling.final.arguments),
            well_formed("\n".join(finding.message for finding in ruling.findings if finding.enforced)),
        )
        for ruling in rulings
    ]
    return Question(tuple(sorted(calls, key=lambda call: not call.reason)), last_words(request))


def last_words(request: Request) -> str:
    """What the user last typed."""
    history = request.history
    for at in reversed(range(len(history))):
        if history[at].role in ("user", "tool") and (text := typed(history[at])):
            return well_formed(cut(text, _MAX_SHOWN_CHARS))
    return ""


def _released(judgement: Judgement) -> list[Ruling]:
    return [ruling for ruling in judgement.rulings if not ruling.call.has_run]


def _held(attempt: Attempt) -> HeldAttempt:
    return HeldAttempt(
        None if attempt.failure else attempt.status, tuple(attempt.headers), attempt.reply, attempt.reviews
    )


def _as_waiting(exchange: Exchange, judgement: Judgement) -> Exchange:
    *earlier, last = exchange.attempts
    last = replace(last, rulings=judgement.unanswered().rulings)
    return replace(exchange, status=WAITING_STATUS, attempts=(*earlier, last))
