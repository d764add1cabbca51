"""The history of a stateful conversation, which the provider holds, rebuilt from its turns."""

from collections import OrderedDict
from collections.abc import Mapping

from msgspec import Struct, field, structs

from callgate.core.cache import size_of
from callgate.core.calls import Tool
from callgate.core.exchanges import Handover
from callgate.core.history import History, Message, reply_message
from callgate.core.replies import Reply
from callgate.core.requests import Request, ToolChange, found, last_of_each

_BYTES_A_THREAD = 2048  # its values, beside its messages
# For a policy that reads only the latest failures.
_RECENT_MESSAGES = 200
# Threads share their messages, but each has its own list of them: 16 MB of such lists.
_MAX_LISTED_MESSAGES = 2_000_000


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
        """This thread, ready to be continued: its last turn is among `messages`, and that turn's bodies are let go.

        Unless `whole`, the oldest messages go too.
        """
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
        if not request.parent:
            return request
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


class ThreadLog:
    """The threads of the latest turns, for a reader that sees every turn and may go on from any of them."""

    def __init__(self, max_turns: int) -> None:
        self._max_turns = max_turns
        self._threads: OrderedDict[str, Thread] = OrderedDict()
        self._listed = 0

    def before(self, request: Request) -> Thread:
        """The thread that a request continues. It is not `complete` if that turn is unknown."""
        if not request.parent:
            return Thread()
        return self._threads.get(request.parent, Thread(complete=False)).decoded(whole=True)

    def add(self, key: str, thread: Thread) -> None:
        if replaced := self._threads.pop(key, None):
            self._listed -= len(replaced.messages)
        self._threads[key] = thread
        self._listed += len(thread.messages)
        while len(self._threads) > self._max_turns or self._listed > _MAX_LISTED_MESSAGES:
            self._listed -= len(self._threads.popitem(last=False)[1].messages)
