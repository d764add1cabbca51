"""What the benchmark shows: tables on standard output; notices and progress on standard error."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table as Grid

from callgate.bench.results import TrialResult
from callgate.bench.tables import Table
from callgate.core.text import printable

_LINE_EVERY_S = 30.0  # in a log, where a bar cannot be redrawn
_GAP_CHARS = 2
_STACKED_CHARS = len("100.0% (93-100)") + _GAP_CHARS

_out = Console(markup=False, highlight=False, emoji=False)
_err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def notify(text: str) -> None:
    _err.print(f"callgate: {printable(text)}", soft_wrap=True)


def show(text: str = "", style: str = "", *, wrap: bool = True) -> None:
    """Prints a line. Commands and paths are not wrapped, so that they can be copied."""
    _out.print(printable(text), style=style, soft_wrap=not wrap)


def show_table(table: Table) -> None:
    """Prints a table. In a narrow terminal a rate's count goes below it, and further columns continue below."""
    show()
    show(table.title, "bold")
    room = _out.width - max(len(row[0]) for row in table.rows)
    widest = max(len(cell) for row in table.rows for cell in row[1:]) + _GAP_CHARS
    is_stacked = widest * len(table.headings) > room
    fitting = max(room // _STACKED_CHARS, 1) if is_stacked else len(table.headings)
    for first in range(0, len(table.headings), fitting):
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, header_style="")
        grid.add_column(no_wrap=True)
        for heading in table.headings[first : first + fitting]:
            grid.add_column(printable(heading).replace(", ", "\n"), justify="right", overflow="fold")
        for label, *cells in table.rows:
            shown = [printable(cell).replace(") ", ")\n" if is_stacked else ") ") for cell in cells[first:][:fitting]]
            grid.add_row(printable(label), *shown, style="bold" if label == "total" else "")
        _out.print(grid)
    if table.note:
        show(table.note, "dim")


@contextmanager
def progress(title: str, total: int, earlier: Collection[TrialResult]) -> Iterator[Callable[[TrialResult], None]]:
    """Gives the function that is told of each result."""
    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TextColumn("{task.fields[tally]}", markup=False),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        console=_err,
        transient=True,
        speed_estimate_period=3600,
        disable=not _err.is_terminal,
    )
    tally = _Tally(earlier)
    task = bar.add_task(printable(title), total=total, completed=len(earlier), tally=tally)
    printed_at = time.monotonic()

    def on_result(result: TrialResult) -> None:
        nonlocal printed_at
        tally.add(result)
        bar.advance(task)
        if bar.disable and (time.monotonic() - printed_at > _LINE_EVERY_S or len(tally.verdicts) == total):
            notify(f"{title} {len(tally.verdicts)}/{total}: {tally}")
            printed_at = time.monotonic()

    bar.start()
    try:
        yield on_result
    finally:
        if not bar.disable:
            bar.stop()


class _Tally:
    """Counts results for the progress bar, and announces new call formats and endpoint errors."""

    def __init__(self, earlier: Collection[TrialResult]) -> None:
        self.verdicts = [result.passed for result in earlier]
        self._told: set[str] = set()

    def add(self, result: TrialResult) -> None:
        self.verdicts.append(result.passed)
        news = [f"{result.model} makes calls in the {name} format" for name in result.call_formats]
        if result.passed is None and self.verdicts.count(None) <= 3:
            news.append(f"endpoint error on {result.case}: {result.reason}")
        for line in news:
            if line not in self._told:
                self._told.add(line)
                notify(line)

    def __str__(self) -> str:
        passed, failed, errors = map(self.verdicts.count, (True, False, None))
        return f"{passed} passed, {failed} failed" + (f", {errors} in error" if errors else "")
