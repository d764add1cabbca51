"""The upstream as one trial sees it: every reply is kept raw, and calls written as text are read."""

import hashlib
import time
from collections.abc import Iterable

from msgspec import structs

from callgate.bench.call_formats import STRUCTURED, with_written_calls
from callgate.bench.results import RawReply
from callgate.core.errors import ExchangeError, upstream_error
from callgate.core.http import Headers, HttpRequest, HttpResponse, Upstream, WholeResponse
from callgate.dialects.chat import CHAT
from callgate.pipeline.ports import Clock, Limits

_JSON = (("content-type", "application/json"),)
_MAX_BYTES = Limits().max_body_bytes


class Tap:
    """Answers from `known` where the request is the same.

    Given the replies of a trial with the guard off, the trial with it on differs only from where the guard steps in,
    so sampling noise is not taken for the guard's effect. `clock` jumps by the time that such a reply first took.
    """

    def __init__(self, upstream: Upstream, call_format: str, known: Iterable[RawReply] = ()) -> None:
        self.replies: list[RawReply] = []
        self.formats: list[str] = []  # one for each reply that held calls
        self.truncated = 0
        self.clock = Clock(monotonic=lambda: time.perf_counter() + self._skipped_s)
        self._upstream = upstream
        self._call_format = call_format
        self._known = {reply.request_digest: reply for reply in known if reply.status == 200}
        self._skipped_s = 0.0

    async def send(self, request: HttpRequest) -> HttpResponse:
        digest = hashlib.sha256(request.body).hexdigest()[:16]
        headers: Headers = _JSON
        if known := self._known.pop(digest, None):
            raw, body = structs.replace(known, reused=True), known.body.encode(errors="replace")
            self._skipped_s += raw.duration_ms / 1000
        else:
            start = time.perf_counter()
            response = await self._upstream.send(request)
            headers, body = response.headers, await _read_all(response)
            duration_ms = round((time.perf_counter() - start) * 1000, 1)
            raw = RawReply(digest, response.status, body.decode(errors="replace"), duration_ms)
        self.replies.append(raw)
        return WholeResponse(raw.status, headers, self._read(request, body, digest) if raw.status < 300 else body)

    def _read(self, request: HttpRequest, body: bytes, digest: str) -> bytes:
        try:
            reply = CHAT.read_reply(body)
        except (ExchangeError, RecursionError):
            return body  # the pipeline says what is wrong with it
        self.truncated += reply.truncated
        if reply.calls:
            self.formats.append(STRUCTURED)
        elif found := with_written_calls(reply, CHAT.read_request(request.body).tools, self._call_format, digest):
            self.formats.append(found[0])
            return found[1]
        return body

    async def close(self) -> None:
        """The upstream is shared with other trials."""


async def _read_all(response: HttpResponse) -> bytes:
    body = bytearray()
    try:
        while piece := await response.read():
            body += piece
            if len(body) > _MAX_BYTES:
                raise upstream_error("reply_too_large", "the upstream's reply is too large")
    finally:
        response.close()
    return bytes(body)
