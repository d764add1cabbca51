"""What every dialect offers. Nothing outside a dialect's folder knows its JSON."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeAlias

from callgate.core.calls import Call
from callgate.core.errors import ErrorResponse
from callgate.core.exchanges import Handover
from callgate.core.http import HttpRequest
from callgate.core.replies import Reply
from callgate.core.requests import Message, Request
from callgate.dialects.layout import Layout

# Takes the next piece of a reply's text and gives what may be shown now. What it keeps back is written at the end.
Sieve: TypeAlias = Callable[[str], str]


class Stream(Protocol):
    """One streamed attempt: reads the upstream's events and writes the client's.

    Whatever a method returns goes to the client in that order, or nothing of this stream does.
    """

    over: bool  # nothing that the upstream may still send can matter
    reply_id: str  # the id that the client gets

    @property
    def shown_text(self) -> str:
        """The text of the first choice that has flowed live."""

    def feed(self, data: bytes) -> bytes:
        """What may flow live. Nothing comes before the first text or reasoning, and never any part of a call."""

    def end(self) -> Reply:
        """The whole reply, once the upstream has ended. Raises `ExchangeError` if it broke off."""

    def keep_alive(self) -> bytes: ...

    def finish(self, reply: Reply) -> bytes:
        """The rest of the stream, ending as `reply` does.

        `reply` may be revised, or a later attempt's; one with an `error` ends in the upstream's own error event.
        """

    def fail(self, problem: ErrorResponse, exchange_id: str) -> bytes:
        """The dialect's error event."""


class Dialect(Protocol):
    name: str
    path: str  # where its SDKs post to
    history_key: str  # the request's array of history entries
    layout: Layout

    def owns(self, path: str) -> bool:
        """Whether a POST to this normalised, lower-case path asks for a reply in this dialect."""

    def takes_history(self, path: str) -> bool:
        """Whether a POST to this path carries a history in this dialect, although it asks for no reply."""

    def read_request(self, body: bytes) -> Request:
        """Raises `ExchangeError` if the body is not a request."""

    def read_message(self, entry: bytes) -> Message:
        """One element of the request's history array."""

    def replace_results(self, body: bytes, texts: Mapping[tuple[int, int], str], failed: bool = True) -> bytes:
        """Rewrites tool results, each named by its place in `Request.history` and among that message's results."""

    def can_reask(self, body: bytes, reply: Reply) -> bool:
        """Whether the provider would take a re-ask after this reply, and run nothing because of it."""

    def reask(self, body: bytes, reply: Reply, notes: Sequence[str]) -> bytes:
        """`body`, then the rejected turn, then a result for each call; `notes` runs parallel to `reply.calls`."""

    def splice(self, rejected: Sequence[Reply], final: Reply) -> Reply:
        """`final` as a turn that the provider will take back from a client which never had the `rejected` ones.

        It begins with what the provider did in those, and leaves out reasoning that is bound to them.
        """

    def read_reply(self, body: bytes) -> Reply:
        """A whole 2xx body, streamed or plain. Raises `ExchangeError` if it cannot be read."""

    def revise(self, reply: Reply, calls: Sequence[Call], text: str | None = None) -> Reply:
        """`reply` with exactly these calls and, if given, this text.

        All else survives that the provider would take back, hosted calls that have run included.
        """

    def compose(self, reply: Reply) -> Reply:
        """Gives bare values, such as the mock's, this dialect's document."""

    def write_reply(self, reply: Reply, streamed: bool) -> bytes:
        """A whole body for a reply that this dialect read, revised or composed."""

    def stream(self, sieve: Sieve | None = None) -> Stream: ...

    def write_error(self, problem: ErrorResponse, exchange_id: str) -> bytes:
        """A plain error body."""

    def hand_over(
        self, request: Request, held_id: str, final: Reply, delivered: Sequence[Call], note: str = ...
    ) -> Handover | None:
        """What a later stateful turn needs, given the id that the client holds and the provider's final attempt.

        `note` is the result that the model is to get for each call that was not delivered.
        """

    def hand_over_route(self, request: HttpRequest, reply: bytes) -> Handover | None:
        """The same for a forwarded route that adds to a history which the provider holds."""

    def without_own_items(self, body: bytes) -> bytes:
        """Takes out of a resent history what the proxy put there and the provider would refuse."""

    def mend(self, body: bytes, handover: Handover) -> bytes:
        """Makes a stateful turn fit what the provider holds."""
