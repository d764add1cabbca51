"""Keeps a stored response or conversation whole when the client did not get the turn that the provider holds."""

import re
from collections.abc import Sequence

from callgate.core.calls import Call
from callgate.core.exchanges import Handover
from callgate.core.http import HttpRequest
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.dialects.documents import document_of, obj, objects, text, without, write
from callgate.dialects.histories import decode
from callgate.dialects.interface import NOT_RUN
from callgate.dialects.responses.calls import failed_result, needs_result, write_call
from callgate.dialects.responses.own_items import editable_input, referred_response

_CONVERSATION_ROUTE = re.compile(r"/conversations(?:/([^/]+)/items)?$")
_CONVERSATION = "conversation:"


def response_key(response_id: str) -> str:
    return f"response:{response_id}"


def conversation_key(conversation_id: str) -> str:
    return _CONVERSATION + conversation_id


def takes_history(path: str) -> bool:
    return path.endswith(("/responses/compact", "/responses/input_tokens")) or bool(_CONVERSATION_ROUTE.search(path))


def own_text_key(body: bytes) -> str | None:
    return response_key(response_id) if (response_id := referred_response(body)) else None


def hand_over(
    request: Request, held_id: str, final: Reply, delivered: Sequence[Call], note: str = NOT_RUN
) -> Handover | None:
    if not (request.continuable and held_id):
        return None
    answered = {call.id for call in delivered}
    owed = [
        failed_result(item, note)
        for item in objects(document_of(final).body.get("output"))
        if needs_result(item) and text(item.get("call_id") or item.get("id")) not in answered
    ]
    owed += [without(write_call(call, {}), "id") for call in delivered if call.slot is None]
    if request.parent and request.parent.startswith(_CONVERSATION):
        return Handover(request.parent, request.parent, "", write(owed) if owed else b"")
    accepted_id = final.id if final.id != held_id else ""
    return Handover(response_key(held_id), request.parent, accepted_id, write(owed) if owed else b"")


def hand_over_route(request: HttpRequest, reply: bytes) -> Handover | None:
    """The handover of a route that creates a conversation, or adds items to one."""
    route = _CONVERSATION_ROUTE.search(request.path)
    if request.method != "POST" or not route:
        return None
    key = conversation_key(route[1] or text(obj(decode(reply)).get("id")))
    return Handover(key, key if route[1] else None)


def mend(body: bytes, handover: Handover) -> bytes:
    if not (handover.accepted_id or handover.owed):
        return body
    request, items = editable_input(body)
    if handover.accepted_id:
        request["previous_response_id"] = handover.accepted_id
    items[:0] = objects(decode(handover.owed or b"[]"))
    return write(request)
