import itertools
import json

import pytest
from msgspec.structs import replace

from callgate.core.exchanges import Handover
from callgate.core.verdicts import Ruling
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from tests.recording.samples import POLICY, assistant, body_of, call, exchange, refused, talk, user


def places(database, written):
    """Each exchange's conversation, as a letter in order of appearance, and its turn: `a1 a2 b1`."""
    letters = {}
    with open_store(database) as store:
        found = [store.recorded(one.id) for one in written]
    named = [letters.setdefault(one.exchange.conversation_id, chr(ord("a") + len(letters))) for one in found]
    return " ".join(f"{letter}{one.turn}" for letter, one in zip(named, found, strict=True))


@pytest.fixture(params=["one batch", "a restart after each"])
def placed(request, tmp_path):
    def place(*written):
        for batch in [written] if request.param == "one batch" else [[one] for one in written]:
            write_all(tmp_path / "x.db", batch)
        return places(tmp_path / "x.db", written)

    return place


def second(first="hello", then="more", text="fine", **fields):
    return exchange([user(first), assistant("hi"), user(then)], text, **fields)


def test_interleaved_conversations_come_apart(placed):
    written = [one for pair in zip(talk(3, seed=1), talk(3, seed=2), strict=True) for one in pair]
    written = [replace(one, started_at=float(at)) for at, one in enumerate(written)]
    assert placed(*written) == "a1 b1 a2 b2 a3 b3"


def test_conversations_that_run_alike_come_apart(placed):
    assert placed(exchange(), second(), exchange(), second()) == "a1 a2 b1 b2"


def test_conversations_that_run_alike_at_once_each_get_a_turn(placed):
    assert placed(exchange(), exchange(), second(), second()) == "a1 b1 b2 a2"


def test_a_conversation_stays_in_its_run(placed):
    assert placed(exchange(run="x"), exchange(run="y"), second(run="x"), second(run="y")) == "a1 b1 a2 b2"


def test_a_retry_belongs_to_its_conversation(placed):
    history = [user("hello"), assistant("hi"), user("more")]
    assert placed(refused(), refused(), exchange(), refused(history), second(), exchange()) == "a1 a1 a1 a2 a2 b1"


def test_a_request_that_began_before_another_failed_or_long_after_is_no_retry(placed):
    failed = refused(started_at=10.0, duration_ms=500.0)
    assert placed(failed, exchange(started_at=10.1), exchange(started_at=1000.0)) == "a1 b1 c1"


def test_a_reply_that_broke_off_is_retried_too(placed):
    cut = exchange(streamed=True)
    cut = replace(cut, reply=cut.reply[:200], failure=refused().failure)
    assert placed(cut, exchange(), second()) == "a1 a1 a2"


def test_going_back_to_try_another_way_stays_in_the_conversation(placed):
    assert placed(exchange(), second(then="this"), second(then="that")) == "a1 a2 a2"


def test_a_trimmed_history_and_a_changing_system_prompt_do_not_break_it(placed):
    history, written = [], []
    for turn in range(8):
        history.append(user(f"question {turn}"))
        written.append(exchange([{"role": "system", "content": f"It is {turn}:00."}, *history[-7:]], f"answer {turn}"))
        history.append(assistant(f"answer {turn}"))
    assert placed(*written) == "a1 a2 a3 a4 a4 a4 a4 a4"


AFTER_A_CALL = {
    "chat": [
        {"role": "assistant", "tool_calls": [{"id": "call_1", "function": {"name": "f", "arguments": "{ }"}}]},
        {"role": "tool", "tool_call_id": "call_1", "content": "sunny"},
    ],
    "responses": [
        {"type": "reasoning", "id": "rs_1", "summary": []},
        assistant("Looking."),
        {"type": "function_call", "call_id": "call_1", "name": "f", "arguments": "{ }"},
        {"type": "function_call_output", "call_id": "call_1", "output": "sunny"},
    ],
    "messages": [
        assistant([{"type": "tool_use", "id": "call_1", "name": "f", "input": {}}]),
        user([{"type": "tool_result", "tool_use_id": "call_1", "content": "sunny"}]),
    ],
}


@pytest.mark.parametrize("verdict", ["allowed", "blocked"], ids=["enforced", "observed"])
@pytest.mark.parametrize("dialect", AFTER_A_CALL)
def test_a_tool_loop_is_one_conversation_however_the_client_spells_it(placed, dialect, verdict):
    opening = body_of("weather?" if dialect == "responses" else [user("weather?")], dialect)
    first = exchange(opening, "Looking.", calls=[Ruling(call(), verdict)], dialect=dialect)
    again = json.dumps(json.loads(body_of([user("weather?"), *AFTER_A_CALL[dialect]], dialect)), indent=1).encode()
    assert placed(first, exchange(again, dialect=dialect)) == "a1 a2"


@pytest.mark.parametrize("dialect", AFTER_A_CALL)
def test_links_have_the_values_that_format_1_stored_so_its_conversations_go_on(tmp_path, dialect):
    write_all(
        tmp_path / "x.db", [exchange([user("weather?"), *AFTER_A_CALL[dialect]], "Sunny.", dialect=dialect, run="r")]
    )
    with open_store(tmp_path / "x.db") as store:
        assert sorted(store.rows("select link from links")) == [(4792352731791199768,), (7776534536035078062,)]


@pytest.mark.parametrize(("call_id", "expected"), [("call_x7Qp2m", "a1 a2"), ("call_0", "a1 b2")])
def test_a_unique_call_id_links_a_turn_whose_inputs_were_dropped(placed, call_id, expected):
    rest = json.loads(json.dumps(AFTER_A_CALL["chat"]).replace("call_1", call_id))
    assert placed(exchange("weather?", calls=[call(call_id=call_id)]), exchange(rest)) == expected


def test_the_tries_at_continuing_an_unknown_turn_stay_together(placed):
    failed = refused(body_of("go", "responses", previous_response_id="1"), dialect="responses")
    assert placed(failed, stateful("response:2", "response:1"), stateful("response:4", "response:3")) == "a1 a1 b1"


def test_a_named_conversation_is_taken_at_its_word(placed):
    assert placed(exchange("x", conversation_id="n"), second(conversation_id="n"), second()) == "a1 a2 b2"


def test_conversations_are_inferred_when_only_metadata_is_kept(placed):
    assert placed(*talk(3, policy=replace(POLICY, record="metadata"))) == "a1 a2 a3"


def stateful(key, parent, **fields):
    return exchange(key, dialect="responses", handover=Handover(key, parent), **fields)


def test_a_stateful_turn_follows_its_parent_even_if_it_fails(placed):
    one, two = stateful("response:1", None), stateful("response:2", "response:1")
    failed = refused(body_of("go", "responses", previous_response_id="2"), dialect="responses")
    assert placed(one, two, failed, stateful("response:3", "response:2"), stateful("x", None)) == "a1 a2 a3 a3 b1"


@pytest.mark.parametrize("kind", ["resent", "stateful", "named"])
def test_replicas_may_write_a_conversations_turns_in_any_order(database, kind):
    for run, order in enumerate(itertools.permutations(range(3))):
        named = f"n{run}" if kind == "named" else None
        keys = [None, *(f"{run}/{turn}" for turn in range(3))]
        chained = [stateful(key, parent, conversation_id=named) for parent, key in itertools.pairwise(keys)]
        written = list(talk(3, run=str(run))) if kind == "resent" else chained
        for batch in (order[:2], order[2:]):
            write_all(database, [written[place] for place in batch])
        assert places(database, written) == "a1 a2 a3", order


def test_an_exchange_that_was_committed_before_its_reply_is_not_taken_for_a_failure(tmp_path):
    first = exchange()
    early = replace(first, reply=b"", attempts=(first.attempts[0], replace(first.attempts[0], number=2)))
    written = [first, exchange(text="another"), second()]
    for one in (early, *written):
        write_all(tmp_path / "x.db", [one])
    assert places(tmp_path / "x.db", written) == "a1 b1 a2"
