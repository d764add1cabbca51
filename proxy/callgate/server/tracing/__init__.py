"""OpenTelemetry tracing, as the proxy sees it: it gives each exchange a trace id, and hands it over when it has ended.

A process of its own makes and sends the spans, so the SDK takes no time from requests, and a collector that hangs
holds up nothing. Only that process imports the SDK.
"""

import asyncio
import logging
import os
import random
import re
import signal
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from callgate.core.errors import UserError
from callgate.core.exchanges import Exchange
from callgate.core.http import HttpRequest
from callgate.recording import wire

log = logging.getLogger("callgate")

READY, SENT = "ready", "sent"  # any other line from the exporter says what has gone wrong
TRACE_HEADERS = ("traceparent", "tracestate")
_TRACEPARENT = re.compile(r"\s*(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(-.*)?\s*")
_BATCH_S = 0.5
_BATCH_BYTES = 256 << 10  # a few hundred exchanges, and well under the 4 MiB that collectors take
_BACKLOG_BYTES = 8 << 20
_LAST_BATCH_S = 2.0
_RESTART_S = 2.0
_WARN_EVERY_S = 60.0
_START = "import sys; sys.path.append(sys.argv[1]); from callgate.server.tracing.exporter import main; main()"


class TracingSettings(Struct, frozen=True):
    url: str  # where spans are posted
    with_content: bool = False


def tracing_settings(endpoint: str, with_content: bool) -> TracingSettings:
    """Checks the tracing flags. Raises `UserError` if the endpoint is no URL, or the SDK is missing."""
    try:
        parts = urlsplit(endpoint.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise UserError("--otlp-endpoint: not a URL; give the collector's HTTP address, such as http://localhost:4318")
    if parts.username or parts.password or parts.query:
        raise UserError("--otlp-endpoint takes no password or query; put credentials in OTEL_EXPORTER_OTLP_HEADERS")
    try:
        is_installed = all(map(find_spec, ("opentelemetry.sdk", "opentelemetry.exporter.otlp.proto.http")))
    except ImportError:
        is_installed = False
    if not is_installed:
        raise UserError("--otlp-endpoint needs OpenTelemetry's SDK: pip install 'callgate[otel]'")
    path = parts.path.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
    asked = os.environ.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "").lower()
    with_content |= asked in ("true", "span_only", "span_and_event")
    return TracingSettings(parts._replace(path=path, fragment="").geturl(), with_content)


def trace_id_of(traceparent: str | None) -> str:
    """The client's trace, or a new one."""
    found = _TRACEPARENT.fullmatch(traceparent) if traceparent else None
    return found[1] if found else f"{random.getrandbits(128):032x}"


class Tracer:
    """Hands exchanges to the exporter in batches. It never waits: what the exporter cannot take is dropped."""

    def __init__(self, settings: TracingSettings) -> None:
        self._settings = settings
        self._batch: list[tuple[bytes | memoryview, bytes]] = []
        self._batch_bytes = 0
        self._timer: asyncio.TimerHandle | None = None
        self._is_failing = self._is_closing = False
        self._warned_at = -_WARN_EVERY_S

    async def start(self) -> None:
        """Starts the exporter. Raises `UserError` if the SDK refuses its variables."""
        self._child = await self._spawn()
        self._supervisor = asyncio.create_task(self._supervise())

    def observe(self, exchange: Exchange) -> None:
        if not exchange.trace_id:  # it was refused before it was known to be an agent's
            return
        has_content = self._settings.with_content and exchange.policy.record == "full"
        record = wire.write_record(exchange if has_content else _without_bodies(exchange))
        self._batch.append((record.data, record.body))
        self._batch_bytes += record.size_bytes
        if self._batch_bytes >= _BATCH_BYTES:
            self._send()
        elif not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_BATCH_S, self._send)

    async def close(self) -> None:
        """Gives the last spans a moment, unless the collector is known to be down."""
        self._is_closing = True
        self._send()
        assert self._child.stdin
        self._child.stdin.close()
        await asyncio.wait([self._supervisor], timeout=0 if self._is_failing else _LAST_BATCH_S)
        self._supervisor.cancel()
        await _end(self._child)

    def _send(self) -> None:
        if self._timer:
            self._timer.cancel()
        batch, self._batch, self._batch_bytes, self._timer = self._batch, [], 0, None
        pipe = self._child.stdin
        if not (batch and pipe):
            return
        if pipe.is_closing() or pipe.transport.get_write_buffer_size() > _BACKLOG_BYTES:
            self._warn("they are made faster than they can be sent")
        else:
            data = msgspec.msgpack.encode(batch)
            pipe.write(wire.LENGTH.pack(len(data)) + data)

    async def _spawn(self) -> asyncio.subprocess.Process:
        command = [sys.executable, "-P", "-c", _START, os.fspath(Path(__file__).parents[3])]
        pipe = asyncio.subprocess.PIPE
        try:  # in a session of its own, or Ctrl-C would end it before the last exchanges do
            child = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, start_new_session=True)
        except OSError as error:
            raise UserError(f"the exporter of spans cannot be started: {error.strerror}") from None
        assert child.stdin
        assert child.stdout
        try:
            child.stdin.write(msgspec.json.encode(self._settings) + b"\n")
            if (said := (await child.stdout.readline()).decode().strip()) != READY:
                raise UserError(f"the exporter of spans cannot be started: {said or 'it ended at once'}")
        except BaseException:
            await _end(child)
            raise
        return child

    async def _supervise(self) -> None:
        while True:
            assert self._child.stdout
            async for line in self._child.stdout:
                self._is_failing = (said := line.decode().strip()) != SENT
                if self._is_failing:
                    self._warn(said)
                    if self._is_closing:
                        return
            if self._is_closing:
                return
            self._warn("their exporter ended, and is started again")
            await asyncio.sleep(_RESTART_S)
            with suppress(UserError):
                self._child = await self._spawn()

    def _warn(self, reason: str) -> None:
        if time.monotonic() - self._warned_at >= _WARN_EVERY_S:
            self._warned_at = time.monotonic()
            log.warning("spans are not reaching %s: %s", self._settings.url, reason)


async def _end(child: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        child.send_signal(signal.SIGKILL)
    await child.wait()


def _without_bodies(exchange: Exchange) -> Exchange:
    http = exchange.request
    request = HttpRequest(http.method, http.path, "", [pair for pair in http.headers if pair[0] in TRACE_HEADERS])
    attempts = tuple([replace(one, request=None, headers=(), reply=b"", text="") for one in exchange.attempts])
    return replace(exchange, request=request, attempts=attempts, headers=(), reply=b"", results=(), handover=None)
