"""Outgoing connections: timeouts, trust and the environment's proxy."""

import ssl
from pathlib import Path
from urllib.request import getproxies, proxy_bypass

import aiohttp
from msgspec import Struct
from yarl import URL

from callgate.core.errors import UserError

MAX_HEADER_BYTES = 64 * 1024  # identity providers' tokens outgrow the usual 8 KiB
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Connecting(Struct, frozen=True):
    connect_timeout_s: float = 10.0
    silence_timeout_s: float = 600.0  # the official SDKs' own timeout; a reasoning model may be silent for minutes
    ca_file: Path | None = None  # trusted beside the system's authorities


def open_session(connecting: Connecting) -> aiohttp.ClientSession:
    """No connection limit, no total timeout, and no cookie that one client could leave for another."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=_trust(connecting.ca_file)),
        timeout=aiohttp.ClientTimeout(
            sock_connect=connecting.connect_timeout_s, sock_read=connecting.silence_timeout_s
        ),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Accept", "User-Agent", "Content-Type"),
        max_field_size=MAX_HEADER_BYTES,
    )


def _trust(ca_file: Path | None) -> ssl.SSLContext | bool:
    if ca_file is None:
        return True
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(ca_file)
    except OSError as error:
        reason = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise UserError(f"--upstream-ca {ca_file}: {reason}") from None
    return context


def proxy_for(url: URL) -> str | None:
    """From `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. Looked up once, where `trust_env` does it on every request."""
    proxy = getproxies().get(url.scheme)
    if not proxy or proxy_bypass(url.host or "") or (url.scheme == "http" and url.host in _LOOPBACK):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def describe_failure(error: Exception) -> str:
    """Never the error's own text where that quotes a URL, whose query may hold a key."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return "its certificate is not trusted (see --upstream-ca)"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return f"the name {error.host} does not resolve"
    if isinstance(error, aiohttp.ClientConnectorError):
        refused = isinstance(error.os_error, ConnectionRefusedError)
        return f"{error.host}:{error.port}: {'connection refused' if refused else error.os_error}"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the HTTP proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientResponseError):
        return "its answer is not valid HTTP"
    return "the connection broke"
