"""CPU time per request of `callgate serve` beside a bare forwarder and, with --peers, other gateways.

Prints the tables of docs/performance.md. Every reply is checked, and the recording must hold a row for each request.
"""

import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import aiohttp
import click

from benchmarks.rig import comparison, peers, targets
from benchmarks.rig.load import WORKLOADS, Clients, Rounds, cpu_ratios, exchange, interleave, open_session
from benchmarks.rig.processes import Server
from benchmarks.rig.replies import WrongReplyError
from benchmarks.rig.running import print_table, run

_USUAL = ("small", "agent", "burst", "paced")
PEERS = {"litellm": peers.litellm, "portkey": peers.portkey}
# Node's compiler is still making Portkey faster after one round.
_WARM_UPS_WITH_PEERS = 3


def ratio_row(workload: str, found: Rounds) -> list[str]:
    bare, ours = found["forwarder"], found["callgate"]
    ratios = cpu_ratios(ours, bare)
    writer_us = median(sum(one.cpu_by_process_s[1:]) / len(one.timings) * 1e6 for one in ours)
    ours_us = median(one.cpu_us for one in ours)
    times_us = (median(one.cpu_us for one in bare), ours_us, ours_us - writer_us, writer_us)
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    return [workload, *(f"{time_us:,.0f} µs" for time_us in times_us), f"**{median(ratios):.2f}x**", spread]


async def can_stream(session: aiohttp.ClientSession, peer: Server) -> bool:
    burst = WORKLOADS["burst"]
    try:
        await exchange(session, peer, burst, burst.speaker())
    except (WrongReplyError, aiohttp.ClientError) as error:
        print(f"{peer.name} cannot relay a stream: {error}", file=sys.stderr)
        return False
    return True


async def measure(folder: Path, workloads: list[str], peer_names: list[str], rounds: int, share: float) -> None:
    with ExitStack() as stack:
        upstream = stack.enter_context(targets.model(folder))
        starters = [targets.forwarder, targets.Callgate, *(PEERS[name] for name in peer_names)]
        servers = [stack.enter_context(start(folder, upstream)) for start in starters]
        print(f"callgate's processes: {servers[1].pids()}", file=sys.stderr)
        async with open_session() as session:
            cannot_stream = {peer.name for peer in servers[2:] if not await can_stream(session, peer)}
            found, peaks = {}, {}
            for name in workloads:
                workload = WORKLOADS[name]
                able = [server for server in servers if not (workload.stream and server.name in cannot_stream)]
                if workload.policy:
                    able[1] = stack.enter_context(targets.Callgate(folder, upstream, "--policy", workload.policy))
                    print(f"callgate's processes for {name}: {able[1].pids()}", file=sys.stderr)
                warm_ups = _WARM_UPS_WITH_PEERS if peer_names and not found else 1
                crowds = [Clients(session, server, workload) for server in able]
                found[name] = await interleave(crowds, rounds, share, warm_ups)
                peaks[name] = f"{able[1].resident_mb(peak=True):.0f} MB"
            head = ["workload", "forwarder", "callgate", "proxy", "writer", "ratio", "range of rounds", "peak memory"]
            print_table(head, [[*ratio_row(name, found[name]), peaks[name]] for name in workloads])
            if peer_names:
                comparison.print_costs(servers, found)
                await comparison.print_latencies(session, upstream, servers, cannot_stream, rounds)


async def measure_tracing(folder: Path, workloads: list[str], rounds: int, share: float) -> None:
    rows = []
    with targets.model(folder) as upstream:
        for name in workloads:
            workload = WORKLOADS[name]
            flags = ("--policy", workload.policy) if workload.policy else ()
            with (
                targets.model(folder, "benchmarks.rig.collector") as collector,
                targets.Callgate(folder, upstream, *flags) as plain,
                targets.Traced(folder, upstream, collector, *flags) as traced,
            ):
                async with open_session() as session:
                    found = await interleave(
                        [Clients(session, one, workload) for one in (plain, traced)], rounds, share
                    )
            ratios = cpu_ratios(found["traced"], found["callgate"])
            times = (f"{median(one.cpu_us for one in found[server]):,.0f} µs" for server in ("callgate", "traced"))
            rows.append([name, *times, f"**{median(ratios):.2f}x**", f"{min(ratios):.2f} to {max(ratios):.2f}"])
    print_table(["workload", "callgate", "with tracing", "ratio", "range of rounds"], rows)


@click.command(help=__doc__)
@click.option("-w", "--workload", "workloads", multiple=True, type=click.Choice(list(WORKLOADS)), help="Repeatable.")
@click.option("-r", "--rounds", default=5, show_default=True, type=click.IntRange(1, 99))
@click.option("--share", default=1.0, type=click.FloatRange(0, 100), help="Scales the requests in a round.")
@click.option("--peers", "all_peers", is_flag=True, help=f"Install them into {peers.HOME.name}/ and compare.")
@click.option("--peer", "peer_names", multiple=True, type=click.Choice(list(PEERS)), help="Only this one.")
@click.option("--tracing", is_flag=True, help="Compare callgate with and without --otlp-endpoint instead.")
def main(
    workloads: tuple[str, ...], rounds: int, share: float, all_peers: bool, peer_names: tuple[str, ...], tracing: bool
) -> None:
    if tracing:
        run(partial(measure_tracing, workloads=list(workloads or _USUAL), rounds=rounds, share=share))
        return
    chosen = list(PEERS if all_peers else peer_names)
    run(
        partial(
            measure,
            workloads=list(workloads or (_USUAL if chosen else WORKLOADS)),
            peer_names=chosen,
            rounds=rounds,
            share=share,
        )
    )


if __name__ == "__main__":
    main()
