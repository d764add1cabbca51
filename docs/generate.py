"""Writes reference.md from the code: make docs"""

import inspect
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from callgate.cli import main
from callgate.server.metrics import FAMILIES

TARGET = Path(__file__).with_name("reference.md")
_WIDTH = 116
_SHARED_BY = 4


def _commands(context: click.Context) -> Iterator[click.Context]:
    """The commands that can be run, at or below this one."""
    group = context.command
    if not isinstance(group, click.Group):
        yield context
        return
    for name in group.list_commands(context):
        yield from _commands(click.Context(group.get_command(context, name), context, name))


def _options(context: click.Context) -> list[tuple[str, str]]:
    options = [param for param in context.command.params if isinstance(param, click.Option)]
    return [record for option in options if (record := option.get_help_record(context))]


def _table(options: list[tuple[str, str]]) -> str:
    formatter = click.HelpFormatter(width=_WIDTH)
    if options:
        formatter.write_dl(options)
    return formatter.getvalue()


def _named(taken: list[tuple[str, str]], shared: list[tuple[str, str]]) -> str:
    """Says which of the shared options a command takes, in the shorter way."""
    left = [one for one in shared if one not in taken]
    lead, options = ("", taken) if len(taken) <= len(left) else ("all but " if left else "all", left)
    return lead + " ".join(flags.split()[0].rstrip(",") for flags, _ in options)


def _help() -> Iterator[str]:
    """Each command's help, with the options that many of them take written out only once."""
    contexts = list(_commands(click.Context(main, info_name="callgate")))
    uses = Counter(option for context in contexts for option in _options(context))
    shared = [option for option, count in uses.items() if count >= _SHARED_BY]
    yield f"### Shared options\n\n```\n{_table(shared)}```\n"
    for context in contexts:
        options = _options(context)
        _, *arguments = pieces = context.command.collect_usage_pieces(context)
        usage = " ".join([context.command_path, *pieces]) if arguments else ""
        about = click.wrap_text(inspect.cleandoc(context.command.help), _WIDTH, preserve_paragraphs=True)
        also = _named([one for one in shared if one in options], shared)
        parts = [usage, about, _table([one for one in options if one not in shared]).rstrip()]
        parts += [textwrap.fill(f"Shared: {also}", _WIDTH, break_on_hyphens=False)] if also else []
        yield f"### {context.command_path}\n\n```\n" + "\n\n".join(filter(None, parts)) + "\n```\n"


def _metrics() -> Iterator[str]:
    yield "| metric | type | labels | meaning |\n|---|---|---|---|"
    for family in FAMILIES:
        labels = ", ".join(f"`{label}`" for label in family.all_labels)
        yield f"| `callgate_{family.name}` | {family.kind} | {labels} | {family.help} |"


def reference() -> str:
    parts = [
        "# Reference\n",
        "`make docs` writes this page. Finding codes are in [the guard](guard.md), faults in [faults](faults.md) and",
        "tables in [the recording](recording.md).\n",
        "## Metrics\n",
        *_metrics(),
        "\nPast 50 models or 300 tools an agent, new names count as `(other)`. So does a tool that the model made up,",
        "and a model that no upstream has accepted.\n",
        "## Commands\n",
        *_help(),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    TARGET.write_text(reference(), encoding="utf-8")
