"""A real endpoint, and the HTTP client that reaches it: aiohttp's, with its defaults changed to suit a proxy."""

import asyncio
import socket
import ssl
from collections.abc import Awaitable
from functools import cache, lru_cache
from pathlib import Path

import aiohttp
from aiohttp.abc import AbstractStreamWriter
from aiohttp.http import StreamWriter
from yarl import URL

from callgate.core.compression import UNCOMPRESSED, Inflater
from callgate.core.errors import ExchangeError, UserError, unreadable, upstream_error
from callgate.core.http import Headers, HttpRequest, HttpResponse, end_to_end, header
from callgate.upstreams import ConnectionSettings
from callgate.upstreams.addresses import BaseUrl, proxy_for

MAX_HEADER_BYTES = 64 * 1024  # identity providers' tokens outgrow the usual 8 KiB
_BUFFERED_BYTES = 16 << 10  # every transport takes this much without waiting for the server
_AUTO_HEADERS = frozenset(("accept", "content-type", "user-agent"))  # that aiohttp would add
_IDLE_S = 15.0  # well under the time after which a load balancer may forget a connection without a word
# As in Anthropic's SDK. Without probes, a NAT forgets a connection on which a model thinks for minutes.
_TCP_KEEP_ALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 60, "TCP_KEEPCNT": 5}


class ConnectionLostError(ExchangeError):
    """The connection closed before any answer, as happens when a server drops one that seemed reusable."""


class HttpUpstream:
    """Sends each request to its route under a base URL."""

    def __init__(self, base_url: str, settings: ConnectionSettings) -> None:
        base = BaseUrl(base_url)
        self._url = lru_cache(256)(base.join)
        self._client = HttpClient(base.origin, settings)

    async def send(self, request: HttpRequest) -> HttpResponse:
        url = self._url(request.path, request.query, header(request.headers, "anthropic-version") is not None)
        try:
            return await self._client.request(request.method, url, request.headers, request.body)
        except ConnectionLostError:
            # llama.cpp closes a connection after a stream without saying so, just as the re-ask takes it up again.
            if not request.is_reask:
                raise
        return await self._client.request(request.method, url, request.headers, request.body)

    async def close(self) -> None:
        await self._client.close()


class HttpClient:
    """Makes requests to one origin, on as many connections as they need. It keeps no cookie and follows no redirect."""

    def __init__(self, origin: URL, settings: ConnectionSettings) -> None:
        self._settings = settings
        proxy = proxy_for(origin)
        connector = aiohttp.TCPConnector(
            ssl=_trusting(settings.ca_file) if settings.ca_file else True,
            limit=0,
            keepalive_timeout=_IDLE_S,
            socket_factory=_keep_alive_socket,
        )
        self._session = aiohttp.ClientSession(
            connector=connector,
            proxy=proxy,
            timeout=aiohttp.ClientTimeout(connect=settings.connect_timeout_s, sock_read=settings.silence_timeout_s),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"accept-encoding": "gzip, zstd"},
            auto_decompress=False,  # `Inflater` also notices a body that is cut off
            max_field_size=MAX_HEADER_BYTES,
        )

    async def request(self, method: str, url: URL, headers: Headers, body: bytes) -> HttpResponse:
        """The response, once its headers have come. Raises `ExchangeError`."""
        settings, data = self._settings, _LargeBody(body) if len(body) > _BUFFERED_BYTES else body or None
        absent = _AUTO_HEADERS.difference(dict(headers)) or None  # aiohttp is quicker with none to skip
        try:
            response = await self._session.request(
                method, url, headers=headers, skip_auto_headers=absent, data=data, allow_redirects=False
            )
        except aiohttp.ConnectionTimeoutError:
            reason = f"the upstream did not connect within {settings.connect_timeout_s:g} s"
            raise upstream_error("connect_timeout", reason, 504) from None
        except TimeoutError:
            raise _silent(settings) from None
        except aiohttp.ClientError as error:
            raise _unreachable(error) from None
        try:
            return _Response(response, settings)
        except ExchangeError:
            response.close()
            raise

    async def close(self) -> None:
        await self._session.close()


class _LargeBody(aiohttp.BytesPayload):
    """A body that the transport takes whole.

    aiohttp counts silence only once it has handed a body over, and would wait for ever on a server that never reads.
    """

    async def write_with_length(self, writer: AbstractStreamWriter, content_length: int | None) -> None:
        if isinstance(writer, StreamWriter) and writer.transport:
            writer.transport.set_write_buffer_limits(2 * (self.size or 0) + MAX_HEADER_BYTES)
        await self.write(writer)


class _Response:
    """aiohttp's response as an `HttpResponse`."""

    def __init__(self, response: aiohttp.ClientResponse, settings: ConnectionSettings) -> None:
        self.status = response.status
        self.headers = end_to_end(
            (name.decode("latin-1"), value.decode(errors="replace").strip()) for name, value in response.raw_headers
        )
        self._response = response
        self._settings = settings
        self._error: ExchangeError | None = None
        encoding = response.headers.get("content-encoding", "").strip().lower()
        self._inflater = None if encoding in UNCOMPRESSED else Inflater(self._receive, encoding, unreadable)
        # When a body's framing goes wrong, aiohttp closes the connection and leaves the reader waiting for ever.
        protocol = response.connection.protocol if response.connection else None
        self._closed = None if protocol is None else protocol.closed
        if self._closed:
            self._closed.add_done_callback(self._on_closed)
            self._closed.remove_done_callback(_ignore_error)  # once for each connection, however often it is used
            self._closed.add_done_callback(_ignore_error)

    def _on_closed(self, _: object) -> None:
        content = self._response.content
        if not (content.is_eof() or content.exception()):
            content.set_exception(aiohttp.ClientPayloadError())

    @property
    def complete(self) -> bool:
        return not self._error and self._response.content.is_eof()

    def read(self) -> Awaitable[bytes]:
        return self._inflater.read() if self._inflater else self._receive()

    async def _receive(self) -> bytes:
        if self._error:
            raise self._error
        content = self._response.content
        try:
            return b"" if content.at_eof() else await content.readany()
        except TimeoutError:
            self._error = _silent(self._settings)
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, RuntimeError):  # the last: already closed
            self._error = upstream_error("stream_broken", "the upstream's reply broke off")
        # aiohttp raises ahead of the bytes that arrived before the failure, and has no public way to them.
        # They may be the end of a whole reply, or the provider's own error event.
        return b"".join(content._buffer) or await self._receive()

    def close(self) -> None:
        self._inflater = None  # it refers back to this response, which would then wait for the garbage collector
        if self._closed:
            self._closed.remove_done_callback(self._on_closed)
        self._response.close()  # after a whole body, the connection is back in the pool already


def _ignore_error(closed: asyncio.Future[None]) -> None:
    """Keeps asyncio from logging a connection's reset as an error that nobody saw."""
    if not closed.cancelled():
        closed.exception()


def _keep_alive_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    created = socket.socket(*address[:3])
    created.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    for name, value in _TCP_KEEP_ALIVE.items():
        if hasattr(socket, name):
            created.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return created


@cache
def _trusting(ca_file: Path) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    try:
        context.load_verify_locations(ca_file)
    except OSError as error:
        reason = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise UserError(f"--upstream-ca {ca_file}: {reason}") from None
    return context


def _silent(settings: ConnectionSettings) -> ExchangeError:
    return upstream_error("upstream_timeout", f"the upstream was silent for {settings.silence_timeout_s:g} s", 504)


def _unreachable(error: aiohttp.ClientError) -> ExchangeError:
    """Says why in our own words: aiohttp's quote the URL, whose query may be a credential."""
    kind = ExchangeError
    match error:
        case aiohttp.ClientConnectorCertificateError(certificate_error=cause):
            reason = f"its certificate is not trusted ({getattr(cause, 'verify_message', cause)}; see --upstream-ca)"
        case aiohttp.ClientSSLError(os_error=cause):
            reason = f"the TLS handshake failed ({getattr(cause, 'reason', cause)})"
        case aiohttp.ClientConnectorDNSError():
            reason = f"the name {error.host} does not resolve"
        case aiohttp.ClientConnectorError(os_error=ConnectionRefusedError()):
            reason = f"{error.host}:{error.port}: connection refused"
        case aiohttp.ClientConnectorError():
            reason = f"{error.host}:{error.port}: {error.strerror or 'the connection broke'}"
        case aiohttp.ClientHttpProxyError():
            reason = f"the HTTP proxy answered {error.status}"
        case aiohttp.ClientResponseError():
            reason = "its answer is not valid HTTP"
        case _:
            kind, reason = ConnectionLostError, "the connection broke"
    return kind(upstream_error("unreachable", f"cannot reach the upstream: {reason}").response)
