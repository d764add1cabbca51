"""Two real proxies on one PostgreSQL."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from callgate.recording.store import open_store
from tests.postgres import PASSWORD
from tests.recording.traffic import POLICY, Load, ask, exchange_id, model, pay, recorded_ids, released_calls
from tests.support import wire
from tests.support.proxy import eventually


@pytest.fixture
def shared(postgres):
    yield postgres.new_database()
    postgres.start()


@pytest.fixture
def replicas(serve, upstream, shared):
    """They start at once, on an empty database."""
    upstream.play(model)
    with ThreadPoolExecutor() as pool:
        started = list(pool.map(lambda _: serve(upstream.url, policy=POLICY, db=shared), range(2)))
    yield started
    assert not any(PASSWORD in replica.log or "Traceback" in replica.log for replica in started)


def test_a_stateful_conversation_alternates_between_replicas(replicas, upstream, shared):
    upstream.play(lambda _: wire.reply("responses", wire.WEATHER))
    reply = replicas[0].send("/v1/responses", wire.request("responses")).json()
    for turn in range(1, 4):
        result = {"type": "function_call_output", "call_id": reply["output"][0]["call_id"], "output": "sunny"}
        body = wire.request("responses", input=[result], previous_response_id=reply["id"])
        reply = replicas[turn % 2].send("/v1/responses", body).json()
    pid = replicas[0].process.pid
    for children in Path("/proc").glob(f"{pid}/task/{pid}/children"):
        assert PASSWORD not in Path(f"/proc/{children.read_text().strip()}/cmdline").read_text()
    assert [replica.stop() for replica in replicas] == [0, 0]
    with open_store(shared) as store:
        assert store.rows("select turn from exchanges order by started_at") == [(1,), (2,), (3,), (4,)]
        assert store.value("select count(distinct conversation_id) from exchanges") == 1
        assert store.rows("select distinct verdict from calls") == [("allowed",)]


def test_a_limit_holds_across_replicas(serve, upstream, shared):
    policy = {"tools": {"get_weather": {"max_calls": 2}}}
    first, second = (serve(upstream.url, policy=policy, db=shared) for _ in range(2))
    upstream.play(lambda _: wire.reply("responses", wire.WEATHER))
    answer = first.send("/v1/responses", wire.request("responses"))
    for replica in (second, first):
        assert answer.status == 200
        result = {"type": "function_call_output", "call_id": answer.json()["output"][0]["call_id"], "output": "sunny"}
        body = wire.request("responses", input=[result], previous_response_id=answer.json()["id"])
        answer = replica.send("/v1/responses", body)
    assert (answer.status, answer.json()["error"]["code"]) == (422, "call_limit_exceeded")


def test_every_released_call_survives_a_killed_replica_and_a_crashed_database(replicas, postgres, shared):
    doomed, survivor = replicas
    with Load(doomed) as cut_short, Load(survivor) as load:
        eventually(lambda: len(cut_short.released) > 3)
        os.killpg(doomed.process.pid, signal.SIGKILL)
        so_far = len(load.released)
        eventually(lambda: len(load.released) > so_far + 2)

        postgres.stop("immediate")
        eventually(lambda: survivor.metric("recording_up") == 0)
        during = [ask(survivor), pay(survivor)]
        assert [answer.status for answer in during] == [200, 422]
        assert survivor.send("/readyz").status == 200

        postgres.start()
        so_far = len(load.released)
        eventually(lambda: len(load.released) > so_far + 2)
    lost = survivor.metric("records_lost_total")
    assert survivor.metric("recording_up") == 1
    assert survivor.stop() == 0
    assert {*cut_short.released, *load.released} <= released_calls(shared)
    answered = {*(one for _, one in load.answered), *map(exchange_id, during)}
    assert len(answered - recorded_ids(shared)) <= lost
