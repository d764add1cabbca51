"""The writer's loop: takes parcels, writes them in batches, and reports what became of them."""

import select
import socket
import time
from contextlib import suppress
from itertools import accumulate, pairwise

import msgspec

from callgate.core.errors import UserError
from callgate.core.exchanges import PastTurn
from callgate.recording import wire
from callgate.recording.chains import chain
from callgate.recording.engines import connect
from callgate.recording.engines.seam import BusyError, Engine, StoreError
from callgate.recording.writing.batch import Batch

# With the recorder's own delay, this is what a kill can cost.
_BATCH_S = 0.3
_BATCH_BYTES = 6 << 20
_LOCK_WAIT_S = 0.5
# A lock that is held for less than this is no outage.
_PATIENCE_S = 2.0
_RETRY_S = 0.5
# In an outage, records are held for this long or up to this size, whichever ends first.
HOLD_S = 10.0
_HOLD_BYTES = 16 << 20
_LAST_WAIT_S = 5.0

_PARCEL = msgspec.msgpack.Decoder(wire.Parcel)


def receive(channel: socket.socket) -> bytes | None:
    """The next message, or None once the recorder has closed or died."""
    head = _exactly(channel, wire.LENGTH.size)
    return head and _exactly(channel, *wire.LENGTH.unpack(head))


def _exactly(channel: socket.socket, size: int) -> bytes | None:
    data = b""
    with suppress(ConnectionError):
        while len(data) < size and (more := channel.recv(size - len(data), socket.MSG_WAITALL)):
            data += more
    return data if len(data) == size else None


def send(channel: socket.socket, report: wire.Report) -> None:
    with suppress(ConnectionError):
        channel.sendall(b"".join(wire.frame(report)))


class Writer:
    def __init__(self, channel: socket.socket, target: str, engine: Engine) -> None:
        self._channel = channel
        self._target = target
        self._engine: Engine | None = engine
        self._batch = Batch()
        self._arrivals: list[float] = []  # of the records that have not been reported on
        self._recalls: list[tuple[int, str]] = []
        self._durable = False
        self._due: float | None = None
        self._failing_since: float | None = None
        self._outage = ""

    def run(self) -> None:
        while self._gather():
            self._write(_LOCK_WAIT_S)
        if len(self._batch):
            self._write(_LAST_WAIT_S)
            self._batch.drop(len(self._batch))
            self._report([])
        if self._engine:
            self._engine.close()

    def _gather(self) -> bool:
        """Reads until a write is due and nothing more is at hand. False if the recorder is gone."""
        room = self._batch.size_bytes + _BATCH_BYTES
        while self._batch.size_bytes < room:
            wait_s = None if self._due is None else self._due - time.monotonic()
            if wait_s is not None and wait_s < -_BATCH_S:
                break
            if not select.select([self._channel], [], [], wait_s and max(wait_s, 0))[0]:
                break
            if (data := receive(self._channel)) is None:
                return False
            parcel = _PARCEL.decode(data)
            if (records := _exactly(self._channel, sum(parcel.sizes_bytes))) is None:
                return False
            self._accept(parcel, memoryview(records))
        return True

    def _accept(self, parcel: wire.Parcel, records: memoryview) -> None:
        now = time.monotonic()
        for start, end in pairwise(accumulate(parcel.sizes_bytes, initial=0)):
            self._batch.add(records[start:end])
        self._arrivals += [now] * len(parcel.sizes_bytes)
        self._recalls += parcel.recalls
        self._durable |= parcel.durable
        due = now if parcel.hurry and not self._outage else now + _BATCH_S
        self._due = due if self._due is None else min(self._due, due)

    def _write(self, wait_s: float) -> None:
        began = time.monotonic()
        try:
            chains = self._write_and_recall(wait_s)
        except UserError as error:
            self._fail(error, began)
            chains = [(ticket, [], 0.0) for ticket, _ in self._recalls] if self._outage else []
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
        return [(ticket, *chain(engine, key)) for ticket, key in self._recalls]

    def _fail(self, error: UserError, began: float) -> None:
        now = time.monotonic()
        self._failing_since = self._failing_since or began
        if isinstance(error, BusyError) and not self._outage and now - self._failing_since < _PATIENCE_S:
            self._due = now
            return
        self._outage, self._due = str(error), now + _RETRY_S
        waiting = self._arrivals[len(self._arrivals) - len(self._batch) :]
        self._batch.drop(sum(arrival < now - HOLD_S for arrival in waiting))
        while self._batch.size_bytes > _HOLD_BYTES:
            self._batch.drop(len(self._batch) // 8 + 1)

    def _report(self, chains: list[tuple[int, list[PastTurn], float]]) -> None:
        batch = self._batch
        settled = len(self._arrivals) - len(batch)
        send(self._channel, wire.Report(not self._outage, self._outage, settled, batch.lost, batch.complaint, chains))
        del self._arrivals[:settled]
        batch.lost, batch.complaint = 0, ""
