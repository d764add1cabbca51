import asyncio

import pytest

from callgate.core.errors import ExchangeError
from callgate.upstreams.model_client import ModelClient
from tests.support import wire
from tests.support.upstream import Scripted


def ask(url, key_env="JUDGE_KEY"):
    async def main():
        client = ModelClient(url, "reader", key_env, 30)
        try:
            return await client.ask("Be brief.", "Is it so?")
        finally:
            await client.close()

    return asyncio.run(main())


def test_a_completion_has_the_text_the_tokens_and_the_time(upstream, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "secret\n")
    upstream.play(wire.reply("chat", text="Yes."))
    completion = ask(upstream.url)
    assert completion.text == "Yes."
    assert min(completion.usage.input_tokens, completion.usage.output_tokens, completion.duration_ms) > 0
    assert upstream.received[0].headers["authorization"] == "Bearer secret"


def test_no_key_is_sent_but_the_one_that_was_named(upstream, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the agent's")
    upstream.play(wire.reply("chat", text="Yes."))
    ask(upstream.url, key_env=None)
    assert "authorization" not in upstream.received[0].headers


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [(b"{}", 401, "is JUDGE_KEY set"), (b"<html>", 200, "its reply"), (b" " * 5_000_000, 200, "too large")],
    ids=["refused", "unreadable", "huge"],
)
def test_anything_but_an_answer_is_an_error(upstream, body, status, reason):
    upstream.play(Scripted([body], status))
    with pytest.raises(ExchangeError, match=reason):
        ask(upstream.url)
