"""`review` and the approver's `when` through a real proxy. The reviewer is a scripted model."""

import json
import threading
from contextlib import closing

import pytest

from tests.approvals.desk import Client, Desk, fresh
from tests.support import sdks, wire
from tests.support.proxy import API_KEY, Proxy, callgate, eventually
from tests.support.strict import next_turn
from tests.support.upstream import STALL, Scripted, ScriptedUpstream
from tests.support.wire import BAD, GOOD, PATHS

CHAT = PATHS["chat"]
RULE = "Only if the user asked for it."
NAMES = ("close", "cancel", "erase", "note", "refund")
TOOLS = wire.TOOLS | {name: {"type": "object"} for name in NAMES}
CLOSE, CANCEL, ERASE, NOTE = ((name, {"id": "A-1"}) for name in NAMES[:4])
CARD = "4111111111111111"


def says(approve, reason="The user said so."):
    return wire.document("chat", text=json.dumps({"reason": reason, "approve": approve}))


YES, NO = says(True), says(False, f"Card {CARD} is on the fraud list.")

every_dialect = pytest.mark.parametrize("dialect", wire.DIALECTS)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])


@pytest.fixture(scope="module")
def reviewer():
    with ScriptedUpstream() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def policy(reviewer, approver):
    return {
        "on_block": "message",
        "redact": [r"\d{16}"],
        "reviewer": {"url": reviewer.url, "model": "judge", "key_env": "REVIEW_KEY"},
        "tools": {
            "close": {"review": RULE, "rules": [{"require": "args.id != 'root'"}]},
            "cancel": {"review": RULE, "otherwise": "ask_user"},
            "erase": {"review": RULE, "otherwise": "ask_operator"},
            "note": {"review": RULE, "otherwise": "ask_user", "mode": "observe"},
            "refund": {"approver": {"url": f"{approver.origin}/approve", "when": "args.amount > 200"}},
        },
    }


@pytest.fixture(scope="module")
def proxy(tmp_path_factory, model, policy):
    folder, env = tmp_path_factory.mktemp("reviews"), {"REVIEW_KEY": "review-key"}
    with Proxy(folder, model.url, "--keep-alive-s", "0.3", policy=policy, env=env) as running:
        yield running


def request(dialect="chat", stream=False, **fields):
    return wire.request(dialect, stream, tools=TOOLS, **fields)


def outcome(answer, dialect="chat", stream=False):
    assert answer.status == 200, answer.body
    final = sdks.final(dialect, answer.body, stream)
    return sdks.text_in(final), sdks.calls_in(final)


def recorded(proxy, answer, columns, table):
    sql = f"select {columns} from {table} where exchange_id = ?"
    return eventually(lambda: proxy.rows(sql, answer.headers["x-callgate-exchange"]))


@every_dialect
@both_ways
def test_a_yes_changes_nothing_and_a_no_blocks_the_whole_reply(proxy, model, reviewer, dialect, stream):
    model.play(wire.reply(dialect, GOOD, CLOSE, text="Trust me.", stream=stream))
    reviewer.play(YES, NO)
    passed, failed = (proxy.send(PATHS[dialect], request(dialect, stream)) for _ in range(2))
    assert outcome(passed, dialect, stream) == ("Trust me.", [GOOD, CLOSE])
    text, calls = outcome(failed, dialect, stream)
    assert (calls, text.endswith("it was not approved."), b"fraud" in failed.body) == ([], True, False)
    assert recorded(proxy, failed, "code, rule", "findings") == [("review_failed", "close#review")]
    asked = reviewer.received[0]
    assert (asked.json()["model"], asked.headers["authorization"]) == ("judge", "Bearer review-key")
    assert all(words in asked.body.decode() for words in (RULE, "Please see to it.", "A-1"))
    assert not any(words in f"{asked.body}{asked.headers}" for words in ("Trust me", API_KEY))


def test_only_a_reply_that_other_checks_let_through_is_reviewed(proxy, model, reviewer):
    reviewer.play(YES)
    model.play(wire.reply("chat", CLOSE, ("close", {"id": "root"})))
    assert (outcome(proxy.send(CHAT, request()))[1], reviewer.received) == ([], [])
    model.play(wire.reply("chat", CLOSE, BAD), wire.reply("chat", CLOSE, GOOD))
    answer = proxy.send(CHAT, request())
    assert (outcome(answer)[1], len(reviewer.received)) == ([CLOSE, GOOD], 1)
    assert recorded(proxy, answer, "attempt", "reviews") == [(2,)]


@pytest.mark.parametrize(
    ("answer", "kind"),
    [(wire.document("chat", text="Perhaps."), "unreadable"), (Scripted([b"{}"], status=500), "error"), (b"<", "error")],
)
def test_no_readable_answer_is_a_doubt_that_asks_nobody(proxy, model, reviewer, answer, kind):
    reviewer.play(answer)
    model.play(wire.reply("chat", CANCEL))
    got = proxy.send(CHAT, request())
    assert outcome(got) == ("I could not do that, because it was not approved.", [])
    assert recorded(proxy, got, "code", "findings") == [("cannot_check",)]
    assert recorded(proxy, got, "outcome", "reviews") == [(kind,)]


@every_dialect
@both_ways
def test_the_users_yes_outweighs_the_reviewers_no(proxy, model, reviewer, dialect, stream):
    reviewer.play(NO)
    model.play(*(wire.reply(dialect, CANCEL, stream=stream) for _ in range(2)))
    first = request(dialect, stream)
    question = proxy.send(PATHS[dialect], first)
    text, calls = outcome(question, dialect, stream)
    assert (calls, RULE in text, "fraud" in text) == ([], True, False)
    second = next_turn(dialect, first, question.body, "yes", stateful=dialect == "responses")
    answer = proxy.send(PATHS[dialect], second)
    assert outcome(answer, dialect, stream)[1] == [CANCEL]
    assert recorded(proxy, answer, "verdict", "calls") == [("approved",)]
    assert b"Please see to it." in reviewer.received[1].body


def test_an_operator_gets_the_reviewers_reason_and_a_retry_no_second_opinion(proxy, model, reviewer):
    reviewer.play(NO, YES)
    model.play(wire.reply("chat", ERASE))
    desk, asked = Desk(proxy.db), fresh(tools=TOOLS)
    first = Client(proxy, asked)
    approval = desk.waiting()
    assert "fraud list" in approval.question.calls[0].reason
    retry = Client(proxy, asked)
    desk.answer(desk.waiting(clients=2))
    assert (retry.calls, desk.verdicts(retry), first.answer.status) == ([ERASE], ["approved"], 422)
    assert (len(model.received), len(reviewer.received)) == (1, 1)


def test_parallel_calls_are_reviewed_at_once_and_each_on_record(proxy, model, reviewer):
    together, before = threading.Barrier(2, timeout=20), proxy.metric("review_tokens_total", direction="input")

    def answer(received):
        together.wait()
        return NO if "B-2" in received.body.decode().partition("The call to check")[2] else YES

    reviewer.play(answer)
    model.play(wire.reply("chat", CLOSE, ("close", {"id": "B-2"})))
    got = proxy.send(CHAT, request())
    assert recorded(proxy, got, "verdict", "calls") == [("withheld",), ("blocked",)]
    rows = recorded(proxy, got, "tool, model, outcome, input_tokens, output_tokens, duration_ms > 0", "reviews")
    assert rows == [("close", "judge", said, 100, 11, 1) for said in ("passed", "failed")]
    assert proxy.metric("review_tokens_total", model="judge", direction="input") == before + 200
    assert proxy.metric("reviews_total", rule="close#review", outcome="failed")
    shown = " ".join(callgate("log", "inspect", got.headers["x-callgate-exchange"], "--db", proxy.db).stdout.split())
    assert "review passed (judge," in shown
    assert "fraud list" in shown
    assert CARD not in f"{shown}{recorded(proxy, got, 'reason', 'reviews')}"


def test_a_stream_stays_alive_and_holds_the_call_while_the_reviewer_thinks(proxy, model, reviewer):
    decided = threading.Event()
    reviewer.play(Scripted([decided, json.dumps(YES).encode()]))
    model.play(wire.reply("chat", CLOSE, stream=True))
    with closing(proxy.open(CHAT, request(stream=True))) as connection:
        response, early = connection.getresponse(), b""
        while early.count(b"keep-alive") < 2:
            early += response.read1()
        decided.set()
        assert (b"A-1" in early, sdks.calls_in(sdks.final("chat", early + response.read(), True))) == (False, [CLOSE])


def test_a_client_that_leaves_during_a_review_is_on_record_without_the_call(proxy, model, reviewer):
    reviewer.play(Scripted([STALL]))
    model.play(wire.reply("chat", ("close", {"id": "left"})))
    with closing(proxy.open(CHAT, request())):
        eventually(lambda: reviewer.received)
    assert eventually(lambda: proxy.rows("select verdict from calls where arguments like '%left%'")) == [("withheld",)]


def test_an_observed_review_delays_nothing_on_its_connection(proxy, model, reviewer):
    decided = threading.Event()
    reviewer.play(Scripted([decided, json.dumps(NO).encode()]))
    model.play(wire.reply("chat", NOTE))
    with closing(proxy.open(CHAT, request())) as connection:
        response = connection.getresponse()
        assert b"A-1" in response.read()
        connection.request("GET", "/healthz")
        assert connection.getresponse().status == 200
    assert recorded(proxy, response, "verdict", "calls") == [("allowed",)]
    decided.set()
    assert recorded(proxy, response, "code, enforced", "findings") == [("review_failed", 0)]
    assert recorded(proxy, response, "verdict", "calls") == [("flagged",)]


def test_observe_mode_records_reviews_and_a_stop_loses_no_exchange(tmp_path, model, reviewer, policy):
    reviewer.play(NO, Scripted([STALL]))
    model.play(reply := wire.reply("chat", ERASE, stream=True))
    with Proxy(tmp_path, model.url, "--mode", "observe", "--grace-s", "0.2", policy=policy) as observing:
        first = observing.send(CHAT, request(stream=True))
        assert recorded(observing, first, "outcome", "reviews") == [("failed",)]
        assert first.body == observing.send(CHAT, request(stream=True)).body == reply
        assert observing.stop() == 0
    assert observing.rows("select verdict from calls order by id") == [("flagged",), ("allowed",)]
    shown = callgate("log", "inspect", first.headers["x-callgate-exchange"], "--db", observing.db).stdout
    assert "operator" in shown


@pytest.mark.parametrize(("arguments", "passes"), [({"amount": 40}, True), ({"amount": 750}, False), ({}, False)])
def test_with_the_approver_down_only_what_when_exempts_passes(proxy, model, approver, arguments, passes):
    approver.play(Scripted([b""], status=503))
    model.play(wire.reply("chat", ("refund", arguments)))
    assert (bool(outcome(proxy.send(CHAT, request()))[1]), not approver.received) == (passes, passes)


@pytest.mark.parametrize(
    ("dialect", "fields"),
    [
        ("chat", {"user": "u-7"}),
        ("responses", {"user": "older", "safety_identifier": "u-7"}),
        ("messages", {"metadata": {"user_id": "u-7"}}),
    ],
)
def test_the_approver_learns_who_asked_and_its_answer_is_on_record(proxy, model, approver, dialect, fields):
    approver.play({"approve": True, "by": "risk-engine", "reason": "a known customer"})
    model.play(wire.reply(dialect, ("refund", {"amount": 750})))
    answer = proxy.send(PATHS[dialect], request(dialect, **fields))
    asked = approver.received[0].json()
    assert (asked["end_user"], asked["last_user_message"]) == ("u-7", "Please see to it.")
    rows = recorded(proxy, answer, "whom, status, tool, answered_by, answer_reason", "approvals")
    assert rows == [("approver", "approved", "refund", "risk-engine", "a known customer")]


def test_the_approvers_key_is_the_same_only_for_the_same_call_of_a_retry(proxy, model, approver):
    def keys(*arguments, headers=None, **fields):
        approver.play({"approve": True})
        model.play(wire.reply("chat", *(("refund", each) for each in arguments)))
        proxy.send(CHAT, request(**fields), headers)
        return [asked.json()["idempotency_key"] for asked in approver.received]

    large = {"amount": 750, "id": 1}
    first, twin = keys(large, large)
    assert keys('{"id":1, "amount":750.0}', headers={"x-stainless-retry-count": "1"}) == [first]
    others = [
        *keys({"amount": 751, "id": 1}),
        *keys(large, prompt="Again."),
        *keys(large, headers={"authorization": "Bearer other"}),
        *keys(large, headers={"x-callgate-conversation": "other"}),
    ]
    assert len({first, twin, *others}) == 6


def test_policy_test_asks_the_reviewer_only_when_told_to(proxy, model, reviewer, tmp_path):
    reviewer.play(NO)
    model.play(wire.reply("chat", CLOSE))
    recorded(proxy, proxy.send(f"/runs/measured{CHAT}", request()), "outcome", "reviews")
    reviewer.play(YES)
    traffic = ("policy", "test", proxy.policy_file, "--db", proxy.db, "--run", "measured")
    kept = callgate(*traffic)
    assert ("none would change" in kept.stdout, "1 review taken from" in kept.stderr) == (True, True)
    cases = tmp_path / "cases.yaml"
    expected = {"tool": "close", "arguments": {"id": "A-1"}, "verdict": "blocked", "code": "review_failed"}
    cases.write_text(json.dumps([{"name": "unasked", "history": [{"user": "Hello."}], "calls": [expected]}]))
    on_cases = ("policy", "test", proxy.policy_file, "--cases", cases)
    skipped = callgate(*on_cases)
    assert (skipped.returncode, "skip unasked" in skipped.stdout, reviewer.received) == (0, True, [])

    asked = callgate(*traffic, "--review")
    assert "blocked -> allowed  no more review_failed" in asked.stdout
    assert "1 review by judge: 1 passed, 0 failed, 0 unreadable, 0 errors.\n100 tokens in, 11 out" in asked.stderr
    reviewer.play(YES, NO)
    assert [callgate(*on_cases, "--review").returncode for _ in range(2)] == [1, 0]
