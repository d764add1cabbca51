"""Takes a request to its reply, and sees to it that the exchange is on record however it ends."""

import asyncio
import logging
from contextlib import suppress
from typing import Protocol

from msgspec import structs

from callgate.chaos.injector import Injector
from callgate.core.errors import ErrorResponse, ExchangeError, unreadable
from callgate.core.exchanges import Exchange, Handover
from callgate.core.http import HttpRequest, Upstream
from callgate.core.requests import Request
from callgate.dialects import DIALECTS
from callgate.dialects.interface import Stream
from callgate.guard.policy import Policy
from callgate.pipeline.attempts import UpstreamAttempt
from callgate.pipeline.context import ClientRequest, ExchangeContext, new_context
from callgate.pipeline.faults import FaultedExchange
from callgate.pipeline.judged import JudgedExchange, ParsedRequest
from callgate.pipeline.ports import Client, Dependencies
from callgate.pipeline.responder import Responder
from callgate.pipeline.reviews import ObservedReviews
from callgate.pipeline.routes import Router, check_unguarded_route, dialect_of_history, is_free_of_calls
from callgate.pipeline.threads import Threads

log = logging.getLogger("callgate")

_MAX_REVIEWING = 200  # each holds its exchange in memory, for as long as a slow reviewer takes
_STOPPING = ErrorResponse(503, "proxy_error", "shutting_down", "callgate: the proxy is shutting down", "proxy")
_BUG = ErrorResponse(500, "proxy_error", "internal_error", "callgate: internal error; see the proxy's log", "proxy")


class Pipeline:
    """Handles exchanges, any number at once."""

    def __init__(
        self, dependencies: Dependencies, upstream: Upstream, policy: Policy, injector: Injector | None = None
    ) -> None:
        self.dependencies = dependencies
        self.router = Router(upstream, policy, Threads(dependencies.recorder), injector)
        self._is_stopping = False
        self._reviewing: set[asyncio.Task[None]] = set()

    def begin_shutdown(self) -> None:
        """From now on, an exchange that is cancelled tells its client why."""
        self._is_stopping = True

    async def finish_reviews(self, wait_s: float) -> None:
        """Waits for the reviews that are only observed. Past the time, their exchanges are recorded without them."""
        if self._reviewing:
            await asyncio.wait(self._reviewing, timeout=wait_s)
        for task in self._reviewing:
            task.cancel()
        await asyncio.gather(*self._reviewing, return_exceptions=True)

    async def handle(
        self, request: ClientRequest, client: Client, refusal: ErrorResponse | None = None, router: Router | None = None
    ) -> Exchange:
        """Answers and records one request. With a `refusal`, from the HTTP edge, that is the answer.

        `router` is that of the request's agent, if it has a name.
        """
        route = (router or self.router).route(request.http)
        dispatcher = _Dispatcher(new_context(request, route, self.dependencies), client)
        try:
            if error := refusal or await dispatcher.run():
                await dispatcher.fail(error)
        except ConnectionError:
            dispatcher.responder.note_disconnect()
        except asyncio.CancelledError:
            if self._is_stopping and not dispatcher.responder.ended:
                with suppress(ConnectionError):
                    await dispatcher.fail(_STOPPING)
            dispatcher.responder.note_disconnect()
            raise
        finally:
            exchange = dispatcher.responder.snapshot(dispatcher.context)
            reviews = None
            try:
                if dispatcher.handler:
                    exchange, reviews = dispatcher.handler.complete(exchange), dispatcher.handler.observed_reviews
            finally:
                if reviews and len(self._reviewing) < _MAX_REVIEWING:
                    task = asyncio.create_task(self._publish_reviewed(exchange, reviews))
                    self._reviewing.add(task)
                    task.add_done_callback(self._reviewing.discard)
                else:
                    await self._publish(reviews.skipped(exchange) if reviews else exchange)
        return exchange

    async def _publish(self, exchange: Exchange) -> None:
        try:
            for observe in self.dependencies.observers:
                observe(exchange)
        finally:
            await self.dependencies.recorder.record(exchange)

    async def _publish_reviewed(self, exchange: Exchange, reviews: ObservedReviews) -> None:
        """Runs apart from the exchange, whose connection would take no other request meanwhile.

        The exchange is stored first as it is, so that it stands before the conversation's next turn.
        """
        try:
            await asyncio.gather(self.dependencies.recorder.commit(exchange), reviews.ask())
        finally:
            await self._publish(reviews.added_to(exchange))


class Handler(Protocol):
    """One way to answer a request: forwarded, judged, or judged with faults."""

    @property
    def stream(self) -> Stream | None:
        """The stream that the client gets, if an error can be written into it."""

    @property
    def observed_reviews(self) -> ObservedReviews | None:
        """Those that `run` has left to be made."""

    async def run(self) -> None:
        """Sends the reply, or raises the `ExchangeError` that the client is to get."""

    def complete(self, exchange: Exchange) -> Exchange:
        """Adds what this handler knows to the exchange as the client saw it, however `run` ended."""


class _Dispatcher:
    """Reads one request, picks its handler and runs it."""

    def __init__(self, context: ExchangeContext, client: Client) -> None:
        self.context = context
        self.responder = Responder(client, context)
        self.handler: Handler | None = None

    async def run(self) -> ErrorResponse | None:
        """The error that the client is to get, if there is one."""
        try:
            self.handler = await self._pick_handler()
            await self.handler.run()
        except ExchangeError as error:
            return error.response
        except RecursionError:
            return unreadable("it is nested too deeply").response
        except ConnectionError:
            raise
        except Exception:
            log.exception("exchange %s failed", self.context.id)
            return _BUG
        return None

    async def fail(self, error: ErrorResponse) -> None:
        await self.responder.send_error(error, self.handler.stream if self.handler else None)

    async def _pick_handler(self) -> Handler:
        route, http = self.context.route, self.context.request.http
        if not route.judged and not is_free_of_calls(http.method, http.path):
            self._pass_unguarded(f"{http.method} {http.path[:200]} could carry calls that are not judged")
        if not (route.judged and (request := self._read(http.body))):
            return _ForwardedExchange(self.context, self.responder, await self._mended(http))
        self.context = structs.replace(self.context, model=request.model, streamed=request.stream)
        if request.unguarded:
            self._pass_unguarded(request.unguarded)
        if request.parent:
            whole = bool(route.policy.entries or route.injector)
            past = await route.threads.recall(request.parent, route.dialect, whole=whole)
            parsed = ParsedRequest(http.body, request, past.resumed(request), past)
        else:
            parsed = ParsedRequest(http.body, request, request)
        if route.injector:
            return FaultedExchange(self.context, parsed, self.responder, route.injector)
        return JudgedExchange(self.context, parsed, self.responder)

    async def _mended(self, http: HttpRequest) -> bytes:
        """The body of a forwarded request. A history in it is mended as it would be for a model's turn."""
        dialect, body = dialect_of_history(http.method, http.path), http.body
        with suppress(ExchangeError):  # it is for the provider to say what is wrong with it
            if dialect:
                parent = (dialect.hand_over_route(http, b"") or dialect.read_request(body)).parent
                body = dialect.without_own_items(body)
                past = await self.context.route.threads.recall(parent, dialect, whole=False) if parent else None
                return dialect.mend(body, past.handover) if past and past.handover else body
        return body

    def _read(self, body: bytes) -> Request | None:
        """The request in a body. In observe mode one that cannot be read is None, and is forwarded unchecked."""
        context = self.context
        try:
            return context.route.dialect.read_request(body, context.dependencies.limits.max_json_depth)
        except ExchangeError:
            if context.route.policy.mode == "enforce":
                raise
        self.context = structs.replace(context, unchecked=True)
        return None

    def _pass_unguarded(self, reason: str) -> None:
        """What could carry a call past the guard is refused, or else marked. It is never silently unguarded."""
        check_unguarded_route(self.context.route, reason)
        self.context = structs.replace(self.context, unchecked=True)


class _ForwardedExchange:
    """Handles an exchange that is passed on and recorded, but not judged."""

    stream = None
    observed_reviews = None

    def __init__(self, context: ExchangeContext, responder: Responder, body: bytes) -> None:
        self._context = context
        self._responder = responder
        self._attempt = UpstreamAttempt(context, 1, body)
        self._handover: Handover | None = None

    async def run(self) -> None:
        async with self._attempt as attempt:
            await attempt.pass_on(self._responder)
        if attempt.succeeded and not self._context.route.judged:
            http, reply = self._context.request.http, attempt.result.reply
            handovers = (dialect.hand_over_route(http, reply) for dialect in DIALECTS.values())
            self._handover = next(filter(None, handovers), None)

    def complete(self, exchange: Exchange) -> Exchange:
        failure = exchange.failure or self._attempt.status_failure
        return structs.replace(exchange, attempts=(self._attempt.result,), failure=failure, handover=self._handover)
