"""The real proxy while its process, its writer or its SQLite file fails."""

import os
import resource
import signal
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from callgate.recording.store import open_store
from tests.recording.samples import files_of, prose
from tests.recording.traffic import POLICY, Load, ask, exchange_id, model, pay, recorded_ids, released_calls
from tests.support.proxy import API_KEY, eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds the writer's process in /proc")


@pytest.fixture
def proxy(serve, upstream):
    upstream.play(model)
    return serve(upstream.url, policy=POLICY)


def writer_of(proxy):
    pid = proxy.process.pid
    [child] = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(child)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def is_sound(database):
    with open_store(str(database)) as store:
        whole = [one for one in store.exchanges() if one.exchange.request.body.endswith(b"}")]
        return store.value("pragma integrity_check") == "ok" and len(whole) == len(recorded_ids(database))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_whole_group_loses_nothing(proxy, number):
    answered = {exchange_id(ask(proxy)) for _ in range(20)}
    writer = writer_of(proxy)
    os.killpg(proxy.process.pid, number)
    assert proxy.process.wait(30) == 0
    assert has_ended(writer)
    assert recorded_ids(proxy.db) == answered
    assert API_KEY.encode() not in files_of(proxy.db)
    assert "Traceback" not in proxy.log


def warmed_up(proxy):
    """The first records wait for the prices to load. Returns the ids on record after that."""
    first = {exchange_id(ask(proxy))}
    eventually(lambda: recorded_ids(proxy.db) == first)
    return first


@pytest.mark.parametrize("paying_every", [5, None], ids=["with sensitive calls", "in batches alone"])
def test_after_a_kill_at_most_the_last_second_is_missing_and_no_released_call(proxy, paying_every):
    warmed_up(proxy)
    with Load(proxy, paying_every=paying_every) as load:
        eventually(lambda: load.answered and load.answered[-1][0] - load.answered[0][0] > 1.5)
        killed_at = time.monotonic()
        os.killpg(proxy.process.pid, signal.SIGKILL)
    assert is_sound(proxy.db)
    assert {one for at, one in load.answered if at < killed_at - 1} <= recorded_ids(proxy.db)
    assert set(load.released) <= released_calls(proxy.db)
    assert bool(load.released) == bool(paying_every)


def test_the_writer_of_a_killed_proxy_writes_what_it_has_and_ends(proxy):
    first, writer = warmed_up(proxy), writer_of(proxy)
    os.kill(writer, signal.SIGSTOP)
    answer = ask(proxy)
    time.sleep(0.5)
    proxy.process.kill()
    proxy.process.wait()
    os.kill(writer, signal.SIGCONT)
    eventually(lambda: has_ended(writer))
    assert recorded_ids(proxy.db) == first | {exchange_id(answer)}


def test_a_dead_writer_is_replaced_under_load_and_nothing_is_lost(proxy):
    with Load(proxy) as load:
        eventually(lambda: len(load.released) > 2)
        os.kill(writer_of(proxy), signal.SIGKILL)
        so_far = len(load.released)
        eventually(lambda: len(load.released) > so_far + 3)
    assert (proxy.metric("recording_up"), proxy.metric("records_lost_total")) == (1, 0)
    assert proxy.stop() == 0
    assert recorded_ids(proxy.db) == {one for _, one in load.answered}
    assert set(load.released) == released_calls(proxy.db)


def ride_out_an_outage(proxy):
    """Returns the ids of the exchanges that it made."""
    answers = [ask(proxy)]
    eventually(lambda: proxy.metric("recording_up") == 0)
    answers += [ask(proxy), pay(proxy)]
    assert [answer.status for answer in answers] == [200, 200, 422]
    assert proxy.send("/readyz").status == 200
    return set(map(exchange_id, answers))


def test_a_locked_database_blocks_only_sensitive_calls_and_recovers(proxy):
    with closing(sqlite3.connect(proxy.db, isolation_level=None)) as other:
        other.execute("begin immediate")
        answered = ride_out_an_outage(proxy)
    assert "locked by another program" in proxy.log
    eventually(lambda: proxy.metric("recording_up") == 1)
    assert pay(proxy).status == 200
    assert answered < recorded_ids(proxy.db)
    assert proxy.metric("records_lost_total") == 0


def test_a_full_disk_has_its_losses_counted_and_recovers(proxy):
    """A limit on the size of the writer's files stands in for the disk: both make its writes fail."""
    writer, unlimited = writer_of(proxy), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(writer, resource.RLIMIT_FSIZE, (4096, unlimited[1]))
    answered = ride_out_an_outage(proxy)
    # More than the writer holds on to.
    answered |= {exchange_id(ask(proxy, prose(number) + " " * 1_000_000)) for number in range(20)}
    eventually(lambda: proxy.metric("records_lost_total") > 0)
    assert "the disk is full" in proxy.log
    resource.prlimit(writer, resource.RLIMIT_FSIZE, unlimited)
    eventually(lambda: proxy.metric("recording_up") == 1)
    assert len(recorded_ids(proxy.db)) + proxy.metric("records_lost_total") == len(answered)
    assert pay(proxy).status == 200
    assert is_sound(proxy.db)
    assert proxy.stop() == 1


@pytest.mark.parametrize("workers", ["1", "2"])
def test_records_that_are_lost_at_shutdown_give_a_status_of_1(serve, upstream, workers):
    upstream.play(model)
    proxy = serve(upstream.url, "--workers", workers)
    with closing(sqlite3.connect(proxy.db, isolation_level=None)) as other:
        other.execute("update recording set version = version + 1")
    assert ask(proxy).status == 200
    assert proxy.stop() == 1
    assert "records lost since the start: 1" in proxy.log
