"""A scripted model behind the providers' rules, which takes nothing in a history on trust."""

import json
import sys

from tests.agents.provider import chat, messages, responses
from tests.agents.provider.turns import new_id
from tests.support.strict import StrictProvider
from tests.support.strict.rules import RefusedError
from tests.support.upstream import Scripted

_DIALECTS = {"completions": ("chat", chat), "responses": ("responses", responses), "messages": ("messages", messages)}


class Provider:
    """An answer for `ScriptedUpstream.play`. Each request that keeps the rules gets the next turn."""

    def __init__(self, *turns):
        self.turns = list(turns)
        self.refusals = []
        self.history = []  # of the last accepted request, with what the provider held filled in
        self._rules = StrictProvider(trusting=False).rules

    def __call__(self, received):
        route, request = received.target.partition("?")[0].rpartition("/")[2], received.json()
        if route == "conversations":
            conversation_id = new_id("conv")
            self._rules["responses"].conversations[conversation_id] = request.get("items", [])
            return {"id": conversation_id, "object": "conversation", "created_at": 1, "metadata": {}}
        try:
            return self.answer(route, request)
        except RefusedError as refusal:
            self.refusals.append(str(refusal))
            print(f"refused, as {refusal}: {json.dumps({**request, 'tools': '...'})}", file=sys.__stderr__)
            return Scripted([refusal.body()], status=400)

    def answer(self, route, request):
        name, dialect = _DIALECTS[route]
        history = self._rules[name].accept(request)
        if not self.turns:
            raise RefusedError("the script has no turn left")
        self.history = history
        reply = dialect.reply(request, self.turns.pop(0))
        self._rules[name].note(request, reply)
        return Scripted(list(dialect.stream(reply))) if request.get("stream") else reply
