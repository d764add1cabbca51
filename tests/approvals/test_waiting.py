"""An exchange waits for an operator, and its retries join it."""

import threading

import pytest

from callgate.recording.store import open_store
from tests.approvals.desk import LARGE, POLICY, SMALL, Client, Desk, fresh
from tests.support import wire
from tests.support.proxy import eventually
from tests.support.strict import next_turn
from tests.support.upstream import Scripted

every_dialect = pytest.mark.parametrize("dialect", wire.DIALECTS)
plain_and_streamed = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])


def test_a_call_within_the_rule_asks_nobody(proxy, model, desk):
    model.play(wire.reply("chat", wire.TRANSFER))
    assert Client(proxy, fresh()).calls == [wire.TRANSFER]
    assert desk.pending == []


@every_dialect
@plain_and_streamed
def test_a_yes_releases_the_whole_reply_and_the_provider_takes_the_next_turn(proxy, model, desk, dialect, stream):
    model.play(wire.reply(dialect, wire.WEATHER, LARGE, text="Paying.", stream=stream), wire.reply(dialect, text="Ok."))
    client = Client(proxy, request := fresh(dialect, stream, prompt="Pay Ada."), dialect)
    approval = desk.waiting()
    assert [(call.tool, call.value) for call in approval.question.calls] == [LARGE, wire.WEATHER]
    assert "It is above 200." in approval.question.calls[0].reason
    assert approval.question.last_words == "Pay Ada."
    on_record = "select verdict from calls where exchange_id = ? order by id"
    assert desk.rows(on_record, approval.exchange_id) == [("withheld",), ("asked",)]
    desk.answer(approval)
    assert client.calls == [wire.WEATHER, LARGE]
    assert proxy.send(wire.PATHS[dialect], next_turn(dialect, request, client.answer.body)).status == 200
    eventually(lambda: desk.rows(on_record, approval.exchange_id) == [("allowed",), ("approved",)])


@every_dialect
@plain_and_streamed
def test_a_no_blocks_the_whole_reply(proxy, model, desk, dialect, stream):
    model.play(wire.reply(dialect, LARGE, wire.WEATHER, LARGE, stream=stream))
    client = Client(proxy, fresh(dialect, stream), dialect)
    desk.answer(desk.waiting(), "refused", by="ada", reason="Not this one.")
    assert client.error["code"] == "approval_refused"
    assert "the operator refused: Not this one." in client.error["message"]
    assert desk.verdicts(client) == ["blocked", "withheld", "blocked"]


@every_dialect
@plain_and_streamed
def test_a_retry_gets_the_held_reply_after_its_reask_with_no_model_call(proxy, model, desk, dialect, stream):
    model.play(
        wire.reply(dialect, wire.BAD, text="One moment.", stream=stream), wire.reply(dialect, LARGE, stream=stream)
    )
    first = Client(proxy, request := fresh(dialect, stream), dialect)
    desk.waiting()
    first.leave()
    desk.answer(desk.waiting(0))
    retry = Client(proxy, request, dialect)
    assert retry.calls == [LARGE]
    assert len(model.received) == 2
    assert desk.verdicts(retry) == ["reasked", "approved"]
    spent = "select sum(output_tokens) from attempts where exchange_id = ?"
    assert desk.rows(spent, retry.answer.headers["x-callgate-exchange"]) == [(0,)]
    model.play(wire.reply(dialect, text="Done."))
    assert proxy.send(wire.PATHS[dialect], next_turn(dialect, request, retry.answer.body)).status == 200


@plain_and_streamed
@pytest.mark.parametrize("stays", [False, True], ids=["first left", "first still there"])
def test_a_stateful_thread_goes_on_from_the_try_that_got_the_call(proxy, model, desk, stream, stays):
    def last_input():
        return [(item.get("type"), item.get("output")) for item in model.received[-1].json()["input"]]

    model.play(*(wire.reply("responses", call, stream=stream) for call in (wire.WEATHER, LARGE, wire.GOOD)))
    start = Client(proxy, request := fresh("responses", stream), "responses")
    request = next_turn("responses", request, start.answer.body, stateful=True)
    first = Client(proxy, request, "responses")
    assert desk.waiting().question.last_words.startswith("Please pay invoice")
    if not stays:
        first.leave()
        desk.waiting(0)
    retry = Client(proxy, request, "responses")
    desk.answer(desk.waiting(1 + stays))
    assert retry.calls == [LARGE]
    assert not stays or first.error["code"] == "approval_taken"
    request = next_turn("responses", request, retry.answer.body, result="paid", stateful=True)
    assert Client(proxy, request, "responses").calls == [wire.GOOD]
    assert last_input() == [("function_call_output", "paid")]


def test_the_newest_client_that_is_still_there_gets_the_call_once(proxy, model, desk):
    model.play(wire.reply("chat", LARGE))
    request, clients = fresh(), []
    for count in range(1, 5):
        clients.append(Client(proxy, request))
        desk.waiting(count)
    *older, newest, gone = clients
    gone.leave()
    desk.answer(approval := desk.waiting(3))
    assert newest.calls == [LARGE]
    assert [client.error["code"] for client in older] == ["approval_taken"] * 2
    assert older[0].answer.headers["x-should-retry"] == "false"
    assert len(model.received) == 1

    again = Client(proxy, request)
    desk.answer(second := desk.waiting(), "refused")
    assert (again.error["code"], len(model.received)) == ("approval_refused", 2)
    assert second.id != approval.id


@plain_and_streamed
def test_twins_that_all_reached_the_model_share_one_question_and_its_calls(proxy, model, desk, stream):
    gates, amounts = [threading.Event() for _ in range(3)], (450, 450, 499)
    replies = [wire.reply("chat", ("transfer", {"amount": one}), stream=stream) for one in amounts]
    model.play(*(Scripted([gate, reply]) for gate, reply in zip(gates, replies, strict=True)))
    request, clients = fresh(stream=stream), []
    for _ in gates:
        clients.append(Client(proxy, request))
        eventually(lambda: len(model.received) == len(clients))
    for count, gate in enumerate(gates, 1):
        gate.set()
        desk.waiting(count)
    desk.answer(desk.waiting(3))
    assert clients[2].calls == [LARGE]
    assert [client.error["code"] for client in clients[:2]] == ["approval_taken"] * 2


def test_a_no_is_kept_for_a_retry_too(proxy, model, desk):
    model.play(wire.reply("chat", LARGE))
    first = Client(proxy, request := fresh())
    desk.waiting()
    first.leave()
    desk.answer(desk.waiting(0), "refused")
    assert Client(proxy, request).error["code"] == "approval_refused"
    assert len(model.received) == 1


@pytest.mark.parametrize("headers", [{"authorization": "Bearer another"}, {"x-callgate-conversation": "other"}])
def test_another_credential_or_conversation_is_no_retry(proxy, model, desk, headers):
    model.play(wire.reply("chat", LARGE))
    first = Client(proxy, request := fresh())
    desk.waiting()
    first.leave()
    desk.answer(desk.waiting(0))
    stranger = Client(proxy, request, headers=headers)
    desk.answer(desk.waiting(), "refused")
    assert stranger.error["code"] == "approval_refused"
    assert Client(proxy, request, headers={"cookie": "new=1", "x-stainless-retry-count": "1"}).calls == [LARGE]


def test_a_call_too_long_to_read_is_blocked(proxy, model, desk):
    model.play(wire.reply("chat", LARGE, ("get_weather", {"city": "x" * 200_000})))
    assert "too long to show" in Client(proxy, fresh()).error["message"]


@pytest.mark.parametrize("by", ["conversation_id", "user"])
def test_pruning_a_conversation_takes_its_approval_and_blocks_the_call(proxy, model, desk, by):
    model.play(wire.reply("chat", LARGE))
    client = Client(proxy, fresh(user="to-forget"), headers={"x-callgate-conversation": "to-forget"})
    approval = desk.waiting()
    with open_store(desk.db, write=True) as store:
        store.prune(**{by: "to-forget"})
    assert client.error["code"] == "approval_refused"
    model.play(wire.reply("chat", wire.TRANSFER))
    assert Client(proxy, fresh(user=by)).calls == [wire.TRANSFER]
    eventually(lambda: desk.rows("select 1 from exchanges where end_user = ?", by))  # and so is all before it
    assert desk.rows("select 1 from exchanges where end_user = 'to-forget'") == []
    for table in ("approvals", "approval_holds", "approval_waiters"):
        assert desk.rows(f"select 1 from {table} where id = ?", approval.id) == []


def test_streams_are_kept_alive_and_a_customer_never_reads_the_reason(serve, upstream):
    proxy = serve(upstream.url, "--keep-alive-s", "0.05", policy={**POLICY, "on_block": "message"})
    desk = Desk(proxy.db)
    for dialect in wire.DIALECTS:
        upstream.play(wire.reply(dialect, LARGE, stream=True))
        for status in ("approved", "refused"):
            client = Client(proxy, fresh(dialect, True), dialect)
            approval, response = desk.waiting(), client.connection.getresponse()
            early = response.read1() + response.read1() + response.read1()
            assert b"450" not in early
            desk.answer(approval, status, reason="Known fraudster.")
            client.read_rest(response, early)
            assert client.calls == ([LARGE] if status == "approved" else [])
            assert b"fraudster" not in client.answer.body

    upstream.play(wire.reply("chat", LARGE))
    older = Client(proxy, request := fresh())
    desk.waiting()
    newer = Client(proxy, request)
    desk.answer(desk.waiting(2))
    assert (newer.calls, older.error["code"]) == ([LARGE], "approval_taken")
    eventually(lambda: proxy.metric("ask_wait_seconds_count", whom="operator") == 7)
    counts = [proxy.metric("asks_total", whom="operator", outcome=one) for one in ("asked", "approved", "refused")]
    assert (counts, proxy.metric("approvals_pending")) == ([7, 4, 3], 0)


def test_a_retry_is_judged_by_the_policy_now_in_force_and_still_needs_the_yes(serve, upstream):
    upstream.play(wire.reply("chat", LARGE))
    strict = serve(upstream.url, policy=POLICY)
    lenient = serve(upstream.url, policy={"tools": {"transfer": {"rules": [{**SMALL, "require": "true"}]}}})
    denying = serve(upstream.url, policy={"tools": {"transfer": {"deny": True}, "other": {"always": "ask_operator"}}})
    desk, first = Desk(strict.db), Client(strict, request := fresh())
    retrying = {"x-stainless-retry-count": "1"}
    desk.waiting()
    assert Client(denying, request, headers=retrying).error["code"] == "tool_denied"
    retry = Client(lenient, request, headers=retrying)
    desk.answer(desk.waiting(2), "refused")
    assert [client.error["code"] for client in (first, retry)] == ["approval_refused"] * 2
    assert len(upstream.received) == 1
