"""A running proxy: its parts wired together, started in order and stopped without losing anything."""

import logging
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from aiohttp import web
from msgspec import Struct

from callgate.chaos.injector import Injector
from callgate.chaos.loading import load_scenario
from callgate.core.exchanges import Exchange
from callgate.core.verdicts import Mode
from callgate.guard.loading import load_policy
from callgate.guard.policy import Policy
from callgate.pipeline import ports
from callgate.pipeline.pipeline import Pipeline
from callgate.pipeline.ports import Dependencies, Limits
from callgate.recording.approvals.queue import RecordedApprovals
from callgate.recording.privacy import credentials
from callgate.recording.recorder import Recorder
from callgate.server.asking import ApprovalReporter
from callgate.server.edge import Edge, OwnRoutes
from callgate.server.listening import BACKLOG
from callgate.server.metrics import CONTENT_TYPE, Metrics
from callgate.upstreams import ConnectionSettings, open_upstream
from callgate.upstreams.approvers import HttpApprovals
from callgate.upstreams.http import MAX_HEADER_BYTES
from callgate.upstreams.reviewers import HttpReviewers

log = logging.getLogger("callgate")

_FAREWELL_S = 1.0  # for an error event to reach a client that is still reading


class Settings(Struct, frozen=True):
    """What a proxy is started with, apart from its sockets."""

    upstream: str
    db: str
    policy: str | None = None
    mode: Mode | None = None
    keep_s: float | None = None
    grace_s: float = 10.0
    limits: Limits = Limits()
    connection: ConnectionSettings = ConnectionSettings()
    scenario: str | None = None

    def load_policy(self) -> Policy:
        return load_policy(self.policy, self.mode, max_depth=self.limits.max_json_depth)


class Proxy(Struct, frozen=True):
    """The parts of a running proxy that its owner may use."""

    pipeline: Pipeline
    edge: Edge


@asynccontextmanager
async def running(
    settings: Settings,
    listener: socket.socket,
    *,
    policy: Policy | None = None,
    recorder: ports.Recorder | None = None,
    metrics: Metrics | None = None,
    metrics_listener: socket.socket | None = None,
    tls: ssl.SSLContext | None = None,
    observers: Sequence[Callable[[Exchange], None]] = (),
) -> AsyncIterator[Proxy]:
    """Serves on `listener` until left, then lets exchanges finish and drains the recording.

    With a `recorder` no database is opened, so no operator can be asked.
    """
    policy, metrics = policy or settings.load_policy(), metrics or Metrics()
    injector = Injector(load_scenario(settings.scenario)) if settings.scenario else None
    async with AsyncExitStack() as stack:
        upstream = open_upstream(settings.upstream, settings.connection)
        stack.push_async_callback(upstream.close)
        approvals = HttpApprovals(settings.connection)
        queue = None
        if recorder is None:
            recorder = await _open_recorder(settings, metrics)
            stack.push_async_callback(recorder.close)
            reporter = ApprovalReporter(metrics, settings.connection)
            stack.push_async_callback(reporter.close)
            queue = RecordedApprovals(settings.db, reporter, tuple(credentials.in_url(settings.upstream)))
            stack.push_async_callback(queue.close)
        reviewers = HttpReviewers(settings.connection)
        stack.push_async_callback(reviewers.close)
        dependencies = Dependencies(
            recorder, approvals, (metrics.observe, *observers), settings.limits, queue=queue, reviewers=reviewers
        )
        pipeline = Pipeline(dependencies, upstream, policy, injector)
        stack.push_async_callback(pipeline.finish_reviews, settings.grace_s)
        if queue and pipeline.router.asks_operator:
            await queue.start()

        own: OwnRoutes = {"/healthz": _ok, "/readyz": _ok, "/metrics": partial(_scrape, metrics)}
        if metrics_listener:
            stack.push_async_callback((await _serve(partial(_own_only, own), metrics_listener, tls)).cleanup)
            own = {**own, "/metrics": _not_found}
        edge = Edge(pipeline, own)
        runner = await _serve(edge, listener, tls)
        stack.push_async_callback(_wind_down, runner, edge, pipeline, settings.grace_s)
        yield Proxy(pipeline, edge)


async def _open_recorder(settings: Settings, metrics: Metrics) -> Recorder:
    def on_state(up: bool, reason: str) -> None:
        metrics.set("recording_up", up)
        if up:
            log.info("the recording is back")
        else:
            log.error("the recording is down, so sensitive calls are blocked: %s", reason)

    metrics.set("recording_up", 1)
    return await Recorder.open(
        settings.db,
        keep_s=settings.keep_s,
        credentials=credentials.in_url(settings.upstream),
        on_lost=lambda lost: metrics.count("records_lost_total", by=lost),
        on_state=on_state,
    )


async def _serve(
    handler: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]],
    listener: socket.socket,
    tls: ssl.SSLContext | None,
) -> web.ServerRunner:
    # The edge inflates bodies itself: aiohttp would go on inflating a bomb after it was refused.
    server = web.Server(
        handler, handler_cancellation=True, auto_decompress=False, access_log=None, max_field_size=MAX_HEADER_BYTES
    )
    runner = web.ServerRunner(server, shutdown_timeout=_FAREWELL_S)
    await runner.setup()
    await web.SockSite(runner, listener, ssl_context=tls, backlog=BACKLOG).start()
    return runner


async def _wind_down(runner: web.ServerRunner, edge: Edge, pipeline: Pipeline, grace_s: float) -> None:
    for site in list(runner.sites):
        await site.stop()
    if runner.server:
        edge.take_no_more(runner.server)
    await edge.settled(grace_s)
    pipeline.begin_shutdown()
    for _ in ("with an error event", "without"):
        for task in edge.in_flight:
            task.cancel()
        await edge.settled(_FAREWELL_S)
    await runner.cleanup()


async def _own_only(own: OwnRoutes, request: web.BaseRequest) -> web.StreamResponse:
    return await own.get(request.path, _not_found)()


async def _ok() -> web.StreamResponse:
    return web.Response(text="ok\n")


async def _not_found() -> web.StreamResponse:
    return web.Response(status=404, text="not found\n")


async def _scrape(metrics: Metrics) -> web.StreamResponse:
    return web.Response(body=await metrics.scrape(), headers={"content-type": CONTENT_TYPE})
