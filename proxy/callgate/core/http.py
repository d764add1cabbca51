"""HTTP as plain values, and the seam behind which an upstream lives."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

from msgspec import Struct

# Names are in lower case. Hop-by-hop, length and encoding headers are gone, and bodies are decompressed.
Headers: TypeAlias = Sequence[tuple[str, str]]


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


class HttpResponse(Protocol):
    """An upstream's answer whose body is still arriving."""

    status: int
    headers: Headers

    async def read(self) -> bytes:
        """The next piece of the body, or nothing at its end. Raises `ExchangeError` if it breaks off."""

    def close(self) -> None:
        """Lets go of the connection, which cancels a reply that has not ended."""


class Upstream(Protocol):
    async def send(self, request: HttpRequest) -> HttpResponse:
        """Raises `ExchangeError` if there is no answer. Never retries and never follows a redirect."""

    async def close(self) -> None: ...


class WholeResponse:
    """An `HttpResponse` whose pieces are all at hand."""

    def __init__(self, status: int, headers: Headers, *pieces: bytes) -> None:
        self.status = status
        self.headers = headers
        self._pieces = filter(None, pieces)

    async def read(self) -> bytes:
        return next(self._pieces, b"")

    def close(self) -> None:
        pass
