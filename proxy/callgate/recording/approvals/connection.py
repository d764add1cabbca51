"""A connection to the recording that an event loop can use: its work runs in order, on a thread of its own."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from callgate.core.errors import UserError
from callgate.recording.engines import connect
from callgate.recording.engines.interface import BusyError, Engine, StoreError

_T = TypeVar("_T")


class ThreadedConnection:
    """Opens the database when it is first needed, and again after a failure.

    The thread is a daemon, which an executor's is not: a database that hangs must not keep the process from ending.
    """

    def __init__(self, target: str) -> None:
        self._target = target
        self._engine: Engine | None = None
        self._jobs: SimpleQueue[tuple[Callable[[Engine], Any], Future[Any]] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="approvals", daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[Engine], _T]) -> Future[_T]:
        future: Future[_T] = Future()
        self._jobs.put((job, future))
        return future

    async def run(self, job: Callable[[Engine], _T], wait_s: float) -> _T:
        """The job's result. Raises `UserError` if the database fails or is too slow; the job may have run even so."""
        try:
            async with asyncio.timeout(wait_s):
                return await asyncio.wrap_future(self.submit(job))
        except TimeoutError:
            raise StoreError(f"the recording did not answer within {wait_s:g} s") from None

    async def close(self, wait_s: float) -> None:
        """Ends the thread once it has done the jobs that it has."""
        self._jobs.put(None)
        await asyncio.to_thread(self._thread.join, wait_s)

    def _work(self) -> None:
        for job, future in iter(self._jobs.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._attempt(job))
                except Exception as error:
                    future.set_exception(error)
        self._disconnect()

    def _attempt(self, job: Callable[[Engine], _T]) -> _T:
        self._engine = self._engine or connect(self._target, "write")
        try:
            return job(self._engine)
        except BusyError:
            raise
        except UserError:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        if self._engine:
            with suppress(Exception):
                self._engine.close()
        self._engine = None
