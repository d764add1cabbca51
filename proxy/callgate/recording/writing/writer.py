"""The writer process: takes records from the recorder, writes them in batches, and reports what became of them."""

import atexit
import gc
import math
import os
import select
import signal
import socket
import sys
import threading
import time
from contextlib import suppress

import msgspec

from callgate.core.errors import UserError
from callgate.core.exchanges import PastTurn
from callgate.recording import rollups, wire
from callgate.recording.engines import connect
from callgate.recording.engines.interface import BusyError, Engine, StoreError
from callgate.recording.loading import chain
from callgate.recording.pruning import prune_by_age
from callgate.recording.writing.batch import Batch

# With the recorder's own delay, this is what a kill can cost.
_BATCH_S = 0.3
_BATCH_BYTES = 4 << 20  # larger transactions cost a little less, but both processes hold a batch in memory
_LOCK_WAIT_S = 0.5
# A lock that is held for less than this is no outage.
_PATIENCE_S = 2.0
_RETRY_S = 0.5
# In an outage, records are held for this long or up to this size, whichever ends first.
_HOLD_S = 10.0
_HOLD_BYTES = 12 << 20
_LAST_WAIT_S = 5.0
_ROLLUP_CHECK_S = 60.0  # for rollups that a late change has undone, or that another writer left
_TICK_S = 0.1  # of processor time

_SUBMISSION = msgspec.msgpack.Decoder(wire.Submission)


def receive(channel: socket.socket) -> bytes:
    """The next message. Raises `EOFError` once the recorder has closed or died."""
    return _exactly(channel, *wire.LENGTH.unpack(_exactly(channel, wire.LENGTH.size)))


def _exactly(channel: socket.socket, size: int) -> bytes:
    data = b""
    with suppress(ConnectionError):
        while len(data) < size and (more := channel.recv(size - len(data), socket.MSG_WAITALL)):
            data += more
    if len(data) < size:
        raise EOFError
    return data


def send(channel: socket.socket, report: wire.WriterReport) -> None:
    with suppress(ConnectionError):
        channel.sendall(b"".join(wire.frame(report)))


class Writer:
    """Writes what arrives on one channel. In an outage it holds each record for `hold_s`."""

    def __init__(
        self, channel: socket.socket, settings: wire.WriterSettings, engine: Engine | None, hold_s: float
    ) -> None:
        self._channel = channel
        self._target = settings.target
        self._engine = engine
        self._hold_s = hold_s
        self._batch = Batch(settings.credentials)
        self._next: wire.Submission | None = None  # whose records are still to be read
        self._arrivals: list[float] = []  # of the records that have not been reported on
        self._recalls: list[tuple[int, str, str]] = []
        self._durable = False
        self._due: float | None = None
        self._failing_since: float | None = None
        self._outage = ""
        self._rolled_up = (0, -math.inf)  # the last block and the time, when none was missing

    def run(self, *, rolls_up: bool = False) -> None:
        while True:
            if rolls_up:
                self._roll_up()
            if not self._gather():
                break
            self._write(_LOCK_WAIT_S)
        if len(self._batch):
            self._write(_LAST_WAIT_S)
            self._batch.drop(len(self._batch))
            self._report([])
        if self._engine:
            self._engine.close()

    def _roll_up(self) -> None:
        """Makes one missing rollup, and more for as long as no record waits."""
        # A block's last exchanges may yet be replaced by their final forms.
        block, now = max(self._batch.last_seq - rollups.BLOCK // 8, 0) // rollups.BLOCK, time.monotonic()
        is_due = block != self._rolled_up[0] or now - self._rolled_up[1] > _ROLLUP_CHECK_S
        if not (is_due and self._engine) or self._failing_since is not None:
            return
        with suppress(Exception):  # readers can do without, and the next write reports a database in trouble
            for _ in rollups.make(self._engine, wait_s=_LOCK_WAIT_S):
                if self._next or select.select([self._channel], [], [], 0)[0]:
                    return
        self._rolled_up = block, now

    def _gather(self) -> bool:
        """Reads until a write is due and nothing more is at hand. False if the recorder is gone."""
        room = self._batch.size_bytes + _BATCH_BYTES
        while self._batch.size_bytes < room:
            wait_s = None if self._due is None else self._due - time.monotonic()
            if wait_s is not None and wait_s < -_BATCH_S:
                break
            if not (self._next or select.select([self._channel], [], [], wait_s and max(wait_s, 0))[0]):
                break
            try:
                self._next = self._next or _SUBMISSION.decode(receive(self._channel))
                is_awaited = (self._durable or self._recalls) and self._failing_since is None
                if is_awaited and sum(map(sum, self._next.sizes_bytes)) > wire.BULK_BYTES:
                    break
                self._accept(self._next)
            except EOFError:
                return False
            self._next = None
        return True

    def _accept(self, submission: wire.Submission) -> None:
        data = memoryview(_exactly(self._channel, sum(size for size, _ in submission.sizes_bytes)))
        start, now = 0, time.monotonic()
        for size, body_size in submission.sizes_bytes:
            body = _exactly(self._channel, body_size) if body_size else b""
            self._batch.add(wire.WireRecord(data[start : start + size], body))
            self._arrivals.append(now)
            start += size
        self._recalls += submission.recalls
        self._durable |= submission.durable
        due = now if submission.hurry and not self._outage else now + _BATCH_S
        self._due = due if self._due is None else min(self._due, due)

    def _write(self, wait_s: float) -> None:
        began = time.monotonic()
        try:
            chains = self._write_and_recall(wait_s)
        except UserError as error:
            self._fail(error, began)
            chains = [(ticket, [], 0.0) for ticket, *_ in self._recalls] if self._outage else []
        else:
            self._due, self._failing_since, self._outage, self._durable = None, None, "", False
        del self._recalls[: len(chains)]
        self._report(chains)

    def _write_and_recall(self, wait_s: float) -> list[tuple[int, list[PastTurn], float]]:
        """A connection that has lain idle may have been cut, which is no outage if a new one works."""
        if self._engine:
            try:
                return self._use(self._engine, wait_s)
            except BusyError:
                raise
            except StoreError:
                self._engine.close()
                self._engine = None
        self._engine = connect(self._target, "create")
        self._batch.reconnected()
        return self._use(self._engine, wait_s)

    def _use(self, engine: Engine, wait_s: float) -> list[tuple[int, list[PastTurn], float]]:
        if self._outage:
            self._batch.write_first(engine, wait_s=wait_s)
        if len(self._batch) or self._failing_since is not None:
            self._batch.write(engine, wait_s=wait_s, durable=self._durable)
        return [(ticket, *chain(engine, key, agent)) for ticket, key, agent in self._recalls]

    def _fail(self, error: UserError, began: float) -> None:
        now = time.monotonic()
        self._failing_since = self._failing_since or began
        if isinstance(error, BusyError) and not self._outage and now - self._failing_since < _PATIENCE_S:
            self._due = now
            return
        self._outage, self._due = str(error), now + _RETRY_S
        waiting = self._arrivals[len(self._arrivals) - len(self._batch) :]
        self._batch.drop(sum(arrival < now - self._hold_s for arrival in waiting))
        while self._batch.size_bytes > _HOLD_BYTES:
            self._batch.drop(len(self._batch) // 8 + 1)

    def _report(self, chains: list[tuple[int, list[PastTurn], float]]) -> None:
        batch = self._batch
        settled = len(self._arrivals) - len(batch)
        send(
            self._channel,
            wire.WriterReport(not self._outage, self._outage, settled, batch.lost, batch.complaint, chains),
        )
        del self._arrivals[:settled]
        batch.lost, batch.complaint = 0, ""


def _tick_while_working(ticks: int) -> None:
    """Has a byte written for each `_TICK_S` of work. That needs no Python code to run, so it goes on within a regex."""
    signal.signal(signal.SIGVTALRM, lambda *_: None)
    signal.siginterrupt(signal.SIGVTALRM, False)
    signal.set_wakeup_fd(ticks, warn_on_full_buffer=False)
    signal.setitimer(signal.ITIMER_VIRTUAL, _TICK_S, _TICK_S)
    atexit.register(signal.setitimer, signal.ITIMER_VIRTUAL, 0)


def main(channel_fd: int, urgent_fd: int, ticks_fd: int) -> None:
    """The writer's process, which ends when its channel does. Urgent records have a thread of their own."""
    channel, urgent = socket.socket(fileno=channel_fd), socket.socket(fileno=urgent_fd)
    os.set_blocking(ticks_fd, False)
    try:
        settings = msgspec.msgpack.decode(receive(channel), type=wire.WriterSettings)
    except EOFError:
        return
    try:
        engine = connect(settings.target, "create")
    except UserError as error:
        send(channel, wire.WriterReport(up=False, reason=str(error)))
        return
    send(channel, wire.WriterReport(up=True))
    if settings.keep_s is not None:
        threading.Thread(target=prune_by_age, args=(settings.target, settings.keep_s), daemon=True).start()
    wire.keep_freed_memory()
    # A batch is many small objects that die together and form no cycles.
    gc.freeze()
    gc.set_threshold(50_000)
    _tick_while_working(ticks_fd)
    sys.setswitchinterval(0.001)  # the urgent thread waits this long after each statement
    threading.Thread(target=Writer(urgent, settings, None, hold_s=0).run, daemon=True).start()
    Writer(channel, settings, engine, _HOLD_S).run(rolls_up=True)
