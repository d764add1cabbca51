"""Stateful turns: the provider holds the history, so the guard takes it from what the proxy has seen."""

from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import overload

from msgspec import Struct, structs

from callgate.core.calls import Call, Tool
from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Handover, PastTurn
from callgate.core.replies import Reply
from callgate.core.requests import Message, Request
from callgate.dialects.interface import Dialect
from callgate.pipeline.ports import Recorder
from callgate.pipeline.settings import MIB

_CACHE_BYTES = 8 * MIB
_BYTES_A_TURN = 2048  # its values, beside its bodies


class _Joined(Sequence[Message]):
    """Histories end to end, each still decoded only when touched."""

    def __init__(self, parts: Sequence[Sequence[Message]]) -> None:
        self._parts = parts
        self._starts = [0, *accumulate(map(len, parts))]

    def __len__(self) -> int:
        return self._starts[-1]

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Message]: ...
    def __getitem__(self, index: int | slice) -> Message | Sequence[Message]:
        places = range(len(self))[index]
        if isinstance(places, range):
            return [self[place] for place in places]
        part = bisect_right(self._starts, places) - 1
        return self._parts[part][places - self._starts[part]]


class Past(Struct, frozen=True):
    """All that came before a turn."""

    parts: tuple[Sequence[Message], ...] = ()
    tools: Mapping[str, Tool] | None = None  # the last turn's, if known
    added_tools: Mapping[str, Tool] = {}
    complete: bool = True
    handover: Handover | None = None
    size_bytes: int = 0

    def resumed(self, request: Request) -> Request:
        """The request as if it had carried its whole history."""
        inherited = (self.tools or {}) if request.inherits_tools else {}
        return structs.replace(
            request,
            tools={**inherited, **self.added_tools, **request.tools},
            history=_Joined([*self.parts, request.history]),
            tools_known=request.tools_known and not (request.inherits_tools and self.tools is None),
            history_known=self.complete,
        )

    def followed_by(self, request: Request, reply: Reply, handover: Handover, size_bytes: int) -> "Past":
        calls = tuple(call for call in reply.calls if call.kind != "hosted")
        said = [Message("assistant", reply.text, calls)] if reply.text or calls else []
        tools = request.tools
        if request.inherits_tools:
            tools = {**(self.tools or {}), **tools}
        return Past(
            (*self.parts, request.history, said),
            None if request.inherits_tools and self.tools is None else tools,
            {**self.added_tools, **request.added_tools, **reply.added_tools},
            self.complete,
            handover,
            self.size_bytes + size_bytes + _BYTES_A_TURN,
        )


class Threads:
    """Recent turns stay in memory, so the usual next turn costs no query."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._recent: OrderedDict[str, Past] = OrderedDict()
        self._size_bytes = 0

    async def recall(self, key: str, dialect: Dialect) -> Past:
        if recent := self._recent.get(key):
            return recent
        turns = await self._recorder.recall(key)
        past = Past(complete=bool(turns) and turns[0].handover.parent is None)
        for turn in turns:
            past = _with_recorded(past, turn, dialect)
        return past

    def remember(
        self, past: Past, request: Request, reply: Reply, calls: Sequence[Call], handover: Handover, size_bytes: int
    ) -> None:
        if handover.key == handover.parent:  # a provider-side conversation: another replica may add to it
            return
        for key in (handover.key, handover.parent or ""):
            if replaced := self._recent.pop(key, None):
                self._size_bytes -= replaced.size_bytes
        past = past.followed_by(request, structs.replace(reply, calls=tuple(calls)), handover, size_bytes)
        if past.size_bytes > _CACHE_BYTES:  # it would push out all the others, and then itself
            return
        self._recent[handover.key] = past
        self._size_bytes += past.size_bytes
        while self._size_bytes > _CACHE_BYTES:
            self._size_bytes -= self._recent.popitem(last=False)[1].size_bytes


def _with_recorded(past: Past, turn: PastTurn, dialect: Dialect) -> Past:
    try:
        request = dialect.read_request(turn.request or (b"{}" if turn.intact else b""))
    except ExchangeError:
        return Past(complete=False, handover=turn.handover)
    try:
        reply = dialect.read_reply(turn.reply)
    except ExchangeError:  # it was blocked, so the client has no turn
        reply = Reply()
    past = past.followed_by(request, reply, turn.handover, len(turn.request) + len(turn.reply))
    return past if turn.intact else structs.replace(past, complete=False)
