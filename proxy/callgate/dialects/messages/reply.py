"""A message as values, and values as a message."""

from collections.abc import Sequence

from msgspec import structs

from callgate.core.calls import Call
from callgate.core.errors import unreadable
from callgate.core.replies import Reply
from callgate.dialects import documents
from callgate.dialects.documents import (
    Document,
    Object,
    as_objects,
    document_of,
    error_text,
    give_ids,
    nested,
    new_id,
    runnable,
)
from callgate.dialects.items import with_calls, with_text
from callgate.dialects.messages.blocks import call_kind, is_runnable, read_call, write_call
from callgate.dialects.usage import read_usage

CUT_OFF = ("max_tokens", "refusal", "model_context_window_exceeded", "server_timeout", "schema_enforcement_failed")


def read_plain(body: bytes) -> Reply:
    return read_document(Document(documents.read(body)), body)


def read_document(document: Document, raw: bytes | None = None) -> Reply:
    body = document.body
    error = body.get("error")
    if "content" not in body and (not error or any(node.get("type") == "tool_use" for node in nested(body))):
        raise unreadable(f"it reports an error: {error_text(error)}" if error else "it has no `content`")
    blocks = as_objects(body.get("content"), "`content`")
    uses = [block for block in blocks if block.get("type") == "tool_use"]
    if give_ids(uses, "id"):
        raw = None
    for block in uses:
        if block.get("input") in (None, ""):
            block["input"], raw = {}, None
    truncated = body.get("stop_reason") in CUT_OFF
    kinds = [(block, kind) for block in blocks if (kind := call_kind(block))]
    return Reply(
        documents.text(body.get("id")),
        documents.text(body.get("model")),
        "".join(documents.text(block.get("text")) for block in blocks if is_text(block)),
        "".join(documents.text(block.get("thinking")) for block in blocks),
        tuple(read_call(block, kind, truncated, slot) for slot, (block, kind) in enumerate(kinds)),
        read_usage(body),
        truncated,
        error_text(error) if error else None,
        document,
        raw,
    )


def is_text(block: Object) -> bool:
    return block.get("type") == "text"


def text_block(text: str) -> Object:
    return {"type": "text", "text": text}


def revise(reply: Reply, calls: Sequence[Call], text: str | None = None) -> Reply:
    document = document_of(reply)
    blocks = with_calls(document.body.get("content") or [], calls, call_kind, write_call)
    given = document.body.get("stop_reason")
    if text is not None:
        blocks, given = with_text(blocks, text_block(text) if text else None, is_text, is_runnable), None
    stop = given if runnable(calls) and given in CUT_OFF else stop_reason(blocks, given)
    return read_document(structs.replace(document, body={**document.body, "content": blocks, "stop_reason": stop}))


def stop_reason(blocks: Sequence[Object], given: object) -> object:
    """The reason that matches what the message holds."""
    if any(block.get("type") == "tool_use" for block in blocks):
        return "tool_use"
    return given if given and (given != "tool_use" or any(map(is_runnable, blocks))) else "end_turn"


def compose(reply: Reply) -> Reply:
    thinking = [{"type": "thinking", "thinking": reply.reasoning, "signature": "unsigned"}] if reply.reasoning else []
    body = {
        "id": reply.id or new_id("msg_", 24),
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": thinking,
        "stop_reason": None,
        "stop_sequence": None,
        "usage": {"input_tokens": reply.usage.input_tokens, "output_tokens": reply.usage.output_tokens},
    }
    composed = revise(Reply(native=Document(body)), [structs.replace(c, slot=None) for c in reply.calls], reply.text)
    if not reply.truncated:
        return composed
    return read_document(Document({**document_of(composed).body, "stop_reason": "max_tokens"}))
