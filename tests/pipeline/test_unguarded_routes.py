import pytest

from tests.support import wire
from tests.support.proxy import eventually

UNGUARDED = [
    ("POST", "/v1/batches"),
    ("POST", "/v1/messages/batches"),
    ("POST", "/api/chat"),
    ("POST", "/v1beta/models/gemini:generateContent"),
    ("POST", "/v1/threads/t/runs"),
    ("PUT", "/v1/chat/completions"),
    ("GET", "/v1/responses/resp_1"),
    ("GET", "/v1/responses/models"),
    ("POST", "/v1/responses/resp_1/cancel"),
    ("GET", "/v1/chat/completions/c1"),
    ("GET", "/v1/conversations/c1/items"),
    ("GET", "/v1/files/f1/content"),
    ("GET", "/v1/models/../responses/resp_1"),
    ("GET", "/v1/models/%2e%2e%2fresponses/resp_1"),
    ("GET", "/v1/models/..;/responses/resp_1"),
    ("GET", "/v1/models/..\\responses/resp_1"),
]
FREE_OF_CALLS = [
    ("GET", "/v1/models"),
    ("GET", "/models/org%2Fname"),
    ("POST", "/v1/embeddings"),
    ("POST", "/openai/deployments/e/embeddings?api-version=1"),
    ("POST", "/v1/messages/count_tokens"),
    ("POST", "/v1/responses/input_tokens"),
    ("POST", "/v1/audio/speech"),
]


@pytest.mark.parametrize(("method", "path"), UNGUARDED)
def test_a_restrictive_policy_refuses_a_route_that_could_carry_calls(guarded, model, method, path):
    model.play(b"{}")
    answer = guarded.send(path, b"{}", method=method)
    assert (answer.status, answer.json()["error"]["code"], model.received) == (400, "unguarded_route", [])


@pytest.mark.parametrize(("method", "path"), FREE_OF_CALLS)
def test_a_route_without_calls_is_forwarded_under_any_policy(guarded, model, method, path):
    model.play(b"\x00 as it is")
    assert guarded.send(path, b"{}", method=method).body == b"\x00 as it is"


@pytest.mark.parametrize(
    "path",
    [
        "/chat/completions",
        "//v1//chat/completions/",
        "/V1/Chat/Completions",
        "/v1/x/../chat/./completions",
        "/v1/chat/%63ompletions",
        "/v1/chat%2Fcompletions",
        "/v1/chat/completions;x?y=1",
        "/openai/deployments/d/chat/completions?api-version=1",
    ],
)
def test_no_spelling_of_a_dialects_path_gets_round_the_guard(guarded, model, path):
    model.play(wire.reply("chat", wire.BAD))
    assert guarded.send(path, wire.request("chat")).status == 422


def test_a_background_response_is_refused(guarded):
    answer = guarded.send("/v1/responses", wire.request("responses", background=True))
    assert (answer.status, "background" in answer.json()["error"]["message"]) == (400, True)


def test_a_websocket_gets_426(guarded):
    assert guarded.send("/v1/responses", headers={"upgrade": "websocket", "connection": "upgrade"}).status == 426


def test_under_other_policies_unguarded_routes_pass_and_are_recorded_as_unchecked(serve, upstream):
    proxy = serve(upstream.url)
    upstream.play({"id": "resp_1", "status": "queued", "output": []})
    answers = [
        proxy.send("/v1/responses", wire.request("responses", background=True)),
        proxy.send("/v1/responses/resp_1"),
        proxy.send("/v1/models"),
    ]
    assert [answer.status for answer in answers] == [200, 200, 200]
    assert eventually(lambda: proxy.metric("exchanges_total") == 3)
    assert proxy.metric("unchecked_exchanges_total") == 2
    proxy.stop()
    assert proxy.rows("select unchecked from exchanges order by started_at") == [(1,), (1,), (0,)]
