"""Anthropic's Messages."""

from callgate.core.errors import ErrorResponse
from callgate.dialects.documents import error_object, write
from callgate.dialects.interface import Dialect
from callgate.dialects.layout import Layout
from callgate.dialects.messages import reply, request, threads
from callgate.dialects.messages.stream import MessagesStream


class _Messages(Dialect):
    name = "messages"
    path = "/messages"
    history_key = "messages"
    layout = Layout(history_key, request.read_message, tools="frame", system="system")

    read_request = staticmethod(request.read_request)
    read_message = staticmethod(request.read_message)
    replace_results = staticmethod(request.replace_results)
    can_reask = staticmethod(request.can_reask)
    reask = staticmethod(request.reask)
    read_plain = staticmethod(reply.read_plain)
    turn_of = staticmethod(reply.turn_of)
    splice = staticmethod(reply.splice)
    revise = staticmethod(reply.revise)
    compose = staticmethod(reply.compose)
    stream = staticmethod(MessagesStream)
    hand_over = staticmethod(threads.hand_over)
    mend = staticmethod(threads.mend)

    def owns(self, path: str) -> bool:
        # OpenAI's Assistants API posts to `/threads/ID/messages`.
        return super().owns(path) and "/threads/" not in path

    def write_error(self, error: ErrorResponse, exchange_id: str) -> bytes:
        return write({"type": "error", "error": error_object(error, exchange_id)})


MESSAGES = _Messages()
