"""Several workers behind one port. Their supervisor replaces the dead, reloads the policy and adds up the metrics.

The supervisor has no event loop and no threads, so it can fork. That is how a replacement gets the policy in force
even while the policy's file is broken.
"""

import logging
import multiprocessing
import selectors
import signal
import socket
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeAlias

from callgate.core.errors import UserError
from callgate.guard.policy import Policy
from callgate.server.channel import Line, Note
from callgate.server.metrics import Metrics, Samples, added_up
from callgate.server.reloading import POLL_S, PolicyWatch

log = logging.getLogger("callgate")

# Runs one worker until it is told to stop, given the policy and its end of the line to the supervisor.
Work: TypeAlias = Callable[[Policy, socket.socket], None]

_REPORT_WAIT_S = 1.0  # then a busy worker counts with its last report
_RESTART_PAUSE_S = 2.0  # after a worker that never became ready
_DRAIN_S = 15.0  # beyond the grace period, for the recording


class _Worker:
    def __init__(self, work: Work, policy: Policy, inherited: Sequence[socket.socket]) -> None:
        self.ready = False
        self.owes_report = False
        self.samples: Samples = {}
        ours, theirs = socket.socketpair()
        arguments = (work, policy, theirs, [ours, *inherited])
        self.process = multiprocessing.get_context("fork").Process(target=_run, args=arguments)
        self.process.start()
        theirs.close()
        self.line = Line(ours)


def _run(work: Work, policy: Policy, line: socket.socket, not_ours: Sequence[socket.socket]) -> None:
    for other in not_ours:  # or a worker would keep the others from seeing the supervisor die
        other.close()
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.SIG_DFL)
    try:
        work(policy, line)
    except UserError as error:
        Line(line).send(Note("failed", text=str(error)))
        sys.exit(2)


class Supervisor:
    def __init__(self, count: int, work: Work, watch: PolicyWatch, metrics: Metrics) -> None:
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

    def run(self, on_ready: Callable[[], None], listeners: Sequence[socket.socket], grace_s: float) -> None:
        """Until SIGTERM or SIGINT. Raises `UserError` if the workers cannot start."""
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, lambda *_: setattr(self, "_stopping", True))
        next_poll = 0.0
        try:
            while not self._stopping:
                self._fill_vacancies()
                for key, _ in self._selector.select(POLL_S):
                    self._hear(key.data)
                self._answer_scrapers()
                if not (self._started or self._vacant) and all(worker.ready for worker in self._workers):
                    self._started = True
                    on_ready()
                if time.monotonic() >= next_poll:
                    next_poll = time.monotonic() + POLL_S
                    if self._watch.poll():
                        self._tell_all(Note("reload", text=self._watch.policy.stamp.id))
        finally:
            for listener in listeners:
                listener.close()
            self._stop_all(grace_s + _DRAIN_S)

    def _fill_vacancies(self) -> None:
        for due in list(self._vacant):
            if time.monotonic() >= due:
                self._vacant.remove(due)
                worker = _Worker(self._work, self._watch.policy, [w.line.socket for w in self._workers])
                self._workers.append(worker)
                self._selector.register(worker.line.socket, selectors.EVENT_READ, worker)

    def _tell_all(self, note: Note) -> None:
        for worker in self._workers:
            worker.line.send(note)

    def _hear(self, worker: _Worker) -> None:
        notes = worker.line.receive()
        if notes is None:
            self._retire(worker)
        for note in notes or ():
            if note.kind == "failed":
                if not self._started:
                    raise UserError(note.text)
                log.error("a worker cannot start: %s", note.text)
            elif note.kind == "scrape":
                if not self._scrapers:  # or a run of scrapes would put off the first one's answer for ever
                    self._scrape_deadline = time.monotonic() + _REPORT_WAIT_S
                self._scrapers.append(worker)
                for asked in self._workers:
                    asked.owes_report = asked.ready
                self._tell_all(Note("report"))
            else:
                worker.ready, worker.samples = True, note.samples
                worker.owes_report &= note.kind != "report"

    def _answer_scrapers(self) -> None:
        waiting = any(worker.owes_report for worker in self._workers) and time.monotonic() < self._scrape_deadline
        if self._scrapers and not waiting:
            totals = added_up([self._metrics.samples, self._retired, *(worker.samples for worker in self._workers)])
            for worker in self._scrapers:
                worker.line.send(Note("scrape", totals))
            self._scrapers.clear()

    def _retire(self, worker: _Worker) -> None:
        self._selector.unregister(worker.line.socket)
        self._workers.remove(worker)
        worker.line.socket.close()
        worker.process.join(_REPORT_WAIT_S)
        worker.process.kill()
        if self._stopping:
            return
        if not self._started:
            raise UserError(f"a worker ended before it was ready (exit status {worker.process.exitcode})")
        log.error("worker %d ended (exit status %s); starting another", worker.process.pid, worker.process.exitcode)
        self._metrics.count("worker_restarts_total")
        self._retired = added_up([self._retired, worker.samples], gauges=False)
        self._vacant.append(time.monotonic() + (0 if worker.ready else _RESTART_PAUSE_S))

    def _stop_all(self, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        for worker in self._workers:
            with suppress(OSError):
                worker.line.socket.close()  # a worker stops when its line does
        for worker in self._workers:
            worker.process.join(max(deadline - time.monotonic(), 0))
            worker.process.kill()
