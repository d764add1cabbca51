"""The one rule that tells which conversation a request belongs to, for the recording and for chaos alike.

An exchange leaves a link: a hash of its last few inputs and its reply, which the next request holds in its history.
The start of the history is left out, because agents trim it and put the time in their system prompts. An exchange
that got no reply leaves a link for its retry. Links are stored, so what goes into one can never change.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b, sha256
from typing import Protocol

from msgspec import Struct

from callgate.core.cache import remembered
from callgate.core.calls import Call
from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Exchange
from callgate.core.history import Message
from callgate.core.http import Headers, header
from callgate.core.replies import Reply
from callgate.core.verdicts import DELIVERED

# A link's two lowest bits say what it stands for. They are 0 while nothing has continued the exchange.
TAKEN = 1  # something has continued it
WANTED = 2  # it continues one that is not recorded, or not yet
HELD = 3  # the provider holds this turn under the hashed key

# The same request after a longer pause than any backoff is a new start.
RETRY_WINDOW_S = 120.0
# Replicas' clocks differ.
_SKEW_S = 0.05
_INPUTS_IN_A_LINK = 3
_MARK_CHARS = 200
# Not `call_0` or Kimi's `functions.name:0`, which every conversation has.
_UNIQUE_CALL = re.compile(rb"call (?=[\w-]*\d)[\w-]{9,}")


def mark_of(message: Message) -> bytes:
    """Identifies a message however a client spells it. It is empty for an assistant's message that says nothing."""
    if message.role == "assistant":
        return _answer_mark(message.text, message.calls)
    return sha256("".join([message.text, *(one.text for one in message.results)]).encode(errors="replace")).digest()


def reply_mark(exchange: Exchange, read_reply: Callable[[], Reply]) -> bytes:
    """The mark of the reply that the client got, or nothing if it cannot go on from that.

    `read_reply` is called only if the attempt does not tell what the client got.
    """
    if exchange.status >= 300 or not exchange.attempts:
        return b""
    attempt = exchange.attempts[-1]
    plain = len(exchange.attempts) == 1 and not (exchange.failure or exchange.injections or attempt.findings)
    if plain and all(ruling.verdict in DELIVERED for ruling in attempt.rulings):
        return _answer_mark(attempt.text, [ruling.final for ruling in attempt.rulings])
    try:
        reply = read_reply()
    except ExchangeError:
        return b""
    return b"" if reply.error else _answer_mark(reply.text, reply.calls)


def _answer_mark(text: str, calls: Iterable[Call]) -> bytes:
    """Clients write arguments anew when they send a turn back, and may trim its text, but they keep calls' ids."""
    ids = [call.id or call.name for call in calls if not call.choice and call.kind not in ("hosted", "unknown")]
    return (f"call {ids[-1]}" if ids else text.strip()[-_MARK_CHARS:]).encode(errors="replace")


def held_link(key: str, agent: str = "") -> int:
    return _link(_scope_of(agent) + b"held" + key.encode(errors="replace")) | HELD


def _scope_of(agent: str) -> bytes:
    """No run's name or key can imitate it, since UTF-8 has no such byte."""
    return b"\xff%b\xff" % agent.encode() if agent else b""


def wanted(link: int) -> int:
    return link & ~3 | WANTED


def is_retry(headers: Headers) -> bool:
    """Whether the SDK says that it is sending a request again."""
    return header(headers, "x-stainless-retry-count") not in (None, "0")


def inferred_id(first_exchange_id: str) -> str:
    return f"c-{first_exchange_id}"


class Marked(Protocol):
    """As much of a message as links are made from."""

    role: str
    mark: bytes
    has_calls: bool


class _MarkedMessage(Struct, gc=False):
    role: str
    mark: bytes
    has_calls: bool


@remembered
def marked(message: Message) -> Marked:
    return _MarkedMessage(message.role, mark_of(message), bool(message.calls))


class Outline(Struct, frozen=True, gc=False):
    """A history as marks."""

    turn: int  # that it asks for; 0 on a route that is only forwarded
    inputs: list[bytes]  # the user's messages and the results
    answered: int  # how many of those came before the model's last turn
    answer: bytes  # the mark of that turn


NO_HISTORY = Outline(0, [], 0, b"")


def outline_of(messages: Iterable[Marked]) -> Outline:
    inputs: list[bytes] = []
    turn, answered = 1, 0
    answer, answering, called = b"", False, False
    for message in messages:
        if message.role == "assistant":
            if not answering:
                turn, answered = turn + 1, len(inputs)
                answer, answering, called = b"", True, False
            if message.has_calls or (message.mark and not called):
                answer, called = message.mark, message.has_calls
        elif message.role != "system":
            inputs.append(message.mark)
            answering = False
    return Outline(turn, inputs, answered, answer)


class Links(Struct, frozen=True, gc=False):
    """The links by which one exchange finds earlier ones, and later ones find it."""

    turn: int  # as far as its own history shows; 0 on a route that is only forwarded
    follows: int | None = None  # the link that the turn before has left
    leaves: tuple[int, ...] = ()
    repeats: int | None = None  # the link that a failed try of the same request has left
    is_retry: bool = False
    # Of the last call's id alone, for an agent that shortens or drops recent messages. Nothing waits for these.
    follows_call: int | None = None
    leaves_call: int | None = None

    @property
    def all_left(self) -> tuple[int, ...]:
        return self.leaves if self.leaves_call is None else (*self.leaves, self.leaves_call)

    def fallbacks(self) -> Iterator[int]:
        """The links that `LinkIndex.take_earlier` looks up if `follows` finds nothing."""
        if self.follows is not None:
            yield wanted(self.follows) if self.follows & 3 == HELD else self.follows | TAKEN
        if self.follows_call is not None:
            yield self.follows_call


class RequestKeys(Struct, frozen=True, gc=False):
    """What a request shows of its conversation. Only those with the same `agent`, `run` and `secret` are linked."""

    outline: Outline
    run: str = ""
    named: str | None = None  # the conversation, if the client named it
    parent: str | None = None  # of a stateful turn
    is_retry: bool = False
    secret: bytes = b""  # without one, a stored link would confirm a guess at a redacted value
    agent: str = ""

    @property
    def is_stated(self) -> bool:
        """Whether it names its conversation or the turn that it continues, so that its reply does not matter."""
        return bool(self.named or self.parent)

    def links(self, reply_mark: bytes = b"", held_key: str | None = None) -> Links:
        """The exchange's links, given the mark of its reply and the key under which the provider holds it."""
        outline, held = self.outline, (held_link(held_key, self.agent),) if held_key else ()
        if self.is_stated or not outline.turn:
            return Links(outline.turn, held_link(self.parent, self.agent) if self.parent else None, held)
        scope = self.secret + _scope_of(self.agent) + self.run.encode() + b"\0"
        inputs, answer = outline.inputs, outline.answer
        asked = scope + b"".join(inputs[-_INPUTS_IN_A_LINK:])
        before = inputs[max(outline.answered - _INPUTS_IN_A_LINK, 0) : outline.answered]
        repeats = _link(b"again" + asked + answer)
        return Links(
            outline.turn,
            _link(scope + b"".join(before) + answer) if outline.turn > 1 else None,
            (_link(asked + reply_mark) if reply_mark else repeats, *held),
            repeats,
            self.is_retry,
            _link(b"call" + scope + answer) if _UNIQUE_CALL.fullmatch(answer) else None,
            _link(b"call" + scope + reply_mark) if _UNIQUE_CALL.fullmatch(reply_mark) else None,
        )


def _link(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest()) >> 3 << 2


class Position(Struct, eq=False, gc=False):
    """Where an exchange stands, in time and in its conversation."""

    seq: int
    id: str
    conversation_id: str  # empty until it is known
    turn: int
    started_at: float
    duration_ms: float


class LinkIndex:
    """The exchanges that have left each link. An open link is taken once, so like conversations stay apart."""

    def __init__(self) -> None:
        self.holders: dict[int, list[Position]] = {}

    def add(self, link: int, position: Position) -> None:
        self.holders.setdefault(link, []).append(position)

    def remove(self, link: int, position: Position) -> None:
        self.holders[link].remove(position)
        if not self.holders[link]:
            del self.holders[link]

    def take_earlier(self, position: Position, links: Links) -> Position | None:
        """The exchange that this one tries again or continues. If it is missing, this one is noted as wanting it."""
        earlier = (
            self._failed_try(position, links)
            or self._predecessor(position, links.follows)
            or self._latest_before(position, links.follows_call)
        )
        missing = links.repeats if links.follows is None and links.is_retry else links.follows
        if earlier is None and missing is not None:
            self.add(wanted(missing), position)
        return earlier

    def _failed_try(self, position: Position, links: Links) -> Position | None:
        if links.repeats is None:
            return None
        for failed in reversed(self.holders.get(links.repeats, ())):
            ended_at = failed.started_at + failed.duration_ms / 1000
            since = failed.started_at if links.is_retry else ended_at
            if since - 0.001 <= position.started_at <= ended_at + RETRY_WINDOW_S:
                self.remove(links.repeats, failed)
                return failed
        return None

    def _predecessor(self, position: Position, link: int | None) -> Position | None:
        if link is None:
            return None
        earlier = self._latest_before(position, link)
        if link & 3 == HELD:
            position.turn += earlier.turn if earlier else 0
            # Requests that continue the same unknown turn still belong together.
            return earlier or self._latest_before(position, wanted(link))
        if earlier:
            self.remove(link, earlier)
            self.add(link | TAKEN, earlier)
        else:  # the agent went back and tried another way
            earlier = self._latest_before(position, link | TAKEN)
        return earlier

    def _latest_before(self, position: Position, link: int | None) -> Position | None:
        holders = () if link is None else reversed(self.holders.get(link, ()))
        return next((one for one in holders if one.started_at <= position.started_at + _SKEW_S), None)
