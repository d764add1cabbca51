"""Reads a Responses request, and extends or edits its input."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Raw, Struct, structs

from callgate.core.calls import Result
from callgate.core.history import History, Message
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.dialects.documents import (
    Object,
    document_of,
    obj,
    replayable,
    text,
    without,
    write,
)
from callgate.dialects.envelopes import EnvelopeReader
from callgate.dialects.histories import (
    ABSENT,
    attachments_of,
    decode,
    editable,
    end_user_of,
    entries_with,
    entry_reader,
    hosted_words,
    is_json_format,
    message_of,
    system_entry,
)
from callgate.dialects.responses.calls import (
    call_kind,
    failed_result,
    needs_result,
    read_call,
    read_output,
    with_output,
)
from callgate.dialects.responses.reply import revise
from callgate.dialects.responses.threads import conversation_key, response_key
from callgate.dialects.responses.tools import DEFINING_ITEMS, read_tool_choice, read_tools, tool_changes

_BACKGROUND = "a background response is fetched later, by a route whose calls are not judged"


class _Envelope(Struct):
    model: Any = None
    stream: Any = None
    instructions: Raw = ABSENT
    input: list[Raw] | str | None = None
    items: list[Raw] | None = None  # the input of the routes that add to a conversation
    tools: Raw = ABSENT
    tool_choice: Any = None
    safety_identifier: Any = None
    user: Any = None
    metadata: Any = None
    parallel_tool_calls: Any = None
    previous_response_id: Any = None
    conversation: Any = None
    prompt: Any = None
    store: Any = None
    background: Any = None
    text: Any = None


_read_envelope = EnvelopeReader(_Envelope, "input")


def read_request(body: bytes, max_depth: int | None = None) -> Request:
    envelope = _read_envelope(body, max_depth)
    entries = envelope.input or envelope.items or []
    if isinstance(entries, str):
        entries = [Raw(write({"role": "user", "content": entries}))]
    conversation = text(envelope.conversation) or text(obj(envelope.conversation).get("id"))
    previous = text(envelope.previous_response_id)
    request = Request(
        text(envelope.model),
        bool(envelope.stream),
        read_tools(envelope.tools),
        structs.replace(read_tool_choice(envelope.tool_choice), parallel=envelope.parallel_tool_calls is not False),
        History(system_entry(envelope.instructions) + entries, _entries),
        tools_known=not (envelope.prompt and envelope.tools == ABSENT),  # a stored prompt brings its own
        parent=conversation_key(conversation) if conversation else response_key(previous) if previous else None,
        continuable=envelope.store is not False or bool(conversation),
        reaskable=not (conversation or envelope.background),
        inherits_tools=bool(conversation or previous) and envelope.tools == ABSENT,
        end_user=end_user_of(envelope.safety_identifier, envelope.user, obj(envelope.metadata).get("user_id")),
        demands_json=is_json_format(obj(envelope.text).get("format")),
        unguarded=_BACKGROUND if envelope.background else None,
    )
    return request.with_tools(request.tools, tool_changes(entries_with(DEFINING_ITEMS, entries, body)))


def read_message(entry: bytes) -> Message:
    return _message(obj(decode(entry)))


def _message(item: Object) -> Message:
    kind, role = text(item.get("type")), item.get("role")
    if kind == "tool_search_output" and item.get("execution") != "client":
        return Message("assistant")  # the provider's own search, like the hosted call before it
    if kind.endswith("_call_output") or kind in ("tool_search_output", "mcp_approval_response"):
        call_id = text(item.get("call_id") or item.get("approval_request_id") or item.get("id"))
        said, is_error = read_output(item)
        running = item.get("status") == "in_progress" and not is_error
        return Message("tool", results=(Result(call_id, said, is_error, running, attachments_of(item.get("output"))),))
    if kind in ("message", "") and role in ("user", "assistant", "system", "developer"):
        return message_of("system" if role == "developer" else role, item.get("content"))
    if kind in (*DEFINING_ITEMS, "compaction", "compaction_trigger", "current_time_reminder"):
        return Message("system")
    called = call_kind(item)
    if called == "hosted":
        call = read_call(item, called)
        result = Result(call.id, hosted_words(item), item.get("status") == "failed" or bool(item.get("error")))
        return Message("assistant", hosted_calls=(call,), hosted_results=(result,))
    if called is None or called == "unknown":
        return Message("assistant")
    return Message("assistant", calls=(read_call(item, called),))


_entries = entry_reader(_message)


def replace_results(body: bytes, texts: Mapping[tuple[int, int], str], failed: bool = True) -> bytes:
    request, items = editable(body, "input")
    first = int(request.get("instructions") is not None)
    for (place, _), replacement in texts.items():
        if text(items[place - first].get("type")).endswith("_call_output"):
            items[place - first] = with_output(items[place - first], replacement, failed)
    return write(request)


def reask(body: bytes, reply: Reply, notes: Sequence[str]) -> bytes:
    replayed = revise(reply, replayable(reply.calls, read_request(body).tools))
    turn = document_of(replayed).body["output"]
    called = [item for item in turn if call_kind(item)]
    results = [failed_result(item, note) for item, note in zip(called, notes, strict=True) if needs_result(item)]
    request, items = editable(body, "input")
    if request.get("store") is False and any(map(_is_reference, turn)):
        # The provider kept nothing that an id could refer to, and would answer 404.
        turn = [
            without(item, "id") if needs_result(item) and "call_id" in item else item
            for item in turn
            if not _is_reference(item)
        ]
    items += [*turn, *results]
    return write(request)


def _is_reference(item: Object) -> bool:
    return item.get("type") == "reasoning" and not (item.get("encrypted_content") or item.get("content"))
