"""The official SDKs take an injected error for the provider's own."""

import anthropic
import openai
import pytest

from callgate.chaos.injector import Injector
from callgate.chaos.loading import load_scenario
from tests.support import wire

MESSAGES = [{"role": "user", "content": "Hello."}]


def ask(rig, dialect, stream=False, **settings):
    if dialect == "messages":
        with anthropic.Anthropic(base_url=rig.origin, api_key="unused", **settings) as client:
            reply = client.messages.create(model="m", max_tokens=9, messages=MESSAGES, stream=stream)
            return list(reply)
    with openai.OpenAI(base_url=f"{rig.origin}/v1", api_key="unused", **settings) as client:
        if dialect == "responses":
            return list(client.responses.create(model="m", input=MESSAGES, stream=stream))
        return list(client.chat.completions.create(model="m", messages=MESSAGES, stream=stream))


def test_openai_passes_the_bundled_rate_limit_with_its_default_retries_and_fails_without(chaos):
    rig = chaos("mock", {"kind": "rate_limit"})
    rig.pipeline.router.use_injector(Injector(load_scenario("rate-limit")))
    ask(rig, "chat")
    with pytest.raises(openai.RateLimitError):
        ask(rig, "chat", max_retries=0)
    assert [(one.outcome, one.passed) for one in rig.recoveries] == [("retried", True)] * 2 + [("gave_up", False)]


@pytest.mark.parametrize("dialect", wire.DIALECTS)
def test_an_sdk_keeps_a_fractional_retry_after(chaos, dialect):
    rig = chaos("mock", {"kind": "rate_limit", "retry_after_s": 0.1, "when": {"times": 2}})
    ask(rig, dialect, stream=True)
    assert rig.outcomes == ["retried", "retried"]


@pytest.mark.parametrize("dialect", wire.DIALECTS)
@pytest.mark.parametrize(
    ("kind", "from_openai", "from_anthropic"),
    [
        ("rate_limit", (429, "rate_limit_exceeded"), (429, "rate_limit_error")),
        ("server_error", (500, "server_error"), (500, "api_error")),
        ("overloaded", (503, "server_is_overloaded"), (529, "overloaded_error")),
        ("auth_error", (401, "invalid_api_key"), (401, "authentication_error")),
        ("context_length", (400, "context_length_exceeded"), (400, "prompt is too long")),
    ],
)
def test_a_refusal_raises_the_providers_own_error(chaos, dialect, kind, from_openai, from_anthropic):
    sdk, (status, words) = (anthropic, from_anthropic) if dialect == "messages" else (openai, from_openai)
    with pytest.raises(sdk.APIStatusError) as caught:
        ask(chaos("mock", {"kind": kind}), dialect, max_retries=0)
    assert caught.value.status_code == status
    assert words in str(caught.value.body)
    assert caught.value.request_id
    assert "callgate" not in str(caught.value)


@pytest.mark.parametrize("dialect", wire.DIALECTS)
def test_an_error_in_a_stream_is_raised_and_not_retried(chaos, dialect):
    rig = chaos("mock", {"kind": "stream_error"})
    with pytest.raises((openai.APIError, anthropic.APIError), match=r"Overloaded|server had an error"):
        ask(rig, dialect, stream=True)
    assert rig.outcomes == ["gave_up"]
