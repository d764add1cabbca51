"""A server in processes of its own, with their CPU time and memory."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

ROOT = Path(__file__).parents[2]
MB = 1_000_000
_START_WAIT_S = 400  # LiteLLM compiles thousands of modules at its first start
_LIBC = ctypes.CDLL(None)
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class FailedError(Exception):
    """A check of the benchmark did not hold, so its figures mean nothing."""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def python(module: str, *arguments: object) -> list[object]:
    return [sys.executable, "-m", module, *arguments]


def cpu_s(pid: int) -> float:
    """User and system time of all threads, from the scheduler's nanosecond clock."""
    clock = ctypes.c_int()
    if _LIBC.clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise FailedError(f"process {pid} ended while it was measured")
    return time.clock_gettime(clock.value)


def resident_mb(pid: int, peak: bool = False) -> float:
    fields = Path(f"/proc/{pid}/status").read_text().split()
    return int(fields[fields.index("VmHWM:" if peak else "VmRSS:") + 1]) * 1024 / MB


class Server:
    """Entering waits until `probe` answers. Leaving ends the whole process group."""

    headers: Mapping[str, str] = {}  # that a client must add
    share = 1.0  # of a round's requests: a slow server gets fewer

    def __init__(
        self, name: str, command: Sequence[object], port: int, folder: Path, probe: str = "/", **env: str
    ) -> None:
        self.name, self.port = name, port
        self.origin = f"http://127.0.0.1:{port}"
        self.log_file = folder / f"{name}-{port}.log"
        self._command, self._probe = [str(word) for word in command], probe
        inherited = {key: value for key, value in os.environ.items() if key in ("PATH", "HOME", "LANG", "PYTHONPATH")}
        self._env = {**inherited, **env}

    def __enter__(self) -> Self:
        started = time.perf_counter()
        with self.log_file.open("wb") as log:
            self.process = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._env,
                cwd=ROOT,
                start_new_session=True,
            )
        try:
            while not self._answers():
                if self.process.poll() is not None or time.perf_counter() > started + _START_WAIT_S:
                    raise FailedError(f"{self.name} did not start:\n{self.log_file.read_text()[-2000:]}")
                time.sleep(0.01)
        except BaseException:
            self.stop()
            raise
        self.ready_s = time.perf_counter() - started
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def stop(self) -> None:
        if self.process.returncode is not None:
            return
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def pids(self) -> list[int]:
        """The first is the process that was started."""
        return [self.process.pid, *(child.pid for child in psutil.Process(self.process.pid).children(recursive=True))]

    def resident_mb(self, peak: bool = False) -> float:
        """Summed over the processes, so a page that they share counts for each."""
        return sum(resident_mb(pid, peak) for pid in self.pids())

    def settle(self, answered: int) -> None:
        """Waits for the work that outlives `answered` more replies."""
        pids, deadline = self.pids(), time.monotonic() + 5
        used_s = -1.0
        while (now_s := sum(map(cpu_s, pids))) - used_s > 0.0005 and time.monotonic() < deadline:
            used_s = now_s
            time.sleep(0.05)

    def _answers(self) -> bool:
        try:
            _DIRECT.open(self.origin + self._probe, timeout=10).close()
        except OSError:
            return False
        return True
