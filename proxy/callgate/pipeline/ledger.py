"""An exchange in progress: everything that goes to the client passes through here, and so gets on record."""

import random
from collections.abc import Awaitable, Iterable, Iterator
from contextlib import contextmanager

from callgate.core.errors import ErrorResponse
from callgate.core.exchanges import Attempt, Exchange, Failure, Handover, Injection, NewResult, PolicyStamp
from callgate.core.http import Headers
from callgate.dialects.interface import Dialect
from callgate.pipeline.ports import Client
from callgate.pipeline.settings import Dependencies, Incoming

CLIENT_LEFT = Failure("client", "client_left", "the client closed the connection")
_JSON = ("content-type", "application/json")


def _new_id(now: float) -> str:
    """Ids made within ten minutes share three digits, which keeps writes to the id index local."""
    return f"{int(now) // 600 % 4096:03x}{random.getrandbits(84):021x}"


def start_of(pieces: Iterable[bytes], size_bytes: int) -> bytes:
    start = bytearray()
    for piece in pieces:
        start += piece[: size_bytes - len(start)]
    return bytes(start)


def failure_of(problem: ErrorResponse) -> Failure:
    return Failure(problem.blame, problem.code, problem.message)


def refusal_of(status: int) -> Failure | None:
    """An upstream's own error status."""
    return Failure("upstream", f"http_{status}") if status >= 400 else None


class Ledger:
    def __init__(
        self, incoming: Incoming, client: Client, dialect: Dialect | None, stamp: PolicyStamp, parts: Dependencies
    ):
        self.started_at = parts.clock.now()
        self.id = _new_id(self.started_at)
        self.incoming = incoming
        self.client = client
        self.model = ""
        self.streamed = False
        self.attempts: list[Attempt] = []
        self.failure: Failure | None = None
        self.unchecked = False
        self.outcomes: tuple[NewResult, ...] = ()
        self.injections: tuple[Injection, ...] = ()
        self.handover: Handover | None = None
        self.waited_s = 0.0  # for anything but the proxy's own work
        self.status: int | None = None  # set once the reply has begun
        self.ended = False
        self.complete = False  # the client has the whole reply, so its leaving is no failure
        self._dialect = dialect
        self._stamp = stamp
        self._recorder = parts.recorder
        self._monotonic = parts.clock.monotonic
        self._start = self._monotonic()
        self._headers: Headers = ()
        self._sent: list[bytes] = []
        self._room_bytes = parts.limits.max_body_bytes  # what is only passed on may be endless

    def _begin(self, status: int, headers: Headers) -> Headers:
        self.status = status
        self._headers = [*headers, ("x-callgate-exchange", self.id)]
        return self._headers

    async def send(self, status: int, headers: Headers, body: bytes) -> None:
        self._sent.append(body)
        self.ended = True
        headers = self._begin(status, headers)
        if self.handover:
            await self._share(self.handover)
        await self.client.send(status, headers, body)

    async def start(self, status: int, headers: Headers) -> None:
        await self.client.start(status, self._begin(status, headers))

    def write(self, data: bytes) -> Awaitable[None]:
        if self._room_bytes > 0:
            self._room_bytes -= len(data)
            self._sent.append(data)
        return self.client.write(data)

    async def end(self, data: bytes = b"") -> None:
        self._sent.append(data)
        self.ended = True
        if self.handover:
            await self._share(self.handover)
        await self.client.end(data)

    async def _share(self, handover: Handover) -> None:
        """A conversation's next turn may go to another replica, which could not tell that this one was missing."""
        if handover.key == handover.parent:
            await self._recorder.commit(self.exchange())

    def keep_only(self, size_bytes: int) -> None:
        """Of what has been sent so far."""
        self._sent = [start_of(self._sent, size_bytes)]

    async def send_problem(self, problem: ErrorResponse, dialect: Dialect) -> None:
        """For a reply that has begun and has no error event to end in, breaking off is all that is left."""
        self.failure = failure_of(problem)
        if self.status is None:
            retry = [] if problem.retry is None else [("x-should-retry", str(problem.retry).lower())]
            await self.send(problem.status, [_JSON, *retry], dialect.write_error(problem, self.id))
        elif not self.ended:
            self.drop()

    def drop(self) -> None:
        self.ended = True
        self.client.abort()

    def sent(self) -> bytes:
        return b"".join(self._sent)

    @contextmanager
    def diverted(self, stand_in: Client) -> Iterator[None]:
        """What is sent meanwhile goes to `stand_in` and off the record. Afterwards the reply has not begun."""
        client, room_bytes, self.client = self.client, self._room_bytes, stand_in
        try:
            yield
        finally:
            self.client, self._room_bytes = client, room_bytes
            self.status, self.ended, self.complete, self._headers, self._sent = None, False, False, (), []

    def exchange(self, status_if_none: int = 499) -> Exchange:
        duration_s = self._monotonic() - self._start
        return Exchange(
            self.id,
            self.started_at,
            self.incoming.http,
            self._dialect.name if self._dialect else None,
            self._stamp,
            self.status or status_if_none,
            duration_s * 1000,
            self.incoming.run,
            self.incoming.conversation_id,
            self.model,
            self.streamed,
            tuple(self.attempts),
            self._headers,
            self.sent(),
            max(duration_s - self.waited_s, 0.0) * 1000,
            self.failure,
            self.unchecked,
            self.outcomes,
            self.injections,
            self.handover,
        )
