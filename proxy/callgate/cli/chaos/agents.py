"""Runs the agent's command once, and leaves none of its processes behind."""

import asyncio
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from msgspec import Struct

from callgate.core.errors import UserError

_GRACE_S = 2.0
_POLL_S = 0.02
_TAIL_BYTES = 4000
_TAIL_LINES = 8
# SDKs refuse to start without a key, which a stand-in upstream never looks at.
_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AZURE_OPENAI_API_KEY")


class Mishap(Struct, frozen=True):
    kind: str  # `command_failed` or `command_hung`
    message: str
    output: str


def checked(arguments: Sequence[str]) -> Sequence[str]:
    if not shutil.which(arguments[0]):
        hint = "; give the command and its arguments as separate words" if " " in arguments[0] else ""
        raise UserError(f"{arguments[0]}: no such command, or it is not executable{hint}")
    return arguments


class Agent(Struct, frozen=True):
    arguments: Sequence[str]
    timeout_s: float
    show_output: bool
    upstream: str

    async def run(self, base_url: str) -> Mishap | None:
        with tempfile.TemporaryFile() as output:
            process = self._start(base_url, None if self.show_output else output)
            try:
                status = await _exit_status(process, self.timeout_s)
            finally:
                await _end_group(process)
            if status is None:
                message = f"the command hung: it was stopped after {self.timeout_s:g} s (--timeout-s)"
                return Mishap("command_hung", message, _tail(output))
            how = f"exit status {status}" if status > 0 else f"signal {-status}"
            return Mishap("command_failed", f"the command failed with {how}", _tail(output)) if status else None

    def _start(self, base_url: str, output: IO[bytes] | None) -> subprocess.Popen[bytes]:
        """In a session of its own, so that whatever it starts can be ended with it."""
        try:
            return subprocess.Popen(
                self.arguments,
                env=self._environment(base_url),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            raise UserError(f"{self.arguments[0]}: cannot be run: {error.strerror}") from None

    def _environment(self, base_url: str) -> dict[str, str]:
        stand_in = self.upstream.partition(":")[0] in ("mock", "replay")
        direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
        return {
            **os.environ,
            **{key: "unused" for key in _KEYS if stand_in and not os.environ.get(key)},
            **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{base_url}/v1"),
            **dict.fromkeys(("AZURE_OPENAI_ENDPOINT", "ANTHROPIC_BASE_URL", "CALLGATE_URL"), base_url),
            **dict.fromkeys(("no_proxy", "NO_PROXY"), direct),
        }


async def _exit_status(process: subprocess.Popen[bytes], timeout_s: float) -> int | None:
    deadline = time.monotonic() + timeout_s
    while process.poll() is None and time.monotonic() < deadline:  # noqa: ASYNC110 - a Popen has no event to await
        await asyncio.sleep(_POLL_S)
    return process.poll()


async def _end_group(process: subprocess.Popen[bytes]) -> None:
    try:
        _signal_group(process, signal.SIGTERM)
        await _exit_status(process, _GRACE_S)
    finally:
        _signal_group(process, signal.SIGKILL)
        process.wait()


def _signal_group(process: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


def _tail(output: IO[bytes]) -> str:
    output.seek(max(output.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
    return "\n".join(output.read().decode(errors="replace").rstrip().splitlines()[-_TAIL_LINES:])
