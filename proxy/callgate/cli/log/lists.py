"""`ls`, `failures`, `search` and `tail`: exchanges, one to a line."""

import os
import select
import stat
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import click
from rich.console import Console
from rich.text import Text

from callgate.cli.log import rows
from callgate.cli.log.filters import COUNT, filter_options, json_option, note, open_filtered, why_nothing
from callgate.cli.options import db_option
from callgate.cli.printing import console, hanging, line, moment, safe, show, show_json
from callgate.core.errors import UserError
from callgate.core.formats import elapsed
from callgate.core.strictjson import cut
from callgate.recording import queries, words
from callgate.recording.queries import ExchangeRow, Filter, Snippet
from callgate.recording.store import Store

_POLL_S = 0.25
_REASONS = 4
_REASON_CHARS = 500
_INDENT = Text("    ")

_limit_option = click.option(
    "--limit", "-n", default=20, type=COUNT, metavar="N", show_default=True, help="How many of the latest to show."
)


@click.command()
@db_option
@filter_options()
@_limit_option
@json_option
def ls(limit: int, as_json: bool, **filters: Any) -> None:
    """List the latest exchanges."""
    with open_filtered(**filters) as (store, where):
        _list(store, where, limit, as_json=as_json)


@click.command()
@db_option
@filter_options()
@_limit_option
@json_option
def failures(limit: int, as_json: bool, **filters: Any) -> None:
    """List exchanges with a finding or an error.

    A benchmark trial that did not pass is listed by its last exchange.
    """
    with open_filtered(**filters, failed=not filters["failed_results"]) as (store, where):
        _list(store, where, limit, as_json=as_json)


def _list(store: Store, where: Filter, limit: int, *, as_json: bool) -> None:
    page, out = queries.list_exchanges(store, where, limit=limit), console()
    if as_json:
        show_json(page.rows)
    elif page.rows:
        _show(out, page.rows, [_reasons(out, row) if where.failed else () for row in page.rows])
    else:
        note(why_nothing(store, where, "failures" if where.failed else "exchanges"))
    _note_more(page.older, limit)


def _note_more(older: int | None, limit: int) -> None:
    if older is not None:
        note(f"The latest {limit:,}. For more, raise --limit or give --until.")


def _show(out: Console, found: Sequence[ExchangeRow], details: Sequence[Iterable[Text]]) -> None:
    heading, *lines = rows.listed(found, out.width)
    show(out, [heading])
    for first, rest in zip(lines, details, strict=True):
        show(out, [first, *rest])


def _reasons(out: Console, row: ExchangeRow) -> Iterable[Text]:
    reasons = list(rows.reasons(row))
    if len(reasons) > _REASONS:
        reasons[_REASONS - 2 : -1] = [Text(f"and {len(reasons) - _REASONS + 1} more", "dim")]
    for reason in reasons:
        reason.truncate(_REASON_CHARS, overflow="ellipsis")
        yield from hanging(out, _INDENT, reason)


@click.command()
@click.argument("text", nargs=-1, required=True)
@db_option
@filter_options()
@_limit_option
@json_option
def search(text: tuple[str, ...], limit: int, as_json: bool, **filters: Any) -> None:
    """Find words in prompts, replies, calls and results.

    An exchange matches if it added all of the words to its conversation, in any order and any letter case.
    End a word with * to match every word that starts so.
    """
    if not words.terms(asked := " ".join(text)):
        raise UserError(f'"{cut(asked)}" has no word to search for; a word is 1 to 200 letters or digits')
    with open_filtered(**filters) as (store, where):
        found, out = queries.search(store, asked, where, limit=limit), console()
        if as_json:
            show_json([_with_snippet(hit) for hit in found.hits])
        elif found.hits:
            _show(out, [hit.exchange for hit in found.hits], [[_snippet(out, hit.snippet)] for hit in found.hits])
        else:
            note(f"{why_nothing(store, where)} {_search_hint(store, where)}")
        _note_more(found.older, limit)


def _search_hint(store: Store, where: Filter) -> str:
    if queries.lacks_text(store, where):
        return "The latest was recorded with `record: metadata`, which keeps no text to search."
    return "Words match whole, unless they end with *." if queries.last_seq(store) else ""


def _with_snippet(hit: queries.Hit) -> dict[str, object]:
    return {**{key: getattr(hit.exchange, key) for key in hit.exchange.__struct_fields__}, "snippet": hit.snippet}


def _snippet(out: Console, snippet: Snippet) -> Text:
    before = safe(snippet.before)
    while before.cell_len > out.width // 2:
        before = Text("…") + before[2:]
    shown = line(_INDENT, Text(f"{snippet.source}: ", "dim"), before, safe(snippet.match, "bold yellow"), gap="")
    shown += safe(snippet.after)
    shown.truncate(out.width, overflow="ellipsis")
    return shown


@click.command()
@db_option
@filter_options()
@click.option("--failures", "failed", is_flag=True, help="Only exchanges with a finding or an error.")
@click.option(
    *("--limit", "-n"),
    default=10,
    type=click.IntRange(0, 10**9),
    metavar="N",
    show_default=True,
    help="How many earlier ones to start with.",
)
@json_option
def tail(limit: int, as_json: bool, **filters: Any) -> None:
    """Follow exchanges as they are recorded, until Ctrl-C.

    With --json, each is one line.
    """
    out = console()
    with open_filtered(**filters) as (store, where), suppress(KeyboardInterrupt):
        seen = queries.last_seq(store)
        for row in reversed(queries.list_exchanges(store, where, limit=limit, before=seen + 1).rows):
            _follow(out, row, as_json=as_json)
        note(f"Following {store.label}; Ctrl-C stops.")
        while not _reader_has_left():
            time.sleep(_POLL_S)
            last = queries.last_seq(store)
            for seqs in queries.seqs_after(store, where, seen, last):
                for row in queries.rows_of(store, seqs):
                    _follow(out, row, as_json=as_json)
            seen = max(seen, last)


def _reader_has_left() -> bool:
    """A write would tell, but on a quiet recording `tail | head` would wait for one."""
    if not stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode):
        return False
    watch = select.poll()
    watch.register(sys.stdout, select.POLLERR)
    return bool(watch.poll(0))


def _follow(out: Console, row: ExchangeRow, *, as_json: bool) -> None:
    """Later rows are not known yet, so the fields of a fixed width come first, and no name is cut."""
    if as_json:
        return show_json(row)
    fixed = safe(rows.short(row.id), "cyan"), moment(row.started_at), rows.status(row.status)
    head = line(*fixed, f"{elapsed(row.duration_ms):>5}  ", gap="  ")
    return show(out, [*hanging(out, head, line(row.model, rows.what(row, {}), gap="  ")), *_reasons(out, row)])
