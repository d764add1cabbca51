"""A chat completion as values, and values as a chat completion."""

from collections.abc import Sequence
from itertools import filterfalse

from msgspec import structs

from callgate.core.calls import Call
from callgate.core.errors import unreadable
from callgate.core.replies import Reply
from callgate.dialects import documents
from callgate.dialects.chat.calls import CALL_KEYS, LEGACY, entries_of, read_call, signs_a_call, write_call
from callgate.dialects.chat.deltas import THINKING_BLOCKS
from callgate.dialects.documents import (
    Document,
    Object,
    ReplySummary,
    as_object,
    as_objects,
    content_text,
    document_of,
    error_text,
    give_ids,
    nested,
    new_id,
    obj,
    objects,
    without,
)
from callgate.dialects.usage import read_usage

# OpenAI's two reasons, and other servers' words for a token cap, a filter or giving up.
_CUT_OFF = frozenset(
    {
        *("length", "max_tokens", "model_length", "model_context_window_exceeded"),
        *("content_filter", "content_filtered", "guardrail_intervened", "refusal", "safety", "recitation", "sensitive"),
        *("abort", "insufficient_system_resource", "network_error"),
    }
)


def is_cut_off(reason: object) -> bool:
    """Gemini adds its cause, as in `content_filter: RECITATION`."""
    return isinstance(reason, str) and reason.partition(":")[0].lower() in _CUT_OFF


def read_plain(body: bytes) -> Reply:
    return read_document(Document(documents.read(body)), body)


def read_document(document: Document, raw: bytes | None = None) -> Reply:
    """Puts calls into the one form that clients read alike; `raw` is dropped if that changed anything."""
    body = document.body
    choices = as_objects(body.get("choices"), "`choices`")
    error = body.get("error") or _choice_error(choices)
    if not choices and (not (error or "choices" in body) or _holds_calls(body)):
        raise unreadable(f"it reports an error: {error_text(error)}" if error else "it has no `choices`")
    calls: list[Call] = []
    for number, choice in enumerate(choices):
        if any(map(choice.get, CALL_KEYS)) or ("delta" in choice and _holds_calls(choice["delta"])):
            raise unreadable("a choice has calls outside its `message`")
        if _read_calls(choice, number, calls):
            raw = None
    first = obj(choices[0].get("message")) if choices else {}
    return Reply(
        documents.text(body.get("id")),
        documents.text(body.get("model")),
        content_text(first.get("content")),
        documents.text(first.get("reasoning_content") or first.get("reasoning")),
        tuple(calls),
        read_usage(body, *choices),
        bool(choices) and is_cut_off(choices[0].get("finish_reason")),
        error_text(error) if error else None,
        document,
        raw,
    )


def _choice_error(choices: list[Object]) -> object:
    for choice in choices:
        if choice.get("error") or choice.get("finish_reason") == "error":
            return choice.get("error") or "the model stopped with an error"
    return None


def _holds_calls(value: object) -> bool:
    return value is not None and any(node.get(key) for node in nested(value) for key in CALL_KEYS)


def _read_calls(choice: Object, number: int, calls: list[Call]) -> bool:
    """Adds the choice's calls, and says whether their form had to change."""
    entries = entries_of(as_object(choice.get("message") or {}, "`message`"))
    if not entries:
        return False
    changed = give_ids([entry for form, entry in entries if form != LEGACY], "id")
    truncated = is_cut_off(choice.get("finish_reason"))
    for form, entry in entries:
        call = read_call(form, entry, truncated, number, len(calls))
        calls.append(call)
        if call.kind == "function" and entry["function"].get("arguments") != call.arguments:
            entry["function"]["arguments"], changed = call.arguments, True
    return changed


def turn_of(reply: Reply) -> ReplySummary:
    choice = next(iter(objects(document_of(reply).body.get("choices"))), {})
    message = {**obj(choice.get("message")), "role": "assistant"}
    return ReplySummary([message], documents.text(choice.get("finish_reason")), documents.text(message.get("refusal")))


def revise(reply: Reply, calls: Sequence[Call], text: str | None = None) -> Reply:
    document = document_of(reply)
    choices = document.body.get("choices") or [{"index": 0}]
    entries = [entry for choice in choices for entry in entries_of(obj(choice.get("message")))]
    revised = []
    for number, choice in enumerate(choices):
        message = {"role": "assistant", "content": None, **without(obj(choice.get("message")), *CALL_KEYS)}
        own = [call for call in calls if call.choice == number]
        for call in own:
            form, entry = ("function", {}) if call.slot is None else entries[call.slot]
            if form == LEGACY:
                message["function_call"] = write_call(call, entry)["function"]
            else:
                message.setdefault("tool_calls", []).append(write_call(call, entry))
        if details := objects(message.get("reasoning_details")):
            gone = {documents.text(entry.get("id")) for _, entry in entries} - {call.id for call in own}
            message["reasoning_details"] = [each for each in details if not (signs_a_call(each) and each["id"] in gone)]
        if text is not None and (number == 0 or not calls):
            message["content"] = text or (None if own else "")
        finish = choice.get("finish_reason")
        if text is not None or not (own and is_cut_off(finish)):
            finish = finish_reason(message, finish if text is None else None)
        revised.append({**choice, "message": message, "finish_reason": finish})
    return read_document(structs.replace(document, body={**document.body, "choices": revised}))


def splice(rejected: Sequence[Reply], final: Reply) -> Reply:
    """Gateways carry Claude's thinking, of which only the first attempt's is bound to the client's history."""
    document = document_of(final)
    first, last = (obj(document_of(reply).body["choices"][0].get("message")) for reply in (rejected[0], final))
    if not (
        _claudes_details(first) or _claudes_details(last) or first.get(THINKING_BLOCKS) or last.get(THINKING_BLOCKS)
    ):
        return final
    others = filterfalse(_is_claudes, objects(last.get("reasoning_details")))
    thinking = {"reasoning_details": [*_claudes_details(first), *others], THINKING_BLOCKS: first.get(THINKING_BLOCKS)}
    message = without(last, *thinking) | {key: value for key, value in thinking.items() if value}
    if THINKING_BLOCKS in obj(copies := message.get("provider_specific_fields")):
        message["provider_specific_fields"] = {**obj(copies), THINKING_BLOCKS: first.get(THINKING_BLOCKS)}
    choice, *rest = document.body["choices"]
    body = {**document.body, "choices": [{**choice, "message": message}, *rest]}
    return read_document(structs.replace(document, body=body))


def _is_claudes(detail: Object) -> bool:
    return documents.text(detail.get("format")).startswith("anthropic")


def _claudes_details(message: Object) -> list[Object]:
    return list(filter(_is_claudes, objects(message.get("reasoning_details"))))


def finish_reason(message: Object, given: object) -> object:
    """The reason that matches what the message holds. Some servers say `stop` beside calls."""
    called = next((key for key in CALL_KEYS if message.get(key)), None)
    return called or (given if given and given not in CALL_KEYS else "stop")


def compose(reply: Reply) -> Reply:
    message: Object = {"role": "assistant"}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    usage = reply.usage
    body = {
        "id": reply.id or new_id("chatcmpl-", 24),
        "object": "chat.completion",
        "created": 0,
        "model": reply.model,
        "choices": [{"index": 0, "message": message}],
        "usage": {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.input_tokens + usage.output_tokens,
        },
    }
    composed = revise(Reply(native=Document(body)), [structs.replace(c, slot=None) for c in reply.calls], reply.text)
    if not reply.truncated:
        return composed
    document_of(composed).body["choices"][0]["finish_reason"] = "length"
    return read_document(document_of(composed))
