"""Several workers behind one port. Their supervisor replaces the dead, reloads the setup and adds up the metrics.

The supervisor has no event loop, and no threads but those that write its log, so it can fork. That is how a replacement
gets the setup in force even while one of its files is broken.
"""

import asyncio
import logging
import multiprocessing
import selectors
import signal
import socket
import struct
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from callgate.core.errors import UserError
from callgate.server.agents import Agents
from callgate.server.metrics import Metrics, Samples, added_up, has_lost_records
from callgate.server.output import drain_output
from callgate.server.reloading import POLL_S, SetupWatch
from callgate.server.setup import Setup, SetupLoader

log = logging.getLogger("callgate")

# Runs one worker until it is told to stop, given the setup and its end of the channel to the supervisor.
Work: TypeAlias = Callable[[Setup, socket.socket], None]

_LENGTH = struct.Struct("!I")
_SEND_WAIT_S = 5.0
_HEARTBEAT_S = 1.0  # a worker that is killed takes at most this much of its counts with it
_REPORT_WAIT_S = 1.0  # then a busy worker counts with its last report
_RESTART_PAUSE_S = 2.0  # after a worker that never became ready
_SILENCE_S = 15.0  # a stopping worker that sends no heartbeat for this long is killed


class WorkerMessage(Struct, frozen=True):
    """What a worker and its supervisor send each other.

    `scrape` and `report` are each a question and its answer. `heartbeat` is a report that nobody asked for.
    """

    kind: Literal["heartbeat", "report", "scrape", "reload", "failed"]
    samples: Samples = {}
    text: str = ""


def _frame(message: WorkerMessage) -> bytes:
    data = msgspec.msgpack.encode(message)
    return _LENGTH.pack(len(data)) + data


class SupervisorChannel:
    """The supervisor's end of its socket to a worker."""

    def __init__(self, end: socket.socket) -> None:
        self.socket = end
        self._unread = bytearray()

    def send(self, message: WorkerMessage) -> None:
        """Sends a message. If the worker takes no more, closes the channel, which has the worker replaced."""
        try:
            self.socket.settimeout(_SEND_WAIT_S)
            self.socket.sendall(_frame(message))
        except OSError:
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_RDWR)

    def receive(self) -> list[WorkerMessage] | None:
        """The messages that have arrived whole, or None once the worker has gone."""
        data = b""
        with suppress(OSError):
            data = self.socket.recv(1 << 20)
        self._unread += data
        messages, unread = [], self._unread
        while len(unread) >= _LENGTH.size and len(unread) >= (end := _LENGTH.size + _LENGTH.unpack_from(unread)[0]):
            messages.append(msgspec.msgpack.decode(unread[_LENGTH.size : end], type=WorkerMessage))
            del unread[:end]
        return messages if data else None


class WorkerChannel(Metrics):
    """A worker's metrics and its end of the channel, through which a scrape gets every worker's counts."""

    def __init__(self, end: socket.socket) -> None:
        super().__init__()
        self._socket = end
        self._writer: asyncio.StreamWriter | None = None
        self._heartbeats: asyncio.Task[None] | None = None
        self._scrapes: deque[asyncio.Future[Samples]] = deque()

    async def totals(self) -> Samples:
        """The samples of all workers, past ones included."""
        answer: asyncio.Future[Samples] = asyncio.get_running_loop().create_future()
        self._scrapes.append(answer)
        self._send(WorkerMessage("scrape"))
        return await answer

    def _send(self, message: WorkerMessage) -> None:
        if self._writer and not self._writer.is_closing():
            self._writer.write(_frame(message))

    async def follow(self, agents: Agents, loader: SetupLoader) -> None:
        """Follows the supervisor's messages, and returns when this worker should stop."""
        reader, self._writer = await asyncio.open_unix_connection(sock=self._socket)
        self._heartbeats = asyncio.create_task(self._send_heartbeats())  # they go on while the recording drains
        for _ in self._scrapes:
            self._send(WorkerMessage("scrape"))
        try:
            while True:
                (size,) = _LENGTH.unpack(await reader.readexactly(_LENGTH.size))
                self._handle(msgspec.msgpack.decode(await reader.readexactly(size), type=WorkerMessage), agents, loader)
        except UserError as error:
            log.warning("a worker could not follow a reload, and makes way for one that has it: %s", error)
        except (asyncio.IncompleteReadError, OSError):
            pass

    async def _send_heartbeats(self) -> None:
        while True:
            self._send(WorkerMessage("heartbeat", self.samples))
            await asyncio.sleep(_HEARTBEAT_S)

    def _handle(self, message: WorkerMessage, agents: Agents, loader: SetupLoader) -> None:
        if message.kind == "report":
            self._send(WorkerMessage("report", self.samples))
        elif message.kind == "reload":
            agents.use(loader.follow(agents.setup, message.text))
        elif not (answer := self._scrapes.popleft()).done():
            answer.set_result(message.samples)


class _Worker:
    """A worker process, as the supervisor sees it."""

    def __init__(self, work: Work, setup: Setup, inherited: Sequence[socket.socket]) -> None:
        self.ready = False
        self.owes_report = False
        self.samples: Samples = {}
        ours, theirs = socket.socketpair()
        arguments = (work, setup, theirs, [ours, *inherited])
        self.process = multiprocessing.get_context("fork").Process(target=_run, args=arguments)
        self.process.start()
        theirs.close()
        self.channel = SupervisorChannel(ours)


def _run(work: Work, setup: Setup, channel: socket.socket, not_ours: Sequence[socket.socket]) -> None:
    for other in not_ours:  # or a worker would keep the others from seeing the supervisor die
        other.close()
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.SIG_DFL)
    try:
        work(setup, channel)
    except UserError as error:
        SupervisorChannel(channel).send(WorkerMessage("failed", text=str(error)))
        sys.exit(2)
    finally:
        drain_output()


class Supervisor:
    """Keeps `count` workers running."""

    def __init__(self, count: int, work: Work, watch: SetupWatch, metrics: Metrics) -> None:
        self.has_lost_records = False
        self._work = work
        self._watch = watch
        self._metrics = metrics
        self._workers: list[_Worker] = []
        self._vacant = [0.0] * count  # when to start each missing worker
        self._retired: Samples = {}
        self._scrapers: list[_Worker] = []
        self._scrape_deadline = 0.0
        self._started = self._stopping = False
        self._selector = selectors.PollSelector()

    def run(self, on_ready: Callable[[], None], listeners: Sequence[socket.socket]) -> None:
        """Runs until SIGTERM or SIGINT. Raises `UserError` if the workers cannot start."""
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, lambda *_: setattr(self, "_stopping", True))
        next_poll = 0.0
        try:
            while not self._stopping:
                self._fill_vacancies()
                for key, _ in self._selector.select(POLL_S):
                    self._receive_from(key.data)
                self._answer_scrapers()
                if not (self._started or self._vacant) and all(worker.ready for worker in self._workers):
                    self._started = True
                    on_ready()
                if time.monotonic() >= next_poll:
                    next_poll = time.monotonic() + POLL_S
                    if self._watch.poll():
                        self._broadcast(WorkerMessage("reload", text=self._watch.setup.ids))
        finally:
            for listener in listeners:
                listener.close()
            self._stop_all()

    def _fill_vacancies(self) -> None:
        for due in list(self._vacant):
            if time.monotonic() >= due:
                self._vacant.remove(due)
                worker = _Worker(self._work, self._watch.setup, [w.channel.socket for w in self._workers])
                self._workers.append(worker)
                self._selector.register(worker.channel.socket, selectors.EVENT_READ, worker)

    def _broadcast(self, message: WorkerMessage) -> None:
        for worker in self._workers:
            worker.channel.send(message)

    def _receive_from(self, worker: _Worker) -> None:
        messages = worker.channel.receive()
        if messages is None:
            self._retire(worker)
        for message in messages or ():
            if message.kind == "failed":
                if self._stopping:
                    continue
                if not self._started:
                    raise UserError(message.text)
                log.error("a worker cannot start: %s", message.text)
            elif message.kind == "scrape":
                if not self._scrapers:  # or a run of scrapes would put off the first one's answer for ever
                    self._scrape_deadline = time.monotonic() + _REPORT_WAIT_S
                self._scrapers.append(worker)
                for asked in self._workers:
                    asked.owes_report = asked.ready
                self._broadcast(WorkerMessage("report"))
            else:
                worker.ready, worker.samples = True, message.samples
                worker.owes_report &= message.kind != "report"

    def _answer_scrapers(self) -> None:
        waiting = any(worker.owes_report for worker in self._workers) and time.monotonic() < self._scrape_deadline
        if self._scrapers and not waiting:
            totals = added_up([self._metrics.samples, self._retired, *(worker.samples for worker in self._workers)])
            for worker in self._scrapers:
                worker.channel.send(WorkerMessage("scrape", totals))
            self._scrapers.clear()

    def _retire(self, worker: _Worker) -> None:
        self._selector.unregister(worker.channel.socket)
        self._workers.remove(worker)
        worker.channel.socket.close()
        worker.process.join(_REPORT_WAIT_S)
        worker.process.kill()
        self.has_lost_records |= worker.process.exitcode == 1 or has_lost_records(worker.samples)
        if self._stopping:
            return
        if not self._started:
            raise UserError(f"a worker ended before it was ready (exit status {worker.process.exitcode})")
        log.error("worker %d ended (exit status %s); starting another", worker.process.pid, worker.process.exitcode)
        self._metrics.count("worker_restarts_total")
        self._retired = added_up([self._retired, worker.samples], gauges=False)
        self._vacant.append(time.monotonic() + (0 if worker.ready else _RESTART_PAUSE_S))

    def _stop_all(self) -> None:
        for worker in self._workers:
            with suppress(OSError):
                worker.channel.socket.shutdown(socket.SHUT_WR)  # a worker stops when its channel does
            if not worker.ready:  # it is not listening to its channel yet
                worker.process.terminate()
        for worker in self._workers:
            worker.channel.socket.settimeout(_SILENCE_S)
            while worker.channel.receive() is not None:
                pass
            worker.process.join(_SILENCE_S)
            worker.process.kill()
            self.has_lost_records |= worker.ready and worker.process.exitcode not in (
                0,
                -signal.SIGTERM,
                -signal.SIGINT,
            )
