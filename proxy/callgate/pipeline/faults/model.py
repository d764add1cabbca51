"""Model faults: the first attempt is read whole, changed, and fed on as if the upstream had sent it so."""

from contextlib import closing

from callgate.chaos.injector import FaultSelector
from callgate.core.errors import ExchangeError
from callgate.core.http import HttpRequest, HttpResponse, WholeResponse
from callgate.dialects import sse
from callgate.dialects.interface import Dialect
from callgate.pipeline.attempts import too_large
from callgate.pipeline.delivery import overriding
from callgate.pipeline.settings import Dependencies


class CorruptingUpstream:
    """For one exchange. Re-asks go through untouched."""

    def __init__(self, parts: Dependencies, dialect: Dialect, occasion: FaultSelector) -> None:
        self.true_reply: bytes | None = None  # set if a fault fired
        self._upstream = parts.upstream
        self._max_bytes = parts.limits.max_body_bytes
        self._dialect = dialect
        self._occasion = occasion
        self._is_first = True

    async def send(self, request: HttpRequest) -> HttpResponse:
        is_first, self._is_first = self._is_first, False
        response = await self._upstream.send(request)
        if not (is_first and 200 <= response.status < 300):
            return response
        with closing(response):
            body = await self._read(response)
        if (corrupted := self._corrupted(body)) is None:
            return WholeResponse(response.status, response.headers, body)
        self.true_reply = body
        return WholeResponse(response.status, overriding(response.headers, ()), corrupted)

    async def close(self) -> None:
        """The true upstream outlives the exchange."""

    async def _read(self, response: HttpResponse) -> bytes:
        body, stream = bytearray(), self._dialect.stream()
        while (response.complete or not stream.over) and (piece := await response.read()):
            body += piece
            if len(body) > self._max_bytes:
                raise too_large(self._max_bytes)
            stream.feed(piece)
        return bytes(body)

    def _corrupted(self, body: bytes) -> bytes | None:
        try:
            reply = self._dialect.read_reply(body)
        except ExchangeError:
            return None
        if reply.error is not None or not (change := self._occasion.corrupt(reply)):
            return None
        revised = self._dialect.revise(reply, change.calls, change.text)
        return self._dialect.write_reply(revised, streamed=not sse.is_json(body))
