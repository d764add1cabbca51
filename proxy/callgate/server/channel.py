"""The line between a worker and its supervisor, from both ends."""

import asyncio
import logging
import socket
import struct
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from callgate.core.errors import UserError
from callgate.guard.policy import Policy
from callgate.pipeline.pipeline import Pipeline
from callgate.server.metrics import Metrics, Samples

log = logging.getLogger("callgate")

_LENGTH = struct.Struct("!I")
_SEND_WAIT_S = 5.0
_NEWS_S = 1.0  # a worker that is killed takes at most this much of its counts with it


class Note(Struct, frozen=True):
    """`scrape` and `report` are each a question and its answer. `news` is a report that nobody asked for."""

    kind: Literal["news", "report", "scrape", "reload", "failed"]
    samples: Samples = {}
    text: str = ""


def _frame(note: Note) -> bytes:
    data = msgspec.msgpack.encode(note)
    return _LENGTH.pack(len(data)) + data


class Line:
    """The supervisor's end."""

    def __init__(self, end: socket.socket) -> None:
        self.socket = end
        self._unread = bytearray()

    def send(self, note: Note) -> None:
        """A line that takes nothing more is cut, which ends the worker and has it replaced."""
        try:
            self.socket.settimeout(_SEND_WAIT_S)
            self.socket.sendall(_frame(note))
        except OSError:
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_RDWR)

    def receive(self) -> list[Note] | None:
        """The notes that have arrived whole, or None once the worker has gone."""
        data = b""
        with suppress(OSError):
            data = self.socket.recv(1 << 20)
        self._unread += data
        notes, unread = [], self._unread
        while len(unread) >= _LENGTH.size and len(unread) >= (end := _LENGTH.size + _LENGTH.unpack_from(unread)[0]):
            notes.append(msgspec.msgpack.decode(unread[_LENGTH.size : end], type=Note))
            del unread[:end]
        return notes if data else None


class WorkerLine(Metrics):
    """A worker's end, which is also where it counts."""

    def __init__(self, end: socket.socket) -> None:
        super().__init__()
        self._socket = end
        self._writer: asyncio.StreamWriter | None = None
        self._scrapes: deque[asyncio.Future[Samples]] = deque()

    async def totals(self) -> Samples:
        """Of all workers, past ones included."""
        answer: asyncio.Future[Samples] = asyncio.get_running_loop().create_future()
        self._scrapes.append(answer)
        self._send(Note("scrape"))
        return await answer

    def _send(self, note: Note) -> None:
        if self._writer and not self._writer.is_closing():
            self._writer.write(_frame(note))

    async def attend(self, pipeline: Pipeline, load: Callable[[], Policy]) -> None:
        """Returns when this worker should stop."""
        reader, self._writer = await asyncio.open_unix_connection(sock=self._socket)
        news = asyncio.create_task(self._send_news())
        for _ in self._scrapes:
            self._send(Note("scrape"))
        try:
            while True:
                (size,) = _LENGTH.unpack(await reader.readexactly(_LENGTH.size))
                self._take(msgspec.msgpack.decode(await reader.readexactly(size), type=Note), pipeline, load)
        except UserError as error:
            log.warning("a worker could not follow a reload, and makes way for one that has the policy: %s", error)
        except (asyncio.IncompleteReadError, OSError):
            pass
        finally:
            news.cancel()

    async def _send_news(self) -> None:
        while True:
            self._send(Note("news", self.samples))
            await asyncio.sleep(_NEWS_S)

    def _take(self, note: Note, pipeline: Pipeline, load: Callable[[], Policy]) -> None:
        if note.kind == "report":
            self._send(Note("report", self.samples))
        elif note.kind == "reload":
            if (policy := load()).stamp.id != note.text:
                raise UserError("its file has changed again")
            pipeline.router.use_policy(policy)
        elif not (answer := self._scrapes.popleft()).done():
            answer.set_result(note.samples)
