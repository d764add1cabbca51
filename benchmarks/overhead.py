"""CPU time per request of `callgate serve` beside a bare forwarder and, on request, other gateways.

Prints the tables of docs/performance.md. Every reply is checked, and the recording must hold a row for each request.
"""

import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import click

from benchmarks.rig import targets
from benchmarks.rig.load import WORKLOADS, Clients, Round, open_session
from benchmarks.rig.running import print_table, run

STARTERS = {"forwarder": targets.forwarder, "callgate": targets.Callgate}
Rounds = dict[str, list[Round]]


async def interleave(crowds: list[Clients], rounds: int, share: float) -> Rounds:
    """The first round warms up and is dropped. The order turns round each time, so that drift falls on all alike."""
    found: Rounds = {crowd.server.name: [] for crowd in crowds}
    for number in range(rounds + 1):
        for crowd in crowds[:: -1 if number % 2 else 1]:
            found[crowd.server.name].append(await crowd.round(round(crowd.workload.requests * share) or 1))
    return {name: measured[1:] for name, measured in found.items()}


def ratio_row(workload: str, found: Rounds) -> list[str]:
    bare, ours = found["forwarder"], found["callgate"]
    ratios = [one.cpu_us / other.cpu_us for one, other in zip(ours, bare, strict=True)]
    writer_us = median(sum(one.cpu_by_process_s[1:]) / len(one.timings) * 1e6 for one in ours)
    ours_us = median(one.cpu_us for one in ours)
    times_us = (median(one.cpu_us for one in bare), ours_us, ours_us - writer_us, writer_us)
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    return [workload, *(f"{time_us:,.0f} µs" for time_us in times_us), f"**{median(ratios):.2f}x**", spread]


async def measure(folder: Path, workloads: list[str], rounds: int, share: float) -> None:
    with ExitStack() as stack:
        upstream = stack.enter_context(targets.model(folder))
        servers = [stack.enter_context(start(folder, upstream)) for start in STARTERS.values()]
        print(f"callgate's processes: {servers[1].pids()}", file=sys.stderr)
        async with open_session() as session:
            found = {
                name: await interleave([Clients(session, server, WORKLOADS[name]) for server in servers], rounds, share)
                for name in workloads
            }
    head = ["workload", "forwarder", "callgate", "proxy", "writer", "ratio", "range of rounds"]
    print_table(head, [ratio_row(name, found[name]) for name in workloads])


@click.command(help=__doc__)
@click.option("-w", "--workload", "workloads", multiple=True, type=click.Choice(list(WORKLOADS)), help="Repeatable.")
@click.option("-r", "--rounds", default=5, show_default=True, type=click.IntRange(1, 99))
@click.option("--share", default=1.0, type=click.FloatRange(0, 100), help="Scales the requests in a round.")
def main(workloads: tuple[str, ...], rounds: int, share: float) -> None:
    run(partial(measure, workloads=list(workloads or WORKLOADS), rounds=rounds, share=share))


if __name__ == "__main__":
    main()
