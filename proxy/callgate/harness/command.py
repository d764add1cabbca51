"""Runs the agent's command once, and leaves none of its processes behind."""

import asyncio
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO

from msgspec import Struct

from callgate.core.errors import UserError

_GRACE_S = 2.0
_POLL_S = 0.02
_TAIL_BYTES = 4000
_TAIL_LINES = 8


class CommandFailure(Struct, frozen=True):
    """How a run of the command went wrong."""

    kind: str  # `command_failed` or `command_hung`
    message: str
    output: str


class AgentCommand(Struct, frozen=True):
    """The command line that starts the agent under test."""

    arguments: Sequence[str]
    timeout_s: float
    show_output: bool

    def __post_init__(self) -> None:
        if not shutil.which(program := self.arguments[0]):
            hint = "; give the command and its arguments as separate words" if " " in program else ""
            raise UserError(f"{program}: no such command, or it is not executable{hint}")

    async def run(self, env: Mapping[str, str]) -> CommandFailure | None:
        """Runs it to its end, with `env` added to the environment."""
        with tempfile.TemporaryFile() as output:
            process = self._start(env, None if self.show_output else output)
            try:
                status = await _exit_status(process, self.timeout_s)
            finally:
                await _end_group(process)
            if status is None:
                message = f"the command hung: it was stopped after {self.timeout_s:g} s (--timeout-s)"
                return CommandFailure("command_hung", message, _tail(output))
            how = f"exit status {status}" if status > 0 else f"signal {-status}"
            return CommandFailure("command_failed", f"the command failed with {how}", _tail(output)) if status else None

    def _start(self, env: Mapping[str, str], output: IO[bytes] | None) -> subprocess.Popen[bytes]:
        """Starts it in a session of its own, so that whatever it starts can be ended with it."""
        try:
            return subprocess.Popen(
                self.arguments,
                env={**os.environ, **env},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            raise UserError(f"{self.arguments[0]}: cannot be run: {error.strerror}") from None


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
