"""The proxy's side of the recording: a queue that is bounded in bytes, in front of a writer process.

A record stays in the queue until the writer has settled it, so a writer that dies takes nothing with it.
"""

import asyncio
import itertools
import logging
import os
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec

from callgate.core.errors import UserError
from callgate.core.exchanges import Exchange, PastTurn, Trial
from callgate.core.strictjson import well_formed
from callgate.recording import wire

QUEUE_BYTES = 16 << 20
_SUBMISSION_S = 0.1
_SUBMISSION_BYTES = 512 << 10
_ANSWER_WAIT_S = 5.0
_CLOSE_WAIT_S = 10.0
# A writer that has records and says nothing for this long is down, and after the second time is replaced.
_SILENCE_S = 10.0
_STUCK_S = 60.0
# Records that this many writers in a row have died on may be what kills them.
_DEATHS = 3
# Another replica's record takes up to half a second to land.
_LANDING_S = 0.8

log = logging.getLogger(__name__)
_START_WAIT_S = 30.0
_SOCKET_BYTES = 4 << 20
_REPORT = msgspec.msgpack.Decoder(wire.Report)
# Ctrl-C and service managers signal the whole group, and the proxy still has records to hand over then. The package
# may have been found by a path that only this process knows.
_START = """
import signal, sys
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, signal.SIG_IGN)
sys.path.append(sys.argv[1])
from callgate.recording.writing.writer import main
main()
"""


class Recorder:
    def __init__(
        self,
        settings: wire.Settings,
        process: "WriterProcess",
        on_lost: Callable[[int], None] | None,
        on_state: Callable[[bool, str], None] | None,
    ) -> None:
        self.up = True
        self._settings = settings
        self._process: WriterProcess | None = process
        self._on_lost = on_lost
        self._on_state = on_state
        self._loop = asyncio.get_running_loop()
        self._sent: deque[wire.Record] = deque()
        self._unsent: list[wire.Record] = []
        self._unsent_bytes = self._queued_bytes = 0
        self._settled = self._lost = self._deaths = 0
        self._heard_at = self._loop.time()
        self._timer: asyncio.TimerHandle | None = None
        self._news = asyncio.Event()
        self._tickets = itertools.count()
        self._chains: dict[int, tuple[list[PastTurn], float] | None] = {}
        self._closing = False
        self._supervisor = asyncio.create_task(self._supervise())
        self._watchdog = asyncio.create_task(self._watch())

    @classmethod
    async def open(
        cls,
        target: str,
        *,
        keep_s: float | None = None,
        on_lost: Callable[[int], None] | None = None,
        on_state: Callable[[bool, str], None] | None = None,
    ) -> Self:
        """Raises `UserError` if the database will not do. `on_state` gets `up` and the reason, when `up` changes."""
        wire.keep_freed_memory()
        settings = wire.Settings(str(target), keep_s)
        return cls(settings, await WriterProcess.start(settings), on_lost, on_state)

    @property
    def writer_pid(self) -> int | None:
        return self._process.pid if self._process else None

    async def record(self, entry: Exchange | Trial) -> None:
        if not self._queue(entry):
            return
        # A provider-side conversation's key does not tell another replica that a turn is missing.
        handover = entry.handover if isinstance(entry, Exchange) else None
        if (handover and handover.key == handover.parent) or self._queued_bytes > QUEUE_BYTES:
            self._send(hurry=True)
        elif self._unsent_bytes >= _SUBMISSION_BYTES:
            self._send()
        elif not self._timer:
            self._timer = self._loop.call_later(_SUBMISSION_S, self._send)
        while self.up and self._queued_bytes > QUEUE_BYTES:
            await self._news.wait()

    async def commit(self, exchange: Exchange) -> bool:
        if not (self.up and self._queue(exchange)):
            return False
        lost = self._lost
        self._send(hurry=True, durable=True)
        return await self._drained(_ANSWER_WAIT_S) and self._lost == lost

    async def recall(self, key: str) -> Sequence[PastTurn]:
        deadline = self._loop.time() + _LANDING_S
        pause_s = 0.02
        while True:
            turns, started_at = await self._ask(well_formed(key))
            # A gap before a turn that is long past will not close.
            is_final = turns and (turns[0].handover.parent is None or time.time() - started_at > _ANSWER_WAIT_S)
            if is_final or not self.up or self._loop.time() >= deadline:
                return turns
            await asyncio.sleep(pause_s)
            pause_s = min(pause_s * 2, 0.1)

    async def flush(self) -> None:
        """Waits until all that was recorded can be read, or the store is down."""
        self._send(hurry=True)
        await self._drained(None)

    async def close(self) -> None:
        if self._closing:
            return
        self._closing = True
        self._send(hurry=True)
        if self._process:
            self._process.finish()
        await asyncio.wait([self._supervisor], timeout=_CLOSE_WAIT_S)
        for task in (self._supervisor, self._watchdog):
            task.cancel()
        await asyncio.wait([self._supervisor, self._watchdog])
        self._drop_all()
        if self._lost:
            log.error("records lost since the start: %d", self._lost)

    def _queue(self, entry: Exchange | Trial) -> bool:
        if self._closing or (not self.up and self._queued_bytes > QUEUE_BYTES):
            self._count_lost(1)
            return False
        try:
            record = wire.write_record(entry)
        except (TypeError, ValueError) as error:
            log.warning("a record could not be stored (%s)", type(error).__name__)
            self._count_lost(1)
            return False
        self._unsent.append(record)
        size_bytes = record.size_bytes
        self._unsent_bytes += size_bytes
        self._queued_bytes += size_bytes
        return True

    def _send(self, *, hurry: bool = False, durable: bool = False, recalls: Sequence[tuple[int, str]] = ()) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._process:
            if not self._sent:
                self._heard_at = self._loop.time()
            sizes = [(len(record.data), len(record.body)) for record in self._unsent]
            self._process.send(wire.Submission(sizes, hurry, durable, list(recalls)), self._unsent)
            self._sent += self._unsent
            self._unsent, self._unsent_bytes = [], 0

    async def _ask(self, key: str) -> tuple[list[PastTurn], float]:
        ticket = next(self._tickets)
        self._chains[ticket] = None
        try:
            if self.up:
                self._send(hurry=True, recalls=[(ticket, key)])
                await self._until(lambda: self._chains[ticket] is not None, _ANSWER_WAIT_S)
            return self._chains[ticket] or ([], 0.0)
        finally:
            del self._chains[ticket]

    async def _drained(self, wait_s: float | None) -> bool:
        goal = self._settled + len(self._sent) + len(self._unsent)
        return await self._until(lambda: self._settled >= goal, wait_s)

    async def _until(self, done: Callable[[], bool], wait_s: float | None) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_s):
                while self.up and not done():
                    await self._news.wait()
        return done()

    async def _supervise(self) -> None:
        while process := self._process:
            try:
                while report := await process.receive():
                    self._take(report)
            finally:
                self._process = None
                process.kill()
            self._unsent[:0] = self._sent
            self._sent.clear()
            if self._closing and not self._unsent:
                return
            self._set_state(False, "the recording's writer stopped")
            self._deaths += 1
            if self._deaths >= _DEATHS:
                self._drop_all()
            await self._restart()

    async def _restart(self) -> None:
        while not self._process:
            try:
                self._process = await WriterProcess.start(self._settings)
            except UserError:
                if self._closing:
                    return
                await asyncio.sleep(2.0)
        self._send(hurry=True, durable=True)
        if self._closing:
            self._process.finish()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_SILENCE_S / 10)
            silence_s = self._loop.time() - self._heard_at
            if self._process and self._sent and silence_s > _SILENCE_S:
                self._set_state(False, "the recording's writer does not answer")
                if silence_s > _STUCK_S:
                    self._process.kill()

    def _take(self, report: wire.Report) -> None:
        self._heard_at = self._loop.time()
        for _ in range(report.settled):
            self._queued_bytes -= self._sent.popleft().size_bytes
        self._settled += report.settled
        if report.settled:
            self._deaths = 0
        self._count_lost(report.lost)
        if report.warning:
            log.warning("%s", report.warning)
        for ticket, turns, started_at in report.chains:
            if ticket in self._chains:
                self._chains[ticket] = (turns, started_at)
        self._set_state(report.up, report.reason)

    def _drop_all(self) -> None:
        number = len(self._unsent) + len(self._sent)
        self._sent.clear()
        self._unsent, self._unsent_bytes, self._queued_bytes = [], 0, 0
        self._settled += number
        self._count_lost(number)
        self._announce()

    def _count_lost(self, number: int) -> None:
        self._lost += number
        if number and self._on_lost:
            self._on_lost(number)

    def _set_state(self, up: bool, reason: str) -> None:
        changed, self.up = up != self.up, up
        if changed and self._on_state:
            self._on_state(up, reason)
        self._announce()

    def _announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()


class WriterProcess:
    """One writer process, as the recorder sees it."""

    def __init__(
        self, child: subprocess.Popen[bytes], reports: asyncio.StreamReader, submissions: asyncio.StreamWriter
    ):
        self.pid = child.pid
        self._child = child
        self._reports = reports
        self._submissions = submissions

    @classmethod
    async def start(cls, settings: wire.Settings) -> Self:
        """Returns once the database is open. Raises `UserError` if it cannot be."""
        try:
            child, channel = _spawn()
        except OSError as error:
            raise UserError(f"the recording's writer cannot be started: {error.strerror}") from None
        process = cls(child, *await asyncio.open_unix_connection(sock=channel, limit=_SOCKET_BYTES))
        try:
            process.send(settings)
            report = None
            with suppress(TimeoutError):
                report = await asyncio.wait_for(process.receive(), _START_WAIT_S)
            if not (report and report.up):
                raise UserError(report.reason if report else "the recording's writer did not start")
        except BaseException:
            process.kill()
            raise
        return process

    def send(self, message: wire.Settings | wire.Submission, records: Sequence[wire.Record] = ()) -> None:
        if not self._submissions.is_closing():
            bodies = [record.body for record in records if record.body]
            self._submissions.writelines([*wire.frame(message), *(record.data for record in records), *bodies])

    async def receive(self) -> wire.Report | None:
        """None once the writer has ended."""
        try:
            (size,) = wire.LENGTH.unpack(await self._reports.readexactly(wire.LENGTH.size))
            return _REPORT.decode(await self._reports.readexactly(size))
        except (asyncio.IncompleteReadError, OSError):
            return None

    def finish(self) -> None:
        """Has it write what it holds and end."""
        if not self._submissions.is_closing():
            with suppress(OSError):
                self._submissions.write_eof()

    def kill(self) -> None:
        if not self._submissions.is_closing():
            self._submissions.transport.abort()
        self._child.kill()
        # A process that is stuck on its disk does not die at once, and the loop must not wait for it.
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(0.2)


def _spawn() -> tuple[subprocess.Popen[bytes], socket.socket]:
    ours, theirs = socket.socketpair()
    with theirs:
        with suppress(OSError):
            ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BYTES)
        command = [sys.executable, "-P", "-c", _START, os.fspath(Path(__file__).parents[2])]
        return subprocess.Popen(command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL), ours
