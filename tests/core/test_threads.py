from callgate.core import threads
from callgate.core.exchanges import Handover
from callgate.core.history import History, Message
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.threads import ThreadLog


def play(log, key, parent):
    """Adds a turn, and gives the request with its whole history."""
    request = Request(history=History([Message("system", "rules"), Message("user", key)]), parent=parent)
    past = log.before(request)
    log.add(key, past.followed_by(request, Reply(text=key.upper()), Handover(key, parent), 0))
    return past.resumed(request)


def test_a_turn_may_continue_any_earlier_one():
    log = ThreadLog(10)
    for key, parent in (("a", None), ("b", "a"), ("c", "b")):
        play(log, key, parent)
    branch = play(log, "d", "b")
    assert [message.text for message in branch.history] == ["rules", "a", "A", "b", "B", "rules", "d"]
    assert (branch.history_known, play(log, "e", "unseen").history_known) == (True, False)


def test_a_long_chain_keeps_its_latest_turns_whole_and_lets_old_ones_go(monkeypatch):
    monkeypatch.setattr(threads, "_MAX_LISTED_MESSAGES", 500)
    log = ThreadLog(1000)
    for turn in range(100):
        last = play(log, f"t{turn}", f"t{turn - 1}" if turn else None)
    assert (last.history_known, last.history.turn) == (True, 100)
    assert not play(log, "late", "t5").history_known
