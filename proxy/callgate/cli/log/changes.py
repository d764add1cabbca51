"""`changes`: when an agent's prompt, tools, model or policy changed, and what followed."""

from collections.abc import Iterator
from typing import Any

import click
from rich.console import Console
from rich.text import Text

from callgate.cli.log.filters import COUNT, filter_options, json_option, note, open_filtered
from callgate.cli.log.rows import short
from callgate.cli.options import db_option
from callgate.cli.printing import console, hanging, line, moment, safe, show, show_json
from callgate.core.formats import NOTHING, counted, percent
from callgate.core.statistics import Rate
from callgate.recording import queries
from callgate.recording.queries import Change, Shift

_DIFF_LINES = 20
_LINE_CHARS = 400
_STYLES = {"+": "green", "-": "red"}


@click.command()
@db_option
@filter_options(only=("--agent", "--run", "--model", "--since", "--until"))
@click.option("--limit", "-n", default=20, type=COUNT, metavar="N", show_default=True, help="The latest N changes.")
@click.option("--full", is_flag=True, help="Cut no diff short.")
@json_option
def changes(limit: int, full: bool, as_json: bool, **filters: Any) -> None:
    """Show when a prompt, tools, model or policy changed.

    Each change has its diff, and the agent's rates of invalid calls and failed results before and after it.
    Versions that keep varying or run side by side are folded into the first change.
    """
    with open_filtered(**filters) as (store, where):
        found = queries.list_changes(store, where, limit=limit + 1)
    if as_json:
        show_json(found[-limit:])
    elif found:
        out = console()
        for place, change in enumerate(found[-limit:]):
            show(out, [Text()] * bool(place) + [*_lines(out, change, full)])
    else:
        note("No prompt, tool list, model or policy changed.")
    if len(found) > limit:
        note("There are earlier changes; --limit shows more.")


def _lines(out: Console, change: Change, full: bool) -> Iterator[Text]:
    what = Text(f"{change.kind} changed", "bold")
    yield line(moment(change.at), safe(change.agent, "bold"), what, safe(short(change.exchange_id), "cyan"), gap="  ")
    if change.folded:
        yield Text(f"  and {counted(change.folded, 'more time')}, last at {moment(change.last_at)}", "dim")
    for label, shift in (("invalid calls", change.invalid_calls), ("failed results", change.failed_results)):
        if shift.before.total or shift.after.total:
            yield line(Text(f"  {label:<15}", "dim"), _rate(shift.before), "->", _rate(shift.after), _verdict(shift))
    if not change.diff:
        why = "the text was not recorded" if change.diff is None else "the difference is in what is not recorded"
        yield Text(f"  {change.before} -> {change.after}; {why}", "dim")
        return
    lines = change.diff.split("\n")
    for text in lines if full else lines[:_DIFF_LINES]:
        sign, rest = ("…", "") if text == "@@" else (text[:1], text[1:])
        rest = rest if full or len(rest) <= _LINE_CHARS else rest[:_LINE_CHARS] + "…"
        style = _STYLES.get(sign, "dim")
        yield from hanging(out, Text(f"  {sign} ", style), safe(rest, style))
    if len(lines) > _DIFF_LINES and not full:
        yield Text(f"  {counted(len(lines) - _DIFF_LINES, 'more line')}; --full shows all", "dim")


def _rate(rate: Rate) -> str:
    return f"{percent(rate.value)} ({rate.hits:,}/{rate.total:,})" if rate.total else NOTHING


def _verdict(shift: Shift) -> Text:
    if not shift.beyond_noise:
        return Text()
    is_worse = (shift.after.value or 0) > (shift.before.value or 0)
    return Text("worse", "bold red") if is_worse else Text("better", "bold green")
