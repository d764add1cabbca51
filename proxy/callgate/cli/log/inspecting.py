"""`inspect`: a conversation, with each attempt and finding."""

from collections.abc import Iterator
from typing import Any

import click
from msgspec.structs import asdict, replace
from rich.text import Text

from callgate.cli.log import rows
from callgate.cli.log.filters import COUNT, filter_options, json_option, note, only_match, open_filtered
from callgate.cli.options import db_option
from callgate.cli.printing import console, line, safe, show, show_json
from callgate.core.errors import UserError
from callgate.core.text import printable
from callgate.recording import queries
from callgate.recording.columns import AnyOf, listed
from callgate.recording.queries import Filter
from callgate.recording.store import Recorded, Store

_OTHER_TRIALS = 8
_OF_CALLS = ("--tool", "--verdict", "--code", "--conversation", "--trace", "--failed-results", "--case", "--level")


@click.command()
@click.argument("name", metavar="ID")
@db_option
@filter_options(without=(*_OF_CALLS, "--user"))
@click.option("--limit", "-n", default=50, type=COUNT, metavar="N", show_default=True, help="Exchanges to show.")
@click.option("--skip", type=int, metavar="N", help="Start after N exchanges, or with -N that many before the end.")
@click.option("--full", is_flag=True, help="Do not cut long texts.")
@click.option("--raw", is_flag=True, help="Show the bodies as they travelled.")
@json_option
def inspect(name: str, limit: int, skip: int | None, full: bool, raw: bool, as_json: bool, **filters: Any) -> None:
    """Show a conversation, with each attempt and finding.

    ID is the start of an exchange's or a conversation's id, a trace's id, or else a benchmark case, among whose
    trials the filters choose.
    """
    from callgate.cli.log.transcript import TimelinePrinter
    from callgate.recording.queries.timeline import timeline

    if raw and as_json:
        raise UserError("--raw is for reading; `callgate log export --conversation ID` gives the bodies as JSON")
    with open_filtered(**filters) as (store, where):
        trials = queries.list_trials(store, replace(where, case=name))
        run: AnyOf[str]
        if trials:
            # In the latest run, a failure is what one comes to see.
            latest = trials[0].run
            trials.sort(key=lambda one: (one.run != latest, one.passed is not False))
            conversation_id, run, asked = trials[0].conversation_id, trials[0].run, None
        else:
            conversation_id, run, asked = _by_id(store, name, where)
        found = timeline(store, conversation_id, run=run, around=asked, start=skip, limit=limit)
        out = console()
        if not found.steps:
            raise UserError(f"{store.label}: {printable(name)} has no exchanges" + " in that run" * bool(where.run))
        if where.agent and found.steps[0].exchange.agent not in listed(where.agent):
            raise UserError(f"{store.label}: {printable(name)} has no exchanges of that agent")
        if as_json:
            show_json({**asdict(found), "exchange_id": asked})
        elif raw:
            for exchange_id in [asked] if asked else [step.exchange.id for step in found.steps]:
                show(out, _bodies(store.recorded(exchange_id)))
        else:
            show(out, TimelinePrinter(out, full=full).lines(found, asked))
        if len(trials) > 1:
            note("")
            note("Other trials of this case:")
        for other in trials[1 : _OTHER_TRIALS + 1]:
            note(f"  --trial {other.number} --run {other.run}  {rows.trial_result(other).plain}")
        if len(trials) > _OTHER_TRIALS + 1:
            note(f"  and {len(trials) - _OTHER_TRIALS - 1:,} more; --trial, --run and --model choose.")


def _by_id(store: Store, name: str, where: Filter) -> tuple[str, AnyOf[str], str | None]:
    """The conversation, its run, and the exchange if one was named."""
    if others := queries.list_trials(store, Filter(case=name)):
        numbers = ", ".join(map(str, sorted({one.number for one in others})))
        runs = ", ".join(list(dict.fromkeys(one.run for one in others))[:_OTHER_TRIALS])
        raise UserError(printable(f"no trial of {name} fits; it has trials {numbers}, in the runs {runs}"))
    if where.trial is not None or not queries.find(store, name, limit=1):
        _suggest_cases(store, name, where)
    match = only_match(store, name, where.agent)
    if match.kind == "conversation":
        return match.id, where.run, None
    return match.conversation_id, match.run, match.id


def _suggest_cases(store: Store, name: str, where: Filter) -> None:
    near = sorted({one.case for one in queries.list_trials(store, Filter()) if name.lower() in one.case.lower()})
    if near or where.trial is not None:
        hint = f"; did you mean {', '.join(near[:_OTHER_TRIALS])}?" if near else ""
        raise UserError(printable(f'{store.label}: no benchmark case is called "{name}"{hint}'))


def _bodies(recorded: Recorded) -> Iterator[Text]:
    exchange, request = recorded.exchange, recorded.exchange.request
    if recorded.kept == "metadata":
        yield line(safe(rows.short(exchange.id), "cyan"), "has no bodies: its policy had `record: metadata`")
        return
    parts = [(f"request: {request.method} {request.path}", request.body)]
    for attempt in exchange.attempts:
        if attempt.request is not None:
            parts.append((f"attempt {attempt.number}: sent upstream", attempt.request))
        parts.append((f"attempt {attempt.number}: the upstream's reply, {attempt.status or 'none'}", attempt.reply))
    if not exchange.attempts or exchange.reply != exchange.attempts[-1].reply:
        parts.append((f"what the client got, {exchange.status}", exchange.reply))
    for title, body in parts:
        yield line(safe(rows.short(exchange.id), "cyan"), safe(title, "bold"))
        yield safe(body.decode(errors="backslashreplace"), keep_lines=True)
        yield Text()
