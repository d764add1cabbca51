"""The client: sends a workload through a server, and checks every reply."""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import aiohttp
from msgspec import Struct

from benchmarks.rig import replies
from benchmarks.rig.processes import FailedError, Server, cpu_s
from benchmarks.rig.requests import HEADERS, Agent, Asker, Crowd, Speaker

CHAT = "/v1/chat/completions"
_TOKEN = re.compile(rb'"content": ?"[^"]')


class Workload(Struct, frozen=True):
    """`requests` make one round, over `clients` connections whose starts are spread over `ramp_s`."""

    speaker: Callable[[], Speaker]
    requests: int
    clients: int = 8
    stream: bool = False
    scale: int = 1
    ramp_s: float = 0.0
    policy: Path | None = None  # in place of the default one


WORKLOADS = {
    "small": Workload(partial(Asker, "plain"), 800),
    "agent": Workload(partial(Agent, "plain"), 400),
    "guarded": Workload(partial(Agent, "plain"), 400, policy=Path(__file__).with_name("guarded.yaml")),
    "burst": Workload(partial(Asker, "burst", stream=True), 240, stream=True),
    "paced": Workload(partial(Asker, "paced", stream=True), 16, clients=16, stream=True, ramp_s=0.1),
    "lump": Workload(partial(Asker, "lump", stream=True), 240, stream=True),
    "crowd": Workload(partial(Crowd, "plain", 40), 320),
}


class Timing(Struct, frozen=True):
    started_s: float
    total_s: float
    first_token_s: float | None
    sent_bytes: int


class Round(Struct, frozen=True):
    timings: list[Timing]
    wall_s: float
    cpu_by_process_s: list[float]

    @property
    def cpu_us(self) -> float:
        """For each request."""
        return sum(self.cpu_by_process_s) / len(self.timings) * 1e6

    @property
    def rate(self) -> float:
        return len(self.timings) / self.wall_s


def open_session(timeout_s: float = 300) -> aiohttp.ClientSession:
    # Node and uvicorn close a connection after five idle seconds, and a request could cross with that.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
    return aiohttp.ClientSession(connector=connector, headers=HEADERS, timeout=aiohttp.ClientTimeout(timeout_s))


async def exchange(session: aiohttp.ClientSession, server: Server, workload: Workload, speaker: Speaker) -> Timing:
    body, ref = speaker.ask()
    pieces, first_token_s, started = [], None, time.perf_counter()
    async with session.post(server.origin + CHAT, data=body, headers=server.headers) as response:
        async for piece in response.content.iter_any():
            pieces.append(piece)
            if workload.stream and first_token_s is None and _TOKEN.search(piece):
                first_token_s = time.perf_counter() - started
    timing, reply = Timing(started, time.perf_counter() - started, first_token_s, len(body)), b"".join(pieces)
    if response.status != 200:
        raise replies.WrongReplyError(f"status {response.status}: {reply[:200]!r}")
    speaker.hear(replies.check(reply, ref, workload.stream, workload.scale))
    return timing


class Clients:
    """One workload's clients at one server. They keep their conversations from round to round."""

    def __init__(self, session: aiohttp.ClientSession, server: Server, workload: Workload) -> None:
        self.server, self.workload = server, workload
        self._session = session
        self._speakers = [workload.speaker() for _ in range(workload.clients)]

    async def round(self, requests: int | None = None) -> Round:
        """The CPU time runs until the server has settled, which for callgate is when every row is written."""
        each = max((requests or self.workload.requests) // len(self._speakers), 1)
        pids = self.server.pids()
        before, started = [cpu_s(pid) for pid in pids], time.perf_counter()
        timings = await self._talk(each)
        wall_s = time.perf_counter() - started
        await asyncio.to_thread(self.server.settle, len(timings))
        if self.server.pids() != pids:
            raise FailedError(f"{self.server.name} changed its processes in mid-round")
        return Round(timings, wall_s, [cpu_s(pid) - used_s for pid, used_s in zip(pids, before, strict=True)])

    async def _talk(self, each: int) -> list[Timing]:
        speakers = self._speakers

        async def talk(place: int, speaker: Speaker) -> list[Timing]:
            await asyncio.sleep(self.workload.ramp_s * place / len(speakers))
            return [await exchange(self._session, self.server, self.workload, speaker) for _ in range(each)]

        talks = await asyncio.gather(*map(talk, range(len(speakers)), speakers), return_exceptions=True)
        if errors := [error for error in talks if isinstance(error, BaseException)]:
            raise errors[0]
        return [timing for timings in talks for timing in timings]


Rounds = dict[str, list[Round]]


async def interleave(crowds: Sequence[Clients], rounds: int, share: float = 1.0, warm_ups: int = 1) -> Rounds:
    """By server name. The order turns round each time, so that the machine's drift falls on all alike."""
    found: Rounds = {crowd.server.name: [] for crowd in crowds}
    for number in range(warm_ups + rounds):
        for crowd in crowds[:: -1 if number % 2 else 1]:
            requests = round(crowd.workload.requests * crowd.server.share * share) or 1
            found[crowd.server.name].append(await crowd.round(requests))
    return {name: measured[warm_ups:] for name, measured in found.items()}


def cpu_ratios(these: Sequence[Round], those: Sequence[Round]) -> list[float]:
    return [one.cpu_us / other.cpu_us for one, other in zip(these, those, strict=True)]
