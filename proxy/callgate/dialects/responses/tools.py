"""Tool definitions, wherever a request or a response puts them, and `tool_choice`."""

from collections.abc import Iterator, Sequence

from callgate.core.calls import Tool, qualified
from callgate.core.requests import ToolChange, ToolChoice
from callgate.dialects.documents import Object, obj, objects, text
from callgate.dialects.histories import ToolReader, function_tool, schema_bytes

DEFINING_ITEMS = ("additional_tools", "tool_search_output", "configuration_update")
# xAI runs these itself for its `x_search` tool, and reports each as a call to a custom tool.
_X_SEARCH = ("x_keyword_search", "x_semantic_search", "x_user_search", "x_thread_fetch", "view_x_video", "view_image")


def _builtin_name(kind: object) -> str:
    return "computer" if text(kind).startswith("computer") else text(kind)


def _tool(entry: Object, namespace: str = "") -> Iterator[Tool]:
    kind, name = entry.get("type"), text(entry.get("name"))
    if kind == "namespace":
        for member in objects(entry.get("tools")):
            yield from _tool(member, name)
    elif kind in ("function", None):
        inner = obj(entry.get("function")) or entry
        yield function_tool(inner, inner.get("parameters"), namespace)
    elif kind == "custom":
        yield Tool(name, None, namespace, "custom")
    elif kind == "mcp":
        yield Tool("*", None, text(entry.get("server_label")), "builtin")
    else:
        yield Tool(_builtin_name(kind), schema_bytes(entry.get("parameters")), kind="builtin")
        if kind == "video_read":
            yield Tool("video_metadata", kind="builtin")
        elif kind == "x_search":
            yield from (Tool(part, kind="hosted") for part in _X_SEARCH)


read_tools = ToolReader(_tool)


def tool_changes(items: Sequence[Object]) -> Iterator[ToolChange]:
    """How these items of a history change the tools on offer."""
    for item in items:
        if item.get("type") == "configuration_update":
            yield from _update(obj(item.get("tools")))
        elif item.get("type") in DEFINING_ITEMS:
            yield from (ToolChange("load", tool) for tool in read_tools.among(item.get("tools")).values())


def _update(update: Object) -> Iterator[ToolChange]:
    if isinstance(update.get("replace"), list):
        yield ToolChange("clear")
    yield from (ToolChange("withdraw", _referred(reference)) for reference in objects(update.get("remove")))
    for entry in objects(update.get("replace")) + objects(update.get("add")):
        yield from (ToolChange("define", tool) for tool in read_tools.among([entry.get("definition")]).values())
        if reference := obj(entry.get("reference")):
            yield ToolChange("restore", _referred(reference))


def _referred(reference: Object) -> Tool:
    kind, name = reference.get("type"), text(reference.get("name"))
    if kind == "namespace" and name:
        return Tool("*", namespace=name)
    if kind == "mcp" and (server := text(reference.get("server_label"))):
        return Tool(name or "*", namespace=server)
    return Tool(name or _builtin_name(kind), namespace=text(reference.get("namespace")))


def defined_tools(items: Sequence[Object]) -> dict[str, Tool]:
    """The tools that items of a reply define."""
    return {each.tool.full_name: each.tool for each in tool_changes(items) if each.action in ("define", "load")}


def read_tool_choice(choice: object) -> ToolChoice:
    if not isinstance(choice, dict):
        return ToolChoice(choice == "required", frozenset() if choice == "none" else None)
    if choice.get("type") == "allowed_tools":
        return ToolChoice(choice.get("mode") == "required", _chosen(objects(choice.get("tools"))))
    return ToolChoice(True, _chosen([choice]))


def _chosen(entries: Sequence[Object]) -> frozenset[str] | None:
    """None where a choice stands for tools that it does not name."""
    if any(entry.get("type") in ("mcp", "namespace", "programmatic_tool_calling") for entry in entries):
        return None
    names = (text(entry.get("name")) or _builtin_name(entry.get("type")) for entry in entries)
    return frozenset(qualified(text(entry.get("namespace")), name) for entry, name in zip(entries, names, strict=True))
