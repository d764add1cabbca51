"""Reads a Messages request, and extends or edits its history."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Raw, Struct, structs

from callgate.core.calls import Result, Tool
from callgate.core.history import History, Message
from callgate.core.replies import Reply
from callgate.core.requests import Request, ToolChange, ToolChoice
from callgate.dialects.documents import Object, content_text, document_of, obj, objects, replayable, text, write
from callgate.dialects.envelopes import EnvelopeReader
from callgate.dialects.histories import (
    ABSENT,
    ToolReader,
    attachments_of,
    decode,
    editable,
    end_user_of,
    entries_with,
    entry_reader,
    function_tool,
    hosted_words,
    is_json_format,
    message_of,
    system_entry,
)
from callgate.dialects.messages.blocks import call_kind, failed_result, read_call
from callgate.dialects.messages.reply import replayed_blocks, revise
from callgate.dialects.messages.threads import thread_key


class _Envelope(Struct):
    model: Any = None
    stream: Any = None
    system: Raw = ABSENT
    messages: list[Raw] | None = None
    tools: Raw = ABSENT
    tool_choice: Any = None
    metadata: Any = None
    thread: Any = None
    output_config: Any = None
    output_format: Any = None  # its older name


def _tool(entry: Object) -> Iterator[Tool]:
    family, toolset, _ = text(entry.get("type")).partition("_toolset")
    if toolset:
        yield Tool("*", namespace=text(entry.get("mcp_server_name")) or family)
    else:
        yield function_tool(entry, entry.get("input_schema"))


_read_envelope = EnvelopeReader(_Envelope, "messages")
_read_tools = ToolReader(_tool)


def read_request(body: bytes, max_depth: int | None = None) -> Request:
    envelope = _read_envelope(body, max_depth)
    entries = envelope.messages or []
    changes = _tool_changes(entries_with(("tool_addition", "tool_removal", '"compaction"'), entries, body))
    previous = text(obj(envelope.thread).get("previous_message_id"))
    request = Request(
        text(envelope.model),
        bool(envelope.stream),
        _read_tools(envelope.tools),
        _tool_choice(obj(envelope.tool_choice)),
        History(system_entry(envelope.system) + entries, _entries),
        parent=thread_key(previous) if previous else None,
        continuable=bool(envelope.thread),
        inherits_tools=bool(previous) and envelope.tools == ABSENT,
        end_user=end_user_of(obj(envelope.metadata).get("user_id")),
        demands_json=is_json_format(obj(envelope.output_config).get("format") or envelope.output_format),
    )
    return request.with_tools(request.tools, changes)


def _tool_changes(entries: Sequence[Object]) -> list[ToolChange]:
    changes: list[ToolChange] = []
    for block in (block for entry in entries for block in objects(entry.get("content"))):
        if block.get("type") == "compaction" and block.get("content") is not None:
            changes.clear()  # a summary starts again from the request's list
        for change in (block, *objects(block.get("tool_changes"))):
            tool = obj(change.get("tool"))
            named = Tool(text(tool.get("name")) or "*", namespace=text(tool.get("server_name")))
            if change.get("type") == "tool_addition" and "definition" in tool:
                changes += (ToolChange("define", each) for each in _read_tools.among([tool["definition"]]).values())
            elif change.get("type") in ("tool_addition", "tool_removal") and named.full_name != "*":
                changes.append(ToolChange("restore" if change["type"] == "tool_addition" else "withdraw", named))
    return changes


def _tool_choice(choice: Object) -> ToolChoice:
    kind = choice.get("type")
    if kind == "tool":
        return ToolChoice(True, frozenset({text(choice.get("name"))}))
    return ToolChoice(
        kind == "any", frozenset() if kind == "none" else None, not choice.get("disable_parallel_tool_use")
    )


def read_message(entry: bytes) -> Message:
    return _message(obj(decode(entry)))


def _message(entry: Object) -> Message:
    role, content = entry.get("role"), entry.get("content")
    blocks = objects(content)
    if role == "assistant":
        kinds = [(block, call_kind(block)) for block in blocks]
        return Message(
            "assistant",
            content_text(content),
            tuple(read_call(block, "function") for block, kind in kinds if kind == "function"),
            hosted_calls=tuple(read_call(block, "hosted") for block, kind in kinds if kind == "hosted"),
            hosted_results=tuple(_hosted_result(b) for b in blocks if text(b.get("type")).endswith("_tool_result")),
        )
    results = tuple(map(_result, _result_blocks(entry)))
    if results or role not in ("user", "system"):
        return structs.replace(message_of("tool", content), results=results)
    return message_of(role, content, attached=map(_attached_text, blocks))


def _result(block: Object) -> Result:
    content, status = block.get("content"), block.get("status")
    is_error = block.get("is_error") is True or status == "failed"
    running = status == "running" and not is_error
    return Result(text(block.get("tool_use_id")), _result_text(content), is_error, running, attachments_of(content))


def _hosted_result(block: Object) -> Result:
    content = block.get("content")
    is_error = block.get("is_error") is True or text(obj(content).get("type")).endswith("_error")
    return Result(text(block.get("tool_use_id")), hosted_words(content), is_error)


def _result_blocks(entry: Object) -> list[Object]:
    return [block for block in objects(entry.get("content")) if block.get("type") == "tool_result"]


def _result_text(content: object) -> str:
    return "\n".join(filter(None, [content_text(content), *map(_attached_text, objects(content))]))


def _attached_text(block: Object) -> str:
    """The words of a plain-text document or a search result."""
    source = obj(block.get("source"))
    if source.get("type") == "text":
        return text(source.get("data"))
    return content_text(source.get("content") or block.get("content"))


_entries = entry_reader(_message)


def replace_results(body: bytes, texts: Mapping[tuple[int, int], str], failed: bool = True) -> bytes:
    request, messages = editable(body, "messages")
    first = int(request.get("system") is not None)
    for (place, number), replacement in texts.items():
        block = _result_blocks(messages[place - first])[number]
        block.update(content=replacement, is_error=failed)
        block.pop("status", None)  # the API refuses the two together
    return write(request)


def can_reask(body: bytes, reply: Reply) -> bool:
    """Whether a re-ask may follow. None may if the provider holds a pending call, which the re-ask would run."""
    return not (any(call.pending for call in reply.calls) and read_request(body).parent)


def reask(body: bytes, reply: Reply, notes: Sequence[str]) -> bytes:
    turn = replayed_blocks(revise(reply, replayable(reply.calls, read_request(body).tools)))
    results = [failed_result(c, note) for c, note in zip(reply.calls, notes, strict=True) if c.kind == "function"]
    request, messages = editable(body, "messages")
    # These tokens are good for one request with one body.
    request.pop("fallback_credit_token", None)
    obj(request.get("resumption")).pop("token", None)
    # Code that waits for a call's result goes on only in its own container.
    if container_id := obj(document_of(reply).body.get("container")).get("id"):
        given = request.get("container")
        request["container"] = {**given, "id": container_id} if isinstance(given, dict) else container_id
    if obj(request.get("thread")).get("previous_message_id"):
        # A thread can be continued only once from each message, and the provider already holds the rejected turn.
        request["thread"]["previous_message_id"] = reply.id
        messages[:] = [{"role": "user", "content": results}]
    else:
        messages += [{"role": "assistant", "content": turn}, {"role": "user", "content": results}]
    return write(request)
