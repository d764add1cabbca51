"""The baseline, a proxy that only forwards: python -m benchmarks.rig.forwarder PORT UPSTREAM_ORIGIN"""

import asyncio
import sys

import aiohttp
import uvloop
from aiohttp import web

HOP = {"host", "connection", "keep-alive", "transfer-encoding", "content-length", "content-encoding"}


def passed_on(headers) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in HOP]


async def main(port: int, upstream: str) -> None:
    session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar())

    async def forward(request: web.Request) -> web.StreamResponse:
        url, body, headers = upstream + request.path_qs, await request.read(), passed_on(request.headers)
        async with session.request(request.method, url, data=body, headers=headers) as reply:
            if reply.content_type != "text/event-stream":
                return web.Response(status=reply.status, headers=passed_on(reply.headers), body=await reply.read())
            response = web.StreamResponse(status=reply.status, headers=passed_on(reply.headers))
            await response.prepare(request)
            async for piece in reply.content.iter_any():
                await response.write(piece)
            return response

    app = web.Application(client_max_size=64 << 20)
    app.router.add_route("*", "/{path:.*}", forward)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, backlog=4096).start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1]), sys.argv[2]))
