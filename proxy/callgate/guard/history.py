"""A request's history as steps, each a call with its result. It is read from the end, so a check can stop early."""

from collections import deque
from collections.abc import Iterator, Sequence

from msgspec import Struct

from callgate.core.calls import Call, Result
from callgate.core.requests import Message


class Step(Struct, frozen=True):
    call: Call  # nameless if the history has the result alone
    result: Result | None


def steps_back(history: Sequence[Message], *, until_user: bool = False) -> Iterator[Step]:
    """Newest first. With `until_user`, only as far back as the results that came after the user last spoke.

    Ids repeat across turns, so a result belongs to the nearest call before it that has its id.
    """
    waiting: dict[str, deque[Result]] = {}
    answered: dict[str, deque[Result]] = {}  # for calls of one turn that share an id
    spoke = False
    for index in range(len(history) - 1, -1, -1):
        message = history[index]
        spoke = spoke or (until_user and message.role == "user")
        if spoke and not waiting:
            return
        for result in () if spoke else reversed(message.results):
            waiting.setdefault(result.call_id, deque()).append(result)
        for call in reversed(message.calls):
            if call.id in waiting:
                answered[call.id] = waiting.pop(call.id)
            results = answered.get(call.id)
            yield Step(call, results.popleft() if results else None)
    for results in waiting.values():
        yield from (Step(Call(result.call_id, "", "{}"), result) for result in results)
