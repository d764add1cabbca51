"""The scripted model and our own two proxies, each ready to be entered."""

import sqlite3
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.rig.processes import FailedError, Server, free_port, python


def model(folder: Path, module: str = "benchmarks.rig.model") -> Server:
    port = free_port()
    return Server("direct", python(module, port), port, folder)


def forwarder(folder: Path, upstream: Server) -> Server:
    port = free_port()
    return Server("forwarder", python("benchmarks.rig.forwarder", port, upstream.origin), port, folder)


class Callgate(Server):
    """`callgate serve` with its defaults: the guard enforces, all is recorded, and each exchange gets a log line."""

    def __init__(self, folder: Path, upstream: Server, *flags: object) -> None:
        port = free_port()
        self.db = folder / f"callgate-{port}.db"
        self._expected = 0
        flags = ("--upstream", f"{upstream.origin}/v1", "--port", port, "--db", self.db, *flags)
        super().__init__("callgate", python("callgate", "serve", *flags), port, folder, "/readyz")

    def rows(self, sql: str) -> list[tuple]:
        with closing(sqlite3.connect(self.db, timeout=30)) as connection:
            return connection.execute(sql).fetchall()

    def disk_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.db.parent.glob(f"{self.db.name}*"))

    def settle(self, answered: int, wait_s: float = 60) -> None:
        """Raises unless the recording comes to hold one row for each request."""
        self._expected += answered
        deadline = time.monotonic() + wait_s
        while (found := self.rows("select count(*) from exchanges")[0][0]) != self._expected:
            if found > self._expected or time.monotonic() > deadline:
                raise FailedError(f"{found} rows for {self._expected} requests")
            time.sleep(0.03)
        super().settle(answered)


class Traced(Callgate):
    """The same, sending spans to a collector that nothing else sends to."""

    def __init__(self, folder: Path, upstream: Server, collector: Server, *flags: object) -> None:
        super().__init__(folder, upstream, "--otlp-endpoint", collector.origin, *flags)
        self.name, self._collector = "traced", collector

    def settle(self, answered: int, wait_s: float = 60) -> None:
        """Raises unless the collector comes to have every exchange."""
        deadline = time.monotonic() + wait_s
        while (found := self._collected()) != self._expected + answered:
            if time.monotonic() > deadline:
                raise FailedError(f"{found} traced exchanges for {self._expected + answered} requests")
            time.sleep(0.05)
        super().settle(answered, wait_s)

    def _collected(self) -> int:
        with closing(HTTPConnection("127.0.0.1", self._collector.port, timeout=30)) as connection:
            connection.request("GET", "/")
            return int(connection.getresponse().read())
