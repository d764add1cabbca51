"""A response as values, and values as a response."""

from collections.abc import Sequence
from itertools import filterfalse

from msgspec import structs

from callgate.core.calls import Call
from callgate.core.errors import unreadable
from callgate.core.replies import Reply
from callgate.dialects import documents
from callgate.dialects.documents import (
    Document,
    Object,
    ReplySummary,
    arguments_text,
    as_objects,
    document_of,
    error_text,
    give_ids,
    nested,
    new_id,
    objects,
    runnable,
)
from callgate.dialects.items import ending_in, with_calls, with_text
from callgate.dialects.responses.calls import abandoned_programs, call_kind, is_runnable, read_call, write_call
from callgate.dialects.responses.own_items import message_item
from callgate.dialects.responses.tools import defined_tools
from callgate.dialects.usage import read_usage


def read_plain(body: bytes) -> Reply:
    return read_document(Document(documents.read(body)), body)


def read_document(document: Document, raw: bytes | None = None) -> Reply:
    body = document.body
    status = body.get("status")
    error = body.get("error") or (f"the response is {status}" if status in ("failed", "cancelled") else None)
    if status == "completed" and isinstance(error, dict) and not any(error.values()):
        error = None  # servers written in Go send the empty struct
    pending = status in ("queued", "in_progress")
    if "output" not in body and (not (error or pending) or any("call_id" in node for node in nested(body))):
        raise unreadable(f"it reports an error: {error_text(error)}" if error else "it has no `output`")
    items = as_objects(body.get("output"), "`output`")
    if _normalise([item for item in items if item.get("type") == "function_call"]):
        raw = None
    truncated = status == "incomplete"
    kinds = [(item, kind) for item in items if (kind := call_kind(item))]
    return Reply(
        documents.text(body.get("id")),
        documents.text(body.get("model")),
        "".join(_texts(item.get("content")) for item in items if is_message(item)),
        "".join(_texts(item.get("content") or item.get("summary")) for item in items if is_reasoning(item)),
        tuple(read_call(item, kind, truncated or pending, slot) for slot, (item, kind) in enumerate(kinds)),
        read_usage(body),
        truncated,
        error_text(error) if error else None,
        document,
        raw,
        defined_tools(items),
    )


def _normalise(functions: Sequence[Object]) -> bool:
    """Puts calls into the one form that clients read alike, and says whether that changed anything."""
    changed = give_ids(functions, "call_id")
    for item in functions:
        if (arguments := arguments_text(item.get("arguments"))) != item.get("arguments"):
            item["arguments"], changed = arguments, True
    return changed


def _texts(parts: object) -> str:
    return "".join(documents.text(part.get("text")) for part in objects(parts))


def is_message(item: Object) -> bool:
    return item.get("type") == "message"


def is_reasoning(item: Object) -> bool:
    return item.get("type") == "reasoning"


def _items_of(reply: Reply) -> list[Object]:
    return document_of(reply).body.get("output") or []


def turn_of(reply: Reply) -> ReplySummary:
    body = document_of(reply).body
    items = [{**item, "role": "assistant"} if is_message(item) else item for item in objects(body.get("output"))]
    refusal = "".join(documents.text(part.get("refusal")) for item in items for part in objects(item.get("content")))
    reason = documents.obj(body.get("incomplete_details")).get("reason") or body.get("status")
    return ReplySummary(items, documents.text(reason), refusal)


def revise(reply: Reply, calls: Sequence[Call], text: str | None = None) -> Reply:
    document = document_of(reply)
    items = with_calls(_items_of(reply), calls, call_kind, write_call)
    body = dict(document.body)
    if text is not None:
        own_text = message_item(text, reply.id) if text else None
        body.update(status="completed", incomplete_details=None)
        body.pop("output_text", None)
        if runnable(reply.calls) and not runnable(calls):
            items = ending_in(_hosted_work(_items_of(reply)), own_text, is_message)
        else:
            items = with_text(items, own_text, is_message, is_runnable)
    return read_document(structs.replace(document, body={**body, "output": items}))


def _hosted_work(items: list[Object], following: Sequence[Object] = ()) -> list[Object]:
    """What the provider did in a turn whose text and calls are not delivered, given the items that will follow it.

    The provider refuses reasoning that comes back without the item after it, and that item without its reasoning.
    """
    abandoned = set(map(id, abandoned_programs([*filterfalse(is_runnable, items), *following])))
    kept: list[Object] = []
    is_kept = False
    for item in reversed(items):
        if not is_reasoning(item):
            is_kept = not (is_message(item) or is_runnable(item) or id(item) in abandoned)
        if is_kept:
            kept.append(item)
    return kept[::-1]


def splice(rejected: Sequence[Reply], final: Reply) -> Reply:
    document, own = document_of(final), _items_of(final)
    if not (carried := _hosted_work([item for reply in rejected for item in _items_of(reply)], own)):
        return final
    return read_document(structs.replace(document, body={**document.body, "output": [*carried, *own]}))


def compose(reply: Reply) -> Reply:
    summary = [{"type": "summary_text", "text": reply.reasoning}]
    usage = reply.usage
    body = {
        "id": reply.id or new_id("resp_", 24),
        "object": "response",
        "created_at": 0,
        "model": reply.model,
        "error": None,
        "output": [{"type": "reasoning", "id": new_id("rs_", 24), "summary": summary}] if reply.reasoning else [],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": usage.input_tokens,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": usage.output_tokens,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
            "total_tokens": usage.input_tokens + usage.output_tokens,
        },
    }
    composed = revise(Reply(native=Document(body)), [structs.replace(c, slot=None) for c in reply.calls], reply.text)
    for item in filter(is_message, document_of(composed).body["output"]):
        item["id"] = new_id("msg_", 24)  # whoever composes stands in for the provider, so it is not the proxy's own
    if not reply.truncated:
        return composed
    cut_off = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    return read_document(Document({**document_of(composed).body, **cut_off}))
