"""A running proxy: its parts wired together, started in order and stopped without losing anything."""

import logging
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from aiohttp import web
from msgspec import Struct

from callgate.chaos.loading import load_scenario
from callgate.core.exchanges import Exchange
from callgate.core.pricing import Prices
from callgate.core.verdicts import Mode
from callgate.guard.policy import Policy
from callgate.pipeline import ports
from callgate.pipeline.costs import PricingRecorder
from callgate.pipeline.pipeline import Pipeline
from callgate.pipeline.ports import Dependencies, Limits
from callgate.recording.approvals.queue import RecordedApprovals
from callgate.recording.privacy import credentials
from callgate.recording.recorder import Recorder
from callgate.server.agents import Agents
from callgate.server.asking import ApprovalReporter
from callgate.server.config import AgentConfig
from callgate.server.edge import Edge, OwnRoutes
from callgate.server.listening import BACKLOG
from callgate.server.metrics import CONTENT_TYPE, Metrics
from callgate.server.setup import Agent, Setup, SetupLoader
from callgate.upstreams import ConnectionSettings, open_upstream
from callgate.upstreams.approvers import HttpApprovers
from callgate.upstreams.http import MAX_HEADER_BYTES
from callgate.upstreams.model_client import HttpReviewers

if TYPE_CHECKING:
    from callgate.server.tracing import TracingSettings

log = logging.getLogger("callgate")

_FAREWELL_S = 1.0  # for an error event to reach a client that is still reading


class ProxySettings(Struct, frozen=True):
    """What a proxy is started with, apart from its sockets."""

    upstream: str  # empty if only the config's agents are served
    db: str
    policy: str | None = None
    mode: Mode | None = None
    keep_s: float | None = None
    grace_s: float = 10.0
    limits: Limits = Limits()
    connection: ConnectionSettings = ConnectionSettings()
    scenario: str | None = None
    config: str | None = None
    tracing: "TracingSettings | None" = None

    def loader(self, *, has_workers: bool = False) -> SetupLoader:
        unnamed = AgentConfig(self.upstream, self.policy) if self.upstream else None
        return SetupLoader(self.config, unnamed, self.mode, self.limits.max_json_depth, has_workers)

    def load_setup(self, policy: Policy | None = None) -> Setup:
        """Reads the config and the policies. A `policy` takes the place of the one that is named here."""
        loader = self.loader()
        known = {"": Agent(loader.unnamed, policy)} if policy and loader.unnamed else {}
        return loader.load(loader.load_config(), known)


class Proxy(Struct, frozen=True):
    """The parts of a running proxy that its owner may use."""

    pipeline: Pipeline
    edge: Edge
    agents: Agents


@asynccontextmanager
async def running(
    settings: ProxySettings,
    listener: socket.socket,
    *,
    setup: Setup | None = None,
    recorder: ports.Recorder | None = None,
    metrics: Metrics | None = None,
    metrics_listener: socket.socket | None = None,
    tls: ssl.SSLContext | None = None,
    observers: Sequence[Callable[[Exchange], None]] = (),
) -> AsyncIterator[Proxy]:
    """Serves on `listener` until left, then lets exchanges finish and drains the recording.

    With a `recorder` no database is opened, so no operator can be asked.
    """
    setup, metrics = setup or settings.load_setup(), metrics or Metrics()
    scenario = load_scenario(settings.scenario) if settings.scenario else None
    async with AsyncExitStack() as stack:
        if upstream := open_upstream(settings.upstream, settings.connection) if settings.upstream else None:
            stack.push_async_callback(upstream.close)
        trace_id_of = None
        if settings.tracing:
            from callgate.server import tracing

            tracer, trace_id_of = tracing.Tracer(settings.tracing), tracing.trace_id_of
            await tracer.start()
            stack.push_async_callback(tracer.close)
            observers = [*observers, tracer.observe]
        approvers = HttpApprovers(settings.connection)
        queue = None
        if recorder is None:
            recorder = await _open_recorder(settings, metrics)
            stack.push_async_callback(recorder.close)
            recorder = PricingRecorder(recorder, lambda exchange: _priced(exchange, agents.setup), metrics.observe_cost)
            stack.push_async_callback(recorder.drain)
            reporter = ApprovalReporter(metrics, settings.connection)
            stack.push_async_callback(reporter.close)
            queue = RecordedApprovals(settings.db, reporter, tuple(credentials.in_url(settings.upstream)))
            stack.push_async_callback(queue.close)
        reviewers = HttpReviewers(settings.connection)
        stack.push_async_callback(reviewers.close)
        dependencies = Dependencies(
            recorder, approvers, (metrics.observe, *observers), settings.limits, queue=queue, reviewers=reviewers
        )
        agents: Agents = Agents(dependencies, upstream, settings.connection, scenario, metrics)
        stack.push_async_callback(agents.close)
        agents.use(setup)
        pipeline = agents.pipeline
        stack.push_async_callback(pipeline.finish_reviews, settings.grace_s)
        if queue and agents.asks_operator:
            await queue.start()

        own: OwnRoutes = {"/healthz": _ok, "/readyz": _ok, "/metrics": partial(_scrape, metrics)}
        if metrics_listener:
            stack.push_async_callback((await _serve(partial(_own_only, own), metrics_listener, tls)).cleanup)
            own = {**own, "/metrics": _not_found}
        edge = Edge(agents, own, trace_id_of)
        runner = await _serve(edge, listener, tls)
        stack.push_async_callback(_wind_down, runner, edge, pipeline, settings.grace_s)
        yield Proxy(pipeline, edge, agents)


def _priced(exchange: Exchange, setup: Setup) -> Exchange:
    agent, own = setup.agents.get(exchange.agent), setup.config.prices
    return Prices(own).priced(exchange, agent.config.upstream if agent else "")


async def _open_recorder(settings: ProxySettings, metrics: Metrics) -> Recorder:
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
