"""Output for terminals and pipes. Recorded text is shown, and never obeyed as markup or as an escape sequence."""

import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from callgate.cli.shortening import shortened
from callgate.core.formats import NOTHING
from callgate.core.statistics import Rate
from callgate.core.strictjson import dumps
from callgate.core.text import printable

Cell: TypeAlias = Text | str

_GAP = "  "
_NARROWEST = 8
_PIPE_WIDTH = 1_000_000
# JSON may hold these as they are, but a terminal that shows it would obey them.
_OBEYED = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def console(*, stderr: bool = False) -> Console:
    """A console for output. Into a pipe, nothing is cut or wrapped, so that `grep` sees whole lines."""
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else _PIPE_WIDTH
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def safe(text: str, style: str = "", *, keep_lines: bool = False) -> Text:
    return Text(printable(text, keep_lines=keep_lines), style)


def line(*parts: Cell, gap: str = " ") -> Text:
    """The parts that are not empty, each made safe."""
    return Text(gap).join(safe(part) if isinstance(part, str) else part for part in parts if part)


def show(out: Console, lines: Iterable[Text]) -> None:
    for each in lines:
        each.rstrip()
        out.print(each, soft_wrap=True)


def hanging(out: Console, head: Text, body: Text) -> list[Text]:
    """`body` wrapped beside `head`, with every line indented, so that recorded text cannot pass for a heading."""
    rows = body.wrap(out, max(out.width - head.cell_len, 20), overflow="fold")
    return [(Text(" " * head.cell_len) if place else head) + row for place, row in enumerate(rows)]


class Column(Struct, frozen=True):
    """A table's column, and how it gives way on a narrow screen."""

    title: str
    align: Literal["left", "right"] = "left"
    least: int | None = None  # on a narrow screen it is cut to this width, and further only as a last resort
    spare: int = 0  # if cutting is not enough, the column with the highest number goes first; 0 always stays
    is_prose: bool = False  # it is cut at its end; any other holds names, which stay apart when they are cut


def table(columns: Sequence[Column], rows: Iterable[Sequence[Cell]], width: int) -> list[Text]:
    """A heading and one line a row. A column that is empty all the way down is left out."""
    cells = [[line(cell) for cell in row] for row in rows]
    widths = {
        place: max(len(column.title), *(row[place].cell_len for row in cells))
        for place, column in enumerate(columns)
        if any(row[place].plain not in ("", NOTHING) for row in cells)
    }
    names = {
        place: {row[place].plain for row in cells}
        for place in widths
        if columns[place].least and not columns[place].is_prose
    }
    _fit(columns, widths, width, names)
    for place in names.keys() & widths.keys():
        forms = shortened(names[place], widths[place])
        widths[place] = max(widths[place], *map(cell_len, forms.values()))
        for row in cells:
            if (form := forms[row[place].plain]) != row[place].plain:
                row[place] = Text(form, row[place].style)
    lines = []
    for row in [[Text(column.title, "dim") for column in columns], *cells]:
        for place, room in widths.items():
            row[place].truncate(room, overflow="ellipsis")
            pad = row[place].pad_left if columns[place].align == "right" else row[place].pad_right
            pad(room - row[place].cell_len)
        lines.append(Text(_GAP).join(row[place] for place in widths))
    return lines


def _fit(columns: Sequence[Column], widths: dict[int, int], width: int, names: dict[int, set[str]]) -> None:
    @cache
    def narrowest(place: int) -> int:
        return max([_NARROWEST, *map(cell_len, shortened(names.get(place, ()), _NARROWEST).values())])

    def slack(place: int) -> int:
        least = columns[place].least
        return max(widths[place] - max(least, narrowest(place)), 0) if least else 0

    def excess() -> int:
        return sum(widths.values()) + len(_GAP) * (len(widths) - 1) - width

    if excess() <= 0:
        return
    for place in sorted(widths, key=lambda place: -columns[place].spare):
        if columns[place].spare and excess() > sum(map(slack, widths)):
            del widths[place]
    while widths and excess() > 0 and slack(widest := max(widths, key=slack)):
        widths[widest] -= 1
    while excess() > 0 and (wide := [at for at in widths if columns[at].least and widths[at] > narrowest(at)]):
        widths[max(wide, key=lambda place: widths[place] / (columns[place].least or 1))] -= 1


def json_line(value: object) -> bytes:
    text = dumps(msgspec.to_builtins(value, str_keys=True))
    return _OBEYED.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode() + b"\n"


def show_json(value: object) -> None:
    sys.stdout.buffer.write(json_line(value))
    sys.stdout.buffer.flush()


def interval(rate: Rate) -> str:
    return "" if rate.low is None or rate.high is None else f"({rate.low * 100:.1f}-{rate.high * 100:.1f})"


def moment(at: float) -> str:
    """A time in the local zone, with no more of the date than tells it from today."""
    then, now = datetime.fromtimestamp(at), datetime.now()
    if then.year != now.year:
        return f"{then:%Y-%m-%d %H:%M}"
    return f"{then:%H:%M:%S}" if then.date() == now.date() else f"{then:%m-%d %H:%M:%S}"


def full_moment(at: float) -> str:
    return f"{datetime.fromtimestamp(at).astimezone():%Y-%m-%d %H:%M:%S %Z}"
