"""Which conversation chaos counts a request in, and that the recording agrees."""

import random

import pytest

from callgate.chaos.tracker import Tracker
from callgate.core.calls import Call, Result
from callgate.core.history import History, Message
from callgate.core.linking import RequestKeys, mark_of, marked, outline_of
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from tests.support import wire
from tests.support.upstream import Scripted


def arrive(tracker, messages, now):
    return tracker.arrive(History(messages), RequestKeys(outline_of(map(marked, messages))), str(now), now)


@pytest.mark.parametrize("seed", range(20))
def test_any_interleaving_with_faults_gives_one_conversation_each_although_all_get_the_same_call_ids(seed):
    chance, tracker = random.Random(seed), Tracker()
    histories = {name: [Message("system", "Be brief."), Message("user", f"Task {name}")] for name in "abcdef"}
    found = {name: set() for name in histories}
    for now in range(100):
        history = histories[name := chance.choice("abcdef")]
        request = arrive(tracker, history, now)
        found[name].add(request.conversation.id)
        assert request.turn == len(history) // 2
        if chance.random() < 0.3:
            tracker.count_fault(request, 0, disrupts=True)
            tracker.depart(request, now, b"", sound=False)
            continue
        reply = Message("assistant", calls=(Call(f"functions.look:{request.turn}", "look", "{}"),))
        tracker.depart(request, now, mark_of(reply), sound=True)
        history += [reply, Message("tool", results=(Result(reply.calls[0].id, f"{name} {now}"),))]
        if request.conversation.fired and history[-3].results and chance.random() < 0.3:
            history[-3] = Message("tool", results=(Result(history[-3].results[0].call_id, "(shortened)"),))
    assert [len(ids) for ids in found.values()] == [1] * 6
    assert len(set().union(*found.values())) == 6


def test_the_same_opening_long_after_a_failure_is_a_new_conversation():
    tracker, names = Tracker(), []
    for now in (0, 100, 1000):
        request = arrive(tracker, [Message("user", "Hello.")], now)
        tracker.depart(request, now, b"", sound=False)
        names.append(request.conversation.id)
    assert names == ["c-0", "c-0", "c-1000"]


def test_the_tracker_forgets_the_quietest_conversations():
    tracker = Tracker(max_links=50)

    def fail(text):
        request = arrive(tracker, [Message("user", text)], 0)
        tracker.count_fault(request, 0, disrupts=True)
        tracker.depart(request, 0, b"", sound=False)
        return request.conversation

    busy, quiet = fail("busy"), fail("quiet")
    for number in range(500):
        fail(str(number))
        assert fail("busy") is busy
    assert len(tracker) <= 100
    assert fail("quiet") is not quiet


def recorded(database, exchanges):
    """Each exchange's conversation, as a letter in order of appearance with its turn; then the conversations' ids."""
    write_all(database, exchanges)
    letters = {}
    with open_store(database) as store:
        rows = store.rows("select conversation_id, turn from exchanges order by seq")
        places = [f"{letters.setdefault(name, chr(ord('a') + len(letters)))}{turn}" for name, turn in rows]
        return " ".join(places), [name for name, _ in rows]


@pytest.mark.parametrize("dialect", wire.DIALECTS)
def test_a_scenario_whose_faults_never_fire_leaves_the_recording_as_it_is(chaos, upstream, dialect, tmp_path):
    down, hello = Scripted([b'{"error": "real"}'], 503), wire.reply(dialect, text="Hello.")
    upstream.play(down, hello, wire.reply(dialect, wire.WEATHER), hello, down, hello)
    rig = chaos(upstream.url, {"kind": "server_error", "when": {"turn": 9}})
    for with_scenario in (True, False):
        first, second, third = (rig.talk(dialect) for _ in range(3))
        first.ask(), first.step(), second.finish(), third.ask()
        third.history.append({"role": "user", "content": "Are you there?"})
        third.step()
        if with_scenario:
            rig.pipeline.router.use_injector(None)
            upstream.play(down, hello, wire.reply(dialect, wire.WEATHER), hello, down, hello)
    tracked, plain = rig.exchanges[:6], rig.exchanges[6:]
    assert {one.conversation_id for one in rig.exchanges} == {one.tracked_conversation_id for one in plain} == {None}
    places, names = recorded(tmp_path / "with.db", tracked)
    assert places == recorded(tmp_path / "without.db", plain)[0] == "a1 a1 b1 b2 c1 d1"
    assert names == [one.tracked_conversation_id for one in tracked]


def encourage(talk):
    talk.history.append({"role": "user", "content": "Please go on."})


def start_over(talk):
    del talk.history[1:]


def shorten(talk):
    talk.history[:] = [{"role": "user", "content": talk.history[0]["content"][:50]}]


@pytest.mark.parametrize(
    ("kind", "come_back"), [("empty_reply", encourage), ("stream_cut", start_over), ("context_length", shorten)]
)
def test_an_agent_that_comes_back_another_way_after_a_fault_stays_in_its_conversation(chaos, kind, come_back, tmp_path):
    rig = chaos("mock", {"kind": kind, "when": {"turn": 2, "times": 1}})
    for _ in range(2):
        talk = rig.talk(prompt="What is the weather like? " * 5, tools={"get_weather": wire.TOOLS["get_weather"]})
        talk.step(), talk.ask()
        come_back(talk)
        talk.finish()
    places, names = recorded(tmp_path / "x.db", rig.exchanges)
    letters = [place[0] for place in places.split()]
    assert letters == ["a"] * (len(letters) // 2) + ["b"] * (len(letters) // 2)
    assert names == [one.tracked_conversation_id for one in rig.exchanges]
    assert rig.outcomes == ["retried", "retried"]
