"""What an SDK does for an agent: sends a request through the pipeline, tries again, and raises what went wrong."""

import asyncio
import os
import random

from callgate import __version__
from callgate.bench.troubles import Trouble, trouble_in, trouble_of
from callgate.core.errors import ExchangeError, UserError
from callgate.core.exchanges import Exchange
from callgate.core.http import Headers, HttpRequest
from callgate.core.replies import Reply
from callgate.core.strictjson import cut
from callgate.dialects.chat import CHAT
from callgate.pipeline.context import ClientRequest
from callgate.pipeline.pipeline import Pipeline
from callgate.pipeline.responder import failure_of

_PAUSES_S = (0.25, 1.0, 2.0)
_MAX_PAUSE_S = 30.0
_SHORTEST_SECRET = 8  # local servers take placeholders such as `EMPTY`, which are ordinary words


class BlockedError(Exception):
    """The guard stopped a reply."""


class EndpointError(Exception):
    """The endpoint failed, which says nothing about the model."""


class Access:
    """The key, and which models have answered to it."""

    def __init__(self) -> None:
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UserError("OPENAI_API_KEY holds a character that no key has; copy it again")
        self.answered: set[str] = set()
        self.headers: Headers = [
            ("content-type", "application/json"),
            ("user-agent", f"callgate/{__version__}"),
            *([("authorization", f"Bearer {self._key}")] if self._key else []),
        ]

    def without_key(self, text: str) -> str:
        """Some servers quote the key in their errors."""
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


class Endpoint:
    """One trial's conversation with one model."""

    def __init__(self, pipeline: Pipeline, access: Access, model: str, run: str, conversation_id: str) -> None:
        self.exchanges: list[Exchange] = []
        self.retries = 0
        self._pipeline = pipeline
        self._access = access
        self._model = model
        self._labels = (run, conversation_id)

    async def ask(self, body: bytes) -> Reply:
        """Raises `BlockedError`, `EndpointError`, or `UserError` if no trial could fare better."""
        request = ClientRequest(HttpRequest("POST", CHAT.path, "", self._access.headers, body), *self._labels)
        pauses_s = list(_PAUSES_S)
        while isinstance(answer := await self._exchange(request), Trouble):
            message = cut(self._access.without_key(answer.message))
            if answer.advice and self._model not in self._access.answered:
                raise UserError(f"{self._model}: {message} ({answer.advice})")
            if not (answer.transient and pauses_s):
                raise EndpointError(message)
            self.retries += 1
            pause_s = pauses_s.pop(0) * random.uniform(0.75, 1)
            await asyncio.sleep(min(max(pause_s, answer.retry_after_s), _MAX_PAUSE_S))
        return answer

    async def _exchange(self, request: ClientRequest) -> Reply | Trouble:
        exchange = await self._pipeline.handle(request, _PresentClient())
        self.exchanges.append(exchange)
        if trouble := trouble_in(exchange):
            return trouble
        self._access.answered.add(self._model)
        if exchange.failure:
            raise BlockedError(f"blocked ({exchange.failure.code}): {exchange.failure.message}")
        try:
            return CHAT.read_reply(exchange.reply)
        except ExchangeError as error:
            return trouble_of(failure_of(error.problem))


class _PresentClient:
    """A client that never leaves. It keeps nothing, since the exchange holds all that it was sent."""

    async def send(self, status: int, headers: Headers, body: bytes) -> None: ...

    async def start(self, status: int, headers: Headers) -> None: ...

    async def write(self, data: bytes) -> None: ...

    async def end(self, data: bytes) -> None: ...

    def abort(self) -> None: ...
