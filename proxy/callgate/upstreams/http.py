"""A real endpoint."""

from functools import lru_cache

from callgate.core.http import HttpRequest, HttpResponse, header
from callgate.upstreams.addresses import BaseUrl
from callgate.upstreams.connections import Connecting, ConnectionLostError, Pool


class HttpUpstream:
    def __init__(self, base_url: str, connecting: Connecting) -> None:
        base = BaseUrl(base_url)
        self._target = lru_cache(256)(base.target)
        self._pool = Pool(base.origin, connecting)

    async def send(self, request: HttpRequest) -> HttpResponse:
        target = self._target(request.path, request.query, header(request.headers, "anthropic-version") is not None)
        try:
            return await self._pool.ask(request.method, target, request.headers, request.body)
        except ConnectionLostError:
            # llama.cpp closes a connection after a stream without saying so, just as the re-ask takes it up again.
            if not request.is_reask:
                raise
        return await self._pool.ask(request.method, target, request.headers, request.body)

    async def close(self) -> None:
        self._pool.close()
