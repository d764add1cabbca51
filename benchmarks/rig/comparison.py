"""Several proxies side by side: CPU, throughput, added latency and memory."""

from functools import partial
from statistics import median

import aiohttp
from msgspec import structs

from benchmarks.rig.load import WORKLOADS, Clients, Round, Rounds, Workload, cpu_ratios, interleave
from benchmarks.rig.processes import Server
from benchmarks.rig.requests import Asker
from benchmarks.rig.running import print_table
from callgate.core.statistics import percentile

# One client, so that a request never waits for another.
_ALONE = {
    "small": structs.replace(WORKLOADS["small"], clients=1, requests=400),
    "agent": structs.replace(WORKLOADS["agent"], clients=1, requests=400),
    "first token": Workload(partial(Asker, "halting", stream=True), 20, clients=1, stream=True),
}
FAILS = "fails"


def print_costs(servers: list[Server], found: dict[str, Rounds]) -> None:
    names = [server.name for server in servers]

    def cpu(rounds: Rounds, name: str) -> str:
        ratio = median(cpu_ratios(rounds[name], rounds["callgate"]))
        return f"{median(one.cpu_us for one in rounds[name]) / 1000:,.2f} ms ({ratio:.1f}x)"

    def rate(rounds: Rounds, name: str) -> str:
        return f"{median(one.rate for one in rounds[name]):,.0f}"

    rows = [
        [f"{label}, {workload}", *(cell(rounds, name) if name in rounds else FAILS for name in names)]
        for label, cell in (("CPU a request", cpu), ("requests a second", rate))
        for workload, rounds in found.items()
        if cell is cpu or workload != "paced"
    ]
    rows.append(["resident memory", *(f"{server.resident_mb():,.0f} MB" for server in servers)])
    print_table(["", *names], rows)


async def print_latencies(
    session: aiohttp.ClientSession, upstream: Server, servers: list[Server], cannot_stream: set[str], rounds: int
) -> None:
    """Each figure is a percentile through the proxy, less the same percentile straight from the upstream."""
    rows = []
    for label, workload in _ALONE.items():
        able = [server for server in servers if not (workload.stream and server.name in cannot_stream)]
        found = await interleave([Clients(session, server, workload) for server in (upstream, *able)], rounds)
        for share in (0.5,) if workload.stream else (0.5, 0.99):
            times_ms = {name: _percentile_ms(measured, share) for name, measured in found.items()}
            added = {name: f"{time_ms - times_ms[upstream.name]:,.2f} ms" for name, time_ms in times_ms.items()}
            rows.append([f"{label}, p{share * 100:.0f}", *(added.get(server.name, FAILS) for server in servers)])
    print_table(["added time", *(server.name for server in servers)], rows)


def _percentile_ms(rounds: list[Round], share: float) -> float:
    times_s = sorted(timing.first_token_s or timing.total_s for one in rounds for timing in one.timings)
    return percentile(times_s, share) * 1000
