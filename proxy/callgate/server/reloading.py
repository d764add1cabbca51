"""Reloads the config and each policy when its files change. A broken file leaves the old one in force."""

import logging
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from callgate.core.errors import UserError
from callgate.server.metrics import Metrics
from callgate.server.setup import SetupLoader

log = logging.getLogger("callgate")

# Polling also sees the symbolic-link swap by which Kubernetes updates a ConfigMap, which inotify misses.
POLL_S = 0.2


class _Files:
    """Tells when some files have changed since they were read."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.is_asked = False  # to be read again, changed or not
        self._read: dict[Path, tuple[int, ...] | None] = {}
        self.watch(paths)

    def watch(self, paths: Iterable[Path]) -> None:
        self._read = self._last_seen = {path: self._read.get(path) or _state(path) for path in paths}

    def are_due(self) -> bool:
        """True once for each change. A file must look the same twice: half of one can be a valid, weaker policy."""
        before, self._last_seen = self._last_seen, {path: _state(path) for path in self._read}
        if self._last_seen != before or (before == self._read and not self.is_asked):
            return False
        self.is_asked, self._read = False, before
        return True


class SetupWatch:
    """Holds the setup in force. Each agent's policy reloads by itself, so a broken one holds up no other."""

    def __init__(self, loader: SetupLoader, metrics: Metrics) -> None:
        self._loader = loader
        self._metrics = metrics
        self.setup = loader.load(loader.load_config(), {})
        document = self.setup.config.document
        self._config_paths = [document.path] if document else []
        self._config_files = _Files(self._config_paths)
        self._policy_files: dict[str, _Files] = {}
        self._metrics.set("config_stale", 0)
        for name in self.setup.agents:
            self._adopt_policy(name)

    def request_reload(self) -> None:
        self._config_files.is_asked = bool(self._config_paths)
        for files in self._policy_files.values():
            files.is_asked = True

    def poll(self) -> bool:
        """Whether `setup` is a new one."""
        before = self.setup
        if self._config_files.are_due():
            self._reload_config()
        for name, files in self._policy_files.items():
            if files.are_due():
                self._reload_policy(name)
        return self.setup is not before

    def _reload_config(self) -> None:
        """Reloads the config. All of an edit takes effect, or none of it."""
        old, named = self.setup.agents, []
        try:
            config = self._loader.load_config()
            named = [Path(agent.policy) for agent in config.agents.values() if agent.policy]
            self.setup = self._loader.load(config, old)
        except UserError as error:
            log.error("config not reloaded, and the one before stays in force: %s", error)
            self._metrics.set("config_stale", 1)
            self._config_files.watch([*self._config_paths, *named])  # the fault may be in a policy that it adds
            return
        self._config_files.watch(self._config_paths)
        for name in old.keys() - self.setup.agents.keys():
            del self._policy_files[name]
            for gauge in ("policy_info", "policy_stale"):
                self._metrics.unset(gauge, name)
        for name, agent in self.setup.agents.items():
            if name not in old or agent.policy is not old[name].policy:
                self._adopt_policy(name)
        self._metrics.set("config_stale", 0)
        log.info("config reloaded, with the agents: %s", ", ".join(config.agents) or "none")

    def _reload_policy(self, name: str) -> None:
        agent, whose = self.setup.agents[name], f" of {name}" if name else ""
        try:
            policy = self._loader.load_policy(agent.config.policy)
        except UserError as error:
            log.error("policy%s not reloaded, and %s stays in force: %s", whose, agent.policy.stamp.id, error)
            self._metrics.count("policy_reloads_total", "failed", name)
            self._metrics.set("policy_stale", 1, name)
            return
        self.setup = replace(self.setup, agents={**self.setup.agents, name: replace(agent, policy=policy)})
        log.info("policy%s reloaded: %s (%s), %s", whose, policy.stamp.name, policy.stamp.id, policy.mode)
        self._metrics.count("policy_reloads_total", "ok", name)
        self._adopt_policy(name)

    def _adopt_policy(self, name: str) -> None:
        policy = self.setup.agents[name].policy
        stamp = policy.stamp
        self._policy_files.setdefault(name, _Files(())).watch(policy.files)
        self._metrics.unset("policy_info", name)
        self._metrics.set("policy_info", 1, stamp.id, stamp.name, stamp.mode, name)
        self._metrics.set("policy_stale", 0, name)
        if policy.disarmed:
            log.warning("--mode observe disarms %s: calls to its protected tools are not stopped", stamp.name)


def _state(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino
