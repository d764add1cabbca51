"""The proxy as a long-lived service, in one process or several: signals, reloads and what it says at start."""

import asyncio
import gc
import logging
import os
import resource
import signal
import socket
import ssl
import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from typing import Any

from msgspec import Struct

from callgate.core.errors import UserError
from callgate.recording import engines
from callgate.server.agents import Agents
from callgate.server.listening import is_loopback, url_of
from callgate.server.logs import ExchangeLog, LogFormat
from callgate.server.metrics import Metrics, has_lost_records
from callgate.server.output import drain_output
from callgate.server.proxy import ProxySettings, running
from callgate.server.reloading import POLL_S, SetupWatch
from callgate.server.setup import Agent, Setup
from callgate.upstreams import addresses

log = logging.getLogger("callgate")

_OPEN_FILES = 65536


class Service(Struct, frozen=True):
    """What `callgate serve` runs, on sockets that are bound already."""

    settings: ProxySettings
    listener: socket.socket
    metrics_listener: socket.socket | None
    tls: ssl.SSLContext | None
    log_format: LogFormat
    run_loop: Callable[[Coroutine[Any, Any, None]], None]

    def run(self, workers: int) -> int:
        """Serves until SIGTERM or SIGINT, and gives the exit status: 1 if a record was lost."""
        _raise_file_limit()
        try:
            return int(self._run(workers))
        finally:
            drain_output()

    def _run(self, workers: int) -> bool:
        metrics = Metrics()
        watch = SetupWatch(self.settings.loader(has_workers=workers > 1), metrics)
        signal.signal(signal.SIGHUP, lambda *_: watch.request_reload())
        if workers == 1:
            self.run_loop(self._serve(watch.setup, metrics, lambda agents: self._follow(watch, agents)))
            return has_lost_records(metrics.samples)
        from callgate.server.workers import Supervisor

        listeners = [self.listener, *filter(None, [self.metrics_listener])]
        supervisor = Supervisor(workers, self._work, watch, metrics)
        supervisor.run(lambda: self._announce(watch.setup), listeners)
        return supervisor.has_lost_records

    def _work(self, setup: Setup, end: socket.socket) -> None:
        from callgate.server.workers import WorkerChannel

        channel, loader = WorkerChannel(end), self.settings.loader(has_workers=True)
        self.run_loop(self._serve(setup, channel, lambda agents: channel.follow(agents, loader)))
        sys.exit(int(has_lost_records(channel.samples)))

    async def _follow(self, watch: SetupWatch, agents: Agents) -> None:
        self._announce(watch.setup)
        while True:
            await asyncio.sleep(POLL_S)
            if watch.poll():
                try:
                    agents.use(watch.setup)
                except UserError as error:  # a mock's file, say, has gone since it was checked
                    log.error("the reload did not take effect: %s", error)

    async def _serve(self, setup: Setup, metrics: Metrics, follow: Callable[[Agents], Awaitable[None]]) -> None:
        """Serves until a signal, or until `follow` returns. A signal during start-up abandons the start."""
        lines = ExchangeLog(self.log_format, colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
        proxy = running(
            self.settings,
            self.listener,
            setup=setup,
            metrics=metrics,
            metrics_listener=self.metrics_listener,
            tls=self.tls,
            observers=[lines.observe],
        )

        async def start_and_follow() -> None:
            started = await stack.enter_async_context(proxy)
            gc.freeze()  # start-up's objects never die, so collections need not walk them
            await follow(started.agents)

        async with AsyncExitStack() as stack:
            stack.callback(lines.flush)
            serving = asyncio.create_task(start_and_follow())
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
            with suppress(asyncio.CancelledError):
                await serving

    def _announce(self, setup: Setup) -> None:
        settings, secure = self.settings, self.tls is not None
        url, metrics_url = url_of(self.listener, secure), url_of(self.metrics_listener or self.listener, secure)
        base = url if "" in setup.agents else f"{url}/agents/NAME"
        log.info("callgate is ready. Set your agent's base URL to %s/v1 (Anthropic's SDK: %s)", base, base)
        for name in filter(None, setup.agents):
            agent = setup.agents[name]
            keys = "callgate holds its key" if agent.key else "needs its token" if agent.token else "open to any key"
            log.info("agent %s at %s/agents/%s/v1: %s, %s", name, url, name, _described(agent), keys)
        if settings.tracing:
            log.info("spans go to %s%s", settings.tracing.url, ", with their text" * settings.tracing.with_content)
        unnamed = f"{_described(setup.agents[''])}, " if "" in setup.agents else ""
        log.info("%srecording to %s, metrics at %s/metrics", unnamed, engines.describe(settings.db), metrics_url)
        if settings.scenario:
            log.warning("scenario %s is injecting faults; `callgate chaos report` judges them", settings.scenario)
        if not (secure or is_loopback(self.listener)):
            log.warning("listening beyond loopback without TLS: keys and prompts cross the network in the clear")


def _described(agent: Agent) -> str:
    policy = agent.policy
    return f"upstream {addresses.describe(agent.config.upstream)}, policy {policy.stamp.name} ({policy.mode})"


def _raise_file_limit() -> None:
    """Allows more open files: each stream takes two, and the usual soft limit is 1024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(OSError, ValueError):
        wanted = hard if 0 < hard < _OPEN_FILES else _OPEN_FILES
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
