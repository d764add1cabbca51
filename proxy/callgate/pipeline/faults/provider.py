"""Provider faults: refusing in the provider's place, and breaking a reply that the guard has passed."""

import asyncio
import re

from callgate.chaos.faults.interface import Break, Refusal
from callgate.core.http import Headers
from callgate.dialects import provider_errors, sse
from callgate.pipeline.attempts import too_large
from callgate.pipeline.context import ExchangeContext
from callgate.pipeline.responder import EXCHANGE_HEADER, Responder

_AFTER_EVENT = re.compile(rb"(?<=\n\n)|(?<=\r\n\r\n)")


class BufferingClient:
    """A `Client` that collects the reply, since its middle is known only once it has ended."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self.status = 0
        self.headers: Headers = ()
        self.body = bytearray()
        self.aborted = False

    async def send(self, status: int, headers: Headers, body: bytes) -> None:
        await self.start(status, headers)
        self.body += body

    async def start(self, status: int, headers: Headers) -> None:
        self.status, self.headers = status, [pair for pair in headers if pair[0] != EXCHANGE_HEADER]

    async def write(self, data: bytes) -> None:
        if len(self.body) > self._max_bytes:
            raise too_large(self._max_bytes)
        self.body += data

    async def end(self, data: bytes) -> None:
        self.body += data

    def abort(self) -> None:
        self.aborted = True

    async def pass_on(self, responder: Responder) -> None:
        if not self.aborted:
            return await responder.send(self.status, self.headers, bytes(self.body))
        await responder.start(self.status, self.headers)
        await responder.write(bytes(self.body))
        return responder.abort()


async def keep_silent(context: ExchangeContext, silence_s: float) -> None:
    if not silence_s:
        return
    loop = asyncio.get_running_loop()
    start = loop.time()
    try:
        await asyncio.sleep(silence_s)
    finally:
        context.stopwatch.add_wait(loop.time() - start)


async def refuse(context: ExchangeContext, responder: Responder, refusal: Refusal) -> None:
    await keep_silent(context, refusal.silence_s)
    if refusal.error is None:
        return responder.abort()
    status, headers, body = provider_errors.refusal(context.route.dialect.name, refusal.error, refusal.retry_after_s)
    return await responder.send(refusal.status or status, headers, body)


async def break_reply(context: ExchangeContext, responder: Responder, buffer: BufferingClient, fault: Break) -> None:
    body, dialect = bytes(buffer.body), context.route.dialect
    streamed = not sse.is_json(body)
    head, rest = _halves_of_stream(body) if streamed else (body[: len(body) // 2], body[len(body) // 2 :])
    if fault.ending == "garbage":
        return await responder.send(buffer.status, buffer.headers, head + _torn(rest) if streamed else head)
    if fault.ending == "error" and not streamed:
        return await refuse(context, responder, Refusal("server_error"))
    if fault.ending == "error":
        stream = dialect.stream()
        head, rest = stream.feed(head), stream.fail(provider_errors.in_stream(dialect.name), "")
    await responder.start(buffer.status, buffer.headers)
    if head:
        await responder.write(head)
    await keep_silent(context, fault.silence_s)
    return responder.abort() if fault.ending == "drop" else await responder.end(rest)


def _halves_of_stream(body: bytes) -> tuple[bytes, bytes]:
    """Comments are left out, since they are keep-alives."""
    events = [event for event in _AFTER_EVENT.split(body) if sse.parse(event)[1]]
    middle = max(len(events) // 2, 1)
    return b"".join(events[:middle]), b"".join(events[middle:])


def _torn(events: bytes) -> bytes:
    """The first event, closed after half of its data."""
    name, data = sse.parse(_AFTER_EVENT.split(events, maxsplit=1)[0])
    return (f"event: {name}\n".encode() if name else b"") + b"data: %b\n\n" % (data[: len(data) // 2] or b"{")
