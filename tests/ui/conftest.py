import http.client
import os
import re
import subprocess
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from types import SimpleNamespace

import pytest

from tests.support.proxy import CALLGATE, Answer, Proxy, callgate
from tests.support.upstream import ScriptedUpstream
from tests.ui import traffic


class Ui:
    def __init__(self, process):
        self.process = process
        self.greeting = process.stdout.readline()
        found = re.search(r"http://127.0.0.1:(\d+)", self.greeting)
        assert found, self.greeting
        self.url, self.port = found[0], int(found[1])

    def get(self, path, headers=None, method="GET", body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def text(self, path):
        answer = self.get(path)
        assert answer.status == 200, answer.body
        return answer.body.decode()

    def stop(self):
        """SIGTERM, and all that it printed."""
        self.process.terminate()
        return self.greeting + self.process.stdout.read()


@contextmanager
def running_ui(db, *flags, env=None):
    command = [*CALLGATE, "ui", "--db", str(db), "--port", "0", *flags]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env={**os.environ, **(env or {})}, **streams) as process:
        try:
            yield Ui(process)
        finally:
            process.terminate()


@pytest.fixture
def start_ui():
    with ExitStack() as stack:
        yield lambda *args, **settings: stack.enter_context(running_ui(*args, **settings))


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """Every story, a judged fault and two benchmark runs. `ids` has each story's exchanges."""
    folder = tmp_path_factory.mktemp("ui")
    scenario = folder / "outage.yaml"
    scenario.write_text("faults: [{kind: server_error, when: {model: tested, times: 1}}]")
    with (
        ScriptedUpstream() as upstream,
        Proxy(folder, upstream.url, "--scenario", scenario, policy=traffic.POLICY) as proxy,
    ):
        upstream.provider = None  # a lenient server, which takes back a tool name made of markup
        chat = partial(traffic.Chat, proxy, upstream, run="release-41")
        ids = {story.__name__: story(chat).ids for story in traffic.STORIES}
        ids["faulted"] = chat("Hello?", model="tested", run="drill").ask("Hello.").ask("Hello.").ids
    bench = ["bench", "--upstream", "mock", "--guard", "both", "--limit", 2, "--trials", 2, "--output", folder]
    for command in (["chaos", "report"], bench):
        done = callgate(*command, "--db", proxy.db)
        assert done.returncode == 0, done.stdout + done.stderr
    return SimpleNamespace(db=proxy.db, ids=ids)


@pytest.fixture(scope="session")
def ui(recorded):
    with running_ui(recorded.db) as running:
        yield running
