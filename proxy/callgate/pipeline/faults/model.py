"""Model faults: the first attempt is read whole, changed, and fed on as if the upstream had sent it so."""

from contextlib import closing

from msgspec import structs

from callgate.chaos.injector import FaultSelector
from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Exchange
from callgate.core.http import HttpRequest, HttpResponse, WholeResponse
from callgate.dialects import sse
from callgate.pipeline.attempts import too_large
from callgate.pipeline.context import ExchangeContext
from callgate.pipeline.delivery import overriding


class CorruptingUpstream:
    """Wraps one exchange's upstream, and applies a model fault to its first reply. Re-asks go through untouched."""

    def __init__(self, context: ExchangeContext, selector: FaultSelector) -> None:
        self._true_reply: bytes | None = None  # set if a fault fired
        self._upstream = context.route.upstream
        self._max_bytes = context.dependencies.limits.max_body_bytes
        self._dialect = context.route.dialect
        self._selector = selector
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
        self._true_reply = body
        return WholeResponse(response.status, overriding(response.headers, ()), corrupted)

    async def close(self) -> None:
        """The true upstream outlives the exchange."""

    def complete(self, exchange: Exchange) -> Exchange:
        """Puts the true reply on record, and blames the fault for a block that the model had no part in."""
        (first, *later), failure = exchange.attempts, exchange.failure
        first = structs.replace(first, first_token_ms=None)  # a reply that was read whole has no first token to time
        if self._true_reply is not None:
            first = structs.replace(first, reply=self._true_reply, injected=True)
            if failure and failure.blame == "model" and not any(attempt.rulings for attempt in later):
                failure = structs.replace(failure, blame="fault")
        return structs.replace(exchange, attempts=(first, *later), failure=failure)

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
        if reply.error is not None or not (change := self._selector.corrupt(reply)):
            return None
        revised = self._dialect.revise(reply, change.calls, change.text)
        return self._dialect.write_reply(revised, streamed=not sse.is_json(body))
