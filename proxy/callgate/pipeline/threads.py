"""Stateful turns: the provider holds the history, so the guard takes it from what the proxy has seen."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence

from msgspec import Struct, field, structs

from callgate.core.cache import size_of
from callgate.core.calls import Call, Tool
from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Handover, PastTurn
from callgate.core.history import History, Message, reply_message
from callgate.core.replies import Reply
from callgate.core.requests import Request, ToolChange, found, last_of_each
from callgate.dialects.interface import Dialect
from callgate.pipeline.ports import Recorder

# Several of the largest context windows' worth of text. Pictures are not kept.
_CACHE_BYTES = 24 * 2**20
_BYTES_A_THREAD = 2048  # its values, beside its messages
# For a policy that reads only the latest failures.
_RECENT_MESSAGES = 200


class Thread(Struct, frozen=True):
    """All that the provider holds up to and including one turn."""

    messages: tuple[Message, ...] = ()
    # The last turn, whose request is decoded only if a client continues it. Most resend their history instead.
    last_input: History = field(default_factory=History)
    last_reply: tuple[Message, ...] = ()
    last_bytes: int = 0
    messages_bytes: int = 0
    instructions: Message | None = None  # the system prompt that its turns last started with
    tools: Mapping[str, Tool] | None = None  # the last turn's, if known
    tool_changes: tuple[ToolChange, ...] = ()
    tools_bytes: int = 0
    complete: bool = True  # False if turns are unknown, pruned or redacted
    trimmed: bool = False  # old messages were let go, and the recording has them
    handover: Handover | None = None

    @property
    def size_bytes(self) -> int:
        return self.messages_bytes + self.last_bytes + self.tools_bytes + _BYTES_A_THREAD

    def decoded(self, *, whole: bool) -> "Thread":
        """With the last turn among `messages`, and its bodies let go. Unless `whole`, the oldest messages go too."""
        added, instructions = [*self.last_input[:], *self.last_reply], self.instructions
        if added and added[0].role == "system":
            added, instructions = added[added[0] == instructions :], added[0]
        messages = (*self.messages, *added)
        dropped = () if whole else messages[:-_RECENT_MESSAGES]
        return structs.replace(
            self,
            messages=messages[len(dropped) :],
            last_input=History(),
            last_reply=(),
            last_bytes=0,
            messages_bytes=self.messages_bytes + size_of(*added) - size_of(*dropped),
            instructions=instructions,
            trimmed=self.trimmed or bool(dropped),
        )

    def resumed(self, request: Request) -> Request:
        """The request as if it had carried its whole history."""
        listed = (self.tools or {}) if request.inherits_tools else request.listed_tools
        return structs.replace(
            request.with_tools(listed, (*self.tool_changes, *request.tool_changes)),
            history=request.history.after(self.messages),
            tools_known=request.tools_known and not (request.inherits_tools and self.tools is None),
            history_known=self.complete,
        )

    def followed_by(self, request: Request, reply: Reply, handover: Handover, size_bytes: int) -> "Thread":
        tools = self.tools if request.inherits_tools else request.listed_tools
        changes = last_of_each((*self.tool_changes, *request.tool_changes, *found(reply.added_tools)))
        held = (*(tools or {}).values(), *(change.tool for change in changes))
        return structs.replace(
            self,
            last_input=request.history,
            last_reply=(reply_message(reply),) if reply.text or reply.calls else (),
            last_bytes=size_bytes,
            tools=tools,
            tool_changes=changes,
            tools_bytes=sum(len(tool.schema or b"") for tool in held),
            handover=handover,
        )


class Threads:
    """Finds the thread that a turn continues. Recent ones stay in memory, so the usual next turn costs no query."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._recent: OrderedDict[str, Thread] = OrderedDict()
        self._size_bytes = 0

    async def recall(self, key: str, dialect: Dialect, *, whole: bool = True) -> Thread:
        """Unless `whole`, only its latest messages are wanted."""
        recent = self._recent.get(key)
        if recent and not (whole and recent.trimmed):
            return recent.decoded(whole=whole)
        turns = await self._recorder.recall(key)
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
    try:
        reply = dialect.read_reply(turn.reply)
    except ExchangeError:  # it was blocked, so the client has no turn
        reply = Reply()
    thread = thread.followed_by(request, reply, turn.handover, len(turn.request) + len(turn.reply))
    return thread if turn.intact else structs.replace(thread, complete=False)
