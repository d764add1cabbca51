"""The scripted upstream: python -m benchmarks.rig.model PORT

The request's model picks the script, and may carry a number: `burst-10` is a stream of ten times the length.
"""

import asyncio
import re
import sys
from collections.abc import Awaitable, Callable

import uvloop
from aiohttp import web

from benchmarks.rig import replies

PACE_MS = 5
Script = Callable[[web.BaseRequest, bytes, int | None], Awaitable[web.StreamResponse]]
_MODEL = re.compile(rb'"model": ?"([a-z_]+)(?:-(\d+))?"')
_HEADERS = {
    "cache-control": "no-cache",
    "openai-organization": "benchmark",
    "openai-processing-ms": "412",
    "openai-version": "2020-10-01",
    "x-content-type-options": "nosniff",
    "x-ratelimit-limit-requests": "30000",
    "x-ratelimit-limit-tokens": "150000000",
    "x-ratelimit-remaining-requests": "29999",
    "x-ratelimit-remaining-tokens": "149999188",
    "x-ratelimit-reset-requests": "2ms",
    "x-ratelimit-reset-tokens": "0s",
    "x-request-id": "req_5f0c1be2a7d94c3f8e61b0d2c47a9e13",
}


def reference_in(body: bytes) -> str:
    """The last one: a history holds the earlier ones."""
    start = body.rindex(b"ref-")
    return body[start : start + 16].decode()


async def start_stream(request: web.BaseRequest, **headers: str) -> web.StreamResponse:
    response = web.StreamResponse(headers={**_HEADERS, "content-type": "text/event-stream; charset=utf-8", **headers})
    await response.prepare(request)
    return response


async def plain(request: web.BaseRequest, body: bytes, notes: int | None) -> web.StreamResponse:
    reply = replies.plain(reference_in(body), notes or 1)
    return web.Response(body=reply, headers=_HEADERS, content_type="application/json")


async def burst(request: web.BaseRequest, body: bytes, scale: int | None) -> web.StreamResponse:
    """One write. Each event is still an HTTP chunk of its own, as a provider frames it."""
    response = await start_stream(request)
    events = replies.events(reference_in(body), scale or 1)
    if request.transport:
        request.transport.write(b"".join([b"%x\r\n%s\r\n" % (len(event), event) for event in events]))
    return response


async def lump(request: web.BaseRequest, body: bytes, scale: int | None) -> web.StreamResponse:
    """One write and one HTTP chunk, which leaves a forwarder the least to do."""
    response = await start_stream(request)
    await response.write(b"".join(replies.events(reference_in(body), scale or 1)))
    return response


async def paced(request: web.BaseRequest, body: bytes, pace_ms: int | None) -> web.StreamResponse:
    response = await start_stream(request)
    for number, event in enumerate(replies.events(reference_in(body))):
        # The first token comes with the role, so that no timer blurs the time to it.
        if number > 1:
            await asyncio.sleep((pace_ms or PACE_MS) / 1000)
        await response.write(event)
    return response


async def halting(request: web.BaseRequest, body: bytes, pause_ms: int | None) -> web.StreamResponse:
    """The first token at once, and the rest after a pause."""
    response = await start_stream(request)
    events = replies.events(reference_in(body))
    await response.write(b"".join(events[:2]))
    await asyncio.sleep((pause_ms or 50) / 1000)
    await response.write(b"".join(events[2:]))
    return response


SCRIPTS: dict[str, Script] = {script.__name__: script for script in (plain, burst, lump, paced, halting)}


async def serve(port: int, scripts: dict[str, Script]) -> None:
    async def answer(request: web.BaseRequest) -> web.StreamResponse:
        body = await request.content.read()
        if not (found := _MODEL.search(body)):
            return web.Response(text="ok")
        return await scripts[found[1].decode()](request, body, int(found[2]) if found[2] else None)

    runner = web.ServerRunner(web.Server(answer, access_log=None, handler_cancellation=True))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, backlog=4096).start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1]), SCRIPTS))
