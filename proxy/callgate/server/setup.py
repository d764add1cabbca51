"""What a proxy serves: each agent with its upstream, policy and secrets, read from the flags and the config file."""

import os
import re
from collections.abc import Mapping

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.errors import UserError
from callgate.core.verdicts import Mode
from callgate.guard.loading import load_policy
from callgate.guard.policy import Policy
from callgate.server.config import AgentConfig, Config, load_config
from callgate.upstreams import check_upstream

_FITS_A_HEADER = re.compile(r"[!-~]+")


class Agent(Struct, frozen=True):
    """An agent as it is served: its entry, its loaded policy and its secrets."""

    config: AgentConfig
    policy: Policy
    token: str = ""
    key: str = ""  # the provider's


class Setup(Struct, frozen=True):
    """All that a reload can change."""

    config: Config
    agents: Mapping[str, Agent]  # the one that `--upstream` gives has the empty name

    @property
    def ids(self) -> str:
        """Tells another process which config and policies these are."""
        return strictjson.dumps([self.config.id, {name: agent.policy.stamp.id for name, agent in self.agents.items()}])


class SetupLoader(Struct, frozen=True):
    """Makes a `Setup` from the files as they are now. Its methods raise `UserError`."""

    config_file: str | None
    unnamed: AgentConfig | None  # from `--upstream` and `--policy`
    mode: Mode | None
    max_depth: int
    has_workers: bool = False

    def load_config(self) -> Config:
        return load_config(self.config_file) if self.config_file else Config()

    def load_policy(self, name: str | None) -> Policy:
        return load_policy(name, self.mode, max_depth=self.max_depth)

    def load(self, config: Config, known: Mapping[str, Agent]) -> Setup:
        """Loads each agent of a config. A `known` one keeps its policy, unless the config names another."""
        if config.document and not (config.agents or self.unnamed):
            raise config.document.error(("agents",), "there is nothing to serve; add `agents`, or give --upstream")
        agents = {name: self._agent(config, name, known.get(name)) for name in config.agents}
        if self.unnamed:
            agents[""] = known.get("") or Agent(self.unnamed, self.load_policy(self.unnamed.policy))
        return Setup(config, agents)

    def follow(self, old: Setup, ids: str) -> Setup:
        """The setup that has these `ids`. Only what has changed is read, since another file may be broken."""
        config_id, policy_ids = strictjson.loads(ids)
        config = old.config if config_id == old.config.id else self.load_config()
        same = {name: agent for name, agent in old.agents.items() if agent.policy.stamp.id == policy_ids.get(name)}
        if (setup := self.load(config, same)).ids != ids:
            raise UserError("a file has changed again")
        return setup

    def _agent(self, config: Config, name: str, known: Agent | None) -> Agent:
        given, document = config.agents[name], config.document
        assert document
        key = "upstream"
        try:
            if self.has_workers and given.upstream.startswith("replay:"):
                raise UserError("a replay keeps its counts in one process, so it needs --workers 1")
            if not (known and known.config.upstream == given.upstream):
                check_upstream(given.upstream)
            key = "policy"
            policy = known.policy if known and known.config.policy == given.policy else self.load_policy(given.policy)
            key = "token_env"
            token = _secret(given.token_env)
            key = "upstream_key_env"
            if (provider_key := _secret(given.upstream_key_env)) and provider_key == token:
                raise UserError("it has the same value as the token, so the agent holds the provider's key")
        except UserError as error:
            message = f"`{key}` of {name}: {str(error).removeprefix('--upstream').lstrip(': ')}"
            raise document.error(("agents", name, key), message) from None
        return Agent(given, policy, token, provider_key)


def _secret(variable: str | None) -> str:
    if variable is None:
        return ""
    if not (value := os.environ.get(variable, "").strip()):
        # A key that was pasted in place of a variable's name must not reach the log.
        shown = variable if variable.isupper() else "that it names"
        raise UserError(f"the variable {shown} is not set in the environment that callgate was started with")
    if not _FITS_A_HEADER.fullmatch(value):
        raise UserError(f"{variable} holds a space or a character that is not ASCII, which an API key cannot")
    return value
