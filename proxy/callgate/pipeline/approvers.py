"""Puts a call to a policy's `approver`, and its answer on record."""

from collections.abc import Sequence
from hashlib import sha256

from callgate.core import strictjson
from callgate.core.approvals import Approval, ApproverAnswer, new_approval_id
from callgate.core.calls import Call, canonical_arguments
from callgate.core.http import header
from callgate.core.requests import Request
from callgate.core.verdicts import Ruling
from callgate.guard.policy import Approver
from callgate.pipeline.context import ExchangeContext
from callgate.pipeline.operators import question_about

_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")


async def ask_approver(
    context: ExchangeContext, request: Request, rulings: Sequence[Ruling], index: int, approver: Approver
) -> ApproverAnswer:
    """The answer about one of a reply's calls. It stands even if the recording is down."""
    dependencies, clock = context.dependencies, context.dependencies.clock
    call, question = rulings[index].final, question_about(request, [rulings[index]])
    body = {
        "exchange_id": context.id,
        "run": context.request.run,
        "conversation_id": context.request.conversation_id,
        "model": context.model,
        "tool": call.full_name,
        "tool_call_id": call.id,
        "arguments": _value(call.arguments),
        "idempotency_key": _idempotency_key(context, [ruling.final for ruling in rulings[: index + 1]]),
        "last_user_message": question.brief_last_words or None,
        "end_user": request.end_user or None,
    }
    asked_at, before = clock.now(), clock.monotonic()
    answer = await dependencies.approvers.ask(
        approver.url, strictjson.encode(body), approver.timeout_s, approver.token_env
    )
    context.stopwatch.add_wait(wait_s := clock.monotonic() - before)
    if dependencies.queue:
        approval = Approval(
            new_approval_id(),
            "approver",
            context.id,
            context.request.agent,
            asked_at,
            asked_at + approver.timeout_s,
            question,
            answer.status,
            answered_at=asked_at + wait_s,
            answered_by=answer.by,
            answer_reason=answer.reason,
        )
        await dependencies.queue.record(approval, context.request.http, context.route.policy.stamp)
    return answer


def _value(arguments: str) -> object:
    try:
        return strictjson.loads(arguments)
    except strictjson.MalformedError:
        return arguments


def _idempotency_key(context: ExchangeContext, calls: Sequence[Call]) -> str:
    """The same for the last of these calls whenever a retry of the request leads to it, in any process.

    The model answers a retry anew, so the call's id does not count. Equal calls in one reply are told apart by number.
    """
    client, made = context.request, [(call.full_name, canonical_arguments(call.arguments)) for call in calls]
    credentials = [header(client.http.headers, name) for name in _KEY_HEADERS]
    labels = (client.agent, client.conversation_id, client.http.path, client.http.query, credentials)
    digest = sha256(strictjson.encode([labels, made[-1], made.count(made[-1])]))
    digest.update(client.http.body)
    return digest.hexdigest()[:32]
