"""What the proxy reports never holds up its traffic."""

import asyncio
import http.client
import json
import os
import re
import subprocess
import threading
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from callgate.server import output
from callgate.server.metrics import Metrics
from tests.support import wire
from tests.support.proxy import CALLGATE


def fill(descriptor):
    """Leaves a pipe full, as a reader who has paused does."""
    os.set_blocking(descriptor, False)
    with pytest.raises(BlockingIOError):  # noqa: PT012
        while True:
            os.write(descriptor, b"\n" * 512)
    os.set_blocking(descriptor, True)


@pytest.mark.parametrize("workers", [1, 2])
def test_with_both_outputs_unread_the_proxy_serves_reloads_and_stops(tmp_path, workers):
    (policy := tmp_path / "policy.yaml").write_text("version: 1")
    reading, writing = os.pipe()
    flags = ["--upstream", "mock", "--port", "0", "--policy", policy, "--workers", str(workers)]
    process = subprocess.Popen([*CALLGATE, "serve", *flags], cwd=tmp_path, stdout=writing, stderr=writing)
    try:
        port = int(re.search(rb":(\d+)/v1", os.read(reading, 4096))[1])
        fill(writing)
        policy.write_text("broken: on purpose")  # which is an error for standard error
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            while True:
                connection.request("POST", wire.PATHS["chat"], json.dumps(wire.request("chat")))
                assert b"choices" in connection.getresponse().read()
                connection.request("GET", "/metrics")
                if b"callgate_policy_stale 1" in connection.getresponse().read():
                    break
        process.terminate()
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(reading)
        os.close(writing)


@pytest.mark.parametrize("blocking", [True, False])
def test_lines_wait_for_a_reader_up_to_a_limit_and_the_rest_are_counted(monkeypatch, caplog, blocking):
    monkeypatch.setattr(output, "MAX_BACKLOG_BYTES", 9999)
    reading, writing = os.pipe()
    fill(writing)
    os.set_blocking(writing, blocking)
    with open(reading) as reader:
        with open(writing, "w") as stream:
            queue, read = output.LineWriter(stream, "the pipe"), []
            for number in range(3000):
                queue.write(f"{number:09}\n")
            (thread := threading.Thread(target=lambda: read.extend(reader.read().split()))).start()
            queue.drain()
        thread.join()
    assert list(map(int, read)) == list(range(1000))
    assert caplog.messages == [
        "the pipe is not being read, so log lines are dropped; traffic goes on",
        "2000 log lines were dropped because the pipe was not read",
    ]


def test_a_large_scrape_is_whole_and_lets_other_work_run():
    metrics, turns = Metrics(), 0
    for number in range(3000):
        metrics.count("tool_calls_total", "m", f'tool "{number}"', "allowed", by=number)

    async def scrape_while_counting():
        nonlocal turns
        scrape = asyncio.create_task(metrics.scrape())
        while not scrape.done():
            await asyncio.sleep(0)
            turns += 1
            metrics.count("tool_calls_total", "m", f"later {turns}", "allowed")
        return scrape.result().decode()

    families = text_string_to_metric_families(asyncio.run(scrape_while_counting()))
    [calls] = [family for family in families if family.name == "callgate_tool_calls"]
    assert {one.labels["tool"]: one.value for one in calls.samples} == {f'tool "{n}"': n for n in range(3000)}
    assert turns > 15
