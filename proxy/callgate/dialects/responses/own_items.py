"""Items that the proxy wrote itself, which a client that resends its history will send back.

The provider refuses a reference to an id that it never issued, and reasoning without the item that followed it. So
these items are known by their ids, and each stands for "the reasoning or program just before me has lost its call".
"""

from typing import Any

from msgspec import Raw, Struct

from callgate.dialects.documents import Object, new_id, obj, objects, text, without, write
from callgate.dialects.envelopes import EnvelopeReader
from callgate.dialects.histories import ABSENT, editable
from callgate.dialects.responses.calls import abandoned_programs

_MESSAGE, _MARKER = "msg_callgate", "rs_callgate"
_NOT_STORED = "(A proxy wrote this reply in the model's place.)"


class _Items(Struct):
    items: Raw = ABSENT


_read_items = EnvelopeReader(_Items, "input")


def message_item(said: str, response_id: str = "") -> Object:
    """A message of the proxy's own. Its id names its response, so its text can be found from the id alone."""
    content = [{"type": "output_text", "text": said, "annotations": []}]
    return {
        "type": "message",
        "id": f"{new_id(_MESSAGE, 8)}_{response_id}",
        "role": "assistant",
        "status": "completed",
        "content": content,
    }


def marker_item() -> Object:
    """A reasoning item that shows nothing. Some clients keep one only if it has encrypted content."""
    return {"type": "reasoning", "id": new_id(_MARKER, 24), "summary": [], "encrypted_content": _MARKER}


def is_own(item: Object) -> bool:
    return _id(item).startswith((_MESSAGE, _MARKER))


def editable_input(body: bytes) -> tuple[Object, list[Any]]:
    """A request as a document, and its items. The routes that add to a conversation have their own key for them."""
    return editable(body, "input" if _read_items(body).items is ABSENT else "items")


def without_own_items(body: bytes) -> bytes:
    if b"_callgate" not in body:
        return body
    request, items = editable_input(body)
    if not any(map(is_own, items)):
        return body
    kept: list[Object] = []
    abandoned = set(map(id, abandoned_programs(objects(items))))
    unlinked = False  # a call that keeps its id asks for its reasoning
    for item in items:
        if is_own(item):
            while kept and (_is_reasoning(kept[-1]) or id(kept[-1]) in abandoned):
                kept.pop()
            if _id(item).startswith(_MESSAGE):
                kept.append(_as_input(item))
            unlinked = True
        else:
            unlinked = unlinked and obj(item).get("type") in ("function_call", "custom_tool_call")
            kept.append(without(item, "id") if unlinked else item)
    items[:] = kept
    return write(request)


def referred_response(body: bytes) -> str:
    """The id of the response that holds the proxy's latest message, if the history has only a reference to that."""
    message = _latest_message(editable_input(body)[1])
    return "" if "content" in message else _id(message).removeprefix(_MESSAGE).partition("_")[2]


def with_own_text(body: bytes, said: str) -> bytes:
    request, items = editable_input(body)
    reference = _latest_message(items)
    reference.update(message_item(said), id=reference["id"])
    return write(request)


def _latest_message(items: list[Any]) -> Object:
    return next((item for item in reversed(items) if _id(item).startswith(_MESSAGE)), {})


def _as_input(message: Object) -> Object:
    return without(message, "id") if "content" in message else {"role": "assistant", "content": _NOT_STORED}


def _is_reasoning(item: object) -> bool:
    return obj(item).get("type") == "reasoning" or _id(item).startswith("rs_")


def _id(item: object) -> str:
    return text(obj(item).get("id"))
