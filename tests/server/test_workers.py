import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

from tests.support import wire
from tests.support.proxy import callgate, eventually

CHAT, REQUEST = wire.PATHS["chat"], wire.request("chat")


def workers(proxy):
    return [child for child in psutil.Process(proxy.process.pid).children() if child.status() != psutil.STATUS_ZOMBIE]


@contextmanager
def only(proxy, worker):
    """Holds the other workers still, so that this one takes every connection."""
    others = [other for other in workers(proxy) if other != worker]
    for other in others:
        other.suspend()
    try:
        yield
    finally:
        for other in others:
            other.resume()


def crash_a_worker(proxy):
    """Returns once it is replaced. One listing must show both facts, since the victim can die between two."""
    victim = workers(proxy)[0]
    victim.kill()
    eventually(lambda: len(living := workers(proxy)) == 2 and victim not in living)


def status_from_each(proxy):
    statuses = []
    for worker in workers(proxy):
        with only(proxy, worker):
            statuses.append(proxy.send(CHAT, REQUEST).status)
    return statuses


def test_workers_share_a_port_a_recording_and_totals_that_outlive_a_crash(serve, upstream):
    proxy = serve(upstream.url, "--workers", "2")
    upstream.play(wire.reply("chat", wire.GOOD))
    assert status_from_each(proxy) == [200, 200]
    with ThreadPoolExecutor(8) as pool:
        assert {answer.status for answer in pool.map(lambda _: proxy.send(CHAT, REQUEST), range(38))} == {200}
    assert [proxy.metric("tool_calls_total"), proxy.metric("overhead_seconds_count")] == [40, 40]
    assert [proxy.metric("recording_up"), proxy.metric("policy_info")] == [1, 1]
    eventually(lambda: proxy.rows("select count(*) from exchanges") == [(40,)])

    crash_a_worker(proxy)
    assert status_from_each(proxy) == [200, 200]
    assert [proxy.metric("tool_calls_total"), proxy.metric("worker_restarts_total")] == [42, 1]
    family = psutil.Process(proxy.process.pid).children(recursive=True)
    assert proxy.stop() == 0
    assert proxy.rows("select count(*) from exchanges") == [(42,)]
    assert not any(process.is_running() for process in family)
    assert proxy.log.count("is ready") == 1


def test_a_reload_reaches_every_worker_and_a_replacement_gets_the_policy_in_force(serve, upstream):
    proxy = serve(upstream.url, "--workers", "2", policy={"version": 1})
    upstream.play(wire.reply("chat", wire.WEATHER))
    proxy.policy_file.write_text("tools: {get_weather: {deny: true}}")
    eventually(lambda: proxy.metric("policy_reloads_total", outcome="ok") == 1)
    assert status_from_each(proxy) == [422, 422]
    proxy.process.send_signal(signal.SIGHUP)
    eventually(lambda: proxy.metric("policy_reloads_total", outcome="ok") == 2)

    proxy.policy_file.write_text("tools: [")
    eventually(lambda: proxy.metric("policy_stale") == 1)
    crash_a_worker(proxy)
    assert status_from_each(proxy) == [422, 422]


@pytest.mark.parametrize("how", ["ctrl-c", "the supervisor is killed"])
def test_no_process_is_left_behind(serve, how):
    proxy = serve("mock", "--workers", "2")
    proxy.send(CHAT, REQUEST)
    family = psutil.Process(proxy.process.pid).children(recursive=True)
    if how == "ctrl-c":
        os.killpg(proxy.process.pid, signal.SIGINT)
    else:
        proxy.process.kill()
    eventually(lambda: not any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in family))
    assert proxy.rows("select count(*) from exchanges") == [(1,)]
    assert "Traceback" not in proxy.log


@pytest.mark.parametrize(
    ("flags", "said"),
    [(["--scenario", "rate-limit"], "a scenario keeps its counts in one process"), (["--db", "no/such.db"], "no/such")],
)
def test_what_keeps_workers_from_starting_gets_one_line(tmp_path, flags, said):
    result = callgate("serve", "--upstream", "mock", "--port", "0", "--workers", "2", *flags, cwd=tmp_path)
    assert (result.returncode, result.stderr.count("\n"), said in result.stderr) == (2, 1, True), result.stderr
