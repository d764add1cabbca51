"""The provider's rules can fail; else the other tests here would prove nothing."""

import openai
import pytest

from tests.agents.provider import Provider
from tests.agents.provider.turns import Turn
from tests.agents.script import LOOK_UP
from tests.support.strict.rules import RefusedError

USER = {"role": "user", "content": "Look it up."}


@pytest.fixture
def ask():
    provider = Provider(Turn((LOOK_UP,), reasoning="Hm."), Turn(text="Done."), Turn(text="Done again."))
    return lambda route, **request: provider.answer(route, {"model": "m", **request})


@pytest.mark.parametrize(
    ("history", "reason"),
    [
        (lambda turn, result: [turn], "has no result"),
        (lambda turn, result: [turn, USER, result], "has no result"),
        (lambda turn, result: [result], "answers no call"),
        (lambda turn, result: [turn, result, result], "answers no call"),
        (lambda turn, result: [{**turn, "reasoning_content": None}, result], "lacks its reasoning"),
        (lambda turn, result: [{**turn, "tool_calls": [{"id": "call_x"}]}], "id is unknown"),
        (lambda turn, result: [{"role": "assistant"}, USER], "neither content nor calls"),
    ],
)
def test_chat_refuses(ask, history, reason):
    turn = ask("completions", messages=[USER])["choices"][0]["message"]
    result = {"role": "tool", "tool_call_id": turn["tool_calls"][0]["id"], "content": "ok"}
    with pytest.raises(RefusedError, match=reason):
        ask("completions", messages=[USER, *history(turn, result)])
    ask("completions", messages=[USER, turn, result])


@pytest.mark.parametrize(
    ("history", "reason"),
    [
        (lambda thought, call, result: [thought, call], "has no result"),
        (lambda thought, call, result: [result], "answers no call"),
        (lambda thought, call, result: [call, result], "lacks its reasoning"),
        (lambda thought, call, result: [thought, USER], "lacks the item that followed"),
        (lambda thought, call, result: [call, thought, result], "lacks the item that followed"),
        (lambda thought, call, result: [thought, call, call, result], "there twice"),
        (lambda thought, call, result: [{**thought, "encrypted_content": "x"}, call, result], "signature"),
        (lambda thought, call, result: [{**call, "call_id": "call_x"}], "id is unknown"),
        (lambda thought, call, result: [{"type": "item_reference", "id": "msg_x"}], "no such item"),
        (lambda thought, call, result: [{"type": "program", "call_id": "p"}], "neither a call nor an output"),
        (lambda thought, call, result: [{"type": "program_output", "call_id": "p"}], "lacks its program"),
    ],
)
def test_responses_refuses(ask, history, reason):
    thought, call = ask("responses", input=[USER])["output"]
    result = {"type": "function_call_output", "call_id": call["call_id"], "output": "ok"}
    with pytest.raises(RefusedError, match=reason):
        ask("responses", input=[USER, *history(thought, call, result)])
    ask("responses", input=[USER, thought, call, result])


def test_a_stored_response_still_waits_for_its_result(ask):
    with pytest.raises(RefusedError, match="has no result"):
        ask("responses", input=[USER], previous_response_id=ask("responses", input=[USER])["id"])


def test_a_response_that_was_not_stored_cannot_be_continued(ask):
    with pytest.raises(RefusedError, match="no such response"):
        ask("responses", input=[USER], previous_response_id=ask("responses", input=[USER], store=False)["id"])


@pytest.mark.parametrize(
    ("blocks", "reason"),
    [
        (lambda thought, call, result: ([thought, call], "Well?"), "has no result"),
        (lambda thought, call, result: ([thought, call], [{"type": "text", "text": "Hi"}, result]), "has no result"),
        (lambda thought, call, result: ([thought], [result]), "answers no call"),
        (lambda thought, call, result: ([call, thought], [result]), "lacks its reasoning"),
        (lambda thought, call, result: ([{**thought, "thinking": "Ha."}, call], [result]), "signature"),
        (lambda thought, call, result: ([{"type": "text", "text": "Hi"}, thought], "Well?"), "another history"),
        (lambda thought, call, result: ([thought, {**call, "name": "a.b"}], [result]), "name is illegal"),
        (lambda thought, call, result: ([thought, {**call, "input": "x"}], [result]), "no object"),
        (lambda thought, call, result: ([{"type": "mcp_tool_use", "id": "m"}], "Well?"), "server tool has no result"),
        (lambda thought, call, result: ([{"type": "mcp_tool_result", "tool_use_id": "m"}], "Well?"), "answers no"),
        (lambda thought, call, result: ([thought, {**call, "id": "toolu_x"}], [result]), "id is unknown"),
        (lambda thought, call, result: ([thought, {"type": "text", "text": ""}, call], [result]), "empty"),
    ],
)
def test_messages_refuses(ask, blocks, reason):
    def history(said, answer):
        return [USER, {"role": "assistant", "content": said}, {"role": "user", "content": answer}]

    thought, call = ask("messages", messages=[USER])["content"]
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": "ok"}
    with pytest.raises(RefusedError, match=reason):
        ask("messages", messages=history(*blocks(thought, call, result)), thinking={"type": "enabled"})
    ask("messages", messages=history([thought, call], [result]))


def test_a_thread_waits_for_its_result_and_is_continued_once(ask):
    reply = ask("messages", messages=[USER], thread={"type": "create"})
    thread = {"type": "continue", "previous_message_id": reply["id"]}
    answer = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": reply["content"][1]["id"]}]}
    with pytest.raises(RefusedError, match="has no result"):
        ask("messages", messages=[USER], thread=thread)
    ask("messages", messages=[answer], thread=thread)
    with pytest.raises(RefusedError, match="already continued"):
        ask("messages", messages=[answer], thread=thread)


def test_a_conversation_waits_for_its_result_and_a_refusal_is_a_400(model, shared_upstream):
    provider = model(Turn((LOOK_UP,)), Turn(text="Done."))
    with openai.OpenAI(base_url=shared_upstream.url, api_key="placeholder") as client:
        conversation = client.conversations.create().id
        client.responses.create(model="m", input="Look it up.", conversation=conversation)
        with pytest.raises(openai.BadRequestError):
            client.responses.create(model="m", input="Well?", conversation=conversation)
    assert provider.refusals == ["a call has no result"]
