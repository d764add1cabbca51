"""The rules by which providers refuse a request, for any scripted upstream to enforce.

`ScriptedUpstream` and the `through` fixture use them by default. To prove that a provider takes the turn after one
of callgate's replies, send `next_turn(dialect, request, answer.body)` through the proxy to the same upstream.

The rules come from the providers' SDKs and docs and from error messages that their users have published, not from the
live APIs. Where those leave room for doubt, the stricter reading is taken.
"""

import json
from contextlib import suppress

from tests.support import wire
from tests.support.strict.chat import ChatRules
from tests.support.strict.messages import MessagesRules
from tests.support.strict.responses import ResponsesRules
from tests.support.strict.rules import RefusedError, require

_RULES = {"chat": ChatRules, "responses": ResponsesRules, "messages": MessagesRules}
_ROUTES = {"/chat/completions": "chat", "/responses": "responses", "/messages": "messages"}
# Tests script broken requests and replies on purpose. Those are let through, and teach the provider nothing.
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class StrictProvider:
    """Remembers the replies that an upstream gave, and holds each later request against them.

    While `trusting`, the calls, signatures and ids that it never issued pass, so that a test can make up a history.
    """

    def __init__(self, trusting=True):
        self.rules = {dialect: rules(trusting) for dialect, rules in _RULES.items()}
        self.refusals = []
        self._keys = {}  # idempotency keys, with their bodies

    def refusal(self, path, body, idempotency_key=None):
        """The body of the 400 that this request gets, if it breaks a rule."""
        try:
            if idempotency_key:
                require(self._keys.setdefault(idempotency_key, body) == body, "an idempotency key has another body")
            with suppress(*_MISSHAPEN):
                self.rules[_dialect(path)].accept(json.loads(body))
        except RefusedError as refused:
            self.refusals.append(str(refused))
            return refused.body()
        return None

    def note(self, path, body, reply):
        """Takes in the 2xx reply, plain or streamed, that an accepted request got."""
        with suppress(*_MISSHAPEN):
            dialect = _dialect(path)
            self.rules[dialect].note(json.loads(body), whole(dialect, reply))


def _dialect(path):
    return {route: name for route, name in _ROUTES.items() if path.partition("?")[0].endswith(route)}.popitem()[1]


def whole(dialect, reply):
    """A reply's bytes as its plain document."""
    return json.loads(reply) if reply.lstrip().startswith(b"{") else _RULES[dialect].assemble(wire.read_sse(reply))


def next_turn(dialect, request, reply, said="Go on.", result="ok", stateful=False):
    """What a client sends after `reply`: a `result` for each call, or else the user's words.

    It resends its history with the reply as it came, or names the reply's id if `stateful`.
    """
    return _RULES[dialect].next_turn(request, whole(dialect, reply), said, result, stateful)
