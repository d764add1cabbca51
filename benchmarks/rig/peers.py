"""Other gateways, installed apart from callgate from the pins in benchmarks/peers.

Both listen on loopback, with telemetry and remote look-ups off, and only forward: no guardrail, key store or database.
"""

import json
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.rig.model import SCRIPTS
from benchmarks.rig.processes import ROOT, FailedError, Server, free_port, python

PINS = ROOT / "benchmarks" / "peers"
HOME = ROOT / ".venv-peers"
_LITELLM_OFFLINE = (
    "LITELLM_TELEMETRY_DISABLED",
    "LITELLM_LOCAL_MODEL_COST_MAP",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS",
    "LITELLM_LOCAL_BLOG_POSTS",
    "LITELLM_LOCAL_POLICY_TEMPLATES",
    "DO_NOT_TRACK",
    "HF_HUB_OFFLINE",
    "OTEL_SDK_DISABLED",
)


def _install(pins: Path, *commands: list[object]) -> None:
    """Does nothing where these pins are installed already."""
    stamp = HOME / pins.name
    if stamp.exists() and stamp.read_bytes() == pins.read_bytes():
        return
    for command in commands:
        if subprocess.run([str(word) for word in command], stdout=sys.stderr, check=False).returncode:
            raise FailedError(f"cannot install from {pins.name}")
    shutil.copy(pins, stamp)


def litellm(folder: Path, upstream: Server) -> Server:
    venv, pins = HOME / "litellm", PINS / "litellm.txt"
    _install(
        pins,
        python("uv", "venv", "--quiet", "--allow-existing", "--python", sys.executable, venv),
        python("uv", "pip", "sync", "--quiet", "--python", venv / "bin" / "python", pins),
    )
    port, config = free_port(), folder / "litellm.yaml"
    route = {"api_base": f"{upstream.origin}/v1", "api_key": "sk-benchmark"}
    models = [{"model_name": name, "litellm_params": {"model": f"openai/{name}", **route}} for name in SCRIPTS]
    config.write_text(json.dumps({"model_list": models, "litellm_settings": {"telemetry": False}}))
    command = [venv / "bin" / "litellm", "--config", config, "--host", "127.0.0.1", "--port", port]
    settings = {**dict.fromkeys(_LITELLM_OFFLINE, "True"), "LITELLM_MODE": "PRODUCTION", "LITELLM_LOG": "ERROR"}
    key = f"sk-{secrets.token_hex(32)}"  # it does not start without one
    server = Server("LiteLLM", command, port, folder, "/health/liveliness", LITELLM_MASTER_KEY=key, **settings)
    server.headers = {"authorization": f"Bearer {key}"}
    server.share = 0.1
    return server


def portkey(folder: Path, upstream: Server) -> Server:
    if not shutil.which("npm"):
        raise FailedError("Portkey's gateway needs node and npm")
    home = HOME / "portkey"
    home.mkdir(parents=True, exist_ok=True)
    for name in ("package.json", "package-lock.json"):
        shutil.copy(PINS / name, home)
    _install(PINS / "package-lock.json", ["npm", "ci", "--prefix", home, "--ignore-scripts", "--no-audit", "--no-fund"])
    port, package = free_port(), home / "node_modules" / "@portkey-ai" / "gateway"
    start = [package / "build" / "start-server.js", f"--port={port}", "--headless"]
    command = ["node", "--require", PINS / "loopback.cjs", *start]
    server = Server("Portkey", command, port, folder, NODE_ENV="production", DO_NOT_TRACK="1")
    server.share = 0.5
    server.headers = {"x-portkey-provider": "openai", "x-portkey-custom-host": f"{upstream.origin}/v1"}
    return server
