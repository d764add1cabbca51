"""The values that every step of an exchange may read: the request, where it is routed, its id and its timing."""

import random
from collections.abc import Callable

from msgspec import Struct

from callgate.core.http import HttpRequest
from callgate.pipeline.ports import Dependencies
from callgate.pipeline.routes import Route


class ClientRequest(Struct, frozen=True):
    """An HTTP request, with the labels that its client gave it."""

    http: HttpRequest
    run: str | None = None
    conversation_id: str | None = None
    agent: str = ""
    trace_id: str | None = None


class Stopwatch:
    """Times an exchange, and tells the proxy's own work from its waits for others."""

    def __init__(self, monotonic: Callable[[], float]) -> None:
        self._monotonic = monotonic
        self._start = monotonic()
        self._waited_s = 0.0

    def add_wait(self, wait_s: float) -> None:
        self._waited_s += wait_s

    def offset_ms(self, moment: float) -> float:
        """How long after the exchange's start the monotonic clock showed this."""
        return (moment - self._start) * 1000

    def read_ms(self) -> tuple[float, float]:
        """The duration so far, and the part of it that is overhead."""
        duration_s = self._monotonic() - self._start
        return duration_s * 1000, max(duration_s - self._waited_s, 0.0) * 1000


class ExchangeContext(Struct, frozen=True):
    """What is known of an exchange before any upstream is asked. To change it for later steps, pass on a copy."""

    id: str
    started_at: float
    request: ClientRequest
    route: Route
    dependencies: Dependencies
    stopwatch: Stopwatch
    model: str = ""
    streamed: bool = False
    unchecked: bool = False  # it may carry calls that nobody judges


def new_context(request: ClientRequest, route: Route, dependencies: Dependencies) -> ExchangeContext:
    now = dependencies.clock.now()
    # Ids made within ten minutes share three digits, which keeps writes to the id index local.
    exchange_id = f"{int(now) // 600 % 4096:03x}{random.getrandbits(84):021x}"
    return ExchangeContext(exchange_id, now, request, route, dependencies, Stopwatch(dependencies.clock.monotonic))
