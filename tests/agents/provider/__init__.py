"""A scripted model behind the history rules of the providers.

The rules come from the providers' SDKs and from error messages that their users have published, not from the live
APIs. Where those leave room for doubt, the stricter reading is taken.
"""

import json
import sys

from tests.agents.provider.chat import Chat
from tests.agents.provider.messages import Messages
from tests.agents.provider.responses import Responses
from tests.agents.provider.turns import RefusedError, new_id
from tests.support.upstream import Scripted


class Provider:
    """An answer for `ScriptedUpstream.play`. Each request that keeps the rules gets the next turn."""

    def __init__(self, *turns):
        self.turns = list(turns)
        self.refusals = []
        self.history = []  # of the last accepted request, with what the provider held filled in
        self._dialects = {"completions": Chat(), "responses": Responses(), "messages": Messages()}

    def __call__(self, received):
        route, request = received.target.partition("?")[0].rpartition("/")[2], received.json()
        if route == "conversations":
            conversation_id = new_id("conv")
            self._dialects["responses"].conversations[conversation_id] = request.get("items", [])
            return {"id": conversation_id, "object": "conversation", "created_at": 1, "metadata": {}}
        try:
            return self.answer(route, request)
        except RefusedError as refusal:
            self.refusals.append(str(refusal))
            print(f"refused, as {refusal}: {json.dumps({**request, 'tools': '...'})}", file=sys.__stderr__)
            error = {"type": "invalid_request_error", "message": str(refusal), **refusal.fields}
            return Scripted([json.dumps({"type": "error", "error": error}).encode()], status=400)

    def answer(self, route, request):
        dialect = self._dialects[route]
        history = dialect.accept(request)
        if not self.turns:
            raise RefusedError("the script has no turn left")
        self.history = history
        reply = dialect.reply(request, history, self.turns.pop(0))
        return Scripted(list(dialect.stream(reply))) if request.get("stream") else reply
