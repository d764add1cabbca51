"""The interfaces and limits that a pipeline is handed, so that it knows no sockets, no SQL and no clock of its own."""

import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from msgspec import Struct

from callgate.core.approvals import Approval, ApproverAnswer, HeldReply, Requester
from callgate.core.exchanges import Exchange, PastTurn, PolicyStamp, Trial
from callgate.core.http import Headers, HttpRequest
from callgate.core.replies import Completion
from callgate.core.strictjson import MAX_DEPTH

MIB = 1024 * 1024


class Client(Protocol):
    """Where a reply goes: either `send`, or `start`, any number of `write`s and `end`.

    If the client has left, each raises `ConnectionError` or the exchange is cancelled.
    """

    async def send(self, status: int, headers: Headers, body: bytes) -> None: ...

    async def start(self, status: int, headers: Headers) -> None: ...

    def write(self, data: bytes) -> Awaitable[None]:
        """Waits while the client is slow to read."""

    async def end(self, data: bytes) -> None: ...

    def abort(self) -> None:
        """Drops the connection, so that the client sees a reply that broke off."""


class Recorder(Protocol):
    """Stores exchanges, and gives back the earlier turns of a stateful conversation."""

    async def record(self, entry: Exchange | Trial) -> None:
        """Queues the entry, even if cancelled, then waits while the queue is over its bound. Never fails.

        An exchange replaces one with the same id that was passed to `commit`.
        """

    async def commit(self, exchange: Exchange) -> bool:
        """Whether the exchange is now durable. Answers within seconds, whatever state the store is in."""

    async def recall(self, key: str, agent: str) -> Sequence[PastTurn]:
        """An agent's stateful turns that lead to its latest with this key, oldest first, as far as they are known.

        It sees everything that was passed to `record`, and gives another replica's write a moment to land.
        """


class Approvers(Protocol):
    """Puts a call to a policy's `approver`."""

    async def ask(self, url: str, body: bytes, timeout_s: float, token_env: str | None) -> ApproverAnswer:
        """Asks the approver, and never fails: anything but a yes is a refusal."""


class Reviewers(Protocol):
    """Puts a question to a policy's `reviewer`."""

    async def ask(
        self, url: str, model: str, key_env: str | None, timeout_s: float, system: str, user: str
    ) -> Completion:
        """Asks the reviewer. Raises `ExchangeError` if no reply comes in time."""


class ApprovalQueue(Protocol):
    """Holds questions to operators, for every proxy that shares a recording, and keeps their answers on record."""

    async def find(self, requester: Requester) -> HeldReply | None:
        """The reply that is held for an earlier try of this request. Quick when there is none, and never fails."""

    async def ask(
        self, approval: Approval, requester: Requester, held: HeldReply, policy: PolicyStamp, notify_url_env: str | None
    ) -> HeldReply:
        """Adds a pending approval and gives `held`, or adds none and gives a twin request's. Raises `QueueError`."""

    async def wait(self, held: HeldReply, exchange_id: str, arrived_at: float) -> Approval | None:
        """The approval, once it has expired or some exchange has collected its answer, which is then durable.

        None if it has been pruned, or the recording is down when its time is up.
        """

    def leave(self, approval_id: str, exchange_id: str, *, is_served: bool) -> None:
        """Ends an exchange's wait. An answer that it collected and does not serve is there for a retry again."""

    async def record(self, approval: Approval, request: HttpRequest, policy: PolicyStamp) -> bool:
        """Records and counts an approval that has its answer, such as an approver's. Whether it is now durable."""


class Clock(Struct, frozen=True):
    now: Callable[[], float] = time.time
    monotonic: Callable[[], float] = time.perf_counter


class Limits(Struct, frozen=True):
    max_body_bytes: int = 64 * MIB  # twice what the largest provider accepts
    max_json_depth: int = MAX_DEPTH
    keep_alive_s: float = 10.0  # well under the 30 to 60 s after which load balancers drop a silent connection


class Dependencies(Struct, frozen=True):
    """What every exchange uses, whichever agent it is for. What differs between agents is in `Route`."""

    recorder: Recorder
    approvers: Approvers
    observers: Sequence[Callable[[Exchange], None]] = ()  # each is told of every finished exchange
    limits: Limits = Limits()
    clock: Clock = Clock()
    queue: ApprovalQueue | None = None  # with none, a call that needs an operator is blocked
    reviewers: Reviewers | None = None  # with none, a call that needs a review is blocked
