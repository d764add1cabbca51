"""Keeps a `thread` whole when the client did not get the turn that the provider holds."""

from collections.abc import Sequence

from callgate.core.calls import Call
from callgate.core.exchanges import Handover
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.dialects.documents import Object, document_of, objects, write
from callgate.dialects.histories import decode, editable
from callgate.dialects.interface import NOT_RUN
from callgate.dialects.messages.blocks import callers, failed_result, write_call

# Continuing a blocked turn would run the hosted calls that wait in it. The provider is asked for this message instead,
# and answers that it has no such thread, whereupon the SDKs resend the history as the client has it.
_NO_THREAD = "msg_01" + "0" * 22


def thread_key(message_id: str) -> str:
    return f"message:{message_id}"


def hand_over(
    request: Request, held_id: str, final: Reply, delivered: Sequence[Call], note: str = NOT_RUN
) -> Handover | None:
    if not (request.continuable and held_id):
        return None
    blocks = objects(document_of(final).body.get("content"))
    if not delivered and (callers(blocks) or any(call.pending for call in final.calls)):
        return Handover(thread_key(held_id), request.parent, _NO_THREAD)
    answered = {call.id for call in delivered}
    owed: list[Object] = []
    if blocked := [call for call in final.calls if call.kind == "function" and call.id not in answered]:
        owed.append({"role": "user", "content": [failed_result(call, note) for call in blocked]})
    if extracted := [call for call in delivered if call.slot is None]:
        owed.append({"role": "assistant", "content": [write_call(call, {}) for call in extracted]})
    accepted_id = final.id if final.id != held_id else ""
    return Handover(thread_key(held_id), request.parent, accepted_id, write(owed) if owed else b"")


def mend(body: bytes, handover: Handover) -> bytes:
    if not (handover.accepted_id or handover.owed):
        return body
    request, messages = editable(body, "messages")
    if handover.accepted_id:
        request["thread"]["previous_message_id"] = handover.accepted_id
    messages[:0] = objects(decode(handover.owed or b"[]"))
    return write(request)
