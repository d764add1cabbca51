"""`callgate approvals`."""

import getpass
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

import click
from rich.console import Console
from rich.text import Text

from callgate.cli.options import db_option
from callgate.cli.printing import Cell, Column, console, hanging, line, moment, safe, show, show_json, table
from callgate.cli.shortening import shortened
from callgate.core.approvals import Approval, Status
from callgate.core.errors import UserError
from callgate.core.formats import NOTHING, counted, duration
from callgate.core.text import printable
from callgate.guard.asking.question import listed_arguments, visible
from callgate.recording import queries
from callgate.recording.store import open_store

_ENDED_ROWS = 20
_LABEL_CHARS = 8
_STYLES = {"approved": "green", "refused": "red"}
_COLUMNS = (
    Column("ID"),
    Column("ASKED", spare=2),
    Column("STATUS"),
    Column("BY", least=10),
    Column("WAIT", "right", spare=3),
    Column("CALL", least=24, is_prose=True),
    Column("REASON", least=16, spare=1, is_prose=True),
)

_by_option = click.option("--by", metavar="NAME", help="Who answers, for the record.  [default: your login name]")
_reason_option = click.option("--reason", default="", metavar="TEXT", help="Why, for the record.")


@click.group("approvals")
def command() -> None:
    """List and answer the calls that wait for an operator."""


@command.command()
@db_option
@click.option("--status", multiple=True, type=click.Choice(get_args(Status)), help="Only those with this status.")
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(0, 2**31),
    metavar="N",
    help=f"Of those that have ended.  [default: {_ENDED_ROWS}, or all with --json]",
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def ls(db: str, status: tuple[str, ...], limit: int | None, as_json: bool) -> None:
    """Show every pending approval whole, the oldest first, and then the latest that have ended."""
    limit = _ENDED_ROWS if limit is None and not as_json else limit
    with open_store(db) as store:
        pending, ended = queries.list_approvals(store, status, ended_limit=limit, real=True)
    if as_json:
        return show_json([_as_json(approval) for approval in (*pending, *ended)])
    out = console()
    for approval in pending:
        show(out, [*_whole(out, approval), Text()])
    if pending:
        hint = "answer with `callgate approvals approve ID` or `deny ID`"
        show(out, [Text(f"{counted(len(pending), 'approval')} pending; {hint}.")])
    elif "pending" in (status or ["pending"]):
        show(out, [Text("Nothing is pending.")])
    tools = shortened((one.question.calls[0].tool for one in ended), out.width // 4)
    return show(out, [Text(), *table(_COLUMNS, (_cells(one, tools) for one in ended), out.width)] if ended else [])


@command.command()
@click.argument("approval_id", metavar="ID")
@db_option
@_by_option
@_reason_option
def approve(approval_id: str, db: str, by: str | None, reason: str) -> None:
    """Release an approval's calls, once. The first answer stands."""
    _answer(db, approval_id, "approved", by, reason)


@command.command()
@click.argument("approval_id", metavar="ID")
@db_option
@_by_option
@_reason_option
def deny(approval_id: str, db: str, by: str | None, reason: str) -> None:
    """Block an approval's calls. The first answer stands, and the agent's error gives the reason."""
    _answer(db, approval_id, "refused", by, reason)


def _answer(db: str, approval_id: str, status: Status, by: str | None, reason: str) -> None:
    if by is None:
        with suppress(OSError, KeyError):  # a container's user may have no name
            by = getpass.getuser()
    with open_store(db, write=True) as store:
        approval, is_first = store.answer(approval_id.strip(), status, by=by or "", reason=reason)
    if not is_first:
        raise UserError(printable(f"approval {approval.id} {approval.ending}; nothing was changed"))
    tools = ", ".join(visible(call.tool) for call in approval.question.calls)
    show(console(), [line(Text(status.capitalize(), _STYLES[status]), f"{approval.id}: {tools}")])


def _as_json(approval: Approval) -> dict[str, object]:
    calls = [{"tool": call.tool, "arguments": call.value, "reason": call.reason} for call in approval.question.calls]
    return {
        "id": approval.id,
        "status": approval.status,
        **calls[0],
        "calls": calls,
        "last_words": approval.question.last_words,
        "whom": approval.whom,
        "agent": approval.agent,
        "exchange_id": approval.exchange_id,
        "asked_at": approval.asked_at,
        "expires_at": approval.expires_at,
        "answered_at": approval.answered_at,
        "answered_by": approval.answered_by,
        "answer_reason": approval.answer_reason,
        "collected_by": approval.collected_by,
    }


def _whole(out: Console, approval: Approval) -> Iterator[Text]:
    """Nothing of a call is cut, since a yes releases all of it."""

    def entry(label: str, text: Text) -> list[Text]:
        return hanging(out, Text(f"  {label}".ljust(_LABEL_CHARS), "dim"), text)

    left = duration(approval.expires_at - time.time())
    facts = Text(f"asked {moment(approval.asked_at)}, {left} left", "dim")
    yield line(safe(approval.id, "bold cyan"), Text("pending", "yellow"), approval.agent, facts, gap="  ")
    for call in approval.question.calls:
        yield from entry("call", safe(visible(call.tool), "bold"))
        for name, value in listed_arguments(call.arguments):
            yield from entry("", line(f"  {name}:" if name else " ", value))
        for reason in call.reason.splitlines():
            yield from entry("why", safe(visible(reason)))
    if approval.question.last_words:
        yield from entry("user", safe(" ".join(approval.question.last_words.split())))
    yield from entry("more", safe(f"callgate log inspect {approval.exchange_id[:10]}", "dim"))


def _cells(approval: Approval, short_names: dict[str, str]) -> list[Cell]:
    first, *others = approval.question.calls
    return [
        safe(approval.id, "cyan"),
        moment(approval.asked_at),
        safe(approval.status, _STYLES.get(approval.status, "yellow")),
        approval.answered_by or (NOTHING if approval.whom == "operator" else approval.whom),
        duration(approval.wait_s),
        line(f"{short_names[first.tool]} {first.arguments}", f"and {len(others)} more" if others else ""),
        approval.answer_reason or NOTHING,
    ]
