"""Reloads the policy when its files change. A broken file leaves the old policy in force."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from callgate.core.errors import UserError
from callgate.guard.policy import Policy
from callgate.pipeline.pipeline import Pipeline
from callgate.server.metrics import Metrics

log = logging.getLogger("callgate")

# Polling also sees the symbolic-link swap by which Kubernetes updates a ConfigMap, which inotify misses.
_POLL_S = 0.5
_SETTLE_S = 0.2  # a half-written file can be a valid but weaker policy


class Reloader:
    def __init__(self, pipeline: Pipeline, load: Callable[[], Policy], metrics: Metrics) -> None:
        self._pipeline = pipeline
        self._load = load
        self._metrics = metrics
        self._asked = asyncio.Event()
        self._seen = self._states()
        self._announce(pipeline.policy)

    def ask(self) -> None:
        self._asked.set()

    async def watch(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), _POLL_S)
            states = self._states()
            if self._asked.is_set() or states != self._seen:
                await asyncio.sleep(_SETTLE_S)
                if states == self._states():
                    self._asked.clear()
                    self._seen = states
                    await self._reload()

    def _states(self) -> dict[Path, tuple[int, ...] | None]:
        return {path: _state(path) for path in self._pipeline.policy.files}

    async def _reload(self) -> None:
        old = self._pipeline.policy
        try:
            # An editor that saves in place truncates first.
            if old.restrictive and (state := self._seen.get(old.files[0])) and state[0] == 0:
                raise UserError(f"{old.files[0]}: the file is empty; write `version: 1` if the defaults are meant")
            policy = await asyncio.to_thread(self._load)
        except UserError as error:
            log.error("policy not reloaded, and %s stays in force: %s", old.stamp.id, error)
            self._metrics.count("policy_reloads_total", "failed")
            self._metrics.set("policy_stale", 1)
            return
        self._pipeline.policy = policy
        self._seen = {path: self._seen.get(path) or _state(path) for path in policy.files}
        log.info("policy reloaded: %s (%s), %s", policy.stamp.name, policy.stamp.id, policy.mode)
        self._metrics.count("policy_reloads_total", "ok")
        self._announce(policy)

    def _announce(self, policy: Policy) -> None:
        self._metrics.set("policy_info", 1, policy.stamp.id, policy.stamp.name, policy.mode)
        self._metrics.set("policy_stale", 0)
        if policy.disarmed:
            log.warning("--mode observe disarms %s: calls to its protected tools are not stopped", policy.stamp.name)


def _state(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino
