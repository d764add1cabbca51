"""Throughput of `callgate serve --workers N`, up to the machine's cores.

The client and the scripted model run on those cores too, so callgate never gets all of them.
"""

import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import click
from msgspec import structs

from benchmarks.rig import targets
from benchmarks.rig.load import WORKLOADS, Clients, Round, interleave, open_session
from benchmarks.rig.running import print_table, run

_CLIENTS = 32  # enough connections for the kernel to spread them


def row(proxy: targets.Callgate, rounds: list[Round], first: list[Round]) -> list[str]:
    speed_up = median(one.rate / other.rate for one, other in zip(rounds, first, strict=True))
    busiest = median(max(one.cpu_by_process_s) / sum(one.cpu_by_process_s) for one in rounds)
    return [
        proxy.name,
        f"{median(one.rate for one in rounds):,.0f} ({speed_up:.2f}x)",
        f"{median(one.cpu_us for one in rounds):,.0f} µs",
        f"{median(sum(one.cpu_by_process_s) / one.wall_s for one in rounds):.2f}",
        f"{busiest:.0%}",
        f"{proxy.resident_mb():,.0f} MB",
    ]


async def measure(folder: Path, counts: list[int], workloads: list[str], rounds: int, share: float) -> None:
    rows = []
    with ExitStack() as stack:
        upstream = stack.enter_context(targets.model(folder))
        proxies = [stack.enter_context(targets.Callgate(folder, upstream, "--workers", count)) for count in counts]
        for proxy, count in zip(proxies, counts, strict=True):
            proxy.name = str(count)
        async with open_session() as session:
            for name in workloads:
                workload = structs.replace(WORKLOADS[name], clients=_CLIENTS)
                found = await interleave([Clients(session, proxy, workload) for proxy in proxies], rounds, share)
                rows += [[name, *row(proxy, found[proxy.name], found[proxies[0].name])] for proxy in proxies]
    head = ["workload", "workers", "requests a second", "CPU a request", "cores used", "busiest process", "resident"]
    print_table(head, rows)


@click.command(help=__doc__)
@click.option("-n", "--workers", "counts", multiple=True, type=click.IntRange(1, 64), help="Default: 1, 2, 4…")
@click.option("-w", "--workload", "workloads", multiple=True, type=click.Choice(["small", "agent", "burst"]))
@click.option("-r", "--rounds", default=5, show_default=True, type=click.IntRange(1, 99))
@click.option("--share", default=2.0, type=click.FloatRange(0, 100), help="Scales the requests in a round.")
def main(counts: tuple[int, ...], workloads: tuple[str, ...], rounds: int, share: float) -> None:
    doubling = [2**power for power in range((os.cpu_count() or 1).bit_length())]
    chosen = list(workloads or ("small", "agent", "burst"))
    run(partial(measure, counts=sorted(set(counts or doubling)), workloads=chosen, rounds=rounds, share=share))


if __name__ == "__main__":
    main()
