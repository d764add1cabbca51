"""A stand-in model for every dialect, so that an agent can be tried without a key. Its replies are scripted."""

from pathlib import Path

from msgspec import structs

from callgate.core import strictjson
from callgate.core.errors import ErrorResponse, ExchangeError
from callgate.core.http import HttpRequest, HttpResponse, WholeResponse
from callgate.core.replies import Usage
from callgate.core.threads import ThreadLog
from callgate.dialects import DIALECTS, sse
from callgate.dialects.documents import new_id
from callgate.dialects.interface import Dialect
from callgate.upstreams.mock.improvised import improvise
from callgate.upstreams.mock.script import Script

_JSON = (("content-type", "application/json"),)
_STREAM = (("content-type", sse.CONTENT_TYPE),)
_HELD_TURNS = 1000
_BYTES_A_TOKEN = 4
_MODELS = {"object": "list", "data": [{"id": "mock", "object": "model", "created": 0, "owned_by": "callgate"}]}


class MockUpstream:
    def __init__(self, script: Path | None) -> None:
        self._answer = Script(script).answer if script else improvise
        self._held = ThreadLog(_HELD_TURNS)  # as a provider holds stateful turns

    async def send(self, request: HttpRequest) -> HttpResponse:
        path = request.path.lower()
        for dialect in DIALECTS.values():
            if request.method == "POST" and dialect.owns(path):
                try:
                    return self._reply(dialect, request.body)
                except ExchangeError as error:
                    return WholeResponse(400, _JSON, dialect.write_error(error.response, ""))
        return _other_route(request)

    def _reply(self, dialect: Dialect, body: bytes) -> HttpResponse:
        request = dialect.read_request(body)
        past = self._held.before(request)
        reply = self._answer(past.resumed(request))
        written = len(reply.text) + len(reply.reasoning) + sum(len(call.arguments) for call in reply.calls)
        usage = Usage(len(body) // _BYTES_A_TOKEN + 1, written // _BYTES_A_TOKEN + 1)
        reply = dialect.compose(structs.replace(reply, model=request.model or "mock", usage=usage))
        if handover := dialect.hand_over(request, reply.id, reply, reply.calls):
            self._held.add(handover.key, past.followed_by(request, reply, handover, len(body)))
        return WholeResponse(200, _STREAM if request.stream else _JSON, dialect.write_reply(reply, request.stream))

    async def close(self) -> None:
        pass


def _other_route(request: HttpRequest) -> HttpResponse:
    answers: dict[tuple[str, str], object] = {
        ("GET", "models"): _MODELS,
        ("POST", "count_tokens"): {"input_tokens": len(request.body) // _BYTES_A_TOKEN + 1},
        ("POST", "conversations"): {"id": new_id("conv_", 24), "object": "conversation", "created_at": 0},
    }
    if answer := answers.get((request.method, request.path.lower().rpartition("/")[2])):
        return WholeResponse(200, _JSON, strictjson.encode(answer))
    message = f"the mock upstream has no route {request.method} {request.path}"
    response = ErrorResponse(404, "invalid_request_error", "unknown_route", message, "client")
    return WholeResponse(404, _JSON, DIALECTS["chat"].write_error(response, ""))
