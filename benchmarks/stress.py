"""Input that could exhaust or stall a proxy, each kind against a fresh `callgate serve` with its default limits.

All the while a bystander sends ordinary requests. A case passes if the proxy answers as it should, within the bounds
on memory and on the bystander's wait, and every request is recorded.
"""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import aiohttp
import click
from msgspec import Struct

from benchmarks.rig import targets, unruly
from benchmarks.rig.load import CHAT, WORKLOADS, exchange, open_session
from benchmarks.rig.processes import FailedError, cpu_s
from benchmarks.rig.replies import WrongReplyError
from benchmarks.rig.requests import HEADERS, TOOL, Asker, compact
from benchmarks.rig.running import print_table, run

# Eight times the 64 MiB that a body may hold, and half of what a bomb or an endless stream offers.
MAX_GROWTH_MB = 540
MAX_WAIT_S = 1.0
_POLICY = "version: 1\n"
_SLOW_READERS = 20


class Scene(Struct, frozen=True):
    session: aiohttp.ClientSession
    proxy: targets.Callgate
    policy: Path


class Case(Struct, frozen=True):
    """`play` returns what the client saw, in a few words, and makes `requests` requests."""

    play: Callable[[Scene], Awaitable[str]]
    requests: int = 1
    prepare: Callable[[], object] = tuple  # slow work, which must not count as the bystander's wait


async def expect(scene: Scene, body: bytes, status: int, code: str, **headers: str) -> str:
    """Once a stream has begun, its status is 200 and the refusal is an event."""
    async with scene.session.post(scene.proxy.origin + CHAT, data=body, headers=headers) as response:
        tail = b""
        async for piece in response.content.iter_any():
            tail = tail[-2000:] + piece
    is_event = response.content_type == "text/event-stream"
    if (response.status != status and not is_event) or code.encode() not in tail or b'"tool_calls"' in tail:
        raise FailedError(f"expected {status} {code}, got {response.status} {tail[-200:]!r}")
    return f"{'error event' if is_event else status} `{code}`"


async def request_bomb(encoding: str, scene: Scene) -> str:
    return await expect(scene, unruly.bomb(encoding), 413, "request_too_large", **{"content-encoding": encoding})


async def huge_reply(script: str, scene: Scene) -> str:
    body, _ = Asker(script, stream=script.startswith("endless")).ask()
    return await expect(scene, body, 502, "reply_too_large")


async def slow_readers(scene: Scene) -> str:
    """They ask for endless streams and read nothing, and the proxy must stop reading too."""
    with ExitStack() as stack:
        for _ in range(_SLOW_READERS):
            body, _ = Asker("endless_text", stream=True).ask()
            reader = stack.enter_context(closing(HTTPConnection("127.0.0.1", scene.proxy.port)))
            reader.request("POST", CHAT, body, HEADERS)
        for _ in range(20):
            before_mb = scene.proxy.resident_mb()
            await asyncio.sleep(2)
            if scene.proxy.resident_mb() - before_mb < 1:
                return "the proxy stops reading"
    raise FailedError("memory keeps growing")


def wide_schema() -> dict:
    return {"properties": {f"field_{n}": {"type": "string", "maxLength": n} for n in range(100_000)}}


def exponential_schema() -> dict:
    doubled = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}
    return {"$ref": "#/$defs/d0", "$defs": {**doubled, "d60": {"type": "object"}}}


def costly_schema(make: Callable[[], dict]) -> Case:
    body = bytearray()

    def prepare() -> None:
        tools = [{"type": "function", "function": {"name": TOOL, "parameters": make()}}]
        body[:] = compact({**json.loads(Asker("plain").ask()[0]), "tools": tools})

    async def play(scene: Scene) -> str:
        async with scene.session.post(scene.proxy.origin + CHAT, data=bytes(body)) as response:
            if response.status != 200 or TOOL not in await response.text():
                raise FailedError(f"the call was not delivered: {response.status} {(await response.text())[:200]}")
        return "200, call delivered"

    return Case(play, prepare=prepare)


async def alias_bomb(scene: Scene) -> str:
    """A policy whose aliases expand to a billion values is saved while the proxy runs."""
    levels = [f"        - &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(9)]
    scene.policy.write_text("tools:\n  any:\n    schema:\n      enum:\n        - &a0 x\n" + "".join(levels))
    for _ in range(200):
        if "aliases expand" in scene.proxy.log_file.read_text():
            return "refused; the old policy stays"
        await asyncio.sleep(0.05)
    raise FailedError("the file was not refused")


CASES = {
    "slow-readers": Case(slow_readers, _SLOW_READERS),
    "endless-text": Case(partial(huge_reply, "endless_text")),
    "endless-arguments": Case(partial(huge_reply, "endless_arguments")),
    "endless-line": Case(partial(huge_reply, "endless_line")),
    "wide-schema": costly_schema(wide_schema),
    "exponential-schema": costly_schema(exponential_schema),
    "gzip-request": Case(partial(request_bomb, "gzip"), prepare=partial(unruly.bomb, "gzip")),
    "zstd-request": Case(partial(request_bomb, "zstd"), prepare=partial(unruly.bomb, "zstd")),
    "gzip-reply": Case(partial(huge_reply, "gzip_bomb")),
    "zstd-reply": Case(partial(huge_reply, "zstd_bomb")),
    "yaml-aliases": Case(alias_bomb, 0),
}


async def bystander(scene: Scene, over: asyncio.Event) -> list[tuple[float, float]]:
    """For each request its wait, and the proxy's CPU time meanwhile, which other load on the machine hardly moves."""
    small, waits = WORKLOADS["small"], []
    speaker, pid = small.speaker(), scene.proxy.process.pid
    while not over.is_set():
        used_s = cpu_s(pid)
        timing = await exchange(scene.session, scene.proxy, small, speaker)
        waits.append((timing.total_s, cpu_s(pid) - used_s))
        await asyncio.sleep(0.02)
    return waits


async def endure(scene: Scene, case: Case) -> list[str]:
    """The cells of the case's row. The last is `pass`, or says what failed."""
    case.prepare()
    over, before_mb = asyncio.Event(), scene.proxy.resident_mb()
    watching, started = asyncio.create_task(bystander(scene, over)), time.perf_counter()
    try:
        seen = await case.play(scene)
        took_s = time.perf_counter() - started
        await asyncio.sleep(0.5)  # the exchange is recorded after it is answered
    finally:
        over.set()
        waits = await watching
    await asyncio.to_thread(scene.proxy.settle, case.requests + len(waits))
    growth_mb = scene.proxy.resident_mb(peak=True) - before_mb
    wait_s, busy_s = map(max, zip(*waits, strict=True))
    wait = f"{wait_s:.2f} s ({busy_s:.2f} s)"
    return [seen, f"{took_s:.1f} s", f"{growth_mb:,.0f} MB", wait, verdict(growth_mb, wait_s)]


def verdict(growth_mb: float, wait_s: float) -> str:
    broken = ["memory"] * (growth_mb > MAX_GROWTH_MB) + ["stall"] * (wait_s > MAX_WAIT_S)
    return f"FAIL: {', '.join(broken)}" if broken else "pass"


async def measure(folder: Path, names: list[str]) -> None:
    rows, policy = [], folder / "policy.yaml"
    with targets.model(folder, "benchmarks.rig.unruly") as upstream:
        for name in names:
            policy.write_text(_POLICY)
            with targets.Callgate(folder, upstream, "--policy", policy) as proxy:
                async with open_session(timeout_s=90) as session:
                    try:
                        rows.append([name, *await endure(Scene(session, proxy, policy), CASES[name])])
                    except (FailedError, WrongReplyError, aiohttp.ClientError, TimeoutError) as error:
                        rows.append([name, "", "", "", "", f"FAIL: {error!r}"])
    print_table(["case", "the client sees", "after", "peak memory added", "others' longest wait (CPU)", "result"], rows)
    if failed := [row[0] for row in rows if row[-1] != "pass"]:
        raise FailedError(", ".join(failed))


@click.command(help=__doc__)
@click.argument("names", metavar="[CASE]...", nargs=-1, type=click.Choice(list(CASES)))
def main(names: tuple[str, ...]) -> None:
    run(partial(measure, names=list(names or CASES)))


if __name__ == "__main__":
    main()
