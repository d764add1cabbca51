"""`prune`."""

import re

import click

from callgate.cli.log.filters import json_option, note, only_match, to_time, why_nothing, why_users_are_missed
from callgate.cli.options import db_option
from callgate.cli.printing import show_json
from callgate.core.errors import UserError
from callgate.core.formats import counted
from callgate.core.text import printable
from callgate.recording import queries
from callgate.recording.engines.interface import StoreError
from callgate.recording.queries import Filter
from callgate.recording.store import Pruned, Store, open_store

_RANDOM_ID = re.compile(r"(?:[a-z]-)?[0-9a-f]{24}")
_SURE_START = re.compile(r"(?:[a-z]-)?[0-9a-f]{8,}")


@click.command()
@db_option
@click.option(
    "--older-than",
    "before",
    metavar="TIME",
    callback=to_time,
    help="Exchanges before this age or time: 30d, 2026-03-01.",
)
@click.option("--agent", multiple=True, metavar="NAME", help="Exchanges of this agent.")
@click.option("--run", multiple=True, metavar="NAME", help="Exchanges of this run.")
@click.option("--conversation", multiple=True, metavar="ID", help="Exchanges of this conversation.")
@click.option("--user", multiple=True, metavar="ID", help="Every conversation whose requests named this end user.")
@click.option("--lock", is_flag=True, help="With --user: rewrite a large recording even while a proxy is using it.")
@click.option("--dry-run", is_flag=True, help="Only count them.")
@json_option
def prune(
    db: str,
    before: float | None,
    agent: tuple[str, ...],
    run: tuple[str, ...],
    conversation: tuple[str, ...],
    user: tuple[str, ...],
    lock: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Delete exchanges for good, by age, agent, run, conversation or end user.

    What meets all of the conditions goes, with its text and its search entries. All but --older-than
    may be repeated, to delete several. The proxy can keep running.
    """
    if before is None and not (agent or run or conversation or user):
        raise UserError("say what to prune: --older-than 30d, --agent NAME, --run NAME, --conversation ID or --user ID")
    if "" in user:
        raise UserError("--user is empty; give the id that the agent sends for the end user")
    with open_store(db, write=not dry_run) as store:
        conversation_id = tuple(_conversation(store, given, agent) for given in conversation)
        where = Filter(until=before, agent=agent, run=run, conversation_id=conversation_id, user=user)
        if dry_run:
            gone = Pruned(sum(map(len, queries.seqs_after(store, where))), len(queries.list_trials(store, where)))
        else:
            gone = store.prune(before=before, agent=agent, run=run, conversation_id=conversation_id, user=user)
        if as_json:
            show_json({"exchanges": gone.exchanges, "trials": gone.trials, "dry_run": dry_run})
        else:
            trials = f" and {counted(gone.trials, 'benchmark trial')}" if gone.trials else ""
            click.echo(f"{'Would delete' if dry_run else 'Deleted'} {counted(gone.exchanges, 'exchange')}{trials}.")
            if not gone.exchanges:
                note(why_nothing(store, where))
        if user and not dry_run:
            _rewrite(store, lock)
        if user and (warning := why_users_are_missed(store)):
            raise UserError(warning)


def _rewrite(store: Store, lock: bool) -> None:
    left = "free space in the tables may still hold this user's bytes"
    try:
        is_done = store.rewrite(at_any_size=lock)
    except StoreError as error:
        raise UserError(f"{error}; {left} until this command has run again") from None
    if not is_done:
        raise UserError(
            f"{left}. Rewriting a recording this large would lock out the programs that have it open."
            " Run this command again once they have stopped, or with --lock at a quiet time."
        )


def _conversation(store: Store, given: str, agent: tuple[str, ...]) -> str:
    """A name must be whole: once `user-1` is gone, the same command must not go on to delete `user-12`.

    Nor may it take a short name such as `42` for the start of a stranger's random id.
    """
    match = only_match(store, given, agent)
    if any(match.id == f"{name}:{given}" for name in agent):
        return match.id
    if match.id != given and not _RANDOM_ID.fullmatch(match.id):
        raise UserError(printable(f'no conversation is named "{given}"; to prune "{match.id}", give its whole name'))
    if match.id != given and not _SURE_START.fullmatch(given):
        raise UserError(f'no conversation is named "{given}"; to prune {match.id}, give 8 or more of its digits')
    return match.conversation_id
