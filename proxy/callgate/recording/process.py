"""One writer process, as the recorder sees it."""

import asyncio
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec

from callgate.core.errors import UserError
from callgate.recording import wire

_START_WAIT_S = 30.0
_SOCKET_BYTES = 4 << 20
_REPORT = msgspec.msgpack.Decoder(wire.Report)
# The package may have been found by a path that only this process knows.
_START = "import sys; sys.path.append(sys.argv[1]); from callgate.recording.writing.main import main; main()"


class WriterProcess:
    def __init__(self, child: subprocess.Popen[bytes], reports: asyncio.StreamReader, parcels: asyncio.StreamWriter):
        self.pid = child.pid
        self._child = child
        self._reports = reports
        self._parcels = parcels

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

    def send(self, message: wire.Settings | wire.Parcel, records: Sequence[wire.Record] = ()) -> None:
        if not self._parcels.is_closing():
            bodies = [record.body for record in records if record.body]
            self._parcels.writelines([*wire.frame(message), *(record.data for record in records), *bodies])

    async def receive(self) -> wire.Report | None:
        """None once the writer has ended."""
        try:
            (size,) = wire.LENGTH.unpack(await self._reports.readexactly(wire.LENGTH.size))
            return _REPORT.decode(await self._reports.readexactly(size))
        except (asyncio.IncompleteReadError, OSError):
            return None

    def finish(self) -> None:
        """Has it write what it holds and end."""
        if not self._parcels.is_closing():
            with suppress(OSError):
                self._parcels.write_eof()

    def kill(self) -> None:
        if not self._parcels.is_closing():
            self._parcels.transport.abort()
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
