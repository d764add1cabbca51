"""Puts callgate's own questions to any OpenAI-compatible model, such as a policy's reviewer."""

import asyncio
import os
import time

from callgate.core import strictjson
from callgate.core.errors import upstream_error
from callgate.core.http import HttpRequest, read_body
from callgate.core.replies import Completion
from callgate.dialects.chat import CHAT
from callgate.upstreams import ConnectionSettings
from callgate.upstreams.http import HttpUpstream

_MAX_REPLY_BYTES = 4 * 1024 * 1024  # far more than a verdict and the reasoning before it


class ModelClient:
    """Asks one model at one base URL. Make it inside the event loop, and close it.

    The key is read from the variable `key_env` alone, so that no other key goes to whatever host was named.
    """

    def __init__(
        self, url: str, model: str, key_env: str | None, timeout_s: float, settings: ConnectionSettings | None = None
    ) -> None:
        self._upstream = HttpUpstream(url, settings or ConnectionSettings())
        self._model = model
        self._key_env = key_env
        self._timeout_s = timeout_s

    async def ask(self, system: str, user: str) -> Completion:
        """Asks one question. Raises `ExchangeError` if no readable reply comes in time."""
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        body = strictjson.encode({"model": self._model, "messages": messages})
        headers = [("content-type", "application/json")]
        if key := os.environ.get(self._key_env or "", "").strip():
            headers.append(("authorization", f"Bearer {key}"))
        request, start = HttpRequest("POST", f"/v1{CHAT.path}", "", headers, body, is_reask=True), time.perf_counter()
        try:
            async with asyncio.timeout(self._timeout_s):
                response = await self._upstream.send(request)
                answer = await read_body(response, _MAX_REPLY_BYTES)
        except TimeoutError:
            raise upstream_error("upstream_timeout", f"it did not answer within {self._timeout_s:g} s", 504) from None
        if response.status != 200:
            hint = f"; is {self._key_env} set?" if response.status == 401 and self._key_env else ""
            raise upstream_error(f"http_{response.status}", f"it answered {response.status}{hint}")
        if (reply := CHAT.read_reply(answer)).error is not None:
            raise upstream_error("reported_error", f"it reported an error: {strictjson.cut(reply.error)}")
        return Completion(reply.text, reply.usage, (time.perf_counter() - start) * 1000)

    async def close(self) -> None:
        await self._upstream.close()


class HttpReviewers:
    """Keeps a client for each reviewer that a policy has named, so that reviews share connections."""

    def __init__(self, settings: ConnectionSettings | None = None) -> None:
        self._settings = settings
        self._clients: dict[tuple[str, str, str | None, float], ModelClient] = {}

    async def ask(
        self, url: str, model: str, key_env: str | None, timeout_s: float, system: str, user: str
    ) -> Completion:
        key = url, model, key_env, timeout_s
        if key not in self._clients:
            self._clients[key] = ModelClient(*key, self._settings)
        return await self._clients[key].ask(system, user)

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].close()
