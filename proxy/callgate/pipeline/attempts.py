"""Makes one upstream request, reads its reply within the size limit, and gives the `Attempt` for the record."""

import asyncio
from contextlib import suppress
from types import TracebackType
from typing import Self

from msgspec import structs

from callgate.core.errors import ExchangeError, upstream_error
from callgate.core.exchanges import Attempt, Failure
from callgate.core.http import Headers, HttpResponse
from callgate.pipeline.context import ExchangeContext
from callgate.pipeline.ports import MIB
from callgate.pipeline.responder import Responder, failure_of, sample_of

# A stream's last event and the end of its body often come apart. Waiting for the end keeps the connection usable.
_LINGER_S = 1.0
# With the client's key, a re-ask would be refused or get the rejected reply again.
_IDEMPOTENCY_KEYS = ("idempotency-key", "x-idempotency-key")
BODY_DIGESTS = ("content-md5", "content-digest", "digest")  # headers that are wrong once a body has changed


class UpstreamAttempt:
    """One upstream request in progress. `async with` sends it, and leaving the block early cancels it."""

    result: Attempt  # set on leaving the block, however that happens, and also if sending fails

    def __init__(self, context: ExchangeContext, number: int, body: bytes) -> None:
        self.status = 0
        self.headers: Headers = ()
        self._context = context
        self._number = number
        self._changed_body = None if body is context.request.http.body else body
        self._response: HttpResponse | None = None
        self._pieces: list[bytes] = []
        self._room_bytes = context.dependencies.limits.max_body_bytes
        self._monotonic = context.dependencies.clock.monotonic
        self._start = self._monotonic()
        self._waited_s = 0.0
        self._first_token_ms: float | None = None

    async def __aenter__(self) -> Self:
        http = self._context.request.http
        if self._changed_body is not None:
            is_reask = self._number > 1
            stale = (*BODY_DIGESTS, *(_IDEMPOTENCY_KEYS if is_reask else ()))
            headers = [pair for pair in http.headers if pair[0] not in stale]
            http = structs.replace(http, headers=headers, body=self._changed_body, is_reask=is_reask)
        try:
            self._response = await self._context.route.upstream.send(http)
        except BaseException as error:
            self._waited_s = self._monotonic() - self._start
            self._end(error)
            raise
        self._waited_s = self._monotonic() - self._start
        self.status, self.headers = self._response.status, self._response.headers
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._end(error)
        if self._response:
            self._response.close()

    def _end(self, error: BaseException | None) -> None:
        self._context.stopwatch.add_wait(self._waited_s)
        self.result = Attempt(
            number=self._number,
            request=self._changed_body,
            status=self.status or None,
            headers=self.headers,
            reply=b"".join(self._pieces),
            duration_ms=(self._monotonic() - self._start) * 1000,
            first_token_ms=self._first_token_ms,
            started_ms=self._context.stopwatch.offset_ms(self._start),
            failure=failure_of(error.response) if isinstance(error, ExchangeError) else self.status_failure,
        )
        self._pieces.clear()

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    @property
    def status_failure(self) -> Failure | None:
        """The failure that the upstream's own error status stands for."""
        return Failure("upstream", f"http_{self.status}") if self.status >= 400 else None

    def refuse_redirect(self) -> None:
        if 300 <= self.status < 400:
            reason = f"the upstream redirected ({self.status}), which would lead the client past the guard"
            raise upstream_error("redirected", f"{reason}; give --upstream the final URL")

    def note_first_token(self) -> None:
        if self._first_token_ms is None:
            self._first_token_ms = (self._monotonic() - self._start) * 1000

    async def read(self, *, limited: bool = True) -> bytes:
        """The next piece. What is not `limited` may run past the limit, and is kept only up to it."""
        assert self._response
        before = self._monotonic()
        try:
            piece = await self._response.read()
        finally:
            self._waited_s += self._monotonic() - before
        self._room_bytes -= len(piece)
        if self._room_bytes >= 0:
            if piece:
                self._pieces.append(piece)
        elif limited:
            self._pieces = [sample_of(self._pieces)]
            raise too_large(self._context.dependencies.limits.max_body_bytes)
        return piece

    async def read_all(self) -> None:
        while await self.read():
            pass

    async def linger(self) -> None:
        if self._response and self._response.complete:
            return await self.read_all()
        with suppress(TimeoutError, ExchangeError):
            async with asyncio.timeout(_LINGER_S):
                await self.read_all()
        return None

    async def pass_on(self, responder: Responder) -> None:
        """Gives the client every byte, unchanged and at once."""
        assert self._response
        if self._response.complete:
            await self.read_all()
            return await responder.send(self.status, self.headers, b"".join(self._pieces))
        await responder.start(self.status, self.headers)
        while piece := await self.read(limited=False):
            if self._context.streamed:
                self.note_first_token()
            await responder.write(piece)
        return await responder.end()


def too_large(max_bytes: int) -> ExchangeError:
    limit = f"{max_bytes / MIB:g} MiB"
    return upstream_error("reply_too_large", f"the upstream's reply is larger than {limit} (--max-body-mib)")
