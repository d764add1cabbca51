"""One upstream request: sent, read within the limits, and entered in the ledger however it ends."""

import asyncio
from contextlib import suppress
from types import TracebackType
from typing import Self

from msgspec import structs

from callgate.core.errors import ExchangeError, upstream_error
from callgate.core.exchanges import Attempt, Failure
from callgate.core.http import Headers, HttpResponse
from callgate.core.replies import Reply
from callgate.guard.judgement import Judgement
from callgate.pipeline.ledger import Ledger, failure_of, refusal_of, start_of
from callgate.pipeline.settings import MIB, Dependencies

# A stream's last event and the end of its body often come apart. Waiting for the end keeps the connection usable.
_LINGER_S = 1.0
_SAMPLE_BYTES = MIB  # of a reply that ran past the limit: enough to see what it was doing


class UpstreamAttempt:
    """Use with `async with`. Leaving it early cancels the upstream request."""

    def __init__(self, parts: Dependencies, ledger: Ledger, body: bytes) -> None:
        self.status = 0
        self.headers: Headers = ()
        self.body = b""  # the reply, once this has been left
        self._parts = parts
        self._ledger = ledger
        self._request = body
        self._response: HttpResponse | None = None
        self._pieces: list[bytes] = []
        self._room_bytes = parts.limits.max_body_bytes
        self._monotonic = parts.clock.monotonic
        self._start = self._monotonic()
        self._first_token_ms: float | None = None

    async def __aenter__(self) -> Self:
        http = self._ledger.incoming.http
        try:
            if self._request is not http.body:
                http = structs.replace(http, body=self._request, is_reask=bool(self._ledger.attempts))
            self._response = await self._parts.upstream.send(http)
        except BaseException as error:
            self._enter_in_ledger(error)
            raise
        finally:
            self._ledger.waited_s += self._monotonic() - self._start
        self.status, self.headers = self._response.status, self._response.headers
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._response:
            self._response.close()
        self._enter_in_ledger(error)

    def _enter_in_ledger(self, error: BaseException | None) -> None:
        failure = failure_of(error.problem) if isinstance(error, ExchangeError) else refusal_of(self.status)
        ledger, self.body = self._ledger, b"".join(self._pieces)
        self._pieces.clear()
        changed = None if self._request is ledger.incoming.http.body else self._request
        duration_ms = (self._monotonic() - self._start) * 1000
        ledger.attempts.append(
            Attempt(
                len(ledger.attempts) + 1,
                changed,
                self.status or None,
                self.headers,
                self.body,
                duration_ms,
                self._first_token_ms,
                failure=failure,
            )
        )

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    def refuse_redirect(self) -> None:
        if 300 <= self.status < 400:
            reason = f"the upstream redirected ({self.status}), which would lead the client past the guard"
            raise upstream_error("redirected", f"{reason}; give --upstream the final URL")

    def first_token(self) -> None:
        if self._first_token_ms is None:
            self._first_token_ms = (self._monotonic() - self._start) * 1000

    async def read(self, *, limited: bool = True) -> bytes:
        """The next piece. What is not `limited` may run past the limit, and is kept only up to it."""
        assert self._response
        before = self._monotonic()
        try:
            piece = await self._response.read()
        finally:
            self._ledger.waited_s += self._monotonic() - before
        self._room_bytes -= len(piece)
        if self._room_bytes >= 0:
            if piece:
                self._pieces.append(piece)
        elif limited:
            self._pieces = [start_of(self._pieces, _SAMPLE_BYTES)]
            self._ledger.keep_only(_SAMPLE_BYTES)
            raise too_large(self._parts.limits.max_body_bytes)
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

    async def pass_on(self) -> None:
        """Gives the client every byte, unchanged and at once."""
        assert self._response
        ledger = self._ledger
        if self._response.complete:
            await self.read_all()
            return await ledger.send(self.status, self.headers, b"".join(self._pieces))
        await ledger.start(self.status, self.headers)
        while piece := await self.read(limited=False):
            if ledger.streamed:
                self.first_token()
            await ledger.write(piece)
        return await ledger.end()


def too_large(max_bytes: int) -> ExchangeError:
    limit = f"{max_bytes / MIB:g} MiB"
    return upstream_error("reply_too_large", f"the upstream's reply is larger than {limit} (--max-body-mib)")


def enter_judgement(ledger: Ledger, reply: Reply, judgement: Judgement, number: int = 0) -> None:
    """Completes the attempt with this number, or the last."""
    attempt = ledger.attempts[number - 1]
    ledger.attempts[number - 1] = structs.replace(
        attempt,
        usage=reply.usage,
        text=reply.text,
        rulings=judgement.rulings,
        findings=judgement.findings,
        failure=attempt.failure if reply.error is None else reported(reply),
    )


def enter_failure(ledger: Ledger, failure: Failure | None) -> None:
    ledger.attempts[-1] = structs.replace(ledger.attempts[-1], failure=failure)


def reported(reply: Reply) -> Failure:
    return Failure("upstream", "reported_error", reply.error or "")
