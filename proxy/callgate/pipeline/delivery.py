"""How an enforced reply reaches the client. A plain reply is a stream of one piece, with nothing to show early."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

from callgate.core.errors import ErrorResponse
from callgate.core.http import Headers
from callgate.core.markup import Sieve
from callgate.core.replies import Reply
from callgate.dialects import sse
from callgate.dialects.interface import Dialect, Stream
from callgate.pipeline.attempts import UpstreamAttempt
from callgate.pipeline.ledger import Ledger, failure_of

_STREAM_HEADERS = (("content-type", sse.CONTENT_TYPE), ("cache-control", "no-cache"), ("x-accel-buffering", "no"))
_JSON_HEADERS = (("content-type", "application/json"),)
# These describe bytes that the client no longer gets.
_OF_THE_BODY = ("etag", "content-md5", "content-digest", "digest")


def overriding(headers: Headers, own: Headers) -> Headers:
    dropped = {*dict(own), *_OF_THE_BODY}
    return [*(pair for pair in headers if pair[0] not in dropped), *own]


class PlainDelivery:
    def __init__(self, ledger: Ledger, dialect: Dialect) -> None:
        self._ledger = ledger
        self._dialect = dialect
        self._headers: Headers = ()
        self._status = 200

    async def receive(self, asking: UpstreamAttempt) -> None:
        """Reads a 2xx attempt to its end."""
        self._status, self._headers = asking.status, asking.headers
        await asking.read_all()

    def reply(self, asking: UpstreamAttempt) -> Reply:
        return self._dialect.read_reply(asking.body)

    def reject(self) -> None:
        """The attempt that was last received will not be delivered as it is."""

    def held_id(self, reply: Reply) -> str:
        """The id under which the client knows, or will know, this reply."""
        return reply.id

    async def deliver(self, reply: Reply) -> None:
        headers = overriding(self._headers, _JSON_HEADERS) if reply.raw is None else self._headers
        await self._ledger.send(self._status, headers, self._dialect.write_reply(reply, streamed=False))

    async def fail(self, problem: ErrorResponse) -> None:
        await self._ledger.send_problem(problem, self._dialect)

    def close(self) -> None:
        pass


class StreamDelivery(PlainDelivery):
    """Headers wait for something to show, so that until then a block is a true 422 and a re-ask goes unseen."""

    def __init__(self, ledger: Ledger, dialect: Dialect, extracting: bool, keep_alive_s: float) -> None:
        super().__init__(ledger, dialect)
        self._extracting = extracting
        self._keep_alive_s = keep_alive_s
        self._stream = self._new_stream()  # the one that the client gets
        self._is_fresh = True  # no attempt has gone into it
        self._reading: Stream | None = None
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._keeping_alive: asyncio.Task[None] | None = None
        self._last_write = 0.0

    def _new_stream(self) -> Stream:
        return self._dialect.stream(Sieve() if self._extracting else None)

    async def receive(self, asking: UpstreamAttempt) -> None:
        self._headers = asking.headers
        if self._timer is None:
            self._last_write = self._loop.time()
            self._timer = self._loop.call_later(self._keep_alive_s, self._tick)
        is_live, self._is_fresh = self._is_fresh, False
        stream = self._reading = self._stream if is_live else self._dialect.stream()
        piece = await asking.read()
        asking.first_token()
        while piece:
            if (live := stream.feed(piece)) and is_live:
                await self._write(live)
            piece = b"" if stream.over else await asking.read()
        await asking.linger()

    def reply(self, asking: UpstreamAttempt) -> Reply:
        assert self._reading
        return self._reading.end()

    def reject(self) -> None:
        if self._ledger.status is None:
            self._stream, self._is_fresh = self._new_stream(), True

    def held_id(self, reply: Reply) -> str:
        return self._stream.reply_id or reply.id

    def _write(self, data: bytes) -> Awaitable[None]:
        self._last_write = self._loop.time()
        return self._ledger.write(data) if self._ledger.status else self._start(data)

    async def _start(self, data: bytes) -> None:
        await self._ledger.start(200, overriding(self._headers, _STREAM_HEADERS))
        await self._ledger.write(data)

    def _tick(self) -> None:
        wait_s = self._last_write + self._keep_alive_s - self._loop.time()
        if wait_s < self._keep_alive_s / 100:
            wait_s = self._keep_alive_s
            if self._keeping_alive is None or self._keeping_alive.done():
                self._keeping_alive = self._loop.create_task(self._keep_alive())
        self._timer = self._loop.call_later(wait_s, self._tick)

    async def _keep_alive(self) -> None:
        with suppress(ConnectionError):
            await self._write(self._stream.keep_alive())

    async def deliver(self, reply: Reply) -> None:
        self.close()
        rest = self._stream.finish(reply)
        if self._ledger.status is None:
            await self._ledger.send(200, overriding(self._headers, _STREAM_HEADERS), rest)
        else:
            await self._ledger.end(rest)

    async def fail(self, problem: ErrorResponse) -> None:
        self.close()
        if self._ledger.status is None or self._ledger.ended:
            return await super().fail(problem)
        self._ledger.failure = failure_of(problem)
        return await self._ledger.end(self._stream.fail(problem, self._ledger.id))

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._keeping_alive:
            self._keeping_alive.cancel()
