"""Exchanges as the dialect-free steps on which recovery is judged."""

from collections.abc import Iterable

from callgate.chaos import history
from callgate.chaos.recovery import Recovery, judge_steps
from callgate.chaos.recovery.steps import Returned, Step
from callgate.chaos.tracker import digest, mark
from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Exchange
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.verdicts import DELIVERED
from callgate.dialects import DIALECTS


def judge_recovery(exchanges: Iterable[Exchange]) -> list[Recovery]:
    """The outcome of each fault that fired in these exchanges, which must be whole conversations."""
    return judge_steps(filter(None, map(step_of, exchanges)))


def step_of(exchange: Exchange) -> Step | None:
    """None for a route that is only forwarded."""
    if exchange.dialect is None:
        return None
    request, reply = _request(exchange), _reply(exchange)
    messages = request.history if request else ()
    news = messages[history.start_of_news(messages) :]
    results = zip((one for one in history.answered(messages) if one.is_new), exchange.outcomes, strict=False)
    enforced = exchange.attempts if exchange.policy.mode == "enforce" else ()
    rulings = [ruling for attempt in enforced for ruling in attempt.rulings]
    return Step(
        id=exchange.id,
        conversation=(exchange.run or "", exchange.conversation_id or exchange.id),
        started_at=exchange.started_at,
        ended_at=exchange.started_at + (exchange.duration_ms - exchange.overhead_ms) / 1000,
        failure=exchange.failure,
        injections=exchange.injections,
        legible=request is not None,
        model=request.model if request else "",
        turn=history.turn_of(messages),
        asked=digest(request.parent or "", *map(mark, messages)) if request else digest(exchange.request.body),
        size_bytes=len(exchange.request.body),
        prompt=next((message.text for message in reversed(news) if message.role == "user"), None),
        results=tuple(
            Returned(
                one.result.call_id, outcome.tool, one.call.arguments, one.result.text, outcome.failed, outcome.injected
            )
            for one, outcome in results
        ),
        text=reply.text,
        calls=tuple(call for call in reply.calls if call.kind != "hosted" and not call.choice),
        stopped=tuple(ruling for ruling in rulings if ruling.verdict not in DELIVERED or ruling.repaired),
    )


def _request(exchange: Exchange) -> Request | None:
    try:
        return DIALECTS[exchange.dialect or ""].read_request(exchange.request.body)
    except ExchangeError:
        return None


def _reply(exchange: Exchange) -> Reply:
    try:
        reply = DIALECTS[exchange.dialect or ""].read_reply(exchange.reply)
    except ExchangeError:
        return Reply()
    return reply if reply.error is None else Reply()
