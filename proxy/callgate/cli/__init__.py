"""The command line: parses arguments, wires the parts and prints."""

import errno
import io
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

import click

from callgate import __version__
from callgate.cli.options import repeated_options
from callgate.core.errors import UserError
from callgate.core.text import printable

# Each is a module of this package with a `command`. They load on use, so `serve` starts fast and stays small.
COMMANDS = ("serve", "demo", "policy", "approvals", "chaos", "log", "ui", "bench")


class _Callgate(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            for option in repeated_options(command, rest, ctx):  # never its values, which may be secrets
                click.echo(f"warning: {option} is given more than once; only the last counts", err=True)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        # Names and prompts come in any script, which the terminal's encoding may lack.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        sys.stdout = sys.stdout or _nowhere()
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except UserError as error:
            reason = str(error)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            reason = f"cannot write the output: {error.strerror}"
            sys.stdout = _nowhere()  # or Python would try again as it exits
        else:
            return result
        click.echo(f"callgate: {printable(reason, keep_lines=True)}", err=True)
        raise click.exceptions.Exit(2)


def _nowhere() -> TextIO:
    return Path(os.devnull).open("w", encoding="utf-8", errors="replace")


@click.group(cls=_Callgate, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="callgate")
def main() -> None:
    """Guard, chaos-test and record an agent's tool calls."""
