"""How long `callgate log` and the overview take on a large recording of synthetic exchanges.

Prints the table of docs/performance.md. A command's figure includes Python's start, and the overview's is of one
request to a running `callgate ui`. Each output is checked, and so is that a full count gives the same figures.
Exits 1 if a median misses its target.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from urllib.request import urlopen

import click
from msgspec import Struct

from benchmarks import copying, synthetic
from benchmarks.rig.running import print_table
from callgate.recording import queries, rollups
from callgate.recording.engines import connect, describe
from callgate.recording.rollups import Head
from callgate.recording.store import Store, open_store
from callgate.recording.writing.batch import write_all

TARGET_S, UNROLLED_S = 1.0, 5.0  # the second is for a filter that rollups cannot serve
_RECORDED = 50_000  # exchanges that go through the real writer; the rest are copies of their rows
_CALLGATE = (sys.executable, "-m", "callgate")


class Question(Struct, frozen=True):
    name: str
    arguments: tuple[str, ...]
    expected: str  # in the output
    target_s: float = TARGET_S


def questions(db: str, size: int) -> list[Question]:
    with open_store(db) as store:
        sql = "select id from exchanges where seq >= ? and turn = 5 order by seq limit 1"
        middle = store.value(sql, [min(size, _RECORDED) // 2])
    model, tool = "synthetic-small", synthetic.RARE_TOOL
    return [
        Question("`ls`", ("ls",), "synthetic-"),
        Question("`ls`, a common tool", ("ls", "--tool", "get_order"), "get_order"),
        Question("`ls`, a tool of the first conversation only", ("ls", "--tool", tool), tool),
        Question("`ls`, a run of the first conversation only", ("ls", "--run", synthetic.RARE_RUN), tool),
        Question("`failures`, by model and code", ("failures", "--model", model, "--code", "invalid_enum"), model),
        Question("`failures`, a code that never occurs", ("failures", "--code", "tool_denied"), "No failures"),
        Question("`inspect`", ("inspect", middle[:12]), "this one"),
        Question("`search`, common words", ("search", "check the order"), "check the order"),
        Question("`search`, words of the first conversation only", ("search", synthetic.RARE_WORDS), tool),
        Question("`summary --since 7d`", ("summary", "--since", "7d"), "update_ticket"),
        Question("`summary`, a common tool", ("summary", "--tool", "get_order"), "get_order", UNROLLED_S),
        Question("`summary`", ("summary",), f"{size:,} exchanges"),
        Question("`cost`", ("cost",), f"{size:,}"),
        Question("`cost --by day`", ("cost", "--by", "day"), f"{size:,}"),
    ]


def ask(db: str, question: Question) -> None:
    command = [*_CALLGATE, "log", *question.arguments, "--db", db]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
    _expect(question.name, question.expected, "" if done.returncode else done.stdout)


def _expect(name: str, expected: str, output: str) -> None:
    if expected not in output:
        sys.exit(f"FAILED: {name} did not give {expected!r}:\n{output[:2000]}")


def _median_s(work: Callable[[], None], rounds: int) -> float:
    """The first round warms the page cache and is dropped."""
    times_s = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - start)
    return median(times_s[1:])


def overview_s(db: str, size: int, rounds: int) -> float:
    with subprocess.Popen([*_CALLGATE, "ui", "--db", db, "--port", "0"], stdout=subprocess.PIPE, text=True) as ui:
        try:
            url = re.search(r"http://127.0.0.1:\d+", ui.stdout.readline())[0] + "/?last=all"
            return _median_s(lambda: _expect("the overview", f"{size:,}", urlopen(url).read().decode()), rounds)
        finally:
            ui.terminate()


class FullCount(Store):
    """Reads a recording as if it had no rollups."""

    def rollup_heads(self) -> dict[int, Head]:
        return {}


def check_figures(db: str) -> None:
    def figures(store: Store) -> tuple[object, ...]:
        return queries.overview(store, queries.Filter(), buckets=48), queries.list_costs(store, "day")

    with open_store(db) as store, FullCount(connect(db, "read")) as uncached:
        if figures(store) != figures(uncached):
            sys.exit(f"FAILED: in {describe(db)}, a full count gives other figures")


def build(db: str, size: int) -> int:
    """Fills a recording, unless it has exchanges already. Gives their number."""
    with closing(connect(db, "create")) as engine:
        if found := engine.rows("select count(*) from exchanges")[0][0]:
            rollups.make_all(engine, wait_s=30)  # a figure's SQL may have changed since
            return found
        print(f"writing {size:,} synthetic exchanges to {describe(db)}", file=sys.stderr, flush=True)
        recorded = min(size, _RECORDED)
        period_s = synthetic.SPAN_S * recorded / size
        write_all(db, synthetic.exchanges(recorded, span_s=period_s))
        [(rare,)] = engine.rows("select max(seq) from exchanges where run = ?", [synthetic.RARE_RUN])
        copying.extend(engine, rare + 1, size, period_s)
    return size


def measure(db: str, size: int, rounds: int, *, prunes: bool) -> dict[str, tuple[float, float]]:
    """Each median with its target."""
    size = build(db, size)
    found = {one.name: (_median_s(partial(ask, db, one), rounds), one.target_s) for one in questions(db, size)}
    found["the overview of all time"] = overview_s(db, size, rounds), TARGET_S
    if prunes:
        with open_store(db, write=True) as store:
            # Each run on one database takes others, since its size has changed.
            every_few = f"select conversation_id from exchanges where seq % 30011 = {1000 + size % 997}"
            size -= store.prune(conversation_id=tuple(one for (one,) in store.rows(every_few))).exchanges
        question = Question("`summary`, after a prune", ("summary",), f"{size:,} exchanges")
        found[question.name] = _median_s(partial(ask, db, question), rounds), TARGET_S
    check_figures(db)
    return found


@click.command(help=__doc__)
@click.option("-s", "--size", default=1_000_000, show_default=True, type=click.IntRange(2000))
@click.option("-r", "--rounds", default=3, show_default=True, type=click.IntRange(1, 99))
@click.option("--db", "dbs", multiple=True, help="A file or postgresql:// URL to fill, or to use again. Repeatable.")
@click.option("--prune/--no-prune", "prunes", default=True, help="End by deleting conversations all over it.")
def main(size: int, rounds: int, dbs: tuple[str, ...], prunes: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="callgate-benchmark-") as scratch:
        dbs = dbs or (str(Path(scratch) / "synthetic.db"),)
        columns = [measure(db, size, rounds, prunes=prunes) for db in dbs]
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    head = ["command", *("PostgreSQL" if "://" in db else "SQLite" for db in dbs)]
    print_table(head, [[name, *(f"{one[name][0]:.2f} s" for one in columns)] for name in columns[0]])
    if missed := {name for one in columns for name, (wall_s, target_s) in one.items() if wall_s > target_s}:
        sys.exit(f"Over the target: {'; '.join(sorted(missed))}")


if __name__ == "__main__":
    main()
