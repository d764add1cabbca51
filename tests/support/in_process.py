"""The real pipeline without a server, for the tests that need thousands of exchanges."""

import json

from callgate.core.http import HttpRequest, WholeResponse, header
from callgate.guard.loading import load_policy
from callgate.pipeline.context import ClientRequest
from callgate.pipeline.pipeline import Pipeline
from callgate.pipeline.ports import Dependencies
from tests.support import wire


class _Surroundings:
    """Upstream, recorder and client in one."""

    def __init__(self, replies, provider):
        self.replies = list(replies)
        self.provider = provider

    async def send(self, request, *rest):
        if not isinstance(request, HttpRequest):
            return None
        provider, key = self.provider, header(request.headers, "idempotency-key")
        if provider and (refusal := provider.refusal(request.path, request.body, key)):
            return WholeResponse(400, (), refusal)
        pieces = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if provider:
            provider.note(request.path, request.body, b"".join(pieces))
        return WholeResponse(200, (), *pieces)

    async def recall(self, key, agent):
        return []

    async def _ignore(self, *arguments):
        return True

    start = write = end = record = commit = _ignore


async def play(policy, dialect, request, *replies, provider=None):
    """The finished exchange. Each reply is a list of the pieces in which it arrives; `provider` may refuse requests."""
    around = _Surroundings(replies, provider)
    incoming = ClientRequest(HttpRequest("POST", wire.PATHS[dialect], body=json.dumps(request).encode()))
    return await Pipeline(Dependencies(around, None), around, policy).handle(incoming, around)


def in_pieces(body, size):
    return [body[start : start + size] for start in range(0, len(body), size)]


def policy_from(folder, content):
    path = folder / "policy.yaml"
    path.write_text(json.dumps(content))
    return load_policy(str(path))
