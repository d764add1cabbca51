import json
import sqlite3

import pytest
from msgspec.structs import replace

from callgate.core.errors import UserError
from callgate.core.exchanges import Attempt, Failure, Injection, NewResult, Trial
from callgate.core.http import HttpRequest
from callgate.core.replies import Usage
from callgate.core.verdicts import Finding, Ruling
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from tests.recording.samples import assistant, body_of, call, exchange, files_of, prose, talk, user

FINDING = Finding("invalid_enum", "/unit", '/unit is "K"', value='"K"')


def reasked(**fields):
    first = exchange("weather?", "", calls=[Ruling(call('{"unit":"K"}'), "reasked", (FINDING,))])
    repaired = Ruling(call('{"days":"5"}'), "repaired", repaired=call('{"days":5}'), sensitive=True)
    body = body_of([user("weather?"), assistant("K"), user("no")])
    second = Attempt(2, body, 200, [("x-id", "7")], b'{"second":1}', 4.0, 1.5, Usage(20, 6, 2), "", (repaired,))
    return replace(first, attempts=(*first.attempts, second), reply=b"what the client got", **fields)


def test_an_exchange_reads_back_whole(database):
    written = reasked(run="r", conversation_id="named", results=(NewResult("t", "c0", True),))
    write_all(database, [written])
    with open_store(database) as store:
        assert store.load(written.id) == written
        assert store.recorded(written.id).intact


def test_the_public_tables_hold_the_exchange(database):
    written = reasked(run="r", injections=(Injection("s", "rate_limit"),), results=(NewResult("t", "c0", True),))
    write_all(database, [written])
    with open_store(database) as store:
        assert store.rows("select id, started_at, run, dialect, model, status, policy_id from exchanges") == [
            (written.id, written.started_at, "r", "chat", "m", 200, "d1g3st")
        ]
        assert store.rows("select exchange_id, number, status, input_tokens from attempts order by number") == [
            (written.id, 1, 200, 10),
            (written.id, 2, 200, 20),
        ]
        assert store.rows("select attempt, tool, arguments, repaired_arguments, verdict from calls order by id") == [
            (1, "get_weather", '{"unit":"K"}', None, "reasked"),
            (2, "get_weather", '{"days":"5"}', '{"days":5}', "repaired"),
        ]
        assert store.rows("select code, path, value, verdict from findings f join calls c on c.id = f.call_id") == [
            ("invalid_enum", "/unit", '"K"', "reasked")
        ]
        assert store.rows("select tool, failed from results") == [("t", 1)]
        assert store.rows("select exchange_id, kind, outcome from faults") == [(written.id, "rate_limit", None)]


def test_sql_means_the_same_on_both_engines(database):
    write_all(database, [reasked(model="50% off?")])
    with open_store(database) as store:
        assert store.value("select count(*) from exchanges where model like '50% off?' and status = ?", [200]) == 1
        assert store.rows("select sum(input_tokens), avg(output_tokens) from attempts") == [(30, 5.5)]
        assert list(store.stream("select attempt from calls where sensitive = ?", [True])) == [(2,)]
        assert store.value("select 1 from exchanges where model = ?", ["\ud800\0"]) is None


@pytest.mark.parametrize("dialect", ["chat", "responses", "messages"])
def test_odd_bodies_read_back_byte_for_byte(tmp_path, dialect):
    history = [user("a"), assistant("b"), user("c")]
    plain = body_of(history, dialect, system="Be brief. " * 20)
    bodies = [
        plain,
        json.dumps(json.loads(plain), indent=3).replace("\n", "\r\n").encode(),
        b"\xef\xbb\xbf" + plain + b"\n\n",
        plain[:-40],
        plain.replace(b'"c"', b'"\\ud83d \xff"'),
        plain.replace(b'"m"', b"NaN"),
        plain[:-1] + b', "messages": [1, 1, null], "input": "twice"}',
        body_of("just a string", dialect),
        body_of([], dialect),
        body_of({"not": "a list"}, dialect),
        b"[" * 5000,
        b"\x00\xff",
        b"",
    ]
    written = [exchange(body, dialect=dialect) for body in bodies * 2]
    write_all(tmp_path / "x.db", written)
    with open_store(tmp_path / "x.db") as store:
        assert [store.load(one.id).request.body for one in written] == bodies * 2


def test_strings_may_hold_nul_and_lone_surrogates(database):
    odd = "a\0b\ud83d"
    ruling = Ruling(call(odd, odd, odd), "blocked", (Finding("unknown_tool", odd, odd, odd, odd),))
    attempt = {"text": odd, "rulings": (ruling,), "usage": Usage(10**30, -1)}
    failure = Failure("model", odd, odd)
    written = exchange(odd, attempt=attempt, run=odd, conversation_id=odd * 2000, model=odd, failure=failure)
    write_all(database, [written])
    with open_store(database) as store:
        assert store.load(written.id).request.body == written.request.body
        assert store.rows("select tool, arguments from calls") == [("a\ufffdb\ufffd",) * 2]
        assert [one.exchange.id for one in store.exchanges(run=odd)] == [written.id]


def test_a_forwarded_route_is_kept_whole(database):
    written = replace(exchange(), dialect=None, request=HttpRequest("POST", "/v1/files", "a=1", [], bytes(range(256))))
    write_all(database, [written])
    with open_store(database) as store:
        assert store.load(written.id).request == written.request


def test_a_bad_record_does_not_lose_its_batch(database):
    good = [exchange(f"question {number}") for number in range(9)]
    unreadable = replace(exchange(), status="teapot")
    unstorable = replace(exchange(), attempts=exchange().attempts * 2)
    with pytest.raises(ValueError, match="could not be stored"):
        write_all(database, [*good[:3], unreadable, *good[3:7], unstorable, *good[7:]])
    with open_store(database) as store:
        assert [one.exchange.request.body for one in store.exchanges()] == [one.request.body for one in good]


def test_exchanges_come_in_the_order_they_started_and_can_be_filtered(database):
    late = exchange("late", started_at=3.0, run="a", injections=(Injection("s", "latency"),))
    early = exchange("early", started_at=1.0, run="a", conversation_id="one")
    other = exchange("other", started_at=2.0, run="b")
    write_all(database, [late, early, other])
    with open_store(database) as store:

        def ids(**filters):
            return [one.exchange.id for one in store.exchanges(**filters)]

        assert ids() == [early.id, other.id, late.id]
        assert ids(run="a") == [early.id, late.id]
        assert ids(conversation_id="one") == [early.id]
        assert ids(run="a", with_faults=True) == [late.id]
        with pytest.raises(UserError, match="no exchange has the id nope"):
            store.load("nope")


def test_a_fault_gets_its_outcome_later_and_only_from_a_store_that_may_write(database):
    written = exchange(injections=(Injection("s", "latency"), Injection("s", "tool_error")))
    write_all(database, [written])
    with open_store(database) as store, pytest.raises(UserError):
        store.set_outcome(written.id, 1, "concealed")
    with open_store(database, write=True) as store:
        store.set_outcome(written.id, 1, "disclosed", [written.id], "said so")
        assert store.rows("select outcome, reason, evidence from faults order by position") == [
            (None, None, None),
            ("disclosed", "said so", f'["{written.id}"]'),
        ]


def test_trials_read_back_and_replace_themselves(database):
    trial = Trial("r", "c", "suite", "case", 2, 1, "ru", "m", None, True, None, "endpoint failed")
    write_all(database, [trial])
    write_all(database, [again := replace(trial, passed=False), other := replace(trial, run="s")])
    with open_store(database) as store:
        assert store.trials("r") == [again]
        assert store.trials() == [again, other]


def test_a_long_conversation_is_stored_in_linear_space(tmp_path):
    def stored_bytes(turns):
        database = tmp_path / f"{turns}.db"
        written = list(talk(turns, words=8))
        write_all(database, written)
        with open_store(database) as store:
            assert store.load(written[-1].id).request.body == written[-1].request.body
            return store.value("select sum(length(requests)) + (select sum(length(data)) from pieces) from documents")

    assert stored_bytes(400) < 12 * stored_bytes(40)


def test_an_agents_fifty_turns_take_under_a_twenty_fifth_of_their_requests(tmp_path):
    tools = [{"type": "function", "function": {"name": f"t{n}", "description": prose(n, 100)}} for n in range(30)]
    written = list(talk(50, words=400, tools=tools))
    write_all(tmp_path / "x.db", written)
    write_all(tmp_path / "empty.db", [])
    growth = len(files_of(tmp_path / "x.db")) - len(files_of(tmp_path / "empty.db"))
    assert sum(len(one.request.body) for one in written) / growth > 25


def test_a_sliding_window_stores_each_message_once(tmp_path):
    history = [user(f"message {number}") for number in range(30)]
    write_all(tmp_path / "x.db", [exchange([user("rules"), *history[at : at + 10]]) for at in range(21)])
    with sqlite3.connect(tmp_path / "x.db") as db:
        assert db.execute("select count(*) from pieces").fetchone()[0] < 40


def test_a_damaged_exchange_is_named_and_the_others_still_load(database):
    write_all(database, written := [exchange("one"), exchange("two")])
    with open_store(database, write=True) as store:
        store.rows("update documents set data = ? where seq = 1", [b"junk"])
        with pytest.raises(UserError, match=f"exchange {written[0].id} are damaged"):
            store.load(written[0].id)
        assert store.load(written[1].id).reply == written[1].reply
