"""Mixed traffic at a steady rate: memory and open files must stay flat, and the recording must match what was sent.

All three dialects, plain and streamed, with re-asks, blocks, sensitive calls, upstream errors, clients that leave and
long histories. Run names, models and schemas keep changing, so that a cache with no bound would show.
"""

import asyncio
import random
import time
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import median

import aiohttp
import click
import psutil

from benchmarks.rig import targets
from benchmarks.rig.load import WORKLOADS, exchange, open_session
from benchmarks.rig.processes import FailedError, resident_mb
from benchmarks.rig.prose import prose
from benchmarks.rig.requests import compact, reference
from benchmarks.rig.running import print_table, run
from tests.support import wire

MIX = {"valid": 40, "agent": 15, "burst": 10, "reasked": 10, "blocked": 8, "sensitive": 5, "throttled": 4, "left": 8}
# From the third quarter of the run to the fourth. The caches fill for some 35,000 requests, half of a default run.
MAX_GROWTH_MB = 2.0
MAX_MORE_FILES = 10
# With no cap, a stall of the machine piles up requests, and the allocator's new high-water mark looks like a leak.
_IN_FLIGHT = 8
_AGENT_TURNS = 3
_POLICY = "tools: {transfer: {sensitive: true}}\n"


def is_right(kind: str, status: int, reply: bytes, ref: str) -> bool:
    if kind == "throttled":
        return status == 429
    if kind == "blocked":
        return b"tool_call_blocked" in reply and b'"set_priority"' not in reply.replace(b'"tool":"set_priority"', b"")
    tool = b'"transfer"' if kind == "sensitive" else b'"set_priority"'
    return status == 200 and tool in reply and ref[-8:].encode() in reply and b"urgent" not in reply


async def send(session: aiohttp.ClientSession, proxy: targets.Callgate, kind: str, number: int) -> None:
    rng = random.Random(number)
    if kind in WORKLOADS:
        speaker = WORKLOADS[kind].speaker()
        for _ in range(_AGENT_TURNS if kind == "agent" else 1):
            await exchange(session, proxy, WORKLOADS[kind], speaker)
        return
    dialect, ref = rng.choice(wire.DIALECTS), reference(rng)
    tools = {**wire.TOOLS, f"tool_{number}": {"properties": {ref: {"type": "string"}}}}
    stream = kind == "left" or rng.random() < 0.5
    body = wire.request(dialect, stream, tools, model=f"{kind}-{number}", prompt=f"{prose(rng, 3000)} {ref}")
    url = f"{proxy.origin}/runs/run-{number // 10}{wire.PATHS[dialect]}"
    async with session.post(url, data=compact(body)) as response:
        if kind == "left":
            await response.content.readany()
        elif not is_right(kind, response.status, reply := await response.read(), ref):
            raise FailedError(f"{dialect}, {kind}: {response.status} {reply[-400:]!r}")


def check_recording(proxy: targets.Callgate, kinds: Counter[str], requests: int) -> None:
    proxy.settle(requests)
    found = dict(proxy.rows("select verdict, count(distinct exchange_id) from calls group by 1"))
    unanswered = kinds["blocked"] + kinds["throttled"] + kinds["left"]
    expected = {"allowed": requests - unanswered, "blocked": kinds["blocked"]}
    expected["reasked"] = kinds["reasked"] + kinds["blocked"]
    if any(found.get(verdict, 0) != count for verdict, count in expected.items()):
        raise FailedError(f"exchanges by verdict: {found}, and not {expected}")


def quarters(samples: list[float]) -> list[float]:
    return [median(samples[len(samples) * n // 4 : len(samples) * (n + 1) // 4]) for n in range(4)]


def check_flat(name: str, levels: list[float], allowance: float) -> None:
    if levels[3] - levels[2] > allowance:
        raise FailedError(f"{name} grew by {levels[3] - levels[2]:.1f} in the last quarter")


async def keep_sending(
    proxy: targets.Callgate, seconds: int, rate: int, series: dict[str, list[float]]
) -> Counter[str]:
    """Samples the proxy into `series` on the way, and returns how many clients there were of each kind."""
    rng, kinds, room = random.Random(0), Counter[str](), asyncio.Semaphore(_IN_FLIGHT)
    async with open_session() as session, asyncio.TaskGroup() as tasks:
        started = time.monotonic()
        for number in range(seconds * rate):
            await asyncio.sleep(started + number / rate - time.monotonic())
            if time.monotonic() > started + seconds:
                break
            await room.acquire()
            [kind] = rng.choices(list(MIX), list(MIX.values()))
            kinds[kind] += 1
            tasks.create_task(send(session, proxy, kind, number)).add_done_callback(lambda _: room.release())
            if number % 5 == 0:
                files = sum(psutil.Process(pid).num_fds() for pid in proxy.pids())
                sample = (proxy.resident_mb(), resident_mb(proxy.process.pid), files)
                for samples, value in zip(series.values(), sample, strict=True):
                    samples.append(value)
    return kinds


async def measure(folder: Path, seconds: int, rate: int) -> None:
    (policy := folder / "policy.yaml").write_text(_POLICY)
    series: dict[str, list[float]] = {"resident MB": [], "of which the proxy": [], "open files": []}
    with (
        targets.model(folder, "benchmarks.rig.unruly") as upstream,
        targets.Callgate(folder, upstream, "--policy", policy) as proxy,
    ):
        kinds = await keep_sending(proxy, seconds, rate, series)
        requests = kinds.total() + (_AGENT_TURNS - 1) * kinds["agent"]
        check_recording(proxy, kinds, requests)
    rows = [[name, *(f"{level:.1f}" for level in quarters(samples))] for name, samples in series.items()]
    print_table(["median of quarter", 1, 2, 3, 4], rows)
    print(f"\n{requests:,} requests in {seconds} s, and as many rows. Clients by kind: {dict(kinds)}")
    check_flat("memory", quarters(series["resident MB"]), MAX_GROWTH_MB)
    check_flat("the count of open files", quarters(series["open files"]), MAX_MORE_FILES)
    print("pass")


@click.command(help=__doc__)
@click.option("--seconds", default=420, show_default=True, type=click.IntRange(4, 86_400))
@click.option("--rate", default=200, show_default=True, type=click.IntRange(1, 500), help="New clients a second.")
def main(seconds: int, rate: int) -> None:
    run(partial(measure, seconds=seconds, rate=rate))


if __name__ == "__main__":
    main()
