"""Tool definitions, wherever a request or a response puts them, and `tool_choice`."""

from collections.abc import Iterator, Sequence

from callgate.core.calls import Tool, qualified
from callgate.core.requests import ToolChoice
from callgate.dialects.documents import Object, obj, objects, text
from callgate.dialects.histories import ToolReader, schema_bytes

DEFINING_ITEMS = ("additional_tools", "tool_search_output", "configuration_update")


def _builtin_name(kind: object) -> str:
    return "computer" if text(kind).startswith("computer") else text(kind)


def _tool(entry: Object, namespace: str = "") -> Iterator[Tool]:
    kind, name = entry.get("type"), text(entry.get("name"))
    if kind == "namespace":
        for member in objects(entry.get("tools")):
            yield from _tool(member, name)
    elif kind in ("function", None):
        inner = obj(entry.get("function")) or entry
        yield Tool(text(inner.get("name")), schema_bytes(inner.get("parameters")), namespace)
    elif kind == "custom":
        yield Tool(name, None, namespace, "custom")
    elif kind == "mcp":
        yield Tool("*", None, text(entry.get("server_label")), "builtin")
    else:
        yield Tool(_builtin_name(kind), schema_bytes(entry.get("parameters")), kind="builtin")
        if kind == "video_read":
            yield Tool("video_metadata", kind="builtin")


read_tools = ToolReader(_tool)


def defined_tools(items: Sequence[Object]) -> dict[str, Tool]:
    """Tools that arrive as items of the history."""
    definitions: list[object] = []
    for item in items:
        if item.get("type") in DEFINING_ITEMS:
            update = obj(item.get("tools"))
            definitions += [entry.get("definition") for entry in objects(update.get("replace") or update.get("add"))]
            definitions += objects(item.get("tools"))
    return read_tools.among(definitions)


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
