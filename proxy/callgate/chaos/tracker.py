"""Places each request in a conversation as it arrives, because `times` counts by conversation.

A request leaves links made of its inputs, and of its inputs with its reply; the next one holds both in its history.
A request that got no sound reply also leaves a link for its retry. Once it has been answered, the same opening
starts a new conversation.
"""

import re
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import accumulate

from msgspec import Struct, field

from callgate.chaos.history import start_of_news, turn_of
from callgate.core.requests import Message, Request

# About 200 bytes each, and seven or so a turn. The conversation that has been quiet for longest is forgotten first.
_MAX_LINKS = 100_000
# The same request after a longer pause than any backoff is a new start.
_RETRY_WINDOW_S = 120.0
# Not `call_0` or Kimi's `functions.name:0`, which every conversation has.
_UNIQUE_ID = re.compile(r"(?=.*\d)[\w-]{9,}")
_RECOGNISED_CHARS = 40  # of a prompt that the agent may have shortened


class Rewrite(Struct, frozen=True):
    text: str
    is_error: bool


class Conversation(Struct, eq=False):
    id: str
    content: bytes  # a digest of what the user had said when it was first seen
    opening: bytes  # the link of its first request
    fired: Counter[int] = field(default_factory=Counter)  # by fault
    tries: Counter[int] = field(default_factory=Counter)  # by turn
    rewrites: dict[tuple[str, str, int], Rewrite] = field(default_factory=dict)  # by `Answered.key`
    retry_until: float = 0.0
    latest: int = 0  # counts its requests


class Visit(Struct, frozen=True):
    """One request in its conversation."""

    conversation: Conversation
    run: str
    turn: int
    try_number: int  # how many requests the conversation has made for this turn, this one included
    number: int  # among all of the conversation's requests
    anchors: tuple[bytes, ...]  # digests of its inputs, of which the first covers all
    prompt: str  # the start of the user's last message


def digest(*parts: bytes | str | int) -> bytes:
    return blake2b(ascii(parts).encode(), digest_size=16).digest()


def mark(message: Message) -> bytes:
    return digest(message.role, message.text, *(part for one in message.results for part in (one.call_id, one.text)))


def _answer_mark(turn: Sequence[Message]) -> str:
    """Clients re-serialise arguments and trim text, but they keep ids."""
    ids = [call.id for message in turn for call in message.calls if call.kind != "hosted" and not call.choice]
    return ids[0] if ids else ":" + "".join("".join(message.text for message in turn).split())


def _after(run: str, anchors: Sequence[bytes], answer: str) -> list[bytes]:
    """The links between a reply and the request that continues it, from the surest."""
    alone = [digest("after", run, answer)] if _UNIQUE_ID.fullmatch(answer) else []
    return [*(digest("after", anchor, answer) for anchor in anchors), *alone]


class _Clues:
    def __init__(self, run: str, history: Sequence[Message]) -> None:
        start = end = start_of_news(history)
        while start and history[start - 1].role == "assistant":
            start -= 1
        inputs = [message for message in history if message.role != "assistant"]
        answered = sum(message.role != "assistant" for message in history[:start])
        chain = list(accumulate(map(mark, inputs), digest, initial=digest(run)))
        self.said = [message.text for message in inputs if message.role == "user"]
        self.anchors = _anchors(run, inputs, chain[-1])
        # The same request, or the same with a word of encouragement added.
        self.retries = [digest("again", asked) for asked in reversed(chain[answered + 1 :])]
        self.successions: list[bytes] = []
        if end:
            anchors = _anchors(run, inputs[:answered], chain[answered])
            self.successions = [*_after(run, anchors, _answer_mark(history[start:end])), digest("asked", anchors[0])]


def _anchors(run: str, inputs: Sequence[Message], whole: bytes) -> tuple[bytes, ...]:
    """All of a request's inputs, its last and its first: agents trim histories, and put the time in system prompts."""
    spoken = [message for message in inputs if message.role != "system"]
    return whole, *(digest(run, end, mark(spoken[end])) for end in (-1, 0) if spoken)


class Tracker:
    def __init__(self, max_links: int = _MAX_LINKS) -> None:
        self._links: OrderedDict[bytes, Conversation] = OrderedDict()
        self._max_links = max_links

    def __len__(self) -> int:
        return len(self._links)

    def arrive(self, request: Request, run: str, named: str | None, new_id: str, now: float) -> Visit:
        """`request` has its whole history, even if the turn is stateful."""
        clues, turn = _Clues(run, request.history), turn_of(request.history)
        again = digest("again", clues.anchors[0])
        label = digest("named", run, named) if named else request.parent and digest("held", run, request.parent)
        conversation = self._links.get(label) if label else None
        if conversation is None and not named:
            conversation = self._infer(clues, run, now)
        if conversation is None:
            conversation = Conversation(named or new_id, digest(*clues.said), again)
        if turn == 1:
            conversation.rewrites.clear()  # it starts over, and may be given the same call ids
        conversation.tries[turn] += 1
        conversation.latest += 1
        conversation.retry_until = float("inf")
        if label:
            self._leave(conversation, label)
        if not named:
            self._leave(conversation, again, digest("asked", clues.anchors[0]), *clues.successions[:1])
        prompt = clues.said[-1][:_RECOGNISED_CHARS] if clues.said else ""
        tries = conversation.tries[turn]
        return Visit(conversation, run, turn, tries, conversation.latest, clues.anchors, prompt)

    def answered(self, visit: Visit, reply: Message, held_key: str | None) -> None:
        """The client got this reply, and may continue from it."""
        links = _after(visit.run, visit.anchors, _answer_mark([reply]))
        self._leave(visit.conversation, *links, *([digest("held", visit.run, held_key)] if held_key else []))

    def depart(self, visit: Visit, now: float, *, sound: bool, wait_s: float = 0.0, too_long: bool = False) -> None:
        """A request that had no `sound` reply may come again: as it was, shortened, or from the very start."""
        conversation, again = visit.conversation, digest("again", visit.anchors[0])
        if visit.number == conversation.latest:
            conversation.retry_until = 0.0 if sound else now + wait_s + _RETRY_WINDOW_S
        if not sound:
            shorter = [digest("shorter", visit.run, visit.prompt)] if too_long else []
            self._leave(conversation, conversation.opening, *shorter)
            return
        for link in (again, conversation.opening):
            if self._links.get(link) is conversation:
                del self._links[link]

    def _infer(self, clues: _Clues, run: str, now: float) -> Conversation | None:
        def expecting(links: Iterable[bytes]) -> Iterator[Conversation]:
            return (found for link in links if (found := self._links.get(link)) and now <= found.retry_until)

        shortened = (digest("shorter", run, said[:_RECOGNISED_CHARS]) for said in reversed(clues.said))
        return (
            next(filter(None, map(self._links.get, clues.successions)), None)
            or next(expecting(clues.retries), None)
            or next(expecting(shortened), None)
        )

    def _leave(self, conversation: Conversation, *links: bytes) -> None:
        for link in links:
            self._links[link] = conversation
            self._links.move_to_end(link)
        while len(self._links) > self._max_links:
            self._links.popitem(last=False)
