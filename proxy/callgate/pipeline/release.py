"""The steps that a reply must pass, after the guard, before its calls are released to the client.

A step may wait as long as it needs, while a stream is kept alive. It returns the judgement, as it was or changed,
and the first that does not deliver the reply is the last to run. An operator is asked before any of them.
"""

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.exchanges import Exchange
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.verdicts import Finding
from callgate.guard.judgement import Judgement
from callgate.pipeline.approvers import ask_approver
from callgate.pipeline.context import ExchangeContext

_NOT_RECORDED = Finding("cannot_check", "", "the recording is down, and a sensitive call is recorded before it is run")


class JudgedReply(Struct, frozen=True):
    """A model's reply, with the request that it answers and what has been decided about it so far."""

    request: Request
    reply: Reply
    judgement: Judgement
    attempt_number: int


Snapshot: TypeAlias = Callable[[], Exchange]  # gives the exchange as it would be recorded if it were delivered now
ReleaseStep: TypeAlias = Callable[[ExchangeContext, JudgedReply, Snapshot], Awaitable[Judgement]]


async def _ask_approvers(context: ExchangeContext, judged: JudgedReply, snapshot: Snapshot) -> Judgement:
    """Asks each call's approver, one at a time, so that nobody is asked about a reply that is already blocked."""
    judgement = judged.judgement
    for index, approver in judgement.approvals:
        answer = await ask_approver(context, judged.request, judgement.rulings, index, approver)
        if answer.status != "approved":
            return judgement.refused(index, Finding("approval_refused", "", strictjson.cut(answer.reason)))
    return judgement


async def _commit_sensitive(context: ExchangeContext, judged: JudgedReply, snapshot: Snapshot) -> Judgement:
    """Makes the exchange durable before a sensitive call can run."""
    judgement = judged.judgement
    for index, ruling in enumerate(judgement.rulings):
        if ruling.sensitive and not ruling.call.has_run:
            is_durable = await context.dependencies.recorder.commit(snapshot())
            return judgement if is_durable else judgement.refused(index, _NOT_RECORDED)
    return judgement


RELEASE_STEPS: tuple[ReleaseStep, ...] = (_ask_approvers, _commit_sensitive)
