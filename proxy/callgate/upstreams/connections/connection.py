"""One connection, which carries one request at a time, and the response that arrives on it."""

import asyncio
from collections.abc import Callable
from typing import cast

import httptools

from callgate.core.errors import ErrorResponse, ExchangeError, upstream_error
from callgate.core.http import Headers, end_to_end

MAX_HEADER_BYTES = 64 * 1024  # identity providers' tokens outgrow the usual 8 KiB
_UNREAD_BYTES = 256 * 1024  # past this, the sender waits for a slow client

_NO_ANSWER = upstream_error("unreachable", "cannot reach the upstream: the connection broke").problem
_NOT_HTTP = upstream_error("unreachable", "cannot reach the upstream: its answer is not valid HTTP").problem
_BROKE_OFF = upstream_error("stream_broken", "the upstream's reply broke off").problem


class ConnectionLostError(ExchangeError):
    """Closed before any answer, as happens when a server drops a connection that seemed reusable."""


class Response:
    """Filled by the parser's `on_…` calls, and read as an `HttpResponse`."""

    def __init__(self, connection: "Connection", has_body: bool) -> None:
        self.status = 0
        self.headers: Headers = ()
        self.complete = False
        self.encoding = ""
        self.waiting_since = 0.0
        self.waiter: asyncio.Future[None] | None = None
        self._connection = connection
        self._loop = connection.loop
        self._has_body = has_body
        self._fields: list[tuple[str, str]] = []
        self._pieces: list[bytes] = []
        self.on_body = self._pieces.append  # before the parser, which looks its callbacks up once
        self._parser: httptools.HttpResponseParser | None = httptools.HttpResponseParser(self)
        self._unread_bytes = 0
        self._is_framed = False  # otherwise the body ends with the connection
        self._is_reusable = False
        self._error: ExchangeError | None = None

    def feed(self, data: bytes) -> None:
        if self.complete or self._parser is None:
            return self._connection.drop()
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._is_reusable = False
            return self.fail(_BROKE_OFF if self.status else _NOT_HTTP)
        self._unread_bytes += len(data)
        if self._unread_bytes > _UNREAD_BYTES:
            if not self._pieces:  # headers or trailers without end
                return self.fail(_BROKE_OFF if self.status else _NOT_HTTP)
            self._connection.pause()
        if (waiter := self.waiter) and not waiter.done():
            waiter.set_result(None)
        return None

    def on_message_begin(self) -> None:
        if self.status:
            raise ValueError("a second response to one request")

    def on_header(self, name: bytes, value: bytes) -> None:
        self._fields.append((name.decode("latin-1").lower(), value.decode(errors="replace").strip()))

    def on_headers_complete(self) -> None:
        assert self._parser
        fields, self._fields = self._fields, []
        if (status := self._parser.get_status_code()) < 200:
            return
        self.status, self.headers, given = status, end_to_end(fields), dict(fields)
        self.encoding = given.get("content-encoding", "").lower()
        self._is_framed = "content-length" in given or "transfer-encoding" in given
        self.complete = not self._has_body

    def on_message_complete(self) -> None:
        if self.status and self._parser:
            self.complete, self._is_reusable = True, self._parser.should_keep_alive()

    def connection_lost(self, error: Exception | None) -> None:
        if not self.status:
            self._error = self._error or ConnectionLostError(_NO_ANSWER)
        self.complete |= bool(self.status) and not (self._is_framed or error or self._error)
        self.fail(_BROKE_OFF)

    def fail(self, problem: ErrorResponse) -> None:
        """What arrived before the failure is still read first."""
        if not (self.complete or self._error):
            self._error = ExchangeError(problem)
        self._connection.drop()
        if self.waiter and not self.waiter.done():
            self.waiter.set_result(None)

    def _more(self) -> asyncio.Future[None]:
        if self._error:
            raise self._error
        self.waiting_since = self._loop.time()
        self.waiter = self._loop.create_future()
        return self.waiter

    async def start(self) -> None:
        while not self.status:
            await self._more()

    async def read(self) -> bytes:
        pieces = self._pieces
        while not (pieces or self.complete):
            await self._more()
        data = b"".join(pieces)
        pieces.clear()
        if self._unread_bytes > _UNREAD_BYTES:
            self._connection.resume()
        self._unread_bytes = 0
        return data

    def close(self) -> None:
        if self._parser:
            self._parser = None  # it refers back to this response
            self._connection.finish(self._is_reusable)


class Connection(asyncio.Protocol):
    def __init__(self, silence_timeout_s: float, on_idle: Callable[["Connection"], None]) -> None:
        self.loop = asyncio.get_running_loop()
        self.idle_since = 0.0
        self.transport: asyncio.Transport
        self._silence_timeout_s = silence_timeout_s
        self._on_idle = on_idle
        self._response: Response | None = None
        self._timer: asyncio.TimerHandle | None = None

    def ask(self, head: bytes, body: bytes = b"", *, expects_body: bool = True) -> Response:
        self._response = Response(self, expects_body)
        if self.transport.is_closing():
            self._response.connection_lost(None)
        else:
            self.transport.writelines((head, body))
            self._timer = self._timer or self.loop.call_later(self._silence_timeout_s, self._check_silence)
        return self._response

    def _check_silence(self) -> None:
        """One timer serves all of a connection's reads, where setting one for each would cost every event."""
        response, wait_s = self._response, self._silence_timeout_s
        if response and response.waiter and not response.waiter.done():
            wait_s -= self.loop.time() - response.waiting_since
            if wait_s <= 0:
                silent = f"the upstream was silent for {self._silence_timeout_s:g} s"
                return response.fail(upstream_error("upstream_timeout", silent, 504).problem)
        self._timer = self.loop.call_later(wait_s, self._check_silence)
        return None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._response:
            self._response.feed(data)
        else:
            self.drop()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._response:
            self._response.connection_lost(exc)
        self.retire()

    def retire(self) -> None:
        """The transport is gone, or has become a tunnel that another connection uses."""
        if self._timer:
            self._timer.cancel()

    def pause(self) -> None:
        if not self.transport.is_closing():
            self.transport.pause_reading()

    def resume(self) -> None:
        if not self.transport.is_closing():
            self.transport.resume_reading()

    def finish(self, is_reusable: bool) -> None:
        self._response = None
        # A server may answer before it has read the whole request, and would take the rest for the next one.
        if is_reusable and not self.transport.is_closing() and not self.transport.get_write_buffer_size():
            self.resume()
            self._on_idle(self)
        else:
            self.drop()

    def drop(self) -> None:
        if not self.transport.is_closing():
            self.transport.abort()
