"""`export`: whole exchanges as JSON Lines, one row for each as CSV, or turns as tests."""

import base64
import csv
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

import click
from msgspec.structs import asdict

from callgate.cli.log.filters import filter_options, note, open_filtered, why_nothing
from callgate.cli.options import FILE, db_option
from callgate.cli.printing import json_line
from callgate.core.errors import UserError
from callgate.core.exchanges import Exchange
from callgate.core.formats import counted
from callgate.core.text import BOM, printable
from callgate.recording import queries
from callgate.recording.queries import ExchangeRow, Filter
from callgate.recording.store import Store

_CSV_COLUMNS = (
    *("id", "started_at", "run", "conversation_id", "turn", "dialect", "model", "status", "duration_ms", "attempts"),
    *("input_tokens", "output_tokens", "tools", "verdicts", "arguments", "codes", "findings", "failed_results"),
    *("faults", "blame", "error_code", "text", "agent", "trace_id"),
)
# A spreadsheet runs a cell that starts with one of these, even after spaces.
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


@click.command()
@db_option
@filter_options()
@click.option("--failures", "failed", is_flag=True, help="Only exchanges with a finding or an error.")
@click.option("--format", "form", type=click.Choice(["jsonl", "csv"]), help="[default: jsonl, or csv for a .csv file]")
@click.option(
    "--as",
    "kind",
    type=click.Choice(["cases", "suite"]),
    help="Write cases for `policy test --cases`, or a suite for `bench`: YAML, or JSON for a .json file.",
)
@click.option("--output", "-o", type=FILE, help="Write to this file.")
@click.option("--json", "as_json", is_flag=True, help="The same as --format jsonl.")
def export(form: str | None, kind: str | None, output: Path | None, as_json: bool, **filters: Any) -> None:
    """Write exchanges as JSON Lines, bodies included, or as CSV.

    `--upstream replay:FILE` plays the JSON Lines again.
    """
    output = None if str(output) == "-" else output
    if kind and (form or as_json):
        raise UserError(f"--as {kind} writes YAML, or JSON to a .json file; leave out --format and --json")
    if kind:
        return _export_as(kind, output, filters)
    if as_json and form == "csv":
        raise UserError("give --json or --format csv, not both")
    is_csv = form == "csv" if form or as_json else bool(output and output.suffix.lower() == ".csv")
    count = 0
    with open_filtered(**filters) as (store, where), _opened(output) as file:
        if is_csv:  # without the mark, Excel reads a file in the machine's own code page
            file.write(BOM * bool(output) + _csv_line(_CSV_COLUMNS))
        for row, exchange in _exchanges(store, where):
            file.write(_csv_line(_cells(row, exchange)) if is_csv else json_line(_whole(row, exchange)))
            count += 1
        file.flush()
        if not count:
            note(why_nothing(store, where))
        elif output:
            note(f"Wrote {counted(count, 'exchange')} to {output}.")
    return None


def _export_as(kind: str, output: Path | None, filters: dict[str, Any]) -> None:
    from callgate.cli.log.cases import written_as

    with open_filtered(**filters) as (store, where):
        if not (seqs := [seq for batch in queries.seqs_after(store, where) for seq in batch]):
            raise UserError(why_nothing(store, where))
        is_json = bool(output and output.suffix.lower() == ".json")
        data, count, notes = written_as(kind, store, store.load_many(seqs), as_json=is_json)
    with _opened(output) as file:
        file.write(data)
        file.flush()
    for text in [f"Wrote {counted(count, 'case')} to {output}."] * bool(output) + notes:
        note(text)


def _exchanges(store: Store, where: Filter) -> Iterator[tuple[ExchangeRow, Exchange]]:
    for seqs in queries.seqs_after(store, where):
        rows = {row.seq: row for row in queries.rows_of(store, seqs)}
        yield from ((rows[one.seq], one.exchange) for one in store.load_many(list(rows)))


@contextmanager
def _opened(path: Path | None) -> Iterator[BinaryIO]:
    try:
        if path is None:
            yield sys.stdout.buffer
            return
        if path.is_file():
            with path.open("rb") as old:
                if old.read(15) == b"SQLite format 3":
                    raise UserError(f"{path}: is a database, and will not be overwritten")
        # It holds prompts, so it is as private as the recording.
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(f"{path or 'standard output'}: {error.strerror}") from None


def _body(key: str, data: bytes | None) -> dict[str, str | None]:
    """As text, which gives back the very bytes; an upload that is not UTF-8 comes as Base64."""
    try:
        return {key: None if data is None else data.decode()}
    except UnicodeDecodeError:
        return {key: None, f"{key}_base64": base64.b64encode(data or b"").decode()}


def _whole(row: ExchangeRow, exchange: Exchange) -> dict[str, object]:
    request = exchange.request
    attempts = [
        asdict(attempt) | _body("request", attempt.request) | _body("reply", attempt.reply)
        for attempt in exchange.attempts
    ]
    return asdict(row) | {
        "overhead_ms": exchange.overhead_ms,
        "unchecked": exchange.unchecked,
        "policy": {key: getattr(exchange.policy, key) for key in ("id", "name", "mode")},
        "results": exchange.results,
        "request": {"query": request.query, "headers": request.headers, **_body("body", request.body)},
        "attempts": attempts,
        "reply": {"headers": exchange.headers, **_body("body", exchange.reply)},
    }


def _cells(row: ExchangeRow, exchange: Exchange) -> Iterator[object]:
    """Cells about calls have a line for each call, and cells about findings a line for each finding."""

    def lines(texts: Iterable[str]) -> str:
        return "\n".join(map(printable, texts))

    made = {
        "started_at": datetime.fromtimestamp(row.started_at, UTC).isoformat(timespec="milliseconds"),
        "duration_ms": round(row.duration_ms, 1),
        "tools": lines(call.tool for call in row.calls),
        "verdicts": lines(call.verdict for call in row.calls),
        "arguments": lines(ruling.call.arguments for attempt in exchange.attempts for ruling in attempt.rulings),
        "codes": lines(finding.code for finding in row.findings),
        "findings": lines(finding.message for finding in row.findings),
        "failed_results": lines(row.failed_results),
        "faults": lines(fault.kind for fault in row.faults),
        "blame": row.error and row.error.blame,
        "error_code": row.error and row.error.code,
        "text": exchange.attempts[-1].text if exchange.attempts else "",
    }
    return (made[column] if column in made else getattr(row, column) for column in _CSV_COLUMNS)


def _csv_line(cells: Iterable[object]) -> bytes:
    def inert(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        text = printable(cell.replace("\r\n", "\n"), keep_lines=True)
        return "'" * text.lstrip().startswith(_FORMULA_STARTS) + text

    text = io.StringIO()
    csv.writer(text).writerow(map(inert, cells))
    return text.getvalue().encode()
