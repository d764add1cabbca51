"""`callgate` as users run it: a process, reached over a socket."""

import http.client
import itertools
import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import dataclass

from prometheus_client.parser import text_string_to_metric_families

API_KEY = "sk-test-7c1e55d0a94b4f3e8d26"
CALLGATE = [sys.executable, "-m", "callgate"]
_numbers = itertools.count()


def callgate(*arguments, timeout=120, **settings):
    """Runs one command to its end."""
    command = [*CALLGATE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False, **settings)


def eventually(probe, timeout_s=20):
    """The first true value of `probe()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Proxy:
    def __init__(self, folder, upstream, *flags, policy=None, db=None, env=None):
        """`policy` is a dict, a path or a bundled name."""
        number = next(_numbers)
        self.db = db or folder / "callgate.db"
        self.log_file = folder / f"serve-{number}.log"
        self.policy_file = policy
        if isinstance(policy, dict):
            self.policy_file = folder / f"policy-{number}.yaml"
            self.policy_file.write_text(json.dumps(policy), encoding="utf-8")
        flags = [*(["--upstream", upstream] if upstream else []), "--port", 0, "--db", self.db, *flags]
        flags += ["--policy", self.policy_file] if self.policy_file else []
        self._command = [*CALLGATE, "serve", *map(str, flags)]
        self._env = {**os.environ, **(env or {})}

    def __enter__(self):
        with self.log_file.open("wb") as log:
            self.process = subprocess.Popen(
                self._command, stdout=log, stderr=log, env=self._env, start_new_session=True
            )
        try:
            eventually(lambda: self.process.poll() is not None or "/metrics" in self.log, timeout_s=60)
            found = re.search(r"(https?://[\d.]+:(\d+))(/agents/NAME)?/v1", self.log)
            assert found, self.log
        except BaseException:
            self.stop()
            raise
        self.origin, self.port = found[1], int(found[2])
        self.url = f"{self.origin}/v1"
        return self

    def __exit__(self, *error):
        self.stop()

    def stop(self):
        """SIGTERM, and the exit status. Afterwards everything is in the database."""
        self.process.terminate()
        try:
            return self.process.wait(40)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            raise

    @property
    def log(self):
        return self.log_file.read_text(encoding="utf-8", errors="replace")

    def open(self, path, body=None, headers=None, method=None):
        """A connection with the request sent."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        sent = {"authorization": f"Bearer {API_KEY}", "content-type": "application/json", **(headers or {})}
        connection.request(method or ("GET" if body is None else "POST"), path, data, sent)
        return connection

    def send(self, path, body=None, headers=None, method=None):
        with closing(self.open(path, body, headers, method)) as connection:
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        families = text_string_to_metric_families(self.send("/metrics").body.decode())
        samples = [sample for family in families for sample in family.samples if sample.name == f"callgate_{name}"]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def rows(self, sql, *parameters):
        """From a SQLite recording, as it is now."""
        with closing(sqlite3.connect(self.db)) as connection:
            return connection.execute(sql, parameters).fetchall()
