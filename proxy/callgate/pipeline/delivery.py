"""Delivers a reply in enforce mode: text may flow live, and calls are kept back until they are released."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

from callgate.core.http import Headers
from callgate.core.markup import Sieve
from callgate.core.replies import Reply
from callgate.dialects import sse
from callgate.dialects.interface import Dialect, Stream
from callgate.pipeline.attempts import BODY_DIGESTS, UpstreamAttempt
from callgate.pipeline.responder import Responder

_STREAM_HEADERS = (("content-type", sse.CONTENT_TYPE), ("cache-control", "no-cache"), ("x-accel-buffering", "no"))
_JSON_HEADERS = (("content-type", "application/json"),)
# These describe bytes that the client no longer gets.
_OF_THE_BODY = ("etag", *BODY_DIGESTS)


def overriding(headers: Headers, own: Headers) -> Headers:
    dropped = {*dict(own), *_OF_THE_BODY}
    return [*(pair for pair in headers if pair[0] not in dropped), *own]


class PlainDelivery:
    """Reads each attempt whole, and sends the final reply in one piece."""

    def __init__(self, responder: Responder, dialect: Dialect) -> None:
        self.stream: Stream | None = None  # the one that the client gets
        self.replaced: list[Reply] = []  # the rejected replies that a later attempt has answered
        self._responder = responder
        self._dialect = dialect
        self._headers: Headers = ()
        self._status = 200

    def keep_open(self) -> None:
        """Keeps the client's connection from falling silent, from now until `close`."""

    async def receive(self, attempt: UpstreamAttempt) -> None:
        """Reads a 2xx attempt to its end."""
        self._status, self._headers = attempt.status, attempt.headers
        await attempt.read_all()

    def reply(self, attempt: UpstreamAttempt) -> Reply:
        return self._dialect.read_reply(attempt.result.reply)

    def reject(self) -> None:
        """Notes that the attempt that was last received will not be delivered as it is."""

    @property
    def shown_text(self) -> str:
        """The model's text that the client already has."""
        return ""

    def text_ending_on(self, reply: Reply) -> str:
        """All the text that the client has once `reply` is delivered."""
        return reply.text

    def held_id(self, reply: Reply) -> str:
        """The id under which the client knows, or will know, this reply."""
        return reply.id

    def _spliced(self, reply: Reply) -> Reply:
        return self._dialect.splice(self.replaced, reply) if self.replaced else reply

    async def deliver(self, reply: Reply) -> None:
        reply = self._spliced(reply)
        headers = overriding(self._headers, _JSON_HEADERS) if reply.raw is None else self._headers
        await self._responder.send(self._status, headers, self._dialect.write_reply(reply, streamed=False))

    def close(self) -> None:
        pass


class StreamDelivery(PlainDelivery):
    """Streams the first attempt's text live, with keep-alives, and then the rest of the final reply.

    Headers wait for something to show, so that until then a block is a true 422 and a re-ask goes unseen.
    """

    stream: Stream

    def __init__(self, responder: Responder, dialect: Dialect, extracting: bool, keep_alive_s: float) -> None:
        super().__init__(responder, dialect)
        self._extracting = extracting
        self._keep_alive_s = keep_alive_s
        self.stream = self._new_stream()
        self._reading: Stream | None = None
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._keeping_alive: asyncio.Task[None] | None = None
        self._last_write = 0.0

    def _new_stream(self) -> Stream:
        return self._dialect.stream(Sieve() if self._extracting else None)

    def keep_open(self) -> None:
        if self._timer is None:
            self._last_write = self._loop.time()
            self._timer = self._loop.call_later(self._keep_alive_s, self._tick)

    async def receive(self, attempt: UpstreamAttempt) -> None:
        self._headers = attempt.headers
        self.keep_open()
        # A later attempt is held whole, since the client may get only a part of it, after a part of the first.
        is_live = self._reading is None
        stream = self._reading = self.stream if is_live else self._dialect.stream()
        piece = await attempt.read()
        attempt.note_first_token()
        while piece:
            if (live := stream.feed(piece)) and is_live:
                await self._write(live)
            piece = b"" if stream.over else await attempt.read()
        await attempt.linger()

    def reply(self, attempt: UpstreamAttempt) -> Reply:
        assert self._reading
        return self._reading.end()

    def reject(self) -> None:
        if not self._responder.started:
            self.stream = self._new_stream()

    @property
    def shown_text(self) -> str:
        return self.stream.shown_text

    def text_ending_on(self, reply: Reply) -> str:
        return self.stream.text_ending_on(reply)

    def held_id(self, reply: Reply) -> str:
        return self.stream.reply_id or reply.id

    def _write(self, data: bytes) -> Awaitable[None]:
        self._last_write = self._loop.time()
        return self._responder.write(data) if self._responder.started else self._start(data)

    async def _start(self, data: bytes) -> None:
        await self._responder.start(200, overriding(self._headers, _STREAM_HEADERS))
        await self._responder.write(data)

    def _tick(self) -> None:
        wait_s = self._last_write + self._keep_alive_s - self._loop.time()
        if wait_s < self._keep_alive_s / 100:
            wait_s = self._keep_alive_s
            if self._keeping_alive is None or self._keeping_alive.done():
                self._keeping_alive = self._loop.create_task(self._keep_alive())
        self._timer = self._loop.call_later(wait_s, self._tick)

    async def _keep_alive(self) -> None:
        with suppress(ConnectionError):
            await self._write(self.stream.keep_alive())

    async def deliver(self, reply: Reply) -> None:
        self.close()
        rest = self.stream.finish(self._spliced(reply))
        if not self._responder.started:
            await self._responder.send(200, overriding(self._headers, _STREAM_HEADERS), rest)
        else:
            await self._responder.end(rest)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._keeping_alive:
            self._keeping_alive.cancel()
