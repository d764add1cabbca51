"""What every dialect offers. The guard, chaos and the pipeline know none of its JSON."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from callgate.core.calls import Call
from callgate.core.errors import ErrorResponse, ExchangeError
from callgate.core.exchanges import Handover
from callgate.core.history import Message
from callgate.core.http import HttpRequest
from callgate.core.markup import Sieve
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.dialects import sse
from callgate.dialects.documents import ReplySummary, document_of, error_object, write
from callgate.dialects.layout import Layout
from callgate.dialects.streams import Stream

__all__ = ["AWAITS_ANSWER", "NOT_RUN", "Dialect", "Stream"]

# The reason stays out of it: told which rule it broke, a model looks for a way round.
NOT_RUN = "Error: this call was blocked and was not run."
# A provider that holds the thread has the model's calls, and never sees the question that the client got.
AWAITS_ANSWER = (
    "This call has not been run: the user was asked to approve it first, and their answer follows. "
    "If it is yes, make the same call again, with exactly the same arguments."
)


class Dialect(ABC):
    """One provider API: reads its requests and replies as values, and writes values in its JSON. It keeps no state."""

    name: str
    path: str  # where its SDKs post to
    history_key: str  # the request's array of history entries
    layout: Layout

    def owns(self, path: str) -> bool:
        """Whether a POST to this normalised, lower-case path asks for a reply in this dialect."""
        return path.endswith(self.path)

    def takes_history(self, path: str) -> bool:
        """Whether a POST to this path carries a history in this dialect, although it asks for no reply."""
        return False

    @abstractmethod
    def read_request(self, body: bytes, max_depth: int | None = None) -> Request:
        """Reads a request, or raises `ExchangeError`. Give `max_depth` for one fresh from a client."""

    @abstractmethod
    def read_message(self, entry: bytes) -> Message:
        """One element of the request's history array."""

    @abstractmethod
    def replace_results(self, body: bytes, texts: Mapping[tuple[int, int], str], failed: bool = True) -> bytes:
        """Rewrites tool results, each named by its place in `Request.history` and among that message's results."""

    def can_reask(self, body: bytes, reply: Reply) -> bool:
        """Whether the provider would take a re-ask after this reply, and run nothing because of it."""
        return True

    @abstractmethod
    def reask(self, body: bytes, reply: Reply, notes: Sequence[str]) -> bytes:
        """`body`, then the rejected turn, then a result for each call; `notes` runs parallel to `reply.calls`."""

    @abstractmethod
    def splice(self, rejected: Sequence[Reply], final: Reply) -> Reply:
        """`final` as a turn that the provider will take back from a client which never had the `rejected` ones.

        It begins with what the provider did in those, and leaves out reasoning that is bound to them.
        """

    @abstractmethod
    def read_plain(self, body: bytes) -> Reply:
        """A 2xx body that is one JSON document."""

    def read_reply(self, body: bytes) -> Reply:
        """A whole 2xx body, streamed or plain. Raises `ExchangeError` if it cannot be read."""
        if sse.is_json(body):
            return self.read_plain(body)
        stream = self.stream()
        stream.feed(body)
        return stream.end()

    def read_past_reply(self, body: bytes) -> Reply:
        """Reads what a client once got. A block gave it no turn, and reads as an empty reply."""
        try:
            return self.read_reply(body)
        except ExchangeError:
            return Reply()

    @abstractmethod
    def turn_of(self, reply: Reply) -> ReplySummary:
        """The history entries of a reply that this dialect read, and why it ended."""

    @abstractmethod
    def revise(self, reply: Reply, calls: Sequence[Call], text: str | None = None) -> Reply:
        """`reply` with exactly these calls and, if given, this text.

        All else survives that the provider would take back, hosted calls that have run included.
        """

    @abstractmethod
    def compose(self, reply: Reply) -> Reply:
        """Gives bare values, such as the mock's, this dialect's document."""

    def write_reply(self, reply: Reply, streamed: bool) -> bytes:
        """A whole body for a reply that this dialect read, revised or composed."""
        if streamed:
            return self.stream().finish(reply)
        return write(document_of(reply).body) if reply.raw is None else reply.raw

    @abstractmethod
    def stream(self, sieve: Sieve | None = None) -> Stream:
        """A reader and writer for one streamed attempt. The `sieve` keeps back text that may be call markup."""

    def write_error(self, error: ErrorResponse, exchange_id: str) -> bytes:
        """A plain error body."""
        return write({"error": {**error_object(error, exchange_id), "param": None}})

    def hand_over(
        self, request: Request, held_id: str, final: Reply, delivered: Sequence[Call], note: str = NOT_RUN
    ) -> Handover | None:
        """What a later stateful turn needs, given the id that the client holds and the provider's final attempt.

        `note` is the result that the model is to get for each call that was not delivered.
        """
        return None

    def hand_over_route(self, request: HttpRequest, reply: bytes) -> Handover | None:
        """The same for a forwarded route that adds to a history which the provider holds."""
        return None

    def without_own_items(self, body: bytes) -> bytes:
        """Takes out of a resent history what the proxy put there and the provider would refuse."""
        return body

    def own_text_key(self, body: bytes) -> str | None:
        """If the history only refers to the last message that the proxy wrote: the key of the turn with its text."""
        return None

    def with_own_text(self, body: bytes, said: str) -> bytes:
        """Puts that text in the reference's place."""
        return body

    def mend(self, body: bytes, handover: Handover) -> bytes:
        """Makes a stateful turn fit what the provider holds."""
        return body
