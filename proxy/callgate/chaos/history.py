"""What a history shows of a conversation's progress."""

from collections import Counter, deque
from collections.abc import Sequence
from itertools import groupby

from msgspec import Struct

from callgate.core.calls import Call, Result
from callgate.core.requests import Message


class Answered(Struct, frozen=True):
    """A result, and the call that it answers."""

    place: tuple[int, int]  # its message in the history, and its number among that message's results
    result: Result
    call: Call  # nameless if the history does not hold it
    repeat: int  # how many earlier results had this id and tool, since some providers reuse ids
    is_new: bool  # no assistant turn follows it

    @property
    def key(self) -> tuple[str, str, int]:
        """The same on later turns, however the client rewrites arguments and results."""
        return self.result.call_id, self.call.name, self.repeat


def turn_of(history: Sequence[Message]) -> int:
    return 1 + sum(role == "assistant" for role, _ in groupby(message.role for message in history))


def start_of_news(history: Sequence[Message]) -> int:
    """The place after the last assistant turn."""
    return next((at + 1 for at in reversed(range(len(history))) if history[at].role == "assistant"), 0)


def answered(history: Sequence[Message]) -> list[Answered]:
    news = start_of_news(history)
    waiting: dict[str, deque[Call]] = {}
    seen: Counter[tuple[str, str]] = Counter()
    found = []
    for at, message in enumerate(history):
        for call_id in {call.id for call in message.calls}:
            waiting[call_id] = deque(call for call in message.calls if call.id == call_id)
        for number, result in enumerate(message.results):
            calls = waiting.get(result.call_id)
            call = calls.popleft() if calls else Call(result.call_id, "", "{}")
            found.append(Answered((at, number), result, call, seen[call.id, call.name], at >= news))
            seen[call.id, call.name] += 1
    return found
