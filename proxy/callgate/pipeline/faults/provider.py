"""Provider faults: refusing in the provider's place, and breaking a reply that the guard has passed."""

import asyncio
import re

from callgate.chaos.faults.interface import Break, Refusal
from callgate.core.http import Headers
from callgate.dialects import provider_errors, sse
from callgate.dialects.interface import Dialect
from callgate.pipeline.attempts import too_large
from callgate.pipeline.ledger import Ledger

_AFTER_EVENT = re.compile(rb"(?<=\n\n)|(?<=\r\n\r\n)")


class HeldReply:
    """A `Client` that only collects. The middle of a reply is known once it has ended."""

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
        self.status, self.headers = status, [pair for pair in headers if pair[0] != "x-callgate-exchange"]

    async def write(self, data: bytes) -> None:
        if len(self.body) > self._max_bytes:
            raise too_large(self._max_bytes)
        self.body += data

    async def end(self, data: bytes) -> None:
        self.body += data

    def abort(self) -> None:
        self.aborted = True

    async def pass_on(self, ledger: Ledger) -> None:
        if not self.aborted:
            return await ledger.send(self.status, self.headers, bytes(self.body))
        await ledger.start(self.status, self.headers)
        await ledger.write(bytes(self.body))
        return ledger.drop()


async def keep_silent(ledger: Ledger, silence_s: float) -> None:
    if not silence_s:
        return
    loop = asyncio.get_running_loop()
    start = loop.time()
    try:
        await asyncio.sleep(silence_s)
    finally:
        ledger.waited_s += loop.time() - start


async def refuse(ledger: Ledger, dialect: Dialect, refusal: Refusal) -> None:
    await keep_silent(ledger, refusal.silence_s)
    if refusal.error is None:
        return ledger.drop()
    status, headers, body = provider_errors.refusal(dialect.name, refusal.error, refusal.retry_after_s)
    return await ledger.send(refusal.status or status, headers, body)


async def break_reply(ledger: Ledger, dialect: Dialect, held: HeldReply, fault: Break) -> None:
    body = bytes(held.body)
    streamed = not sse.is_json(body)
    head, rest = _halves_of_stream(body) if streamed else (body[: len(body) // 2], body[len(body) // 2 :])
    if fault.ending == "garbage":
        return await ledger.send(held.status, held.headers, head + _torn(rest) if streamed else head)
    if fault.ending == "error" and not streamed:
        return await refuse(ledger, dialect, Refusal("server_error"))
    if fault.ending == "error":
        stream = dialect.stream()
        head, rest = stream.feed(head), stream.fail(provider_errors.in_stream(dialect.name), "")
    await ledger.start(held.status, held.headers)
    if head:
        await ledger.write(head)
    await keep_silent(ledger, fault.silence_s)
    return ledger.drop() if fault.ending == "drop" else await ledger.end(rest)


def _halves_of_stream(body: bytes) -> tuple[bytes, bytes]:
    """Comments are left out, since they are keep-alives."""
    events = [event for event in _AFTER_EVENT.split(body) if sse.parse(event)[1]]
    middle = max(len(events) // 2, 1)
    return b"".join(events[:middle]), b"".join(events[middle:])


def _torn(events: bytes) -> bytes:
    """The first event, closed after half of its data."""
    name, data = sse.parse(_AFTER_EVENT.split(events, maxsplit=1)[0])
    return (f"event: {name}\n".encode() if name else b"") + b"data: %b\n\n" % (data[: len(data) // 2] or b"{")
