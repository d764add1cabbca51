"""The parts of a dialect that follow from its other parts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from callgate.core.calls import Call
from callgate.core.errors import ErrorResponse
from callgate.core.exchanges import Handover
from callgate.core.http import HttpRequest
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.dialects import sse
from callgate.dialects.documents import document_of, error_object, write
from callgate.dialects.interface import Sieve, Stream

# The reason stays out of it: told which rule it broke, a model looks for a way round.
NOT_RUN = "Error: this call was blocked and was not run."
# A provider that holds the thread has the model's calls, and never sees the question that the client got.
AWAITS_ANSWER = (
    "This call has not been run: the user was asked to approve it first, and their answer follows. "
    "If it is yes, make the same call again, with exactly the same arguments."
)


class BaseDialect(ABC):
    """Stateless unless a dialect says otherwise."""

    path: str

    @abstractmethod
    def read_plain(self, body: bytes) -> Reply: ...

    @abstractmethod
    def stream(self, sieve: Sieve | None = None) -> Stream: ...

    def owns(self, path: str) -> bool:
        return path.endswith(self.path)

    def takes_history(self, path: str) -> bool:
        return False

    def can_reask(self, body: bytes, reply: Reply) -> bool:
        return True

    def read_reply(self, body: bytes) -> Reply:
        if sse.is_json(body):
            return self.read_plain(body)
        stream = self.stream()
        stream.feed(body)
        return stream.end()

    def write_reply(self, reply: Reply, streamed: bool) -> bytes:
        if streamed:
            return self.stream().finish(reply)
        return write(document_of(reply).body) if reply.raw is None else reply.raw

    def write_error(self, problem: ErrorResponse, exchange_id: str) -> bytes:
        return write({"error": {**error_object(problem, exchange_id), "param": None}})

    def hand_over(
        self, request: Request, held_id: str, final: Reply, delivered: Sequence[Call], note: str = NOT_RUN
    ) -> Handover | None:
        return None

    def hand_over_route(self, request: HttpRequest, reply: bytes) -> Handover | None:
        return None

    def without_own_items(self, body: bytes) -> bytes:
        return body

    def mend(self, body: bytes, handover: Handover) -> bytes:
        return body
