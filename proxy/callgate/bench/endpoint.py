"""What an SDK does for an agent: sends a request through the pipeline, tries again, and raises what went wrong.

It tells an endpoint's failures from a model's, and those that may pass from those that never will.
"""

import asyncio
import os
import random
import re
from contextlib import suppress

from msgspec import Struct

from callgate import __version__
from callgate.core import strictjson
from callgate.core.errors import ExchangeError, UserError, message_in
from callgate.core.exchanges import Exchange, Failure
from callgate.core.http import Headers, HttpRequest, header
from callgate.core.replies import Reply
from callgate.core.strictjson import cut
from callgate.dialects.chat import CHAT
from callgate.pipeline.context import ClientRequest
from callgate.pipeline.pipeline import Pipeline
from callgate.pipeline.responder import failure_of

_PAUSES_S = (0.25, 1.0, 2.0)
_MAX_PAUSE_S = 30.0
_SHORTEST_SECRET = 8  # local servers take placeholders such as `EMPTY`, which are ordinary words

_TRANSIENT = re.compile(
    r"http_(408|409|429|5\d\d)|unreachable|connect_timeout|stream_broken|reported_error|unreadable.*"
)
_URL, _KEY, _MODEL = "check --upstream", "check OPENAI_API_KEY", "check --model"
_BY_CODE = {
    **dict.fromkeys(("unreachable", "connect_timeout", "redirected", "unreadable_reply", "http_405"), _URL),
    **dict.fromkeys(("http_401", "http_402", "http_403"), _KEY),
    "http_404": "check --model and --upstream",
}
# Providers give the same mistakes different statuses.
_BY_WORDING = (
    (re.compile(r"(invalid|incorrect|missing|valid) api.key|api.key not valid", re.IGNORECASE), _KEY),
    (re.compile(r"temperature", re.IGNORECASE), "try --temperatures default"),
    (re.compile(r"max_completion_tokens"), "leave out --max-tokens"),
    (re.compile(r"not support tools|--enable-auto-tool-choice|--jinja"), "turn on tool calling in the server"),
    (re.compile(r"(invalid|unknown|no such|valid) model|model.{0,120}not (found|exist)", re.IGNORECASE), _MODEL),
)


class BlockedError(Exception):
    """The guard stopped a reply."""


class EndpointError(Exception):
    """The endpoint failed, which says nothing about the model."""


class EndpointFailure(Struct, frozen=True):
    """One failed request, and whether it is worth another try."""

    message: str
    transient: bool
    advice: str | None = None  # set if, from a model that has never answered, it shows that the setup is wrong
    retry_after_s: float = 0.0


class Credentials:
    """The API key, and which models have answered to it."""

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
        """The text with the key masked. Some servers quote the key in their errors."""
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


class Endpoint:
    """Sends one trial's requests to its model, and keeps the exchanges."""

    def __init__(
        self, pipeline: Pipeline, credentials: Credentials, model: str, run: str, conversation_id: str
    ) -> None:
        self.exchanges: list[Exchange] = []
        self.retries = 0
        self._pipeline = pipeline
        self._credentials = credentials
        self._model = model
        self._labels = (run, conversation_id)

    async def ask(self, body: bytes) -> Reply:
        """The model's reply. Raises `BlockedError`, `EndpointError`, or `UserError` if no trial could fare better."""
        request = ClientRequest(HttpRequest("POST", CHAT.path, "", self._credentials.headers, body), *self._labels)
        pauses_s = list(_PAUSES_S)
        while isinstance(answer := await self._exchange(request), EndpointFailure):
            message = cut(self._credentials.without_key(answer.message))
            if answer.advice and self._model not in self._credentials.answered:
                raise UserError(f"{self._model}: {message} ({answer.advice})")
            if not (answer.transient and pauses_s):
                raise EndpointError(message)
            self.retries += 1
            pause_s = pauses_s.pop(0) * random.uniform(0.75, 1)
            await asyncio.sleep(min(max(pause_s, answer.retry_after_s), _MAX_PAUSE_S))
        return answer

    async def _exchange(self, request: ClientRequest) -> Reply | EndpointFailure:
        exchange = await self._pipeline.handle(request, _DiscardingClient())
        self.exchanges.append(exchange)
        if failure := _failure_in(exchange):
            return failure
        self._credentials.answered.add(self._model)
        if exchange.failure:
            raise BlockedError(f"blocked ({exchange.failure.code}): {exchange.failure.message}")
        if asked := [ruling for ruling in exchange.attempts[-1].rulings if ruling.verdict == "asked"]:
            # Nobody is there to say yes, and the question is not the model's answer.
            raise BlockedError(f"asked the user ({asked[0].findings[0].code}): {asked[0].findings[0].message}")
        try:
            return CHAT.read_reply(exchange.reply)
        except ExchangeError as error:
            return _classified(failure_of(error.response))


class _DiscardingClient:
    """A client that never leaves. It keeps nothing, since the exchange holds all that it was sent."""

    async def send(self, status: int, headers: Headers, body: bytes) -> None: ...

    async def start(self, status: int, headers: Headers) -> None: ...

    async def write(self, data: bytes) -> None: ...

    async def end(self, data: bytes) -> None: ...

    def abort(self) -> None: ...


def _failure_in(exchange: Exchange) -> EndpointFailure | None:
    """How the endpoint failed, if it did. A block counts too if it stands only because the re-ask failed upstream."""
    last = exchange.attempts[-1] if exchange.attempts else None
    failure = (last and last.failure) or exchange.failure
    if last and not failure and _lacks_choices(last.reply):
        return EndpointFailure("the reply has no choices", transient=True)
    if not failure or failure.blame == "model":
        return None
    if last and last.status == 200 and last.reply.lstrip().startswith(b"<"):
        return EndpointFailure("the answer is a web page", transient=True, advice=_URL)
    if not (last and failure.code.startswith("http_")):
        return _classified(failure)
    said = message_in(last.reply)
    advice = next((advice for pattern, advice in _BY_WORDING if pattern.search(said)), _BY_CODE.get(failure.code))
    wait = header(last.headers, "retry-after") or ""
    return EndpointFailure(
        f"HTTP {last.status}: {said}" if said else f"HTTP {last.status}",
        bool(_TRANSIENT.fullmatch(failure.code)),
        None if last.status == 429 else advice,  # a rate limit's text may name the key or the model
        float(wait) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", wait) else 0.0,
    )


def _classified(failure: Failure) -> EndpointFailure:
    message = failure.message.removeprefix("callgate: ") or failure.code
    return EndpointFailure(message, bool(_TRANSIENT.fullmatch(failure.code)), _BY_CODE.get(failure.code))


def _lacks_choices(body: bytes) -> bool:
    """Whether a reply has no `choices`, as from some gateways when their provider failed."""
    with suppress(strictjson.MalformedError):
        document = strictjson.loads_lenient(body)
        return isinstance(document, dict) and not document.get("choices")
    return False
