"""Stateful turns: the provider holds the history, so the guard takes it from what the proxy has seen."""

from collections import OrderedDict
from collections.abc import Sequence

from msgspec import structs

from callgate.core.calls import Call
from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Handover, PastTurn
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.threads import Thread
from callgate.dialects.interface import Dialect
from callgate.pipeline.ports import Recorder

# Several of the largest context windows' worth of text. Pictures are not kept.
_CACHE_BYTES = 24 * 2**20


class Threads:
    """Finds the thread that a turn continues. Recent ones stay in memory, so the usual next turn costs no query."""

    def __init__(self, recorder: Recorder, agent: str = "") -> None:
        self._agent = agent
        self._recorder = recorder
        self._recent: OrderedDict[str, Thread] = OrderedDict()
        self._size_bytes = 0

    async def recall(self, key: str, dialect: Dialect, *, whole: bool = True) -> Thread:
        """The thread that a turn continues. Unless `whole`, only its latest messages are wanted."""
        recent = self._recent.get(key)
        if recent and not (whole and recent.trimmed):
            return recent.decoded(whole=whole)
        turns = await self._recorder.recall(key, self._agent)
        thread = Thread(complete=bool(turns) and turns[0].handover.parent is None)
        for turn in turns:
            thread = _with_recorded(thread, turn, dialect).decoded(whole=whole)
        return thread

    def remember(
        self, past: Thread, request: Request, reply: Reply, calls: Sequence[Call], handover: Handover, size_bytes: int
    ) -> None:
        if handover.key == handover.parent:  # a provider-side conversation: another replica may add to it
            return
        for key in (handover.key, handover.parent or ""):
            if replaced := self._recent.pop(key, None):
                self._size_bytes -= replaced.size_bytes
        thread = past.followed_by(request, structs.replace(reply, calls=tuple(calls)), handover, size_bytes)
        if handover.parent:
            thread = thread.decoded(whole=True)
        if thread.size_bytes > _CACHE_BYTES:  # it would push out all the others, and then itself
            return
        self._recent[handover.key] = thread
        self._size_bytes += thread.size_bytes
        while self._size_bytes > _CACHE_BYTES:
            self._size_bytes -= self._recent.popitem(last=False)[1].size_bytes


def _with_recorded(thread: Thread, turn: PastTurn, dialect: Dialect) -> Thread:
    try:
        request = dialect.read_request(turn.request or (b"{}" if turn.intact else b""))
    except ExchangeError:
        return Thread(complete=False, handover=turn.handover)
    reply = dialect.read_past_reply(turn.reply)
    thread = thread.followed_by(request, reply, turn.handover, len(turn.request) + len(turn.reply))
    return thread if turn.intact else structs.replace(thread, complete=False)
