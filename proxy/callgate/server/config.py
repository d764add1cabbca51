"""The file that `serve --config` names, as a `Config`. Reading it needs none of the secrets that it refers to."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from callgate.core import bundled, strictjson, yamlfile
from callgate.core.pricing import Rates
from callgate.core.yamlfile import YamlFile

# It is a segment of a URL and a metric's label, and a colon parts it from a conversation's name.
_AGENT_NAME = re.compile(r"\w[\w.-]{0,63}")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class AgentConfig(Struct, frozen=True):
    """One agent's entry. Its paths no longer depend on where the config file is."""

    upstream: str
    policy: str | None = None
    token_env: str | None = None
    upstream_key_env: str | None = None


class Config(Struct, frozen=True):
    id: str = ""  # a digest of its content
    agents: Mapping[str, AgentConfig] = {}
    prices: Mapping[str, Rates] = {}  # by model
    document: YamlFile | None = None


def load_config(name: str) -> Config:
    """Reads a config file. Raises `UserError`, with the line."""
    document = yamlfile.load(Path(os.path.expanduser(name)), yamlfile.published_schema("server", "config"))
    agents, prices = (document.data.get(key) or {} for key in ("agents", "prices"))
    return Config(
        hashlib.sha256(strictjson.encode(document.data)).hexdigest()[:12],
        {agent: _agent(document, agent, given) for agent, given in agents.items()},
        {model: Rates(**given) for model, given in prices.items()},
        document,
    )


def _agent(document: YamlFile, name: str, given: Mapping[str, str]) -> AgentConfig:
    if not _AGENT_NAME.fullmatch(name):
        reason = "use up to 64 letters, digits, `_`, `-` and `.`"
        raise document.error(("agents", name), f"{strictjson.quote(name)} cannot be an agent's name; {reason}")
    token_env, key_env = given.get("token_env"), given.get("upstream_key_env")
    for key, variable in (("token_env", token_env), ("upstream_key_env", key_env)):
        if variable is not None and not _VARIABLE.fullmatch(variable):  # not quoted, since it may be the secret
            message = f"`{key}` takes the name of an environment variable, such as SUPPORT_TOKEN, not its value"
            raise document.error(("agents", name, key), message)
    if key_env and not token_env:
        message = "`upstream_key_env` needs `token_env`, or anyone who reaches the proxy could spend the key"
        raise document.error(("agents", name, "upstream_key_env"), message)
    folder, policy = document.path.parent, given.get("policy")
    return AgentConfig(_upstream(given["upstream"], folder), policy and _policy(policy, folder), token_env, key_env)


def _upstream(target: str, folder: Path) -> str:
    kind, _, file = target.partition(":")
    is_file = kind in ("mock", "replay") and file and "://" not in file
    return f"{kind}:{folder / os.path.expanduser(file)}" if is_file else target


def _policy(name: str, folder: Path) -> str:
    """A policy as a path. A bundled name becomes one, so a file in the working directory is not taken for it."""
    path = folder / os.path.expanduser(name)
    return str(path if os.path.isfile(path) else bundled.bundled("policies").get(name, path))
