"""The proxy with a scenario, in this process but on a real socket, and a client that keeps a history."""

import asyncio
import copy
import http.client
import json
import threading
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from aiohttp import web

from callgate.chaos.injector import Injector
from callgate.chaos.loading import scenario_of
from callgate.guard.loading import load_policy
from callgate.pipeline.faults.steps import judge_recovery
from callgate.pipeline.pipeline import Pipeline
from callgate.pipeline.ports import Dependencies, Limits
from callgate.server.agents import Admission
from callgate.server.config import Config
from callgate.server.edge import Edge
from callgate.server.listening import listen
from callgate.server.metrics import Metrics
from callgate.upstreams import open_upstream
from tests.support import wire
from tests.support.proxy import eventually


@dataclass
class Heard:
    status: int | None = None  # None if the connection dropped first
    headers: object = None
    body: bytes = b""
    whole: bool = False

    def json(self):
        return json.loads(self.body)


class Rig:
    """It is its own recorder, so `exchanges` is what would have been recorded."""

    def __init__(self, loop):
        self._loop = loop
        self._listener = listen("127.0.0.1", 0)
        self.port = self._listener.getsockname()[1]
        self.origin = f"http://127.0.0.1:{self.port}"
        self._recorded = []
        self.metrics = Metrics()

    def _wait_for(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    def start(self, upstream, policy, injector):
        self.injector = injector

        async def start():
            self._upstream = open_upstream(upstream)
            dependencies = Dependencies(self, None, [self.metrics.observe], Limits(keep_alive_s=0.02))
            self.pipeline = Pipeline(dependencies, self._upstream, policy, injector)
            admitted, setup = Admission("", self.pipeline.router), SimpleNamespace(config=Config())
            self._edge = Edge(SimpleNamespace(pipeline=self.pipeline, setup=setup, admit=lambda *_: admitted), {})
            self._runner = web.ServerRunner(web.Server(self._edge, handler_cancellation=True), shutdown_timeout=0.1)
            await self._runner.setup()
            await web.SockSite(self._runner, self._listener).start()

        self._wait_for(start())

    def stop(self):
        self._wait_for(self._runner.cleanup())
        self._wait_for(self._upstream.close())

    async def record(self, exchange):
        self._recorded.append(exchange)

    async def commit(self, exchange):
        return True

    async def recall(self, key, agent):
        return []

    @property
    def exchanges(self):
        eventually(lambda: not self._edge.in_flight)
        return sorted(self._recorded, key=lambda exchange: exchange.started_at)

    @property
    def recoveries(self):
        return judge_recovery(self.exchanges)

    @property
    def outcomes(self):
        return [recovery.outcome for recovery in self.recoveries]

    def send(self, dialect, body, timeout_s=30, **labels):
        """`labels` may be `run` and `conversation`."""
        connection, heard = http.client.HTTPConnection("127.0.0.1", self.port, timeout=timeout_s), Heard()
        headers = {f"x-callgate-{name}": value for name, value in labels.items()}
        try:
            connection.request("POST", wire.PATHS[dialect], json.dumps(body), headers)
            response = connection.getresponse()
            heard.status, heard.headers = response.status, response.headers
            while piece := response.read1():
                heard.body += piece
            heard.whole = True
        except (OSError, http.client.HTTPException):
            pass
        finally:
            connection.close()
        return heard

    def talk(self, dialect="chat", **fields):
        return Talk(self, dialect, wire.request(dialect, **fields))


class Talk:
    """One conversation in plain replies."""

    def __init__(self, rig, dialect, body):
        self._rig, self._dialect, self.body = rig, dialect, copy.deepcopy(body)
        self.history = self.body["input" if dialect == "responses" else "messages"]

    def ask(self, **labels):
        return self._rig.send(self._dialect, self.body, **labels)

    def step(self, result=lambda name: '{"degrees": 7}', **labels):
        """Asks, and answers each call of the reply. Gives the ids of those calls."""
        reply = self.ask(**labels).json()
        if self._dialect == "chat":
            message = reply["choices"][0]["message"]
            calls = [(call["id"], call["function"]["name"]) for call in message.get("tool_calls", ())]
            self.history += [message, *({"role": "tool", "tool_call_id": i, "content": result(n)} for i, n in calls)]
        elif self._dialect == "responses":
            calls = [(item["call_id"], item["name"]) for item in reply["output"] if "call_id" in item]
            self.history += reply["output"]
            self.history += [{"type": "function_call_output", "call_id": i, "output": result(n)} for i, n in calls]
        else:
            calls = [(block["id"], block["name"]) for block in reply["content"] if block["type"] == "tool_use"]
            results = [{"type": "tool_result", "tool_use_id": i, "content": result(n)} for i, n in calls]
            self.history.append({"role": "assistant", "content": reply["content"]})
            self.history += [{"role": "user", "content": results}] if results else []
        return [call_id for call_id, _ in calls]

    def finish(self, **settings):
        while self.step(**settings):
            pass


@pytest.fixture(scope="session")
def loop():
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    yield loop
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def chaos(loop, tmp_path):
    """`chaos(upstream, *faults, mode=, policy=, seed=)`, each fault as it would stand in a scenario."""
    rigs = []

    def start(upstream, *faults, mode="observe", policy=None, seed=0):
        file = tmp_path / "policy.json"
        file.write_text(json.dumps(policy or {}))
        rig = Rig(loop)
        scenario = scenario_of("test", {"faults": faults, "seed": seed})
        rig.start(upstream, load_policy(str(file) if policy else None, mode), Injector(scenario))
        rigs.append(rig)
        return rig

    yield start
    for rig in rigs:
        rig.stop()
