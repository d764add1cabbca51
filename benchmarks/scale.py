"""How long `callgate log` takes on a large recording of synthetic exchanges, stored by the real writer.

Prints the table of docs/monitoring.md. Each figure is of a whole command, Python's start included, and each
command's output is checked. Exits 1 if a median misses its target.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import click
from msgspec import Struct

from benchmarks import synthetic
from benchmarks.rig.running import print_table
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all

LOOK_UP_S, SUMMARY_S = 1.0, 5.0
# The command reports its own peak memory, because the figure that a parent gets is never below the parent's.
_LAUNCHER = """
import atexit
atexit.register(lambda: print(open("/proc/self/status").read()))
from callgate.cli import main
main()
"""


class Question(Struct, frozen=True):
    name: str
    arguments: tuple[str, ...]
    expected: str  # in the output
    target_s: float = LOOK_UP_S


class Cost(Struct, frozen=True):
    wall_s: float
    cpu_s: float
    peak_mib: float


def questions(db: Path, size: int) -> list[Question]:
    with open_store(str(db)) as store:
        middle = store.value("select id from exchanges where seq >= ? and turn = 5 order by seq limit 1", [size // 2])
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
        Question("`summary --since 1d`", ("summary", "--since", "1d"), "update_ticket", SUMMARY_S),
        Question("`summary`, a common tool", ("summary", "--tool", "get_order"), "get_order", SUMMARY_S),
        Question("`summary`", ("summary",), f"{size:,} exchanges", SUMMARY_S),
    ]


def ask(db: Path, question: Question) -> Cost:
    command = [sys.executable, "-c", _LAUNCHER, "log", *question.arguments, "--db", str(db)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8") as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    wall_s = time.perf_counter() - start
    if process.returncode or question.expected not in output:
        sys.exit(f"FAILED: {question.name} did not print {question.expected!r}:\n{output[:2000]}")
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, int(output.rpartition("VmHWM:")[2].split()[0]) / 1024)


def build(db: Path, size: int) -> None:
    print(f"writing {size:,} synthetic exchanges to {db}", file=sys.stderr, flush=True)
    write_all(str(db), synthetic.exchanges(size))


def measure(db: Path, size: int, rounds: int) -> dict[str, tuple[Cost, float]]:
    """The first round warms the page cache and is dropped."""
    found = {}
    for question in questions(db, size):
        costs = [ask(db, question) for _ in range(rounds + 1)][1:]
        times_s = median(one.wall_s for one in costs), median(one.cpu_s for one in costs)
        found[question.name] = Cost(*times_s, max(one.peak_mib for one in costs)), question.target_s
    return found


@click.command(help=__doc__)
@click.option("-s", "--size", "sizes", multiple=True, default=(100_000, 1_000_000), type=click.IntRange(2000))
@click.option("-r", "--rounds", default=3, show_default=True, type=click.IntRange(1, 99))
@click.option("--keep", type=click.Path(file_okay=False, exists=True), help="Keep the recordings here, and reuse them.")
def main(sizes: tuple[int, ...], rounds: int, keep: str | None) -> None:
    columns = []
    with tempfile.TemporaryDirectory(prefix="callgate-benchmark-") as scratch:
        for size in sizes:
            if not (db := Path(keep or scratch) / f"synthetic-{size}.db").exists():
                build(db, size)
            columns.append(measure(db, size, rounds))
            facts = f"{db.stat().st_size / 2**20:,.0f} MiB, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
            print(f"{size:,} synthetic exchanges: {facts}")
    head = ["command", *(title for size in sizes for title in (f"{size:,}: wall", "CPU", "memory"))]
    print_table(head, [[name, *(cell for one in columns for cell in _cells(one[name][0]))] for name in columns[0]])
    if missed := {name for one in columns for name, (cost, target_s) in one.items() if cost.wall_s > target_s}:
        sys.exit(f"Over the target: {'; '.join(sorted(missed))}")


def _cells(cost: Cost) -> tuple[str, str, str]:
    return f"{cost.wall_s:.2f} s", f"{cost.cpu_s:.2f} s", f"{cost.peak_mib:.0f} MiB"


if __name__ == "__main__":
    main()
