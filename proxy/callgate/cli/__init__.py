"""The command line: parses arguments, wires the parts and prints."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from callgate import __version__
from callgate.core.errors import UserError
from callgate.core.text import printable

# Each is a module of this package with a `command`. They load on use, so `serve` starts fast and stays small.
COMMANDS = ("serve", "demo", "policy", "chaos", "log", "ui", "bench")


class _Callgate(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # Names and prompts come in any script, which the terminal's encoding may lack.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except UserError as error:
            click.echo(f"callgate: {printable(str(error), keep_lines=True)}", err=True)
            ctx.exit(2)


@click.group(cls=_Callgate, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="callgate")
def main() -> None:
    """Guard, chaos-test and record an agent's tool calls."""
