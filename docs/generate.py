"""Writes reference.md from the code: make docs"""

from collections.abc import Iterator
from pathlib import Path

import click

from callgate.cli import main
from callgate.server.metrics import FAMILIES

TARGET = Path(__file__).with_name("reference.md")
_WIDTH = 116


def _commands(command: click.Command, name: str, parent: click.Context | None = None) -> Iterator[str]:
    settings = {**command.context_settings, "terminal_width": _WIDTH, "max_content_width": _WIDTH}
    context = click.Context(command, parent, name, **settings)
    yield f"### {context.command_path}\n\n```\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from _commands(command.get_command(context, child), child, context)


def _metrics() -> Iterator[str]:
    yield "| metric | type | labels | meaning |\n|---|---|---|---|"
    for family in FAMILIES:
        labels = ", ".join(f"`{label}`" for label in family.all_labels)
        yield f"| `callgate_{family.name}` | {family.kind} | {labels} | {family.help} |"


def reference() -> str:
    parts = [
        "# Reference\n",
        "`make docs` writes this page. Finding codes are in [the guard](guard.md), faults in [faults](faults.md) and",
        "tables in [the recording](recording.md); tests keep those lists complete.\n",
        "## Metrics\n",
        *_metrics(),
        "\nPast 50 models or 300 tools an agent, new names count as `(other)`. So does a tool that the model made up,",
        "and a model that no upstream has accepted.\n",
        "## Commands\n",
        *_commands(main, "callgate"),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    TARGET.write_text(reference(), encoding="utf-8")
