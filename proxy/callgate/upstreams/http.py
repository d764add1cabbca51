"""A real endpoint."""

from collections.abc import Awaitable
from functools import lru_cache

import aiohttp

from callgate.core.errors import ExchangeError, upstream_error
from callgate.core.http import Headers, HttpRequest, HttpResponse, end_to_end, header
from callgate.upstreams.addresses import BaseUrl
from callgate.upstreams.connections import Connecting, describe_failure, open_session, proxy_for

_ACCEPT_ENCODING = ("accept-encoding", "gzip, deflate")


class HttpUpstream:
    def __init__(self, base_url: str, connecting: Connecting) -> None:
        base = BaseUrl(base_url)
        self._join = lru_cache(256)(base.join)
        self._proxy = proxy_for(base.origin)
        self._connecting = connecting
        self._session = open_session(connecting)

    async def send(self, request: HttpRequest) -> HttpResponse:
        try:
            response = await (self._ask_twice(request) if request.is_reask else self._ask(request))
        except aiohttp.ConnectionTimeoutError:
            waited = f"{self._connecting.connect_timeout_s:g} s"
            raise upstream_error("connect_timeout", f"the upstream did not connect within {waited}", 504) from None
        except TimeoutError:
            raise _silent(self._connecting) from None
        except (aiohttp.ClientError, OSError) as error:
            raise upstream_error("unreachable", f"cannot reach the upstream: {describe_failure(error)}") from None
        return _Response(response, self._connecting)

    def _ask(self, request: HttpRequest) -> Awaitable[aiohttp.ClientResponse]:
        return self._session.request(
            request.method,
            self._join(request.path, request.query, header(request.headers, "anthropic-version") is not None),
            data=request.body or None,
            headers=[*request.headers, _ACCEPT_ENCODING],
            allow_redirects=False,
            proxy=self._proxy,
        )

    async def _ask_twice(self, request: HttpRequest) -> aiohttp.ClientResponse:
        """llama.cpp closes a connection after a stream without saying so, just as the re-ask takes it up again."""
        try:
            return await self._ask(request)
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, aiohttp.ClientConnectionResetError):
            return await self._ask(request)

    async def close(self) -> None:
        await self._session.close()


def _silent(connecting: Connecting) -> ExchangeError:
    return upstream_error("upstream_timeout", f"the upstream was silent for {connecting.silence_timeout_s:g} s", 504)


class _Response:
    def __init__(self, response: aiohttp.ClientResponse, connecting: Connecting) -> None:
        self.status = response.status
        self.headers: Headers = end_to_end(response.headers.items())
        self._response = response
        self._content = response.content
        self._connecting = connecting

    @property
    def complete(self) -> bool:
        return self._content.is_eof()

    async def read(self) -> bytes:
        try:
            return await self._content.readany()
        except TimeoutError:
            raise _silent(self._connecting) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError):
            raise upstream_error("stream_broken", "the upstream's reply broke off") from None

    def close(self) -> None:
        if self._content.is_eof():
            self._response.release()
        else:
            self._response.close()
