"""The summary file: the tables and the failed trials, in Markdown."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from callgate.bench.plan import arm_name
from callgate.bench.results import TrialResult
from callgate.bench.tables import Table
from callgate.core.strictjson import cut
from callgate.core.text import printable

_MAX_FAILURES = 50
# An underscore inside a word is no emphasis.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])")


def summary(
    title: str, notes: Sequence[str], tables: Sequence[Table], results: Collection[TrialResult], commands: Sequence[str]
) -> str:
    parts = [f"# {_plain(title)}", *map(_plain, notes)]
    for table in tables:
        parts += [f"## {_plain(table.title)}", _table(["", *table.headings], table.rows, "--:"), _plain(table.note)]
    parts += _failures([result for result in results if not result.passed])
    parts += ["## Explore", "\n".join(f"    {printable(command)}" for command in commands)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _failures(failed: Sequence[TrialResult]) -> Iterator[str]:
    if not failed:
        return
    shown = sorted(failed, key=lambda result: (result.level, result.case, result.trial, result.run))[:_MAX_FAILURES]
    yield "## Trials that did not pass"
    rows = [[each.case, f"L{each.level}", str(each.trial), arm_name(each.key), _reason(each)] for each in shown]
    yield _table(["case", "level", "trial", "run", "reason"], rows, "---")
    if len(failed) > len(shown):
        yield f"The results file has {len(failed) - len(shown):,} more."


def _reason(result: TrialResult) -> str:
    return ("endpoint error: " if result.passed is None else "") + cut(result.reason)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], alignment: str) -> str:
    lines = [[*map(_plain, headings)], ["---", *[alignment] * (len(headings) - 1)]]
    lines += [[_plain(cell).replace("  ", "&emsp;") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))
