"""A turn of any dialect as a Chat Completions request that stands by itself, for another model to answer.

It is built from a list of what may be sent, and never by taking things out. So it names no stored response, thread
or container, and offers no tool that a provider would run.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, groupby
from typing import Any

from msgspec import Struct, structs

from callgate.core.calls import Call, Tool
from callgate.core.history import History, Message, ToolUse
from callgate.core.requests import Request
from callgate.dialects.documents import Object, content_text, nested, obj, objects, replayable, text
from callgate.dialects.histories import decode
from callgate.dialects.interface import NOT_RUN

_CHAT_FIELDS = ("messages", "functions", "function_call", "tool_choice", "parallel_tool_calls", "response_format")
_NO_ARGUMENTS = {"type": "object", "properties": {}}
_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
_ILLEGAL_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


class NotPortableError(Exception):
    """The turn cannot be put to another model. Its message says why, as a clause."""


class PortableTool(Struct, frozen=True):
    """One of the agent's tools, as a function."""

    tool: Tool
    description: str  # the whole of it
    parameters: Any


class PortableTurn(Struct, frozen=True):
    """What a model was shown in one turn."""

    dialect: str
    document: Object  # the client's request
    request: Request
    history: History  # with the system prompt in force, and no earlier one
    tools: Mapping[str, PortableTool]  # by a name that every server takes

    def name_of(self, call: Call) -> str:
        """The name under which a recorded call's tool is offered."""
        tool = self.request.tool_for(call)
        return next((name for name, each in self.tools.items() if each.tool == tool), call.name)

    def as_recorded(self, call: Call) -> Call:
        """A new call as it would have come in the turn's own dialect."""
        if not (offered := self.tools.get(call.name)):
            return call
        return structs.replace(call, name=offered.tool.name, namespace=offered.tool.namespace, kind=offered.tool.kind)

    def as_chat(self) -> Object:
        """The request without a model. Raises `NotPortableError`."""
        if self.dialect == "chat":
            own = [tool for tool in objects(self.document.get("tools")) if _is_clients(tool)]
            fields = {key: self.document[key] for key in _CHAT_FIELDS if self.document.get(key) is not None}
            return fields | ({"tools": own} if own else {})
        self.require_text()
        tools = [function_entry(name, each.description, each.parameters) for name, each in self.tools.items()]
        choice = self.request.tool_choice
        fields = {"messages": chat_messages(self.renamed_history()), "tools": tools}
        if choice.allowed is not None:
            allowed = [name for name, each in self.tools.items() if choice.allowed & {name, each.tool.full_name}]
            fields["tools"] = [tool for tool in tools if tool["function"]["name"] in allowed] or tools
        if choice.required or choice.allowed == frozenset():
            fields["tool_choice"] = "required" if choice.required else "none"
        return fields | ({} if choice.parallel else {"parallel_tool_calls": False})

    def require_text(self) -> None:
        if any(each.attachments or any(result.attachments for result in each.results) for each in self.history):
            raise NotPortableError("an image, a sound or a file in the history")

    def renamed_history(self) -> History:
        def renamed(calls: Iterable[Call]) -> tuple[Call, ...]:
            return tuple(structs.replace(call, name=self.name_of(call), namespace="") for call in calls)

        return History(
            structs.replace(each, calls=renamed(each.calls), hosted_calls=renamed(each.hosted_calls))
            for each in self.history
        )


def portable(dialect: str, request: Request, bodies: Sequence[bytes], recorded: Iterable[Call]) -> PortableTurn:
    """Makes a turn portable, or raises `NotPortableError`. `bodies` are those of its stateful turns, its own last."""
    documents = [obj(decode(body)) for body in bodies]
    if not request.tools_known or any(map(_refers_to_provider, documents)):
        raise NotPortableError("a prompt or a part of the history that only the provider has")
    if any(not use.call.name for use in request.history.uses):
        raise NotPortableError("a result whose call is unknown")
    tools = _tools(dialect, request, documents)
    for call in recorded:
        tool = request.tool_for(call)
        if call.kind not in ("function", "custom") or (tool and not _is_portable(dialect, tool, documents[-1])):
            raise NotPortableError("a call to one of the provider's own tools")
    if not tools:
        raise NotPortableError("none of the agent's tools on offer")
    return PortableTurn(dialect, documents[-1], request, _in_force(request.history, documents), tools)


def _refers_to_provider(document: Object) -> bool:
    """Whether a request needs something that the provider holds. Reasoning, which no other model reads, aside."""
    entries = objects(document.get("input")) + objects(document.get("messages"))
    references = (each for each in entries if each.get("type") == "item_reference" or each.keys() == {"id"})
    return (
        bool(obj(document.get("prompt")))
        or any(not text(each.get("id")).startswith("rs_") for each in references)
        or any(part.get("type") == "compaction" for each in entries for part in (each, *objects(each.get("content"))))
    )


def _is_clients(entry: Object) -> bool:
    return entry.get("type") in ("function", "custom", None)


def _is_portable(dialect: str, tool: Tool, document: Object) -> bool:
    if dialect == "chat":
        others = (entry for entry in objects(document.get("tools")) if not _is_clients(entry))
        return all(tool.name != (obj(entry.get("function")) or entry).get("name") for entry in others)
    # Anthropic's own tools are known by their lack of a schema.
    return tool.kind in ("function", "custom") and (dialect != "messages" or tool.schema is not None)


def _tools(dialect: str, request: Request, documents: Sequence[Object]) -> dict[str, PortableTool]:
    own = [tool for tool in request.tools.values() if _is_portable(dialect, tool, documents[-1])]
    uses = Counter(tool.name for tool in own)
    # A `Tool` has only the start of its description.
    told = [each for each in nested(list(documents)) if isinstance(each.get("description"), str)]
    whole = {(text(each.get("name")), each["description"][:100]): each["description"] for each in reversed(told)}
    found = {}
    for tool in own:
        name = tool.name if uses[tool.name] == 1 else _ILLEGAL_IN_A_NAME.sub("_", tool.full_name)[-64:]
        parameters = _FREE_TEXT if tool.kind == "custom" else decode(tool.schema) if tool.schema else _NO_ARGUMENTS
        found[name] = PortableTool(tool, whole.get((tool.name, tool.description[:100]), tool.description), parameters)
    return found


def _in_force(history: History, documents: Sequence[Object]) -> History:
    """The history with only its last system prompt, which each stateful turn brings again."""
    prompts = [said for each in documents if (said := content_text(each.get("instructions") or each.get("system")))]
    if len(documents) == 1 or not prompts:
        return history
    rest = (each for each in history if not (each.role == "system" and each.text in prompts))
    return History([Message("system", prompts[-1]), *rest])


def function_entry(name: str, description: str, parameters: Any) -> Object:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def chat_messages(history: History) -> list[Object]:
    """A history as chat messages: one for each turn of the model's, and its results at once, as strict servers ask."""
    uses: dict[int, list[ToolUse]] = {}
    for use in (*reversed(history.hosted_uses), *reversed(history.uses)):
        uses.setdefault(use.call_at, []).append(use)
    ids = (f"c{number:08}" for number in count(1))  # nine characters, the one length that every provider accepts
    messages: list[Object] = []
    for is_models, group in groupby(enumerate(history), key=lambda pair: pair[1].role == "assistant"):
        turn = list(group)
        if is_models:
            said = "\n".join(each.text for _, each in turn if each.text)
            messages += _turn(said, [use for at, _ in turn for use in uses.get(at, ())], ids)
        else:
            spoken = (each for _, each in turn if each.text or each.role == "user")
            messages += ({"role": each.role.replace("tool", "user"), "content": each.text} for each in spoken)
    return messages


def _turn(said: str, uses: Sequence[ToolUse], ids: Iterator[str]) -> Iterator[Object]:
    calls = [structs.replace(call, id=next(ids)) for call in replayable((use.call for use in uses), {})]
    made = [{"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}} for c in calls]
    if said or made:
        yield {"role": "assistant", "content": said or None} | ({"tool_calls": made} if made else {})
    for call, use in zip(calls, uses, strict=True):
        yield {"role": "tool", "tool_call_id": call.id, "content": use.result.text if use.result else NOT_RUN}
