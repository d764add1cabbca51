"""Matching by turn: a request gets the reply that was recorded at the same point of a conversation.

Its prompt, tools, model and settings may all have changed. Among conversations, a request belongs to the one whose
replies it has in its history, and then to the one whose other messages have the most words in common with its own.
"""

from array import array
from contextlib import suppress
from typing import Any

from msgspec import Struct

from callgate.core.errors import ExchangeError
from callgate.core.http import HttpRequest
from callgate.dialects import DIALECTS
from callgate.dialects.interface import Dialect
from callgate.upstreams.replay.differences import overlap, words_of
from callgate.upstreams.replay.matching import RequestContent, fits


class Place(Struct, frozen=True):
    """A point in any conversation."""

    dialect: str
    parent: str | None  # of a stateful turn, whose history starts there
    turn: int  # 0 on a route that only adds to a history


class TurnPosition(Struct, frozen=True):
    """A request's place, and what tells its conversation from others."""

    place: Place
    is_streamed: bool
    replies: "array[int]"  # hashes of what the model has said and called
    words: "array[int]"  # hashes of the words that users and tools have said
    instructions: "array[int]"

    def likeness(self, other: "TurnPosition") -> tuple[float, ...]:
        pairs = (self.replies, other.replies), (self.words, other.words), (self.instructions, other.instructions)
        return tuple(overlap(set(own), others) for own, others in pairs)


def position_of(request: HttpRequest) -> TurnPosition | None:
    """A request's position, or None if it is no part of a conversation."""
    path = request.path.lower().rstrip("/")
    for dialect in DIALECTS.values() if request.method == "POST" else ():
        if dialect.owns(path) or dialect.takes_history(path):
            with suppress(ExchangeError):
                return _position(dialect, path, request.body or b"{}")
    return None


def _position(dialect: Dialect, path: str, body: bytes) -> TurnPosition:
    request = dialect.read_request(body)
    replies: set[str] = set()
    words: set[str] = set()
    instructions: set[str] = set()
    for message in request.history:
        if message.role == "assistant":
            replies.update(filter(None, [message.text, *(call.id for call in message.calls)]))
        else:
            for text in (message.text, *(result.text for result in message.results)):
                (instructions if message.role == "system" else words).update(words_of(text))
    is_turn = dialect.owns(path)
    parent = request.parent if is_turn else path.rpartition("/v1")[2]
    place = Place(dialect.name, parent, request.history.turn if is_turn else 0)
    return TurnPosition(
        place, request.stream, *(array("q", map(hash, each)) for each in (replies, words, instructions))
    )


def values_by_entry(recorded: RequestContent, live: RequestContent, dialect: str) -> dict[str, str]:
    """What the live request has in the place of redaction marks, in those messages that are otherwise unchanged."""
    values: dict[str, str] = {}
    for old, new in zip(_entries(recorded, dialect)[::-1], _entries(live, dialect)[::-1], strict=False):
        if fits(old, new, found := dict(values)):
            values = found
    return values


def _entries(content: RequestContent, dialect: str) -> list[Any]:
    history = content.body.get(DIALECTS[dialect].history_key) if isinstance(content.body, dict) else None
    return history if isinstance(history, list) else [history]
