"""Many streams open at once through one `callgate serve`: each must arrive whole and be recorded."""

import resource
from functools import partial
from pathlib import Path

import click

from benchmarks.rig import targets
from benchmarks.rig.load import Clients, Timing, Workload, open_session
from benchmarks.rig.processes import FailedError
from benchmarks.rig.requests import Asker
from benchmarks.rig.running import print_table, run
from callgate.core.statistics import percentile


def overlap_s(timings: list[Timing]) -> float:
    """For how long all were open, with their first token delivered."""
    last_start_s = max(timing.started_s + timing.first_token_s for timing in timings)
    return min(timing.started_s + timing.total_s for timing in timings) - last_start_s


async def measure(folder: Path, count: int, pace_ms: int) -> None:
    speaker = partial(Asker, f"paced-{pace_ms}", stream=True)
    workload = Workload(speaker, count, clients=count, stream=True, ramp_s=pace_ms * 220 / 1000 / 5)
    with targets.model(folder) as upstream, targets.Callgate(folder, upstream) as proxy:
        async with open_session() as session:
            found = await Clients(session, proxy, workload).round()
        peak_mb = proxy.resident_mb(peak=True)
    if (together_s := overlap_s(found.timings)) <= 0:
        raise FailedError("some streams ended before others had begun")
    first_ms = sorted(timing.first_token_s * 1000 for timing in found.timings)
    rows = [
        ["streams of 220 events, whole and recorded", f"{len(found.timings):,}"],
        ["all open at once for", f"{together_s:.0f} s"],
        ["events a second, offered", f"{count * 1000 / pace_ms:,.0f}"],
        ["CPU a stream", f"{found.cpu_us / 1000:.1f} ms"],
        ["first token, p50 and p99", f"{percentile(first_ms, 0.5):,.0f} ms, {percentile(first_ms, 0.99):,.0f} ms"],
        ["peak resident memory", f"{peak_mb:,.0f} MB"],
    ]
    print_table(["concurrent streams", "pass"], rows)


@click.command(help=__doc__)
@click.option("--count", default=2000, show_default=True, type=click.IntRange(1, 10_000))
@click.option("--pace-ms", default=400, show_default=True, type=click.IntRange(1, 1000), help="Between events.")
def main(count: int, pace_ms: int) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    run(partial(measure, count=count, pace_ms=pace_ms))


if __name__ == "__main__":
    main()
