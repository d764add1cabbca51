"""The writer process as the recorder sees it: two sockets that take records, and a sign of life."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import msgspec

from callgate.core.errors import UserError
from callgate.recording import wire

_START_WAIT_S = 30.0
_SOCKET_BYTES = 4 << 20
_REPORT = msgspec.msgpack.Decoder(wire.WriterReport)
# Ctrl-C and service managers signal the whole group, and the proxy still has records to hand over then.
_BLOCKED_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# The package may have been found by a path that only this process knows.
_START = """
import sys
sys.path.append(sys.argv[1])
from callgate.recording.writing.writer import main
main(*map(int, sys.argv[2:]))
"""


class WriterChannel:
    """A socket to the writer. What is sent on it is written, and reported on, in order."""

    def __init__(self, reports: asyncio.StreamReader, submissions: asyncio.StreamWriter) -> None:
        self._reports = reports
        self._submissions = submissions

    @classmethod
    async def open(cls, end: socket.socket) -> Self:
        with suppress(OSError):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BYTES)
        return cls(*await asyncio.open_unix_connection(sock=end, limit=_SOCKET_BYTES))

    def send(self, message: wire.WriterSettings | wire.Submission, records: Sequence[wire.WireRecord] = ()) -> None:
        if not self._submissions.is_closing():
            bodies = [record.body for record in records if record.body]
            self._submissions.writelines([*wire.frame(message), *(record.data for record in records), *bodies])

    async def receive(self) -> wire.WriterReport | None:
        """The next report, or None once the writer has ended."""
        try:
            (size,) = wire.LENGTH.unpack(await self._reports.readexactly(wire.LENGTH.size))
            return _REPORT.decode(await self._reports.readexactly(size))
        except (asyncio.IncompleteReadError, OSError):
            return None

    def finish(self) -> None:
        """Has the writer write what it holds and end."""
        if not self._submissions.is_closing():
            with suppress(OSError):
                self._submissions.write_eof()

    def abort(self) -> None:
        if not self._submissions.is_closing():
            self._submissions.transport.abort()


class WriterProcess:
    """One writer. Every record goes by `channel`, and one that cannot wait for a backlog by `overtake` as well."""

    def __init__(
        self, child: subprocess.Popen[bytes], channel: WriterChannel, urgent: WriterChannel, ticks: socket.socket
    ) -> None:
        self.pid = child.pid
        self.channel = channel
        self._child = child
        self._urgent = urgent
        self._ticks = ticks
        self._answers: deque[asyncio.Future[bool]] = deque()
        self._answering = asyncio.create_task(self._answer())

    @classmethod
    async def start(cls, settings: wire.WriterSettings) -> Self:
        """Returns once the database is open. Raises `UserError` if it cannot be."""
        with ExitStack() as undo:
            try:
                child, ends = _spawn()
            except OSError as error:
                raise UserError(f"the recording's writer cannot be started: {error.strerror}") from None
            undo.callback(child.kill)
            process = cls(child, await WriterChannel.open(ends[0]), await WriterChannel.open(ends[1]), ends[2])
            undo.callback(process.kill)
            process.channel.send(settings)
            report = None
            with suppress(TimeoutError):
                report = await asyncio.wait_for(process.channel.receive(), _START_WAIT_S)
            if not (report and report.up):
                raise UserError(report.reason if report else "the recording's writer did not start")
            undo.pop_all()
        return process

    def overtake(self, record: wire.WireRecord) -> asyncio.Future[bool]:
        """Has a record written durably, ahead of those that wait. The answer says whether it was."""
        self._answers.append(answer := asyncio.get_running_loop().create_future())
        self._urgent.send(wire.Submission([record.sizes_bytes], hurry=True, durable=True), [record])
        return answer

    async def _answer(self) -> None:
        while report := await self._urgent.receive():
            for _ in range(min(report.settled, len(self._answers))):
                self._answers.popleft().set_result(not report.lost)

    def has_worked(self) -> bool:
        """Whether it has used the processor since the last call."""
        with suppress(OSError):
            return bool(self._ticks.recv(4096))
        return False

    def kill(self) -> None:
        self._answering.cancel()
        while self._answers:
            self._answers.popleft().set_result(False)
        self.channel.abort()
        self._urgent.abort()
        self._ticks.close()
        self._child.kill()
        # A process that is stuck on its disk does not die at once, and the loop must not wait for it.
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(0.2)


def _spawn() -> tuple[subprocess.Popen[bytes], list[socket.socket]]:
    with ExitStack() as stack:
        pairs = [socket.socketpair() for _ in ("channel", "urgent", "ticks")]
        theirs = [stack.enter_context(end).fileno() for _, end in pairs]
        for end, _ in pairs:
            end.setblocking(False)
        command = [sys.executable, "-P", "-c", _START, os.fspath(Path(__file__).parents[2]), *map(str, theirs)]
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _BLOCKED_SIGNALS)  # which the child inherits
        stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, pass_fds=theirs)
    return child, [end for end, _ in pairs]
