"""Requests to one origin, over as many connections as they need, kept for reuse."""

import asyncio
from collections import deque

from yarl import URL

from callgate.core.compression import UNCOMPRESSED, Inflater
from callgate.core.errors import unreadable
from callgate.core.http import Headers, HttpResponse
from callgate.upstreams.connections.connection import Connection, Response
from callgate.upstreams.connections.dialling import Connecting, Dialler

_IDLE_S = 15.0  # well under the time after which a load balancer may forget a connection without a word


class _Inflated:
    def __init__(self, packed: Response) -> None:
        self.status, self.headers, self.close = packed.status, packed.headers, packed.close
        self.read = Inflater(packed.read, packed.encoding, unreadable).read
        self._packed = packed

    @property
    def complete(self) -> bool:
        return self._packed.complete


class Pool:
    def __init__(self, origin: URL, connecting: Connecting) -> None:
        self._dialler = Dialler(origin, connecting)
        self._own_headers = f"{self._dialler.own_headers}accept-encoding: gzip, zstd\r\n"
        self._silence_timeout_s = connecting.silence_timeout_s
        self._idle: deque[Connection] = deque()
        self._sweeping: asyncio.TimerHandle | None = None

    async def ask(self, method: str, target: str, headers: Headers, body: bytes) -> HttpResponse:
        """The response, once its headers have come. Raises `ExchangeError`."""
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers])
        if not lines.count("\n") == lines.count("\r") == len(headers):
            raise ValueError("a header holds a line break")
        length = f"content-length: {len(body)}\r\n" if body or method not in ("GET", "HEAD") else ""
        head = f"{method} {self._dialler.target_prefix}{target} HTTP/1.1\r\n{self._own_headers}{lines}{length}\r\n"
        connection = self._take_idle() or await self._dialler.dial(self._new_connection)
        response = connection.ask(head.encode(errors="surrogateescape"), body, expects_body=method != "HEAD")
        try:
            await response.start()
            return response if response.encoding in UNCOMPRESSED else _Inflated(response)
        except BaseException:
            response.close()
            raise

    def close(self) -> None:
        if self._sweeping:
            self._sweeping.cancel()
        while self._idle:
            self._idle.pop().drop()

    def _new_connection(self) -> Connection:
        return Connection(self._silence_timeout_s, self._keep)

    def _take_idle(self) -> Connection | None:
        while self._idle:
            if not (connection := self._idle.pop()).transport.is_closing():
                return connection
        return None

    def _keep(self, connection: Connection) -> None:
        connection.idle_since = connection.loop.time()
        self._idle.append(connection)
        self._sweeping = self._sweeping or connection.loop.call_later(_IDLE_S, self._sweep)

    def _sweep(self) -> None:
        loop, idle = asyncio.get_running_loop(), self._idle
        while idle and loop.time() - idle[0].idle_since >= _IDLE_S:
            idle.popleft().drop()
        self._sweeping = loop.call_later(1.0, self._sweep) if idle else None
