"""Interleaved conversations stay apart, although every one of them is given the same call ids."""

import random

import pytest

from callgate.chaos.tracker import Tracker
from callgate.core.calls import Call, Result
from callgate.core.history import History, Message
from callgate.core.requests import Request


@pytest.mark.parametrize("seed", range(20))
def test_any_interleaving_with_failures_gives_one_conversation_each(seed):
    chance, tracker = random.Random(seed), Tracker()
    histories = {name: [Message("system", "Be brief."), Message("user", f"Task {name}")] for name in "abcdef"}
    found = {name: set() for name in histories}
    for now in range(100):
        history = histories[name := chance.choice("abcdef")]
        visit = tracker.arrive(Request(history=History(history)), "run", None, f"c-{now}", now)
        found[name].add(visit.conversation.id)
        assert visit.turn == len(history) // 2
        if sound := chance.random() < 0.7:
            reply = Message("assistant", calls=(Call(f"functions.look:{visit.turn}", "look", "{}"),))
            tracker.answered(visit, reply, None)
            if history[-1].results and chance.random() < 0.3:
                history[-1] = Message("tool", results=(Result(history[-1].results[0].call_id, "(shortened)"),))
            history += [reply, Message("tool", results=(Result(reply.calls[0].id, "the same"),))]
        tracker.depart(visit, now, sound=sound)
    assert [len(ids) for ids in found.values()] == [1] * 6
    assert len(set().union(*found.values())) == 6


def test_the_same_opening_long_after_a_failure_is_a_new_conversation():
    tracker, request = Tracker(), Request(history=History([Message("user", "Hello.")]))
    names = []
    for now in (0, 100, 1000):
        visit = tracker.arrive(request, "", None, f"c-{now}", now)
        tracker.depart(visit, now, sound=False)
        names.append(visit.conversation.id)
    assert names == ["c-0", "c-0", "c-1000"]


def test_the_tracker_forgets_the_quietest_conversations():
    tracker = Tracker(max_links=50)

    def arrive(text):
        return tracker.arrive(
            Request(history=History([Message("user", text)])), "", None, f"c-{text}", 0.0
        ).conversation

    busy, quiet = arrive("busy"), arrive("quiet")
    for number in range(500):
        arrive(str(number))
        assert arrive("busy") is busy
    assert len(tracker) == 50
    assert arrive("quiet") is not quiet
