"""The tool results that a request is the first to carry."""

from collections import deque

from callgate.core.calls import Call, Result
from callgate.core.exchanges import NewResult
from callgate.core.requests import Request
from callgate.guard.names import names_of
from callgate.guard.policy import Policy


def new_outcomes(policy: Policy, request: Request) -> tuple[NewResult, ...]:
    """The results after the last assistant turn, in order. Reads no further back than that turn."""
    history = request.history
    results: list[Result] = []
    at = len(history) - 1
    while at >= 0 and (message := history[at]).role != "assistant":
        results += reversed(message.results)
        at -= 1
    calls: dict[str, deque[Call]] = {}
    unnamed = {result.call_id for result in results}
    while unnamed and at >= 0 and (message := history[at]).role == "assistant":
        for call in reversed(message.calls):
            calls.setdefault(call.id, deque()).appendleft(call)
            unnamed.discard(call.id)
        at -= 1
    outcomes = []
    for result in reversed(results):
        same_id = calls.get(result.call_id)
        call = same_id.popleft() if same_id else Call(result.call_id, "", "{}")
        failed = policy.failed_as(names_of(call, request.tool_for(call)), result)
        outcomes.append(NewResult(call.full_name, result.call_id, failed))
    return tuple(outcomes)
