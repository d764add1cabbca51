"""OpenAI's Chat Completions, and the many servers that imitate it."""

from callgate.dialects.chat import reply, request
from callgate.dialects.chat.stream import ChatStream
from callgate.dialects.interface import Dialect
from callgate.dialects.layout import Layout


class _Chat(Dialect):
    name = "chat"
    path = "/chat/completions"
    history_key = "messages"
    layout = Layout(history_key, request.read_message, tools="frame", functions="frame")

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
    stream = staticmethod(ChatStream)


CHAT = _Chat()
