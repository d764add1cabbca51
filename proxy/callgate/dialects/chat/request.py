"""Reads a chat request, and extends or edits its history."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Raw, Struct, structs

from callgate.core.calls import Call, Result, Tool
from callgate.core.errors import ExchangeError
from callgate.core.history import History, Message
from callgate.core.replies import Reply
from callgate.core.requests import Request, ToolChoice
from callgate.dialects.chat.calls import LEGACY, entries_of, read_call
from callgate.dialects.chat.reply import revise
from callgate.dialects.documents import Object, content_text, document_of, obj, objects, replayable, text, write
from callgate.dialects.envelopes import EnvelopeReader
from callgate.dialects.histories import (
    ABSENT,
    ToolReader,
    attachments_of,
    decode,
    editable,
    end_user_of,
    entry_reader,
    function_tool,
    is_json_format,
    message_of,
)

_ANY_TOOL = ToolChoice()


class _Envelope(Struct):
    model: Any = None
    stream: Any = None
    messages: list[Raw] | None = None
    tools: Raw = ABSENT
    functions: Raw = ABSENT
    tool_choice: Any = None
    safety_identifier: Any = None
    user: Any = None
    metadata: Any = None
    function_call: Any = None
    parallel_tool_calls: Any = None
    response_format: Any = None


def _definition(entry: Object) -> Object:
    """Legacy `functions`, and some clients' `tools`, are not wrapped."""
    return obj(entry.get("function") or entry.get("custom")) or entry


def _tool(entry: Object) -> Iterator[Tool]:
    inner = _definition(entry)
    if entry.get("type") == "custom" and "input_schema" not in inner:
        yield Tool(text(inner.get("name")), kind="custom")
    else:
        yield function_tool(inner, inner.get("parameters", inner.get("input_schema")))


_read_envelope = EnvelopeReader(_Envelope, "messages")
_read_tools = ToolReader(_tool)


def read_request(body: bytes, max_depth: int | None = None) -> Request:
    envelope = _read_envelope(body, max_depth)
    tools = _read_tools(envelope.tools)
    if envelope.functions is not ABSENT:
        tools = {**_read_tools(envelope.functions), **tools}
    given = envelope.tool_choice or envelope.function_call
    choice = _tool_choice(given) if given else _ANY_TOOL
    return Request(
        text(envelope.model),
        bool(envelope.stream),
        tools,
        structs.replace(choice, parallel=False) if envelope.parallel_tool_calls is False else choice,
        History(envelope.messages or (), _entries),
        end_user=end_user_of(envelope.safety_identifier, envelope.user, obj(envelope.metadata).get("user_id")),
        demands_json=is_json_format(envelope.response_format),
    )


def _tool_choice(choice: object) -> ToolChoice:
    if not isinstance(choice, dict):
        return ToolChoice(choice in ("required", "any"), frozenset() if choice == "none" else None)
    if choice.get("type") == "allowed_tools":
        subset = obj(choice.get("allowed_tools")) or choice
        names = frozenset(text(_definition(entry).get("name")) for entry in objects(subset.get("tools")))
        return ToolChoice(subset.get("mode") == "required", names)
    name = text(_definition(choice).get("name"))
    return ToolChoice(True, frozenset({name})) if name else _ANY_TOOL


def read_message(entry: bytes) -> Message:
    return _message(obj(decode(entry)))


def _message(entry: Object) -> Message:
    role, content = entry.get("role"), entry.get("content")
    if role == "assistant":
        return Message("assistant", content_text(content), _past_calls(entry))
    if role in ("tool", "function"):
        call_id, is_error = text(entry.get("tool_call_id" if role == "tool" else "name")), entry.get("is_error") is True
        return Message(
            "tool", results=(Result(call_id, content_text(content), is_error, False, attachments_of(content)),)
        )
    if role in ("user", "system", "developer"):
        return message_of("user" if role == "user" else "system", content)
    # What an unknown role says is nobody's word: it must neither ground a value nor lift a halt.
    return Message("tool")


def _past_calls(entry: Object) -> tuple[Call, ...]:
    try:
        calls = [(form, read_call(form, item)) for form, item in entries_of(entry)]
    except ExchangeError:
        return ()
    # A legacy result names its function, since the call has no id.
    return tuple(structs.replace(call, id=call.name) if form == LEGACY else call for form, call in calls)


_entries = entry_reader(_message)


def replace_results(body: bytes, texts: Mapping[tuple[int, int], str], failed: bool = True) -> bytes:
    request, messages = editable(body, "messages")
    for (place, _), replacement in texts.items():
        messages[place]["content"] = replacement
    return write(request)


def can_reask(body: bytes, reply: Reply) -> bool:
    """Not if the reply continues the client's last message, which these servers want to stay the last."""
    request, messages = editable(body, "messages")
    last = obj(messages[-1]) if messages else {}
    return not (request.get("continue_final_message") or last.get("prefix") or last.get("partial"))


def reask(body: bytes, reply: Reply, notes: Sequence[str]) -> bytes:
    """With several choices, the turn that goes back is the one that has the most to be told."""
    told = list(zip(reply.calls, notes, strict=True))
    choice = max(told, key=lambda pair: len(pair[1]))[0].choice
    told = [(call, note) for call, note in told if call.choice == choice]
    replayed = revise(reply, replayable((call for call, _ in told), read_request(body).tools))
    turn = document_of(replayed).body["choices"][choice]["message"]
    # Strict servers refuse fields that belong to a reply only.
    turn = {key: value for key, value in turn.items() if value not in (None, []) or key == "content"}
    request, messages = editable(body, "messages")
    messages.append({**turn, "role": "assistant"})
    for (form, _), call, (_, note) in zip(entries_of(turn), replayed.calls, told, strict=True):
        answer = (
            {"role": "function", "name": call.name} if form == LEGACY else {"role": "tool", "tool_call_id": call.id}
        )
        messages.append({**answer, "content": note})
    return write(request)
