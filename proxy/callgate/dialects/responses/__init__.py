"""OpenAI's Responses."""

from callgate.dialects.interface import Dialect
from callgate.dialects.layout import Layout
from callgate.dialects.responses import own_items, reply, request, threads
from callgate.dialects.responses.stream import ResponsesStream


class _Responses(Dialect):
    name = "responses"
    path = "/responses"
    history_key = "input"
    layout = Layout(history_key, request.read_message, tools="frame", instructions="system")

    read_request = staticmethod(request.read_request)
    read_message = staticmethod(request.read_message)
    replace_results = staticmethod(request.replace_results)
    reask = staticmethod(request.reask)
    read_plain = staticmethod(reply.read_plain)
    turn_of = staticmethod(reply.turn_of)
    splice = staticmethod(reply.splice)
    revise = staticmethod(reply.revise)
    compose = staticmethod(reply.compose)
    stream = staticmethod(ResponsesStream)
    takes_history = staticmethod(threads.takes_history)
    hand_over = staticmethod(threads.hand_over)
    hand_over_route = staticmethod(threads.hand_over_route)
    without_own_items = staticmethod(own_items.without_own_items)
    own_text_key = staticmethod(threads.own_text_key)
    with_own_text = staticmethod(own_items.with_own_text)
    mend = staticmethod(threads.mend)


RESPONSES = _Responses()
