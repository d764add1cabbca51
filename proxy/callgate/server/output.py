"""Standard output and error, written by threads so that a reader who pauses never holds up the proxy."""

import logging
import os
import select
import signal
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from functools import cache
from typing import TextIO

log = logging.getLogger("callgate")

MAX_BACKLOG_BYTES = 4 << 20  # some 10,000 JSON lines
_PATIENCE_S = 1.0  # at exit, for a reader that takes nothing


class LineWriter:
    """Queues lines for one stream. While the queue is full, new lines are dropped and counted."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self._descriptor, self._encoding, self._name = stream.fileno(), stream.encoding, name
        self._queue: deque[bytes] = deque()
        self._has_more = threading.Event()
        self._queued_bytes = self._written_bytes = 0  # running totals, the second kept by the thread
        self._dropped_lines = 0
        threading.Thread(target=self._run, name=name, daemon=True).start()

    def write(self, lines: str) -> None:
        """Queues lines, and returns at once."""
        backlog_bytes = self._queued_bytes - self._written_bytes
        # Dropping lasts until half of the queue is free, so that a slow reader causes few warnings.
        if backlog_bytes > (MAX_BACKLOG_BYTES // 2 if self._dropped_lines else MAX_BACKLOG_BYTES):
            was_dropping = self._dropped_lines > 0
            self._dropped_lines += lines.count("\n")
            if not was_dropping:
                log.warning("%s is not being read, so log lines are dropped; traffic goes on", self._name)
            return
        self._report_dropped()
        data = lines.encode(self._encoding, "backslashreplace")
        self._queued_bytes += len(data)
        self._queue.append(data)
        self._has_more.set()

    def drain(self) -> None:
        """Waits until the queue is written, for as long as the reader keeps reading."""
        seen, deadline = -1, 0.0
        while self._queue:
            if seen != self._written_bytes:
                seen, deadline = self._written_bytes, time.monotonic() + _PATIENCE_S
            elif time.monotonic() > deadline:
                self._dropped_lines += b"".join(self._queue.copy())[seen - self._queued_bytes :].count(b"\n")
                break
            time.sleep(0.005)
        self._report_dropped()

    def _report_dropped(self) -> None:
        if count := self._dropped_lines:
            self._dropped_lines = 0
            log.warning("%d log lines were dropped because %s was not read", count, self._name)

    def _run(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # they must wake the main thread
        while self._has_more.wait():
            self._has_more.clear()
            while self._queue:
                data, start = self._queue[0], 0
                while start < len(data):
                    # A pipe keeps a write of this size whole, so several workers' lines never mix.
                    end = data.rfind(b"\n", start, start + select.PIPE_BUF) + 1 or len(data)
                    size = self._write_some(data[start:end])
                    start += size
                    self._written_bytes += size
                self._queue.popleft()

    def _write_some(self, data: bytes) -> int:
        try:
            return os.write(self._descriptor, data)
        except BlockingIOError:  # whoever shares the pipe has made it non-blocking
            with suppress(OSError, ValueError):
                select.select([], [self._descriptor], [])
            return 0
        except OSError:  # the reader has gone
            return len(data)


@cache
def stdout() -> LineWriter:
    return LineWriter(sys.stdout, "standard output")


@cache
def stderr() -> LineWriter:
    return LineWriter(sys.stderr or sys.stdout, "standard error")


def drain_output() -> None:
    """Waits for both streams to be written. Call it before a process exits."""
    stdout().drain()
    stderr().drain()


# A forked worker has none of its parent's threads, and must not repeat its parent's lines.
os.register_at_fork(after_in_child=stdout.cache_clear)
os.register_at_fork(after_in_child=stderr.cache_clear)
