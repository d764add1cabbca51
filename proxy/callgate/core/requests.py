"""A client's request, in no particular dialect."""

from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct, field, structs

from callgate.core.calls import Call, Tool, qualified
from callgate.core.history import History

# What servers without namespaces put between a namespace and a name.
_SEPARATORS = (".", "__", "_", "/", ":", "::", "")


class ToolChoice(Struct, frozen=True):
    """Which tools the request lets the model call, and whether it must call one."""

    required: bool = False
    allowed: frozenset[str] | None = None  # tools' names, bare or full; None allows all, and empty none
    parallel: bool = True  # the mock heeds it; the guard does not, since many servers ignore it


class ToolChange(Struct, frozen=True):
    """An entry of the history, or an item of a reply, that changes which tools are on offer."""

    action: Literal[
        "define",  # offers the tool, in place of any other of its name
        "load",  # the same, but a definition in the request's own list stands
        "find",  # the provider's word: it can add a new tool, and never change or bring back one of the client's
        "restore",  # offers a tool again
        "withdraw",
        "clear",  # withdraws all
    ]
    tool: Tool = Tool("")  # to restore or withdraw, its name and namespace are enough


def found(tools: Mapping[str, Tool]) -> list[ToolChange]:
    """The changes that a reply's `added_tools` make."""
    return [ToolChange("find", tool) for tool in tools.values()]


class Request(Struct, frozen=True):
    """What the guard and the faults need to know of a request: its tools, its history and how it is stateful."""

    model: str = ""
    stream: bool = False
    tools: Mapping[str, Tool] = {}  # those on offer, by full name
    tool_choice: ToolChoice = ToolChoice()
    history: History = field(default_factory=History)
    tools_known: bool = True  # False if the provider holds definitions that the proxy has not seen
    history_known: bool = True  # False if earlier turns are unknown, pruned or redacted
    parent: str | None = None  # of a stateful turn: the key of the turn that it continues
    continuable: bool = False  # the provider will hold this turn for a later request to name
    reaskable: bool = True  # False where the provider would keep a rejected attempt in the conversation
    inherits_tools: bool = False  # a stateful turn that leaves its tools to the one before
    declared_tools: Mapping[str, Tool] | None = None  # the request's own list, if `tool_changes` made `tools` of it
    tool_changes: tuple[ToolChange, ...] = ()  # in order; they hold for later stateful turns too
    withdrawn_tools: frozenset[str] = frozenset()
    demands_json: bool = False  # the client will parse the reply's text
    end_user: str = ""  # the agent's id for the person whom it serves
    unguarded: str | None = None  # why calls would reach the client some other way than in this reply

    @property
    def listed_tools(self) -> Mapping[str, Tool]:
        """The tools before any change."""
        return self.tools if self.declared_tools is None else self.declared_tools

    def with_tools(self, listed: Mapping[str, Tool], changes: Iterable[ToolChange]) -> "Request":
        """The request with this list of tools, as these changes leave it."""
        changes = last_of_each(changes)
        if not changes:
            return self if listed is self.tools else structs.replace(self, tools=listed)
        offer = _Offer(listed)
        for change in changes:
            offer.apply(change)
        withdrawn = frozenset(offer.defined.keys() - offer.offered.keys())
        return structs.replace(
            self, tools=offer.offered, declared_tools=listed, tool_changes=changes, withdrawn_tools=withdrawn
        )

    def with_found(self, tools: Mapping[str, Tool]) -> "Request":
        """The request with the tools that its reply defines."""
        return self.with_tools(self.listed_tools, (*self.tool_changes, *found(tools))) if tools else self

    def tool_for(self, call: Call) -> Tool | None:
        """The offered tool that this call is for, even if its name has the namespace written into it."""
        tools = self.tools
        if tool := tools.get(call.full_name):
            return tool
        if call.full_name in self.withdrawn_tools:
            return None
        if call.namespace:
            tool = tools.get(qualified(call.namespace, "*")) or tools.get(call.name)
        else:
            tool = next((tool for tool in tools.values() if tool.name == call.name), None)
        meant = [tool] if tool else [tool for tool in tools.values() if is_flattened(call, tool)]
        return meant[0] if len(meant) == 1 else None


def is_flattened(call: Call, tool: Tool) -> bool:
    """Whether the call's name is the tool's namespace and name in one, which clients do not take apart."""
    if not tool.namespace or tool.name == "*" or not call.name.startswith(tool.namespace):
        return False
    return any(call.name == f"{tool.namespace}{separator}{tool.name}" for separator in _SEPARATORS)


def last_of_each(changes: Iterable[ToolChange]) -> tuple[ToolChange, ...]:
    """The changes without repeats. Agents repeat one each turn, and only its last time counts."""
    return tuple(reversed(dict.fromkeys(reversed(tuple(changes)))))


class _Offer:
    """The tools that have been defined, and those of them that are on offer, as changes are applied."""

    def __init__(self, listed: Mapping[str, Tool]) -> None:
        self.defined: dict[str, Tool] = {}
        self.offered: dict[str, Tool] = {}
        self._listed = listed
        self._names: set[str] = set()
        self._members: dict[str, dict[str, None]] = {}  # full names by namespace, in order
        for tool in listed.values():
            self._define(tool)

    def apply(self, change: ToolChange) -> None:
        tool, name = change.tool, change.tool.full_name
        match change.action:
            case "define":
                self._define(tool)
            case "load":
                listed = self._listed.get(name)
                self._define(listed if listed and (listed.schema or listed.kind != tool.kind) else tool)
            case "find":
                # A client may ignore namespaces, so the same name inside or outside one is no new tool.
                if name not in self.defined and tool.name not in (self.defined if tool.namespace else self._names):
                    self._define(tool)
            case "restore":
                self.offered.update((key, self.defined[key]) for key in self._named(tool))
            case "withdraw":
                if not self._named(tool):
                    self._define(tool)
                for key in self._named(tool):
                    self.offered.pop(key, None)
            case "clear":
                self.offered.clear()

    def _define(self, tool: Tool) -> None:
        self.defined[tool.full_name] = self.offered[tool.full_name] = tool
        self._names.add(tool.name)
        self._members.setdefault(tool.namespace, {})[tool.full_name] = None

    def _named(self, reference: Tool) -> list[str]:
        """The full names of the defined tools that a reference stands for."""
        if reference.name == "*":
            return list(self._members.get(reference.namespace, ()))
        server = self.defined.get(qualified(reference.namespace, "*"))
        if server and reference.full_name not in self.defined:
            self._define(structs.replace(server, name=reference.name))
        return [reference.full_name] if reference.full_name in self.defined else []
