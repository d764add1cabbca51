"""Reloads the policy when its files change. A broken file leaves the old policy in force."""

import logging
from collections.abc import Callable
from pathlib import Path

from callgate.core.errors import UserError
from callgate.guard.policy import Policy
from callgate.server.metrics import Metrics

log = logging.getLogger("callgate")

# Polling also sees the symbolic-link swap by which Kubernetes updates a ConfigMap, which inotify misses.
POLL_S = 0.2


class PolicyWatch:
    """Holds the policy in force, and loads it again when its files change or a reload is requested."""

    def __init__(self, load: Callable[[], Policy], metrics: Metrics) -> None:
        self.policy = load()
        self._load = load
        self._metrics = metrics
        self._asked = False
        self._loaded = self._last_seen = self._states()
        self._announce()

    def request_reload(self) -> None:
        self._asked = True

    def poll(self) -> bool:
        """Whether `policy` is a new one. A file must look the same twice: half of one can be a valid, weaker policy."""
        before, self._last_seen = self._last_seen, self._states()
        if self._last_seen != before or (before == self._loaded and not self._asked):
            return False
        self._asked, self._loaded = False, before
        try:
            self.policy = self._load()
        except UserError as error:
            log.error("policy not reloaded, and %s stays in force: %s", self.policy.stamp.id, error)
            self._metrics.count("policy_reloads_total", "failed", "")
            self._metrics.set("policy_stale", 1, "")
            return False
        self._loaded = self._last_seen = {path: before.get(path) or _state(path) for path in self.policy.files}
        log.info("policy reloaded: %s (%s), %s", self.policy.stamp.name, self.policy.stamp.id, self.policy.mode)
        self._metrics.count("policy_reloads_total", "ok", "")
        self._announce()
        return True

    def _states(self) -> dict[Path, tuple[int, ...] | None]:
        return {path: _state(path) for path in self.policy.files}

    def _announce(self) -> None:
        stamp = self.policy.stamp
        self._metrics.unset("policy_info", "")
        self._metrics.set("policy_info", 1, stamp.id, stamp.name, stamp.mode, "")
        self._metrics.set("policy_stale", 0, "")
        if self.policy.disarmed:
            log.warning("--mode observe disarms %s: calls to its protected tools are not stopped", stamp.name)


def _state(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino
