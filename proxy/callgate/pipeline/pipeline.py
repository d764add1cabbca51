"""Takes a request to its reply, and sees to it that the exchange is on record however it ends."""

import asyncio
import logging
from contextlib import suppress

from callgate.chaos.injector import Injector
from callgate.core.errors import ErrorResponse, ExchangeError, unreadable
from callgate.core.exchanges import Exchange
from callgate.core.http import header
from callgate.dialects import DIALECTS
from callgate.dialects.interface import Dialect
from callgate.guard.policy import Policy
from callgate.pipeline.faults import FaultedExchange
from callgate.pipeline.forwarded import play_other_route
from callgate.pipeline.judged import JudgedExchange
from callgate.pipeline.ledger import CLIENT_LEFT, Ledger
from callgate.pipeline.ports import Client
from callgate.pipeline.routes import dialect_for
from callgate.pipeline.settings import Dependencies, Incoming
from callgate.pipeline.threads import Threads

log = logging.getLogger("callgate")

_STOPPING = ErrorResponse(503, "proxy_error", "shutting_down", "callgate: the proxy is shutting down", "proxy")
_BUG = ErrorResponse(500, "proxy_error", "internal_error", "callgate: internal error; see the proxy's log", "proxy")


class Pipeline:
    def __init__(self, parts: Dependencies, policy: Policy, injector: Injector | None = None) -> None:
        self.parts = parts
        self.injector = injector  # may be replaced, like the policy
        self.policy = policy  # may be replaced; an exchange keeps the one that it began with
        self.stopping = False  # from now on, a cancelled exchange tells its client why
        self._threads = Threads(parts.recorder)

    async def handle(self, incoming: Incoming, client: Client, refusal: ErrorResponse | None = None) -> Exchange:
        """`refusal` is for a request that the HTTP edge could not take in: it is only answered and recorded."""
        parts, policy = self.parts, self.policy
        dialect = dialect_for(incoming.http.method, incoming.http.path)
        ledger = Ledger(incoming, client, dialect, policy.stamp, parts)
        judged = self._judged(ledger, dialect, policy) if dialect else None
        try:
            problem = refusal or await self._play(ledger, judged, policy)
            if problem:
                await _fail(ledger, judged, problem)
        except ConnectionError:
            _note_departure(ledger)
        except asyncio.CancelledError:
            if self.stopping and not ledger.ended:
                with suppress(ConnectionError):
                    await _fail(ledger, judged, _STOPPING)
            _note_departure(ledger)
            raise
        finally:
            if judged:
                judged.close()
            exchange = ledger.exchange()
            try:
                for observe in parts.observers:
                    observe(exchange)
            finally:
                await parts.recorder.record(exchange)
        return exchange

    def _judged(self, ledger: Ledger, dialect: Dialect, policy: Policy) -> JudgedExchange:
        if self.injector:
            return FaultedExchange(ledger, dialect, policy, self.parts, self._threads, self.injector)
        return JudgedExchange(ledger, dialect, policy, self.parts, self._threads)

    async def _play(self, ledger: Ledger, judged: JudgedExchange | None, policy: Policy) -> ErrorResponse | None:
        try:
            await (judged.play() if judged else play_other_route(ledger, policy, self.parts))
        except ExchangeError as error:
            return error.problem
        except RecursionError:
            return unreadable("it is nested too deeply").problem
        except ConnectionError:
            raise
        except Exception:
            log.exception("exchange %s failed", ledger.id)
            return _BUG
        return None


async def _fail(ledger: Ledger, judged: JudgedExchange | None, problem: ErrorResponse) -> None:
    await (judged.fail(problem) if judged else ledger.send_problem(problem, _likely_dialect(ledger)))


def _likely_dialect(ledger: Ledger) -> Dialect:
    """For the shape of an error on a route that has no dialect."""
    return DIALECTS["messages" if header(ledger.incoming.http.headers, "anthropic-version") else "chat"]


def _note_departure(ledger: Ledger) -> None:
    if not (ledger.ended or ledger.complete):
        ledger.failure = CLIENT_LEFT
