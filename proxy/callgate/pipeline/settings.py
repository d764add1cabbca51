"""What a pipeline is made of, and what it is asked to do."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from callgate.core.exchanges import Exchange
from callgate.core.http import HttpRequest, Upstream
from callgate.core.strictjson import MAX_DEPTH
from callgate.pipeline.ports import Approvals, Clock, Recorder

MIB = 1024 * 1024


class Limits(Struct, frozen=True):
    max_body_bytes: int = 64 * MIB  # twice what the largest provider accepts
    max_json_depth: int = MAX_DEPTH
    keep_alive_s: float = 10.0  # well under the 30 to 60 s after which load balancers drop a silent connection


class Dependencies(Struct, frozen=True):
    upstream: Upstream
    recorder: Recorder
    approvals: Approvals
    observers: Sequence[Callable[[Exchange], None]] = ()  # each is told of every finished exchange
    limits: Limits = Limits()
    clock: Clock = Clock()


class Incoming(Struct, frozen=True):
    http: HttpRequest
    run: str | None = None
    conversation_id: str | None = None
