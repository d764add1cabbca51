"""A message as values, and values as a message."""

from collections.abc import Sequence
from itertools import filterfalse, takewhile

from msgspec import structs

from callgate.core.calls import Call
from callgate.core.errors import unreadable
from callgate.core.replies import Reply
from callgate.dialects import documents
from callgate.dialects.documents import (
    Document,
    Object,
    ReplySummary,
    as_objects,
    document_of,
    error_text,
    give_ids,
    nested,
    new_id,
    runnable,
)
from callgate.dialects.items import ending_in, with_calls, with_text
from callgate.dialects.messages.blocks import (
    call_kind,
    callers,
    failed_execution,
    is_runnable,
    is_signed,
    not_started,
    read_call,
    write_call,
)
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
    calls = [read_call(block, kind, truncated, slot) for slot, (block, kind) in enumerate(kinds)]
    # The API leaves a hosted call for the next request when the turn stops for the client's tools, or pauses.
    if (uses or body.get("stop_reason") in ("tool_use", "pause_turn")) and (waiting := not_started(blocks)):
        calls = [structs.replace(call, pending=call.kind == "hosted" and call.id in waiting) for call in calls]
    return Reply(
        documents.text(body.get("id")),
        documents.text(body.get("model")),
        "".join(documents.text(block.get("text")) for block in blocks if is_text(block)),
        "".join(documents.text(block.get("thinking")) for block in blocks),
        tuple(calls),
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


def _blocks_of(reply: Reply) -> list[Object]:
    return document_of(reply).body.get("content") or []


def _with_blocks(reply: Reply, blocks: list[Object], **fields: object) -> Reply:
    document = document_of(reply)
    return read_document(structs.replace(document, body={**document.body, "content": blocks, **fields}))


def turn_of(reply: Reply) -> ReplySummary:
    body = document_of(reply).body
    reason = documents.text(body.get("stop_reason"))
    why = documents.text(documents.obj(body.get("stop_details")).get("explanation")) if reason == "refusal" else ""
    return ReplySummary([{"role": "assistant", "content": body.get("content")}], reason, why)


def revise(reply: Reply, calls: Sequence[Call], text: str | None = None) -> Reply:
    before, given = _blocks_of(reply), document_of(reply).body.get("stop_reason")
    blocks = with_calls(before, calls, call_kind, write_call)
    own_text = text_block(text) if text else None
    if text is not None and runnable(calls):
        blocks = with_text(blocks, own_text, is_text, is_runnable)
    elif text is not None:
        # The user speaks next, which the API refuses while a hosted call waits.
        ended = [*_without_pending(blocks, reply), *map(failed_execution, callers(before))]
        blocks = ending_in(ended, own_text, is_text)
    if text is not None:
        given = None
    stop = given if runnable(calls) and given in CUT_OFF else stop_reason(blocks, given)
    return _with_blocks(reply, _still_bound(blocks, before), stop_reason=stop)


def _without_pending(blocks: list[Object], reply: Reply) -> list[Object]:
    pending = {call.id for call in reply.calls if call.pending}
    return [
        block for block in blocks if not (call_kind(block) == "hosted" and documents.text(block.get("id")) in pending)
    ]


def _still_bound(blocks: list[Object], original: list[Object]) -> list[Object]:
    """An edited message without the thinking that comes after its first change, which the API would refuse."""
    same = len(list(takewhile(lambda pair: pair[0] is pair[1], zip(blocks, original, strict=False))))
    return [*blocks[:same], *filterfalse(is_signed, blocks[same:])]


def replayed_blocks(reply: Reply) -> list[Object]:
    """A rejected turn as it goes back. Its pending calls stay out, or the re-ask would run them."""
    before = _blocks_of(reply)
    # The API refuses an empty text block, although it writes them.
    blocks = _still_bound(_without_pending(before, reply), before)
    return [block for block in blocks if not is_text(block) or documents.text(block.get("text")).strip()]


def splice(rejected: Sequence[Reply], final: Reply) -> Reply:
    """Puts the rejected attempts' hosted work before `final`, with the first one's thinking, which alone is valid."""
    earlier = (block for reply in rejected for block in _without_pending(_blocks_of(reply), reply))
    carried = [block for block in earlier if not (is_text(block) or is_runnable(block))]
    own = list(filterfalse(is_signed, _blocks_of(final)))
    abandoned = not_started([*carried, *own])
    carried = [
        block
        for block in carried
        if documents.text(block.get("id")) not in abandoned and (block.get("type") != "thinking" or is_signed(block))
    ]
    containers = (document_of(reply).body.get("container") for reply in (final, *reversed(rejected)))
    container = next(filter(None, containers), None)
    blocks = [*_still_bound(carried, _blocks_of(rejected[0])), *own]
    if not (carried or container) and len(own) == len(_blocks_of(final)):
        return final
    return _with_blocks(final, blocks, **({"container": container} if container else {}))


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
