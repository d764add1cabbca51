"""A client's request, in no particular dialect."""

from collections.abc import Mapping

from msgspec import Struct, field

from callgate.core.calls import Call, Tool, qualified
from callgate.core.history import History, Message

__all__ = ["Message", "Request", "ToolChoice"]


class ToolChoice(Struct, frozen=True):
    required: bool = False
    allowed: frozenset[str] | None = None  # tools' names, bare or full; None allows all, and empty none
    parallel: bool = True  # the mock heeds it; the guard does not, since many servers ignore it


class Request(Struct, frozen=True):
    model: str = ""
    stream: bool = False
    tools: Mapping[str, Tool] = {}  # by full name
    tool_choice: ToolChoice = ToolChoice()
    history: History = field(default_factory=History)
    tools_known: bool = True  # False if the provider holds definitions that the proxy has not seen
    history_known: bool = True  # False if earlier turns are unknown, pruned or redacted
    parent: str | None = None  # of a stateful turn: the key of the turn that it continues
    continuable: bool = False  # the provider will hold this turn for a later request to name
    reaskable: bool = True  # False where the provider would keep a rejected attempt in the conversation
    inherits_tools: bool = False  # a stateful turn that leaves its tools to the one before
    added_tools: Mapping[str, Tool] = {}  # those of `tools` that the history defines, and later turns therefore keep
    side_door: str | None = None  # why calls would reach the client some other way than in this reply

    def tool_for(self, call: Call) -> Tool | None:
        """The offered tool that a client would run for this call."""
        tools = self.tools
        if not call.namespace:
            return tools.get(call.name) or next((tool for tool in tools.values() if tool.name == call.name), None)
        return tools.get(call.full_name) or tools.get(qualified(call.namespace, "*")) or tools.get(call.name)
