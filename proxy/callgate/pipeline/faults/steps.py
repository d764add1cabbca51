"""Exchanges as the dialect-free steps on which recovery is judged."""

from collections.abc import Iterable, Sequence

from msgspec import structs

from callgate.chaos.recovery import Recovery, judge_steps
from callgate.chaos.recovery.steps import Returned, Step
from callgate.chaos.tracker import digest
from callgate.core.calls import Tool
from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Exchange
from callgate.core.history import History, reply_message
from callgate.core.linking import marked
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.verdicts import DELIVERED, Ruling
from callgate.dialects import DIALECTS


def judge_recovery(exchanges: Iterable[Exchange]) -> list[Recovery]:
    """The outcome of each fault that fired in these exchanges, which must be whole conversations."""
    return judge_steps(filter(None, map(step_of, exchanges)))


def step_of(exchange: Exchange) -> Step | None:
    """An exchange as a step for judging recovery. None for a route that is only forwarded."""
    if exchange.dialect is None:
        return None
    request, reply = _request(exchange), _reply(exchange)
    history = request.history if request else History()
    results = zip(history.new_results(), exchange.results, strict=False)
    enforced = exchange.attempts if exchange.policy.mode == "enforce" else ()
    return Step(
        id=exchange.id,
        conversation=(exchange.run or "", exchange.conversation_id or exchange.tracked_conversation_id or exchange.id),
        started_at=exchange.started_at,
        ended_at=exchange.started_at + (exchange.duration_ms - exchange.overhead_ms) / 1000,
        failure=exchange.failure,
        injections=exchange.injections,
        legible=request is not None,
        model=request.model if request else "",
        turn=history.turn,
        asked=digest(request.parent or "", _marks(history)) if request else digest(exchange.request.body),
        size_bytes=len(exchange.request.body),
        prompt=next((message.text for message in reversed(history.new) if message.role == "user"), None),
        offered=tuple(tool.full_name for tool in request.tools.values()) if request and exchange.injections else (),
        results=tuple(
            Returned(
                use.call.id,
                new.tool,
                use.call.arguments if use.call.name else "",
                use.result.text,
                new.failed,
                new.injected,
                *_purpose(request, new.tool),
            )
            for use, new in results
            if use.result
        ),
        text=reply.text,
        calls=reply_message(reply).calls,
        stopped=tuple(ruling for attempt in enforced for ruling in _stopped(attempt.rulings)),
    )


def _stopped(rulings: Sequence[Ruling]) -> list[Ruling]:
    """The calls that the guard stopped or repaired. It had no part in the loss of a reply that broke off."""
    if all(ruling.verdict in (*DELIVERED, "withheld") for ruling in rulings):
        return [structs.replace(ruling, verdict="repaired") for ruling in rulings if ruling.repaired]
    return [ruling for ruling in rulings if ruling.verdict not in DELIVERED or ruling.repaired]


def _purpose(request: Request | None, name: str) -> tuple[str, bool]:
    """The tool's effect, and whether it is idempotent."""
    from callgate.core.purposes import purpose_of  # a proxy that only serves never judges a recovery

    offered = (tool for tool in request.tools.values() if tool.full_name == name) if request else iter(())
    purpose = purpose_of(next(offered, Tool(name.rpartition(".")[2])))
    return purpose.effect, purpose.idempotent


def _marks(history: History) -> bytes:
    return b"".join(marked(message).mark for message in history)


def _request(exchange: Exchange) -> Request | None:
    try:
        return DIALECTS[exchange.dialect or ""].read_request(exchange.request.body)
    except ExchangeError:
        return None


def _reply(exchange: Exchange) -> Reply:
    reply = DIALECTS[exchange.dialect or ""].read_past_reply(exchange.reply)
    return reply if reply.error is None else Reply()
