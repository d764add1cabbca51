"""Runs the agents in examples/ as their users do: by setting a base URL."""

import importlib.util
import io
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
_VARIABLES = ("OPENAI_", "AZURE_OPENAI_", "ANTHROPIC_", "LANGSMITH_", "LANGCHAIN_")


def need(present, what):
    """`make test-agents` sets ALL_AGENTS, so that it cannot pass by skipping."""
    if not present:
        stop = pytest.fail if os.environ.get("ALL_AGENTS") else pytest.skip
        stop(f"{what} is not installed here; `make test-agents` installs and runs it")


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def ran(self):
        return [(name, json.loads(arguments)) for name, arguments in re.findall(r"^ran (\w+) (.*)$", self.out, re.M)]


@dataclass(frozen=True)
class Client:
    script: str
    api: str
    package: str
    returns_reasoning: bool = True  # some drop chat's `reasoning_content`, with or without a proxy

    def __str__(self):
        return f"{self.script.partition('/')[0].removesuffix('.py')}-{self.api}"

    def check_installed(self):
        if self.script.endswith(".mjs"):
            need(shutil.which("node") and os.environ.get("ALL_AGENTS"), "the Vercel AI SDK")
        else:
            need(importlib.util.find_spec(self.package), self.package)

    def run(self, origin, stream, *prompts):
        command = [str(EXAMPLES / self.script), "--api", self.api, *["--stream"] * stream, *prompts]
        env = {name: value for name, value in os.environ.items() if not name.startswith(_VARIABLES)}
        env.update(OPENAI_BASE_URL=f"{origin}/v1", AZURE_OPENAI_ENDPOINT=origin, ANTHROPIC_BASE_URL=origin)
        if self.script.endswith(".py"):
            return _run_here(command, env)
        done = subprocess.run(["node", *command], env=env, capture_output=True, text=True, timeout=60, check=False)
        return Outcome(done.returncode, done.stdout, done.stderr)


def _run_here(command, env):
    """In this process, since importing a framework takes far longer than a conversation does."""
    with (
        mock.patch.dict(os.environ, env, clear=True),
        mock.patch.multiple(sys, argv=command, path=[str(EXAMPLES), *sys.path]),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as ending,
    ):
        runpy.run_path(command[0], run_name="__main__")
    return Outcome(ending.value.code, out.getvalue(), err.getvalue())


CLIENTS = [
    Client("openai_chat.py", "chat", "openai"),
    Client("openai_azure.py", "chat", "openai"),
    Client("openai_responses.py", "responses", "openai"),
    Client("anthropic_runner.py", "messages", "anthropic"),
    Client("agents_sdk.py", "responses", "agents"),
    Client("agents_sdk.py", "chat", "agents", returns_reasoning=False),
    Client("pydantic_agent.py", "responses", "pydantic_ai"),
    Client("pydantic_agent.py", "chat", "pydantic_ai"),
    Client("pydantic_agent.py", "messages", "pydantic_ai"),
    Client("langchain_agent.py", "chat", "langchain", returns_reasoning=False),
    Client("langchain_agent.py", "responses", "langchain"),
    Client("langchain_agent.py", "messages", "langchain"),
    Client("ai_sdk/agent.mjs", "responses", "ai"),
    Client("ai_sdk/agent.mjs", "chat", "ai", returns_reasoning=False),
    Client("ai_sdk/agent.mjs", "messages", "ai"),
]
