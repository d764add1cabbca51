"""Whatever goes wrong, no call is released twice, or without its yes on record."""

import json
import os
import resource
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from callgate.core.approvals import Approval, AskedCall, Question, QueueError
from callgate.recording.approvals import table
from callgate.recording.engines import connect
from callgate.recording.store import open_store
from tests.approvals.desk import LARGE, POLICY, Client, Desk, fresh
from tests.support import wire
from tests.support.proxy import eventually
from tests.support.upstream import STALL, Scripted


def kill(proxy):
    os.killpg(proxy.process.pid, signal.SIGKILL)
    proxy.process.wait()


def test_silence_is_a_no_and_a_yes_is_kept_only_until_the_timeout(serve, upstream, database):
    proxy, desk = serve(upstream.url, policy={**POLICY, "ask": {"timeout_s": 1}}, db=database), Desk(database)
    upstream.play(wire.reply("chat", LARGE))
    client = Client(proxy, request := fresh())
    assert "no operator answered within 1 s" in client.error["message"]
    with open_store(database, write=True) as store:
        approval, is_first = store.answer(desk.ended[0].id, "approved")
    assert (approval.status, is_first) == ("expired", False)
    eventually(lambda: proxy.metric("asks_total", whom="operator", outcome="expired") == 1)

    with closing(connect(database, "write")) as engine:  # as if it had been approved in time, and nobody had come
        engine.rows("update approvals set status = 'approved'")
    assert "no operator answered" in Client(proxy, request).error["message"]
    assert len(upstream.received) == 2
    eventually(lambda: not desk.rows("select 1 from approval_holds union all select 1 from approval_waiters"))


def test_an_approval_outlives_a_kill(serve, upstream, database):
    upstream.play(wire.reply("chat", LARGE))
    proxy, desk = serve(upstream.url, policy=POLICY, db=database), Desk(database)
    first = Client(proxy, request := fresh())
    approval = desk.waiting()
    kill(proxy)
    first.leave()
    assert desk.rows("select verdict from calls where exchange_id = ?", approval.exchange_id) == [("asked",)]
    desk.answer(approval)
    proxy = serve(upstream.url, policy=POLICY, db=database)
    assert Client(proxy, request).calls == [LARGE]
    assert len(upstream.received) == 1
    again = Client(proxy, request)
    assert desk.waiting().id != approval.id
    desk.answer(desk.waiting(), "refused")
    assert again.error["code"] == "approval_refused"


def test_two_replicas_release_a_call_once_even_if_one_dies(serve, upstream, postgres):
    database = postgres.new_database()
    one, other = (serve(upstream.url, policy=POLICY, db=database) for _ in range(2))
    desk = Desk(database)

    def waiting_at(*proxies):
        upstream.play(wire.reply("chat", LARGE))
        request, clients = fresh(), []
        for proxy in proxies:
            clients.append(Client(proxy, request, headers={"x-stainless-retry-count": str(len(clients))}))
            desk.waiting(len(clients))
        assert len(upstream.received) == 1
        return clients

    clients = waiting_at(one, other, one, other)
    desk.answer(desk.waiting(4))
    assert sorted(client.answer.status for client in clients) == [200, 422, 422, 422]
    eventually(lambda: sum(proxy.metric("asks_total", outcome="approved") for proxy in (one, other)) == 1)

    older, newer = waiting_at(one, other)
    kill(other)
    newer.leave()
    desk.answer(desk.waiting(2))
    assert older.calls == [LARGE]


def test_three_retries_at_once_across_workers_get_one_call(serve, upstream):
    upstream.play(wire.reply("chat", LARGE))
    proxy = serve(upstream.url, "--workers", 2, policy=POLICY)
    desk, request = Desk(proxy.db), fresh()
    clients = [Client(proxy, request) for _ in range(4)]
    desk.answer(desk.waiting(4))
    assert sorted(client.answer.status for client in clients) == [200, 422, 422, 422]
    assert desk.rows("select count(*) from approvals") == [(1,)]


def test_with_postgresql_down_nobody_is_asked_and_who_waits_is_heard_when_it_is_back(serve, upstream, postgres):
    database = postgres.new_database()
    proxy, desk = serve(upstream.url, policy=POLICY, db=database), Desk(database)
    upstream.play(wire.reply("chat", LARGE), wire.reply("chat", LARGE), wire.reply("chat", wire.TRANSFER))
    patient = Client(proxy, fresh())
    approval = desk.waiting()
    postgres.stop("immediate")
    try:
        assert "the recording is down" in Client(proxy, fresh()).error["message"]
        assert Client(proxy, fresh(), headers={"x-stainless-retry-count": "1"}).calls == [wire.TRANSFER]
    finally:
        postgres.start()
    desk.answer(approval)
    assert patient.calls == [LARGE]


def test_a_yes_that_cannot_be_marked_as_used_releases_nothing(serve, upstream):
    proxy = serve(upstream.url, policy={**POLICY, "ask": {"timeout_s": 1}})
    upstream.play(wire.reply("chat", LARGE))
    client = Client(proxy, fresh())
    eventually(lambda: proxy.rows("select 1 from approvals"))
    with closing(sqlite3.connect(proxy.db, isolation_level=None, timeout=30)) as other:
        other.execute("begin immediate")
        proxy.process.send_signal(signal.SIGSTOP)
        try:
            other.execute("update approvals set status = 'approved'")
            other.execute("commit")
            other.execute("begin immediate")
        finally:
            proxy.process.send_signal(signal.SIGCONT)
        assert client.error["code"] == "approval_refused"


def test_a_client_that_leaves_before_the_approver_answers_leaves_the_yes_for_its_retry(serve, upstream, model):
    policy = {"tools": {"transfer": {"always": "ask_operator", "approver": {"url": f"{model.origin}/approve"}}}}
    proxy = serve(upstream.url, policy=policy)
    upstream.play(wire.reply("chat", LARGE))
    model.play(Scripted([STALL]), {"approve": True})
    desk, first = Desk(proxy.db), Client(proxy, request := fresh())
    desk.answer(desk.waiting())
    eventually(lambda: model.received)
    first.leave()
    eventually(lambda: desk.rows("select 1 from approvals where whom = 'operator' and collected_by is null"))
    assert Client(proxy, request).calls == [LARGE]
    assert len(upstream.received) == 1


def test_of_a_thousand_pending_each_gets_its_own_answer(serve, upstream):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(4096, hard)), hard))
    upstream.provider = None
    upstream.play(lambda got: wire.reply("chat", ("get_weather", {"city": got.json()["messages"][0]["content"]})))
    proxy = serve(upstream.url, policy={"tools": {"get_weather": {"always": "ask_operator"}}})
    desk = Desk(proxy.db)
    clients = {str(number): Client(proxy, fresh(prompt=str(number))) for number in range(1000)}
    eventually(lambda: desk.rows("select count(*) from approval_waiters") == [(1000,)], 120)
    eventually(lambda: proxy.metric("approvals_pending") == 1000)
    answers = {
        one.question.last_words: (one.id, "refused" if at % 10 else "approved") for at, one in enumerate(desk.pending)
    }
    with open_store(desk.db, write=True) as store:
        for answer in answers.values():
            store.answer(*answer)
    for city, client in clients.items():
        if answers[city][1] == "approved":
            [call] = client.answer.json()["choices"][0]["message"]["tool_calls"]
            assert json.loads(call["function"]["arguments"]) == {"city": city}
        else:
            assert client.error["code"] == "approval_refused"


def test_pending_approvals_are_bounded_for_each_agent_and_in_size(database, monkeypatch):
    def add(name, agent, reply=b"held"):
        question = Question((AskedCall("transfer", "{}"),))
        approval = Approval(name, "operator", "exchange", agent, time.time(), time.time() + 600, question)
        table.add_pending(engine, approval, question, name, 1, reply)

    monkeypatch.setattr(table, "MAX_PENDING", 2)
    monkeypatch.setattr(table, "MAX_HELD_BYTES", 100)
    with closing(connect(database, "create")) as engine:
        for name, agent in (("a", "busy"), ("b", "busy"), ("c", "quiet")):
            add(name, agent)
        for too_much in (("d", "busy"), ("e", "quiet", bytes(100))):
            with pytest.raises(QueueError, match="too many approvals"):
                add(*too_much)
        table.answer(engine, "a", "refused", "", "")
        add("d", "busy")
        assert {hold.id for hold in table.holds(engine)} == {*"abcd"}
