"""The proxy's side of the recording: a queue that is bounded in bytes, in front of a writer process.

A record stays in the queue until the writer has settled it, so a writer that dies takes nothing with it.
"""

import asyncio
import itertools
import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Self

from callgate.core.errors import UserError
from callgate.core.exchanges import Exchange, PastTurn, Trial
from callgate.core.strictjson import well_formed
from callgate.recording import wire
from callgate.recording.process import WriterProcess

QUEUE_BYTES = 16 << 20
_SUBMISSION_S = 0.1
_SUBMISSION_BYTES = 512 << 10
# A gap before a stateful turn of this age will not close.
_LONG_PAST_S = 5.0
# A writer that has records, and neither reports nor uses the processor for this long, is down.
_SILENCE_S = 10.0
# After this long without a report it is replaced even if it is busy: a `redact` pattern may never finish.
_STUCK_S = 60.0
# Records that this many writers in a row have died on may be what kills them.
_DEATHS = 3
# Another replica's record takes up to half a second to land.
_LANDING_S = 0.8

log = logging.getLogger(__name__)


class Recorder:
    """Hands exchanges to the writer. `up` is false in an outage, and `lost` counts the records given up."""

    def __init__(
        self,
        settings: wire.WriterSettings,
        process: WriterProcess,
        on_lost: Callable[[int], None] | None,
        on_state: Callable[[bool, str], None] | None,
    ) -> None:
        self.up = True
        self.lost = 0
        self._settings = settings
        self._process: WriterProcess | None = process
        self._on_lost = on_lost
        self._on_state = on_state
        self._loop = asyncio.get_running_loop()
        self._sent: deque[wire.WireRecord] = deque()
        self._unsent: list[wire.WireRecord] = []
        self._unsent_bytes = self._queued_bytes = 0
        self._bulk_bytes = 0  # the part of `_queued_bytes` that is in large records
        self._settled = self._deaths = 0
        self._heard_at = self._worked_at = self._loop.time()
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
        credentials: Sequence[str] = (),
        on_lost: Callable[[int], None] | None = None,
        on_state: Callable[[bool, str], None] | None = None,
    ) -> Self:
        """Starts the writer. Raises `UserError` if the database will not do.

        `credentials` are the proxy's own, to be removed wherever a reply repeats them. `on_state` gets `up` and the
        reason whenever `up` changes.
        """
        wire.keep_freed_memory()
        settings = wire.WriterSettings(str(target), keep_s, tuple(credentials))
        return cls(settings, await WriterProcess.start(settings), on_lost, on_state)

    @property
    def writer_pid(self) -> int | None:
        return self._process.pid if self._process else None

    async def record(self, entry: Exchange | Trial) -> None:
        if not ((record := self._encode(entry)) and self._queue(record)):
            return
        # A provider-side conversation's key does not tell another replica that a turn is missing.
        handover = entry.handover if isinstance(entry, Exchange) else None
        if (handover and handover.key == handover.parent) or self._queued_bytes > QUEUE_BYTES:
            self._send(hurry=True)
        elif self._unsent_bytes >= _SUBMISSION_BYTES:
            self._send()
        elif not self._timer:
            self._timer = self._loop.call_later(_SUBMISSION_S, self._send)
        # Whoever sends bulk waits for it, and other clients do not.
        is_bulk = record.size_bytes > wire.BULK_BYTES
        while self.up and self._queued_bytes - (0 if is_bulk else self._bulk_bytes) > QUEUE_BYTES:
            await self._news.wait()

    async def commit(self, exchange: Exchange) -> bool:
        if not (self.up and (record := self._encode(exchange))):
            return False
        if self._process and self._queued_bytes > wire.BULK_BYTES >= len(record.data) and not self._closing:
            answer = self._process.overtake(record)
            answer.add_done_callback(lambda _: self._announce())
            return await self._until(answer.done, _STUCK_S) and answer.result()
        lost = self.lost
        if not self._queue(record):
            return False
        self._send(hurry=True, durable=True)
        return await self._drained() and self.lost == lost

    async def recall(self, key: str, agent: str = "") -> Sequence[PastTurn]:
        deadline = self._loop.time() + _LANDING_S
        pause_s = 0.02
        while True:
            turns, started_at = await self._ask(well_formed(key), agent)
            is_final = turns and (turns[0].handover.parent is None or time.time() - started_at > _LONG_PAST_S)
            if is_final or not self.up or self._loop.time() >= deadline:
                return turns
            await asyncio.sleep(pause_s)
            pause_s = min(pause_s * 2, 0.1)

    async def flush(self) -> None:
        """Waits until all that was recorded can be read, or the store is down."""
        self._send(hurry=True)
        await self._drained()

    async def close(self) -> None:
        """Waits for the writer for as long as it makes progress. What is left then counts as lost."""
        if self._closing:
            return
        self._closing = True
        self._send(hurry=True)
        if self._process:
            self._process.channel.finish()
        self._worked_at = self._loop.time()
        while not self._supervisor.done() and self._silence_s() <= _SILENCE_S:
            await asyncio.wait([self._supervisor], timeout=_SILENCE_S / 10)
        for task in (self._supervisor, self._watchdog):
            task.cancel()
        await asyncio.wait([self._supervisor, self._watchdog])
        self._drop_all()
        if self.lost:
            log.error("records lost since the start: %d", self.lost)

    def _encode(self, entry: Exchange | Trial) -> wire.WireRecord | None:
        try:
            return wire.write_record(entry)
        except (TypeError, ValueError) as error:
            log.warning("a record could not be stored (%s)", type(error).__name__)
            self._count_lost(1)
            return None

    def _queue(self, record: wire.WireRecord) -> bool:
        if self._closing or (not self.up and self._queued_bytes > QUEUE_BYTES):
            self._count_lost(1)
            return False
        self._unsent.append(record)
        self._unsent_bytes += record.size_bytes
        self._count_queued(record.size_bytes)
        return True

    def _count_queued(self, change_bytes: int) -> None:
        self._queued_bytes += change_bytes
        if abs(change_bytes) > wire.BULK_BYTES:
            self._bulk_bytes += change_bytes

    def _send(
        self, *, hurry: bool = False, durable: bool = False, recalls: Sequence[tuple[int, str, str]] = ()
    ) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._process:
            if not self._sent:
                self._heard_at = self._loop.time()
            sizes = [record.sizes_bytes for record in self._unsent]
            self._process.channel.send(wire.Submission(sizes, hurry, durable, list(recalls)), self._unsent)
            self._sent += self._unsent
            self._unsent, self._unsent_bytes = [], 0

    async def _ask(self, key: str, agent: str) -> tuple[list[PastTurn], float]:
        ticket = next(self._tickets)
        self._chains[ticket] = None
        try:
            if self.up:
                self._send(hurry=True, recalls=[(ticket, key, agent)])
                await self._until(lambda: self._chains[ticket] is not None, _STUCK_S)
            return self._chains[ticket] or ([], 0.0)
        finally:
            del self._chains[ticket]

    async def _drained(self) -> bool:
        goal = self._settled + len(self._sent) + len(self._unsent)
        return await self._until(lambda: self._settled >= goal, None)

    async def _until(self, done: Callable[[], bool], wait_s: float | None) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_s):
                while self.up and not done():
                    await self._news.wait()
        return done()

    async def _supervise(self) -> None:
        while process := self._process:
            try:
                while report := await process.channel.receive():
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
            self._process.channel.finish()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_SILENCE_S / 10)
            if self._process and self._sent:
                if self._silence_s() > _SILENCE_S:
                    self._set_state(False, "the recording's writer does not answer")
                if self._loop.time() - self._heard_at > _STUCK_S:
                    self._process.kill()

    def _silence_s(self) -> float:
        if self._process and self._process.has_worked():
            self._worked_at = self._loop.time()
        return self._loop.time() - max(self._heard_at, self._worked_at)

    def _take(self, report: wire.WriterReport) -> None:
        self._heard_at = self._loop.time()
        for _ in range(report.settled):
            self._count_queued(-self._sent.popleft().size_bytes)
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
        self._unsent, self._unsent_bytes, self._queued_bytes, self._bulk_bytes = [], 0, 0, 0
        self._settled += number
        self._count_lost(number)
        self._announce()

    def _count_lost(self, number: int) -> None:
        self.lost += number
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
