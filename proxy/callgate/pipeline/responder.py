"""Writes an exchange's reply to the client, and keeps what it wrote for the record."""

from collections.abc import Awaitable, Callable, Iterable

from callgate.core.errors import ErrorResponse
from callgate.core.exchanges import Exchange, Failure
from callgate.core.http import Headers
from callgate.dialects.interface import Stream
from callgate.pipeline.context import ExchangeContext
from callgate.pipeline.ports import MIB, Client

CLIENT_LEFT = Failure("client", "client_left", "the client closed the connection")
EXCHANGE_HEADER = "x-callgate-exchange"
_JSON = ("content-type", "application/json")


def failure_of(error: ErrorResponse) -> Failure:
    return Failure(error.blame, error.code, error.message)


def sample_of(pieces: Iterable[bytes]) -> bytes:
    """The start of a reply that ran past the size limit: enough to see what it was doing."""
    start = bytearray()
    for piece in pieces:
        start += piece[: MIB - len(start)]
    return bytes(start)


class Responder:
    """Sends one reply to a `Client`: either `send`, or `start`, `write`s and then `end` or `abort`."""

    def __init__(self, client: Client, context: ExchangeContext) -> None:
        self.started = False
        self.ended = False
        self._client = client
        self._context = context
        self._status: int | None = None
        self._headers: Headers = ()
        self._sent: list[bytes] = []
        self._room_bytes = context.dependencies.limits.max_body_bytes  # what is only passed on may be endless
        self._is_whole = False
        self._failure: Failure | None = None
        self._before_end: Callable[[], Awaitable[object]] | None = None

    def _begin(self, status: int, headers: Headers) -> Headers:
        self.started, self._status = True, status
        self._headers = [*headers, (EXCHANGE_HEADER, self._context.id)]
        return self._headers

    async def send(self, status: int, headers: Headers, body: bytes) -> None:
        self._sent.append(body)
        self.ended = True
        headers = self._begin(status, headers)
        if self._before_end:
            await self._before_end()
        await self._client.send(status, headers, body)

    async def start(self, status: int, headers: Headers) -> None:
        await self._client.start(status, self._begin(status, headers))

    def write(self, data: bytes) -> Awaitable[None]:
        if self._room_bytes > 0:
            self._room_bytes -= len(data)
            self._sent.append(data)
        return self._client.write(data)

    async def end(self, data: bytes = b"") -> None:
        self._sent.append(data)
        self.ended = True
        if self._before_end:
            await self._before_end()
        await self._client.end(data)

    def abort(self) -> None:
        self.ended = True
        self._client.abort()

    async def send_error(self, error: ErrorResponse, stream: Stream | None = None) -> None:
        """Answers with an error. A reply that has begun ends in the `stream`'s error event, or else is broken off."""
        context, self._failure = self._context, failure_of(error)
        if error.code == "reply_too_large":
            self._sent = [sample_of(self._sent)]
        if not self.started:
            retry = [] if error.retry is None else [("x-should-retry", str(error.retry).lower())]
            await self.send(error.status, [_JSON, *retry], context.route.dialect.write_error(error, context.id))
        elif stream and not self.ended:
            await self.end(stream.fail(error, context.id))
        elif not self.ended:
            self.abort()

    def before_end(self, action: Callable[[], Awaitable[object]]) -> None:
        """Awaits `action` once a `snapshot` has the whole reply, and before the client has the last of it."""
        self._before_end = action

    def note_whole(self) -> None:
        """Notes that the client has all that matters, so that its leaving before the body's end is no failure."""
        self._is_whole = True

    def note_disconnect(self) -> None:
        if not (self.ended or self._is_whole):
            self._failure = CLIENT_LEFT

    def snapshot(self, context: ExchangeContext, status_if_none: int = 499) -> Exchange:
        """The exchange so far as the client saw it, which is without its attempts."""
        request, route = context.request, context.route
        duration_ms, overhead_ms = context.stopwatch.read_ms()
        return Exchange(
            id=context.id,
            started_at=context.started_at,
            request=request.http,
            dialect=route.dialect.name if route.judged else None,
            policy=route.policy.stamp,
            status=self._status or status_if_none,
            duration_ms=duration_ms,
            run=request.run,
            conversation_id=request.conversation_id,
            model=context.model,
            streamed=context.streamed,
            headers=self._headers,
            reply=b"".join(self._sent),
            overhead_ms=overhead_ms,
            failure=self._failure,
            unchecked=context.unchecked,
            agent=request.agent,
            trace_id=request.trace_id,
        )
