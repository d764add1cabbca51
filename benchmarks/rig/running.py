"""How a measuring script starts, prints and ends."""

import os
import platform
import signal
import sys
import tempfile
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path

import aiohttp
import uvloop

from benchmarks.rig.processes import FailedError
from benchmarks.rig.replies import WrongReplyError


def run(script: Callable[[Path], Awaitable[None]]) -> None:
    """Runs `script` with a scratch folder. A failed check exits 1; SIGTERM unwinds, so that no server is left."""
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    print(f"{_processor()}, {os.cpu_count()} cores, Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory(prefix="callgate-benchmark-") as folder:
        try:
            uvloop.run(script(Path(folder)))
        except* (FailedError, WrongReplyError, aiohttp.ClientError) as errors:
            sys.exit(f"FAILED: {errors.exceptions[0]}")
        except* KeyboardInterrupt:
            sys.exit(130)


def print_table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (head, *rows)]
    print("", lines[0], "|---" * len(head) + "|", *lines[1:], sep="\n", flush=True)


def _processor() -> str:
    names = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    return names[0].partition(": ")[2] if names else platform.machine()
