"""An operator is asked in a turn whose history the provider holds."""

import itertools

import pytest

from tests.approvals.desk import LARGE, SMALL, Client, Desk, fresh
from tests.support import wire
from tests.support.proxy import Proxy, eventually
from tests.support.strict import next_turn

# Each is exact, so a turn that is counted twice or not at all fails it.
BEFORE = {"require": "size(history.get_weather) == 1 && size(history.transfer) == 0 && size(user_messages) == 1"}
AFTER = {"require": "size(calls.get_weather) == 1 && size(calls.transfer) + size(user_messages) == 2"}
POLICY = {
    "on_block": "message",
    "tools": {"transfer": {"rules": [SMALL, BEFORE]}, "set_priority": {"rules": [AFTER]}},
}
_numbers = itertools.count(1)

every_kind = pytest.mark.parametrize("kind", ["previous response", "conversation", "thread"])


@pytest.fixture(scope="module")
def proxy(tmp_path_factory, model):
    with Proxy(tmp_path_factory.mktemp("threads"), model.url, policy=POLICY) as running:
        yield running


def up_to_the_question(proxy, model, kind, stream):
    """The dialect, and a second turn that the model will answer with a large transfer."""
    dialect, fields = "responses", {}
    if kind == "thread":
        dialect, fields = "messages", {"thread": {"type": "create"}}
    elif kind == "conversation":
        model.play({"id": f"conv_{next(_numbers)}"})
        fields = {"conversation": proxy.send("/v1/conversations", {}).json()["id"]}
    model.play(*(wire.reply(dialect, call, text="On it.", stream=stream) for call in (wire.WEATHER, LARGE, wire.GOOD)))
    start = Client(proxy, request := fresh(dialect, stream, **fields), dialect)
    return dialect, next_turn(dialect, request, start.answer.body, stateful=True)


@every_kind
@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("first_try", ["answered", "left", "still there"])
@pytest.mark.parametrize("status", ["approved", "refused"])
def test_the_thread_goes_on_from_the_try_that_got_the_answer(proxy, model, desk, kind, stream, first_try, status):
    dialect, request = up_to_the_question(proxy, model, kind, stream)
    first = served = Client(proxy, request, dialect)
    approval = desk.waiting()
    assert approval.question.last_words.startswith("Please pay invoice")
    if first_try == "left":
        first.leave()
        desk.waiting(0)
    if first_try != "answered":
        served = Client(proxy, request, dialect)
    desk.answer(desk.waiting(1 + (first_try == "still there")), status)
    assert served.calls == ([LARGE] if status == "approved" else [])
    if first_try == "still there":
        assert (b"approval_taken" if status == "approved" else b"not approved") in first.answer.body
    eventually(lambda: desk.rows("select 1 from exchanges where id = ? and status <> 202", approval.exchange_id))
    request = next_turn(dialect, request, served.answer.body, stateful=True)
    assert Client(proxy, request, dialect).calls == [wire.GOOD]
    assert len(model.received) == 3


def test_a_conversation_goes_on_after_a_kill_that_no_retry_follows(serve, upstream):
    proxy = serve(upstream.url, policy=POLICY)
    dialect, request = up_to_the_question(proxy, upstream, "conversation", stream=False)
    first = Client(proxy, request, dialect)
    Desk(proxy.db).waiting()
    proxy.process.kill()
    first.leave()
    proxy = serve(upstream.url, policy=POLICY)
    assert Client(proxy, {**request, "input": "Never mind."}, dialect).calls == [wire.GOOD]
