"""HTTP as plain values, and the interface that an upstream offers."""

from collections.abc import Awaitable, Iterable, Sequence
from contextlib import closing
from typing import Protocol, TypeAlias

from msgspec import Struct

from callgate.core.errors import upstream_error

# Names are in lower case. Hop-by-hop, length and encoding headers are gone, and bodies are decompressed.
Headers: TypeAlias = Sequence[tuple[str, str]]

_OF_ONE_HOP = frozenset(
    {
        *("connection", "keep-alive", "proxy-connection", "proxy-authenticate", "proxy-authorization"),
        *("te", "trailer", "transfer-encoding", "upgrade", "expect", "host", "alt-svc", "http2-settings"),
        *("content-length", "content-encoding", "accept-encoding"),
        *("x-callgate-run", "x-callgate-conversation", "x-callgate-exchange"),
    }
)


def end_to_end(headers: Iterable[tuple[str, str]]) -> Headers:
    return [(name, value) for given, value in headers if (name := given.lower()) not in _OF_ONE_HOP]


def header(headers: Headers, name: str) -> str | None:
    for key, value in headers:
        if key == name:
            return value
    return None


class HttpRequest(Struct, frozen=True):
    method: str
    path: str  # normalised, percent-encoded, and without the `/runs/NAME` prefix
    query: str = ""
    headers: Headers = ()
    body: bytes = b""
    is_reask: bool = False  # the proxy's own request, so no client will send it again if a stale connection loses it


class HttpResponse(Protocol):
    """An upstream's answer whose body is still arriving."""

    status: int
    headers: Headers

    @property
    def complete(self) -> bool:
        """Whether the whole body has arrived, so that reading will not wait."""

    def read(self) -> Awaitable[bytes]:
        """The next piece of the body, or nothing at its end. Raises `ExchangeError` if it breaks off."""

    def close(self) -> None:
        """Lets go of the connection, which cancels a reply that has not ended."""


async def read_body(response: HttpResponse, max_bytes: int) -> bytes:
    """Reads a response to its end and closes it. Raises `ExchangeError` if it breaks off or is too large."""
    body = bytearray()
    with closing(response):
        while piece := await response.read():
            body += piece
            if len(body) > max_bytes:
                raise upstream_error("reply_too_large", "the upstream's reply is too large")
    return bytes(body)


class Upstream(Protocol):
    """Whatever answers requests: a provider, the mock or a replay."""

    async def send(self, request: HttpRequest) -> HttpResponse:
        """Raises `ExchangeError` if there is no answer. Never retries an error and never follows a redirect."""

    async def close(self) -> None: ...


class WholeResponse:
    """An `HttpResponse` whose pieces are all at hand."""

    complete = True

    def __init__(self, status: int, headers: Headers, *pieces: bytes) -> None:
        self.status = status
        self.headers = headers
        self._pieces = filter(None, pieces)

    async def read(self) -> bytes:
        return next(self._pieces, b"")

    def close(self) -> None:
        pass
