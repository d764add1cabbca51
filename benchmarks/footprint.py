"""What `callgate serve` takes: time to start, memory, disk, and how time and memory grow with the input's size."""

from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

import click

from benchmarks.rig import targets
from benchmarks.rig.load import WORKLOADS, Clients, Workload, open_session
from benchmarks.rig.processes import FailedError, Server, cpu_s
from benchmarks.rig.requests import Agent, Asker
from benchmarks.rig.running import print_table, run

# At ten times the size, the cost may be this many times what it was. Quadratic work would make it a hundred.
MAX_GROWTH = 15
# Below this, a difference in resident memory is the allocator's doing.
_MEMORY_FLOOR_MB = 5.0
_NOTES_IN_A_KB = 16


async def start(folder: Path, upstream: Server, starts: int) -> list[list[str]]:
    found = []
    for _ in range(starts):
        with targets.Callgate(folder, upstream) as proxy:
            found.append((proxy.ready_s, sum(map(cpu_s, proxy.pids())), proxy.resident_mb()))
    ready_s, used_s, idle_mb = map(median, zip(*found, strict=True))
    return [
        ["from the command to `/readyz`, on a new database", f"{ready_s:.2f} s ({used_s:.2f} s of CPU)"],
        ["resident when idle", f"{idle_mb:.0f} MB"],
    ]


async def steady(folder: Path, upstream: Server, rounds: int) -> list[list[str]]:
    with targets.Callgate(folder, upstream) as proxy:
        async with open_session() as session:
            crowds = [Clients(session, proxy, WORKLOADS[name]) for name in ("small", "agent", "burst")]
            count = sum([len((await crowd.round()).timings) for _ in range(rounds) for crowd in crowds])
        memory = f"{proxy.resident_mb():.0f} MB (peak {proxy.resident_mb(peak=True):.0f} MB)"
    return [[f"resident after {count:,} small, agent and burst requests at full speed", memory]]


async def stored_bytes(folder: Path, upstream: Server, workload: Workload | None) -> tuple[int, int]:
    """The size of the requests, and of the database once the proxy has stopped."""
    sent_bytes = 0
    with targets.Callgate(folder, upstream) as proxy:
        if workload:
            async with open_session() as session:
                found = await Clients(session, proxy, workload).round()
            sent_bytes = sum(timing.sent_bytes for timing in found.timings)
    return sent_bytes, proxy.disk_bytes()


async def disk(folder: Path, upstream: Server) -> list[list[str]]:
    _, empty_bytes = await stored_bytes(folder, upstream, None)
    conversation = Workload(partial(Agent, "plain", messages=2, span=50), 50, clients=1)
    sent_bytes, file_bytes = await stored_bytes(folder, upstream, conversation)
    added_bytes = file_bytes - empty_bytes
    size = f"{sent_bytes / 1000:,.0f} KB of requests add {added_bytes / 1000:,.0f} KB"
    rows = [["a 50-turn conversation", f"{size}: {sent_bytes / added_bytes:.1f}x smaller"]]
    for name in ("small", "agent", "burst"):
        _, file_bytes = await stored_bytes(folder, upstream, WORKLOADS[name])
        rows.append(
            [f"disk for one {name} exchange", f"{(file_bytes - empty_bytes) / WORKLOADS[name].requests / 1000:.1f} KB"]
        )
    return [*rows, ["an empty database", f"{empty_bytes / 1000:,.0f} KB"]]


def scaled(kind: str, scale: int) -> Workload:
    requests = max(200 // scale, 4)
    if kind == "request":  # the tools and the system prompt stay as they are, so the history takes all the growth
        return Workload(partial(Agent, "plain", messages=34 + 54 * (scale - 1)), requests, clients=1)
    if kind == "stream":
        return Workload(partial(Asker, f"burst-{scale}", stream=True), requests, clients=1, stream=True, scale=scale)
    notes = _NOTES_IN_A_KB * scale
    return Workload(partial(Asker, f"plain-{notes}"), requests, clients=1, scale=notes)


async def cost(folder: Path, upstream: Server, workload: Workload) -> tuple[float, float]:
    """The ms of CPU a request, and MB added at the peak."""
    with targets.Callgate(folder, upstream) as proxy:
        idle_mb = proxy.resident_mb()
        async with open_session() as session:
            crowd = Clients(session, proxy, workload)
            await crowd.round(1)
            found = await crowd.round()
        return found.cpu_us / 1000, proxy.resident_mb(peak=True) - idle_mb


def is_linear(costs: tuple[float, ...], floor: float = 0.0) -> bool:
    return all(larger <= MAX_GROWTH * max(smaller, floor) for smaller, larger in pairwise(costs))


async def growth(folder: Path, upstream: Server) -> None:
    rows = []
    for kind, usual in (("request", "100 KB"), ("stream", "220 events"), ("arguments", "1 KB")):
        found = [await cost(folder, upstream, scaled(kind, scale)) for scale in (1, 10, 100)]
        times_ms, added_mb = zip(*found, strict=True)
        verdict = "pass" if is_linear(times_ms) and is_linear(added_mb, _MEMORY_FLOOR_MB) else "FAIL"
        rows.append([f"{kind}, {usual}", *(f"{ms:,.1f} ms, +{mb:.0f} MB" for ms, mb in found), verdict])
    print_table(["CPU a request, peak memory", "usual size", "10x", "100x", "linear"], rows)
    if any(row[-1] != "pass" for row in rows):
        raise FailedError("a cost grows faster than its input")


async def measure(folder: Path, parts: tuple[str, ...], rounds: int) -> None:
    with targets.model(folder) as upstream:
        rows = await start(folder, upstream, rounds) if "start" in parts else []
        rows += await steady(folder, upstream, rounds) if "memory" in parts else []
        rows += await disk(folder, upstream) if "disk" in parts else []
        if rows:
            print_table(["footprint", "all processes"], rows)
        if "growth" in parts:
            await growth(folder, upstream)


PARTS = ("start", "memory", "disk", "growth")


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("-r", "--rounds", default=7, show_default=True, type=click.IntRange(1, 99), help="Of start and memory.")
def main(parts: tuple[str, ...], rounds: int) -> None:
    run(partial(measure, parts=parts or PARTS, rounds=rounds))


if __name__ == "__main__":
    main()
