"""Finds each request's conversation as it arrives, because `times` counts by conversation.

It follows the recording's rule, in `core/linking.py`. A fault makes an agent come back in ways that the rule would take
for a new conversation: with half a reply, a word of encouragement, a shorter history, or from the very start. So a
conversation in which a fault has fired also leaves hints, which count where the rule finds nothing.
"""

from collections import Counter, OrderedDict, deque
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2b
from math import inf

from msgspec import Struct, field

from callgate.core import linking
from callgate.core.history import History
from callgate.core.linking import LinkIndex, Outline, Position, RequestKeys

# About 400 bytes each, and three or so a turn. The oldest are forgotten first.
_MAX_LINKS = 50_000
_RECOGNISED_CHARS = 40  # of a prompt that the agent may have shortened
_MAX_ADDED_INPUTS = 4  # by which a retry may be longer than the request that failed


class Rewrite(Struct, frozen=True):
    """What the model gets in place of a tool's result."""

    text: str
    is_error: bool


class Conversation(Struct, eq=False):
    """What a scenario remembers about one conversation."""

    id: str
    content: bytes  # a digest of what the user had said when it was first seen
    opening: bytes  # the hint by which a retry of its first request is known
    fired: Counter[int] = field(default_factory=Counter)  # by fault
    tries: Counter[int] = field(default_factory=Counter)  # by turn
    rewrites: dict[tuple[str, str, int], Rewrite] = field(default_factory=dict)  # by call id, tool and repetition
    retry_until: float = 0.0  # a retry is expected up to this time
    requests: int = 0


class TrackedRequest(Struct, frozen=True):
    """One request in its conversation."""

    conversation: Conversation
    run: str
    turn: int
    try_number: int  # how many requests the conversation has made for this turn, this one included
    number: int  # among all of the conversation's requests
    keys: RequestKeys
    position: Position
    prompt: str  # the start of the user's last message


class _TrackedPosition(Position, eq=False):
    conversation: Conversation | None = None


class _BoundedIndex(LinkIndex):
    def __init__(self, max_links: int) -> None:
        super().__init__()
        self._order: deque[tuple[int, Position]] = deque()
        self._max_links = max_links

    def add(self, link: int, position: Position) -> None:
        super().add(link, position)
        self._order.append((link, position))
        if len(self._order) > self._max_links:
            with suppress(KeyError, ValueError):  # it has been taken
                self.remove(*self._order.popleft())


class Tracker:
    """The conversations that a scenario has seen lately."""

    def __init__(self, max_links: int = _MAX_LINKS) -> None:
        self._index = _BoundedIndex(max_links)
        self._hints: OrderedDict[bytes, Conversation] = OrderedDict()
        self._max_links = max_links

    def __len__(self) -> int:
        return len(self._index.holders) + len(self._hints)

    def arrive(self, history: History, keys: RequestKeys, exchange_id: str, now: float) -> TrackedRequest:
        """Puts a request in its conversation. `history` and `keys` cover the past of a stateful turn too."""
        run, outline = keys.run, keys.outline
        said = [message.text for message in history if message.role == "user"]
        position = _TrackedPosition(0, exchange_id, "", outline.turn, now, 0.0)
        name = digest("named", run, keys.named) if keys.named else None
        conversation = (
            self._hints.get(name) if name else self._by_rule(keys, position) or self._by_hint(keys, said, now)
        )
        if conversation is None:
            conversation = Conversation(keys.named or linking.inferred_id(exchange_id), digest(*said), _again(keys))
        if name:
            self._hint(conversation, name)
        if outline.turn == 1:
            conversation.rewrites.clear()  # it starts over, and may be given the same call ids
        position.conversation = conversation
        conversation.tries[outline.turn] += 1
        conversation.requests += 1
        conversation.retry_until = 0.0
        prompt = said[-1][:_RECOGNISED_CHARS] if said else ""
        tries = conversation.tries[outline.turn]
        request = TrackedRequest(conversation, run, outline.turn, tries, conversation.requests, keys, position, prompt)
        self._leave_hints(request, b"")
        return request

    def count_fault(self, request: TrackedRequest, number: int, *, disrupts: bool) -> None:
        """Notes that a fault has fired. If it `disrupts` the reply, the client may retry before this request ends."""
        request.conversation.fired[number] += 1
        if disrupts:
            request.conversation.retry_until = inf
        self._leave_hints(request, b"")

    def depart(
        self,
        request: TrackedRequest,
        now: float,
        reply_mark: bytes,
        held_key: str | None = None,
        *,
        sound: bool,
        wait_s: float = 0.0,
        too_long: bool = False,
    ) -> None:
        """Notes how a request ended. Without a `sound` reply it may come again, at the earliest after `wait_s`."""
        conversation, position = request.conversation, request.position
        position.duration_ms = (now - position.started_at) * 1000
        for link in request.keys.links(reply_mark, held_key).all_left:
            self._index.add(link, position)
        if request.number == conversation.requests:
            conversation.retry_until = 0.0 if sound else now + wait_s + linking.RETRY_WINDOW_S
        self._leave_hints(request, reply_mark)
        if too_long:
            self._hint(conversation, digest("shorter", request.run, request.prompt))

    def _by_rule(self, keys: RequestKeys, position: Position) -> Conversation | None:
        links = keys.links()
        earlier = self._index.take_earlier(position, links)
        found = earlier.conversation if isinstance(earlier, _TrackedPosition) else None
        # The link of a failed opening stays behind if the agent came back by a hint.
        is_stale = found and found.fired and links.follows is None and position.started_at > found.retry_until
        return None if is_stale else found

    def _by_hint(self, keys: RequestKeys, said: list[str], now: float) -> Conversation | None:
        outline = keys.outline
        if outline.turn > 1:
            continued = _continuations(keys.run, outline.inputs[: outline.answered], outline.answer)
            if found := next(filter(None, map(self._hints.get, [_again(keys), *continued])), None):
                return found
        retries = [_again(keys, added) for added in range(min(_new_inputs(outline), _MAX_ADDED_INPUTS + 1))]
        shortened = [digest("shorter", keys.run, text[:_RECOGNISED_CHARS]) for text in reversed(said)]
        candidates = filter(None, map(self._hints.get, retries + shortened))
        return next((one for one in candidates if now <= one.retry_until), None)

    def _leave_hints(self, request: TrackedRequest, reply_mark: bytes) -> None:
        conversation, keys = request.conversation, request.keys
        if conversation.fired and not keys.named:
            self._hint(conversation, *_continuations(keys.run, keys.outline.inputs, reply_mark))
            if conversation.retry_until or request.turn > 1:
                self._hint(conversation, _again(keys))
            if conversation.retry_until:
                self._hint(conversation, conversation.opening)

    def _hint(self, conversation: Conversation, *hints: bytes) -> None:
        for hint in hints:
            self._hints[hint] = conversation
            self._hints.move_to_end(hint)
        while len(self._hints) > self._max_links:
            self._hints.popitem(last=False)


def digest(*parts: bytes | str | int) -> bytes:
    return blake2b(ascii(parts).encode(), digest_size=16).digest()


def _new_inputs(outline: Outline) -> int:
    return max(len(outline.inputs) - outline.answered, 1)


def _again(keys: RequestKeys, added: int = 0) -> bytes:
    """The hint that a request left if this one is its retry, with so many inputs added."""
    inputs = keys.outline.inputs
    return digest("again", keys.run, b"".join(inputs[: len(inputs) - added]))


def _continuations(run: str, inputs: list[bytes], answer: bytes) -> Iterator[bytes]:
    """The hints between a request and the next: the answer with its last or first input, or its inputs alone."""
    if inputs and answer:
        yield digest("after last", run, inputs[-1], answer)
        yield digest("after first", run, inputs[0], answer)
    yield digest("after all", run, b"".join(inputs))
