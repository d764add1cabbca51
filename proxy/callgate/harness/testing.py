"""`callgate.start`: a proxy for a Python test, which tells the test what passed through it."""

import asyncio
import os
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

from callgate.chaos.injector import Injector
from callgate.chaos.loading import build_scenario, load_scenario
from callgate.chaos.outcomes import Outcome
from callgate.chaos.scenario import Scenario
from callgate.core import strictjson, yamlfile
from callgate.core.exchanges import Exchange
from callgate.core.verdicts import Finding, Verdict
from callgate.guard.loading import build_policy, load_policy
from callgate.guard.policy import Policy
from callgate.harness.local import LocalProxy, local_proxy
from callgate.harness.memory import MemoryRecorder
from callgate.harness.transcript import transcript
from callgate.pipeline.faults.steps import judge_recovery
from callgate.server.proxy import ProxySettings

# A path, the name of a bundled file, or what such a file would hold.
Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

_REVIEWS_S = 120.0  # a reviewer's own timeout ends the wait sooner


@dataclass(frozen=True)
class JudgedCall:
    """A tool call that the model proposed, whether or not the agent got it."""

    tool: str
    arguments: Any  # parsed, and after any repair; the text itself if it is not JSON
    verdict: Verdict
    findings: list[Finding]


@dataclass(frozen=True)
class JudgedFault:
    """A fault that fired, and how the agent dealt with it."""

    kind: str
    outcome: Outcome
    accepted: bool


class StartedProxy:
    """What `callgate.start` gives. It can still be read once the proxy has stopped."""

    base_url: str  # ends in /v1, as the OpenAI SDK wants it
    env: dict[str, str]  # the variables that point each SDK at the proxy

    def __init__(self, server: "_ProxyThread") -> None:
        self._server = server
        local = server.ready.result()
        self.base_url, self.env = f"{local.url()}/v1", local.env()

    def __repr__(self) -> str:
        return f"<callgate proxy at {self.base_url}>"

    def calls(self) -> list[JudgedCall]:
        """Every call of every exchange that has been answered, in order."""
        attempts = (attempt for exchange in self._server.answered() for attempt in exchange.attempts)
        return [
            JudgedCall(one.final.full_name, _parsed(one.final.arguments), one.verdict, list(one.findings))
            for attempt in attempts
            for one in attempt.rulings
        ]

    def faults(self) -> list[JudgedFault]:
        """Every fault that has fired. A conversation in progress is judged as if it had ended."""
        return [JudgedFault(one.kind, one.outcome, one.passed) for one in judge_recovery(self._server.answered())]


def conversation_of(proxy: StartedProxy) -> str:
    """All that has passed through the proxy, for the report of a test that failed."""
    return transcript(proxy._server.answered())


@contextmanager
def start(
    upstream: str,
    policy: Source | None = None,
    scenario: Source | None = None,
    db: str | os.PathLike[str] | None = None,
) -> Iterator[StartedProxy]:
    """Runs a proxy on a free loopback port for the length of a `with` block.

    `upstream` is a base URL, `mock`, `mock:FILE` or `replay:FILE`. A `policy` or a `scenario` is a path, a bundled name
    or a dict. With `db` the traffic is also recorded there. An `AssertionError` that leaves the block gets the
    conversation as a note.
    """
    __tracebackhide__ = True  # pytest shows the line of the test, and the message says the rest
    server = _ProxyThread(ProxySettings(upstream, os.fspath(db or ""), grace_s=0), _policy(policy), _scenario(scenario))
    server.start()
    try:
        proxy = StartedProxy(server)
        try:
            yield proxy
        except AssertionError as error:
            error.add_note(f"\nThe conversation, as callgate saw it:\n{conversation_of(proxy)}")
            raise
    finally:
        server.stop()


def _policy(given: Source | None) -> Policy:
    if isinstance(given, Mapping):
        return build_policy(yamlfile.of_value("policy", given, yamlfile.published_schema("guard", "policy")))
    return load_policy(None if given is None else os.fspath(given))


def _scenario(given: Source | None) -> Scenario | None:
    if isinstance(given, Mapping):
        return build_scenario(yamlfile.of_value("scenario", given, yamlfile.published_schema("chaos", "scenario")))
    return None if given is None else load_scenario(os.fspath(given))


def _parsed(arguments: str) -> Any:
    try:
        return strictjson.loads(arguments)
    except strictjson.MalformedError:
        return arguments


class _ProxyThread(threading.Thread):
    """Serves on an event loop of its own, so that a test may block, or run another loop."""

    def __init__(self, settings: ProxySettings, policy: Policy, scenario: Scenario | None) -> None:
        super().__init__(name="callgate", daemon=True)
        self.ready: Future[LocalProxy] = Future()
        self._settings, self._policy, self._scenario = settings, policy, scenario
        self._stopping: Future[None] = Future()
        self._exchanges: list[Exchange] = []

    def run(self) -> None:
        try:
            asyncio.run(self._serve())  # not uvloop, whose threads for name look-ups never end
        except BaseException as error:
            if self.ready.done():
                raise
            self.ready.set_exception(error)

    def answered(self) -> list[Exchange]:
        if not self._stopping.done():
            asyncio.run_coroutine_threadsafe(self._settle(self.ready.result()), self._loop).result()
        return sorted(self._exchanges, key=lambda exchange: exchange.started_at)

    def stop(self) -> None:
        self._stopping.set_result(None)
        self.join()

    async def _serve(self) -> None:
        self._loop = asyncio.get_running_loop()
        recorder = None if self._settings.db else MemoryRecorder()
        async with local_proxy(self._settings, [self._exchanges.append], self._policy, recorder) as local:
            if self._scenario:
                local.proxy.pipeline.router.use_injector(Injector(self._scenario))
            self.ready.set_result(local)
            await asyncio.wrap_future(self._stopping)
            await local.proxy.pipeline.finish_reviews(_REVIEWS_S)

    async def _settle(self, local: LocalProxy) -> None:
        await local.settled()
        await local.proxy.pipeline.finish_reviews(_REVIEWS_S)
