"""Reaching an origin: names, TLS, and the environment's HTTP proxy."""

import asyncio
import base64
import socket
import ssl
from collections.abc import Callable
from functools import cache
from pathlib import Path
from urllib.request import getproxies, proxy_bypass

import aiohappyeyeballs
from msgspec import Struct
from yarl import URL

from callgate.core.errors import ExchangeError, UserError, upstream_error
from callgate.upstreams.connections.connection import Connection

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_NEXT_ADDRESS_S = 0.25  # RFC 8305


class Connecting(Struct, frozen=True):
    connect_timeout_s: float = 10.0
    silence_timeout_s: float = 600.0  # the official SDKs' own timeout; a reasoning model may be silent for minutes
    ca_file: Path | None = None  # trusted beside the system's authorities


class Dialler:
    def __init__(self, origin: URL, connecting: Connecting) -> None:
        self._origin = origin
        self._connecting = connecting
        self._proxy = proxy = _proxy_for(origin)
        if connecting.ca_file or origin.scheme == "https":
            _trust(connecting.ca_file)
        self._proxy_login = ""
        if proxy and proxy.user:
            token = base64.b64encode(f"{proxy.user}:{proxy.password or ''}".encode()).decode()
            self._proxy_login = f"proxy-authorization: Basic {token}\r\n"
        # An HTTP proxy is told the whole URL of a plain request, and makes a tunnel for a secure one.
        through_proxy = proxy is not None and origin.scheme == "http"
        self.target_prefix = str(origin) if through_proxy else ""
        self.own_headers = f"host: {origin.host_port_subcomponent}\r\n{self._proxy_login if through_proxy else ''}"

    async def dial(self, new_connection: Callable[[], Connection]) -> Connection:
        timeout_s = self._connecting.connect_timeout_s
        try:
            async with asyncio.timeout(timeout_s):
                return await self._connect(new_connection)
        except TimeoutError:
            raise upstream_error(
                "connect_timeout", f"the upstream did not connect within {timeout_s:g} s", 504
            ) from None
        except OSError as error:
            raise _unreachable(_describe(error, self._proxy or self._origin)) from None

    async def _connect(self, new_connection: Callable[[], Connection]) -> Connection:
        loop, peer = asyncio.get_running_loop(), self._proxy or self._origin
        addresses = await loop.getaddrinfo(peer.raw_host, peer.port, type=socket.SOCK_STREAM)
        connected = await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS_S)
        trust = _trust(self._connecting.ca_file) if peer.scheme == "https" else None
        _, connection = await loop.create_connection(
            new_connection, sock=connected, ssl=trust, server_hostname=peer.raw_host if trust else None
        )
        if not (self._proxy and self._origin.scheme == "https"):
            return connection
        try:
            return await self._tunnel(connection, new_connection())
        except BaseException:
            connection.drop()
            raise

    async def _tunnel(self, outer: Connection, inner: Connection) -> Connection:
        target = f"{self._origin.host_subcomponent}:{self._origin.port}"
        head = f"CONNECT {target} HTTP/1.1\r\nhost: {target}\r\n{self._proxy_login}\r\n"
        answer = outer.ask(head.encode(), expects_body=False)
        await answer.start()
        if answer.status != 200:
            raise _unreachable(f"the HTTP proxy answered {answer.status}")
        outer.retire()
        trust = _trust(self._connecting.ca_file)
        secured = await outer.loop.start_tls(outer.transport, inner, trust, server_hostname=self._origin.raw_host)
        assert secured
        inner.connection_made(secured)
        return inner


@cache
def _trust(ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
    except OSError as error:
        reason = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise UserError(f"--upstream-ca {ca_file}: {reason}") from None
    return context


def _proxy_for(origin: URL) -> URL | None:
    """From `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`."""
    given = getproxies().get(origin.scheme)
    if not given or proxy_bypass(origin.host or "") or (origin.scheme == "http" and origin.host in _LOOPBACK):
        return None
    try:
        proxy = URL(given if "://" in given else f"http://{given}")
        if proxy.scheme in ("http", "https") and proxy.host and proxy.port:
            return proxy
    except ValueError:
        pass
    raise UserError(f"{origin.scheme.upper()}_PROXY must be a URL such as http://proxy.example:3128")


def _unreachable(reason: str) -> ExchangeError:
    return upstream_error("unreachable", f"cannot reach the upstream: {reason}")


def _describe(error: OSError, peer: URL) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}; see --upstream-ca)"
    if isinstance(error, ssl.SSLError):
        return f"the TLS handshake failed ({error.reason})"
    if isinstance(error, socket.gaierror):
        return f"the name {peer.host} does not resolve"
    refused = isinstance(error, ConnectionRefusedError)
    return f"{peer.host}:{peer.port}: {'connection refused' if refused else error.strerror or 'the connection broke'}"
