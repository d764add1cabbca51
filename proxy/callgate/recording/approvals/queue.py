"""A proxy's side of the approvals: it adds them, and one poll wakes whichever exchanges have an answer.

The same poll keeps the keys of the held replies in memory, so a request that is no retry costs no query.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from callgate.core.approvals import Approval, HeldReply, Question, QueueError, Requester
from callgate.core.errors import UserError
from callgate.core.exchanges import PolicyStamp
from callgate.core.http import HttpRequest
from callgate.core.linking import is_retry
from callgate.recording.approvals import table
from callgate.recording.approvals.connection import ThreadedConnection
from callgate.recording.approvals.holding import RetryKey
from callgate.recording.engines.interface import Engine
from callgate.recording.privacy.kept import as_kept, as_shown

_POLL_S = 0.05
_POLL_S_A_HOLD = 0.0002  # a longer list is read less often: every 0.45 s at the most that one agent may have pending
_OUTAGE_POLL_S = 0.5
_IDLE_POLL_S = 0.5  # with nothing held, it only has to notice another proxy's question before a retry comes
_QUERY_WAIT_S = 15.0  # a burst of questions queues up behind one connection
_BRIEF_WAIT_S = 2.0  # for what a request can do without
# A client whose proxy was killed is still listed as waiting. Each newer one has this long to collect an answer.
_TURN_S = 0.6
_DOWN = "the recording is down, and an operator is asked through it"

log = logging.getLogger("callgate")


class Listener(Protocol):
    """Is told what the queue sees."""

    def on_asked(self, approval: Approval, notify_url_env: str | None) -> None:
        """A new question, as the recording keeps it."""

    def on_ended(self, whom: str, status: str, wait_s: float, agent: str) -> None:
        """Each approval's end is told once, to one of the proxies that share the recording."""

    def on_pending(self, count: int) -> None:
        """How many are pending in the whole recording."""


class RecordedApprovals:
    """The `ApprovalQueue` of a recording. It has no thread, connection or poll until it is first used."""

    def __init__(self, target: str, listener: Listener, credentials: tuple[str, ...] = ()) -> None:
        self._target = target
        self._listener = listener
        self._credentials = credentials  # the proxy's own
        self._opened: ThreadedConnection | None = None
        self._polling: asyncio.Task[None] | None = None
        self._has_polled = asyncio.Event()
        self._has_waiter = asyncio.Event()
        self._is_up = True
        self._secret = b""
        self._held_keys: set[str] = set()
        self._held_sizes: set[int] = set()  # of their requests' bodies, which spares most requests the hashing
        self._waiters: dict[asyncio.Event, str] = {}  # each with its approval's id

    @property
    def _db(self) -> ThreadedConnection:
        self._opened = self._opened or ThreadedConnection(self._target)
        return self._opened

    async def start(self) -> None:
        """Starts to poll, and waits briefly to learn what was held before this process began."""
        self._polling = self._polling or asyncio.create_task(self._poll())
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_polled.wait(), _BRIEF_WAIT_S)
        self._has_polled.set()

    async def close(self) -> None:
        if self._polling:
            self._polling.cancel()
        if self._opened:
            await self._opened.close(_BRIEF_WAIT_S)

    async def find(self, requester: Requester) -> HeldReply | None:
        if not self._has_polled.is_set():
            await self.start()
        # Another proxy may have added one since the last poll. If this misses it, `ask` does not.
        is_declared = is_retry(requester.http.headers)
        if not (self._is_up and self._secret and (is_declared or len(requester.http.body) in self._held_sizes)):
            return None
        key = RetryKey(requester, self._secret)
        if is_declared or key.name in self._held_keys:
            wait_s = _QUERY_WAIT_S if key.name in self._held_keys else _BRIEF_WAIT_S
            with suppress(UserError, QueueError):
                data = await self._db.run(lambda engine: table.held_reply(engine, key.name), wait_s)
                return key.decrypt(data) if data else None
        return None

    async def ask(
        self, approval: Approval, requester: Requester, held: HeldReply, policy: PolicyStamp, notify_url_env: str | None
    ) -> HeldReply:
        loop = asyncio.get_running_loop()

        def add(engine: Engine) -> HeldReply:
            key = RetryKey(requester, self._secret_of(engine))
            real = as_shown(approval.question, requester.http, self._credentials)
            kept = replace(approval, question=self._kept(engine, approval.question, requester.http, policy)[0])
            twin = table.add_pending(engine, kept, real, key.name, key.body_bytes, key.encrypt(held), policy.redact)
            # Not after the `await`: the question stands even if its client has just left.
            loop.call_soon_threadsafe(self._note_held, key, None if twin else kept, notify_url_env)
            return key.decrypt(twin) if twin else held

        try:
            return await self._db.run(add, _QUERY_WAIT_S)
        except UserError as error:
            log.error("an operator could not be asked: %s", error)
            raise QueueError(_DOWN) from None

    def _note_held(self, key: RetryKey, added: Approval | None, notify_url_env: str | None) -> None:
        self._held_keys.add(key.name)
        self._held_sizes.add(key.body_bytes)
        if added:
            self._listener.on_asked(added, notify_url_env)

    async def wait(self, held: HeldReply, exchange_id: str, arrived_at: float) -> Approval | None:
        waiter = (held.approval_id, exchange_id, arrived_at)
        news, has_joined, answered_at = asyncio.Event(), False, None
        self._waiters[news] = held.approval_id
        self._has_waiter.set()
        try:
            async with asyncio.timeout(held.expires_at + table.COLLECTING_S - time.time()):
                while True:
                    try:
                        if not has_joined:
                            await self._db.run(lambda engine: table.join(engine, *waiter), _QUERY_WAIT_S)
                            has_joined = True
                        await news.wait()
                        news.clear()
                        approval = await self._collect(waiter, answered_at)
                    except UserError:
                        await asyncio.sleep(_OUTAGE_POLL_S)
                        continue
                    if not approval or approval.status == "expired" or approval.collected_by:
                        return approval
                    if approval.status != "pending":
                        answered_at = answered_at or time.monotonic()
        except TimeoutError:
            return None
        finally:
            del self._waiters[news]

    async def _collect(self, waiter: tuple[str, str, float], answered_at: float | None) -> Approval | None:
        passing = int((time.monotonic() - answered_at) / _TURN_S) if answered_at else 0
        return await self._db.run(lambda engine: table.collect(engine, *waiter, passing), _QUERY_WAIT_S)

    def leave(self, approval_id: str, exchange_id: str, *, is_served: bool) -> None:
        self._db.submit(partial(table.leave, approval_id=approval_id, exchange_id=exchange_id, is_served=is_served))

    async def record(self, approval: Approval, request: HttpRequest, policy: PolicyStamp) -> bool:
        def add(engine: Engine) -> None:
            question, reason = self._kept(engine, approval.question, request, policy, approval.answer_reason)
            table.add_answered(engine, replace(approval, question=question, answer_reason=reason))

        self._listener.on_ended(approval.whom, approval.status, approval.wait_s or 0.0, approval.agent)
        try:
            await self._db.run(add, _BRIEF_WAIT_S)
        except UserError as error:
            log.warning("the answer of an %s may not be on record: %s", approval.whom, error)
            return False
        return True

    def _kept(
        self, engine: Engine, question: Question, request: HttpRequest, policy: PolicyStamp, answer_reason: str = ""
    ) -> tuple[Question, str]:
        secret: Callable[[], bytes] = partial(self._secret_of, engine)
        return as_kept(question, answer_reason, request, self._credentials, policy, secret)

    def _secret_of(self, engine: Engine) -> bytes:
        self._secret = self._secret or engine.secret()
        return self._secret

    async def _poll(self) -> None:
        while True:
            try:
                holds, ended = await self._db.run(self._look, _QUERY_WAIT_S)
            except Exception as error:  # whatever it was, the next answer must still be seen
                if self._is_up:
                    log.error("approvals cannot be read, so no operator's answer can be heard: %s", error)
                self._is_up, pause_s = False, _OUTAGE_POLL_S
            else:
                self._is_up, pause_s = True, _POLL_S + _POLL_S_A_HOLD * len(holds)
                self._take(holds, ended)
            self._has_polled.set()
            await asyncio.sleep(pause_s)
            if self._is_up and not (self._held_keys or self._waiters):
                self._has_waiter.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_IDLE_POLL_S):
                        await self._has_waiter.wait()

    def _look(self, engine: Engine) -> tuple[list[table.Hold], list[tuple[str, float, str]]]:
        if not self._is_up:
            self._secret = b""  # it may be another database now
        self._secret_of(engine)
        holds, now = table.holds(engine), time.time()
        return holds, table.sweep(engine) if any(hold.is_due(now) for hold in holds) else []

    def _take(self, holds: list[table.Hold], ended: list[tuple[str, float, str]]) -> None:
        self._held_keys = {hold.retry_key for hold in holds}
        self._held_sizes = {hold.body_bytes for hold in holds}
        now = time.time()
        pending = {hold.id for hold in holds if hold.status == "pending" and hold.expires_at > now}
        self._listener.on_pending(len(pending))
        for status, wait_s, agent in ended:
            self._listener.on_ended("operator", status, wait_s, agent)
        for news, approval_id in self._waiters.items():
            if approval_id not in pending:
                news.set()
