"""The upstream as one trial sees it: every reply is kept raw, and calls written as text become structured ones.

That happens before the pipeline sees the reply, as in a server's own tool parser, so the guard judges such calls and
the recording lists them.
"""

import hashlib
import time
from collections.abc import Iterable, Mapping

from msgspec import structs

from callgate.bench.results import RawReply
from callgate.core import strictjson
from callgate.core.calls import Tool
from callgate.core.errors import ExchangeError
from callgate.core.http import Headers, HttpRequest, HttpResponse, Upstream, WholeResponse, read_body
from callgate.core.markup import FAMILIES, Family, find_calls
from callgate.core.replies import Reply
from callgate.dialects.chat import CHAT
from callgate.pipeline.ports import Clock, Limits

_JSON = (("content-type", "application/json"),)
_MAX_BYTES = Limits().max_body_bytes

STRUCTURED = "openai"
CALL_FORMATS: Mapping[str, tuple[Family, ...]] = {
    "auto": FAMILIES,
    STRUCTURED: (),
    **{family: (family,) for family in FAMILIES},
}

_ID_CHARS = 9  # the one length that every provider accepts


class TrialUpstream:
    """Wraps the upstream for one trial, and answers from `known` where the request is the same.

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
            headers, body = response.headers, await read_body(response, _MAX_BYTES)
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


def split_thinking(text: str) -> tuple[str, str]:
    """A text's `<think>` block, which a server with no reasoning parser leaves in, and the rest."""
    thinking, end, said = text.rpartition("</think>")
    return (text, "") if not end and text.lstrip().startswith("<think>") else (thinking + end, said)


def with_written_calls(
    reply: Reply, tools: Mapping[str, Tool], call_format: str, seed: str
) -> tuple[Family, bytes] | None:
    """The format that was found and the new body. The same `seed` gives the calls the same ids."""
    thinking, said = split_thinking(reply.text)
    leak = None if reply.calls or reply.error else find_calls(said, tools, CALL_FORMATS[call_format])
    if not (leak and leak.calls):
        return None
    calls = [
        structs.replace(call, id=hashlib.sha256(f"{seed} {index}".encode()).hexdigest()[:_ID_CHARS])
        for index, call in enumerate(leak.calls)
    ]
    body = strictjson.loads_lenient(CHAT.write_reply(CHAT.revise(reply, calls, thinking + leak.text), False))
    # The recording would otherwise lose what the model really wrote.
    return leak.family, strictjson.encode({**body, "callgate_original_content": reply.text})
