"""The options by which every log command chooses a recording and some of its exchanges."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, timedelta
from datetime import time as time_of_day
from difflib import get_close_matches
from typing import Any, TypeVar, get_args

import click
from msgspec.structs import replace

from callgate.cli.options import duration_s
from callgate.cli.printing import console, safe, show
from callgate.core.errors import UserError
from callgate.core.formats import counted
from callgate.core.text import printable
from callgate.core.verdicts import Verdict
from callgate.recording import queries
from callgate.recording.columns import AnyOf, listed
from callgate.recording.queries import Filter, Match
from callgate.recording.store import Store, open_store

_Command = TypeVar("_Command", bound=Callable[..., Any])

COUNT = click.IntRange(1, 10**9)
_CANDIDATES = 10
_RECENT = 20_000  # exchanges read for a hint, which is not worth a wait


def to_time(_ctx: click.Context, _param: click.Parameter, text: str | None) -> float | None:
    return None if text is None else time_of(text)


def time_of(text: str) -> float:
    """An age, a date or a time of day. Without a zone it is local, as the times on screen are."""
    if (age_s := duration_s(text)) is not None:
        return time.time() - age_s
    if text in (days := ("today", "yesterday")):
        return datetime.combine(date.today() - timedelta(days.index(text)), time_of_day()).timestamp()
    with suppress(ValueError, OverflowError):
        if ":" in text[:3]:
            return datetime.combine(date.today(), time_of_day.fromisoformat(text.zfill(5))).timestamp()
        return datetime.fromisoformat(text).timestamp()
    raise click.BadParameter(f"{text!r} is not a time; write an age (15m, 2h, 7d), 14:30, today or 2026-03-01T14:30")


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, with whole ids.")

_FILTERS: dict[str, dict[str, Any]] = {
    "--agent": {"metavar": "NAME", "help": "Only this agent."},
    "--run": {"metavar": "NAME", "help": "Only this run."},
    "--model": {"metavar": "NAME", "help": "Only this model."},
    "--tool": {"metavar": "NAME", "help": "With a call to this tool."},
    "--verdict": {"type": click.Choice(get_args(Verdict)), "help": "With a call that had this fate."},
    "--code": {"metavar": "CODE", "help": "With this finding, error or fault: invalid_enum, http_429."},
    "--since": {"metavar": "TIME", "callback": to_time, "help": "From this time or age on: 2h, 14:30, 2026-03-01."},
    "--until": {"metavar": "TIME", "callback": to_time, "help": "Before this time or age."},
    "--conversation": {"metavar": "ID", "help": "Only this conversation."},
    "--user": {"metavar": "ID", "help": "Only conversations whose requests named this end user."},
    "--trace": {"metavar": "ID", "help": "Only this OpenTelemetry trace."},
    "--failed-results": {"is_flag": True, "help": "With a tool result that failed; --tool then names its tool."},
    "--suite": {"metavar": "NAME", "help": "Benchmark trials of this suite."},
    "--level": {"type": click.IntRange(0, 10**9), "metavar": "N", "help": "Benchmark trials of this level."},
    "--case": {"metavar": "ID", "help": "Benchmark trials of this case."},
    "--trial": {"type": COUNT, "metavar": "N", "help": "Benchmark trials with this number."},
}
_SINGLE = ("--since", "--until", "--failed-results")  # any other may be repeated, and then takes each value


def filter_options(
    *, without: tuple[str, ...] = (), only: tuple[str, ...] = (), model_flag: str = "--model"
) -> Callable[[_Command], _Command]:
    def add(command: _Command) -> _Command:
        for name, settings in reversed(_FILTERS.items()):
            if name not in without and name in (only or _FILTERS):
                names = (model_flag, "model") if name == "--model" else (name,)
                command = click.option(*names, multiple=name not in _SINGLE, **settings)(command)
        return command

    return add


@contextmanager
def open_filtered(db: str, conversation: tuple[str, ...] = (), **filters: Any) -> Iterator[tuple[Store, Filter]]:
    where = Filter(**{name: value for name, value in filters.items() if value != ()})
    if where.since is not None and where.until is not None and where.since >= where.until:
        raise UserError("--since must come before --until; an age counts back from now, as in --since 2h --until 1h")
    with open_store(db) as store:
        if conversation:
            ids = tuple(only_match(store, prefix, where.agent).conversation_id for prefix in conversation)
            where = replace(where, conversation_id=ids)
        if where.user and (warning := why_users_are_missed(store)):
            note(warning)
        yield store, where


def why_users_are_missed(store: Store) -> str:
    if not (count := store.count_unsearchable_users()):
        return ""
    return (
        f"The end users of {counted(count, 'exchange')} were hashed with another key, so --user cannot find them."
        " Set CALLGATE_REDACT_KEY as the proxy had it, or put the .key file back beside the recording."
    )


def only_match(store: Store, prefix: str, agent: AnyOf[str] = None) -> Match:
    """Several agents may have given a conversation the same name, and `agent` then chooses."""
    matches = queries.find(store, prefix, limit=_CANDIDATES + 1) if prefix else []
    matches = [one for one in matches if one.id.partition(":")[0] in listed(agent)] or matches
    if not matches:
        raise UserError(f'{store.label}: no exchange or conversation has an id that starts with "{printable(prefix)}"')
    if len(matches) > 1:
        starts = [f"  {printable(match.id)}  ({match.kind})" for match in matches[:_CANDIDATES]]
        more = ["  and more"] * (len(matches) > _CANDIDATES)
        raise UserError("\n".join([f'"{printable(prefix)}" starts more than one id:', *starts, *more]))
    return matches[0]


def note(text: str) -> None:
    """Prints a remark to standard error, so that a pipe gets only what was asked for."""
    show(console(stderr=True), [safe(text, "dim")])


def why_nothing(store: Store, where: Filter, what: str = "exchanges") -> str:
    if not queries.last_seq(store):
        return f"Nothing is recorded in {store.label} yet."
    seen = queries.names(store, among_last=_RECENT)
    offers = [("run", where.run, seen.runs), ("model", where.model, seen.models), ("tool", where.tool, seen.tools)]
    codes = queries.recent_codes(store, among_last=_RECENT)
    for kind, wanted, known in [("agent", where.agent, seen.agents), *offers, ("code", where.code, codes)]:
        if known and (values := listed(wanted)) and not set(values) & set(known):
            asked = values[0]
            near = get_close_matches(asked, known, 3)
            hint = f"Did you mean {' or '.join(near)}?" if near else f"Recent {kind}s: {', '.join(known[:5])}."
            return f'No {what} with the {kind} "{asked}". {hint}'
    return f"No {what} match."
