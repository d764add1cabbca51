import anthropic
import openai
import pytest

from callgate.core.errors import UserError
from callgate.upstreams import open_upstream
from tests.support import wire
from tests.support.proxy import Proxy

TOOLS = wire.request("chat")["tools"]
SCRIPT = """
replies:
  - calls: [{tool: set_priority, arguments: {ticket: 7, priority: urgent}}]
  - calls: [{tool: set_priority, arguments: '{"ticket": 7, "priority": "high"}'}]
  - {text: Готово., reasoning: It worked.}
  - calls: [{tool: get_weather, arguments: {city: no}}]
  - text: The end.
"""


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    with Proxy(tmp_path_factory.mktemp("mock"), "mock", policy={"max_reasks": 0, "repair": False}) as proxy:
        yield proxy


def loop(url, prompts=("Go.",), result="fine", **settings):
    """The calls of each step, and each answer."""
    client, messages, steps = openai.OpenAI(base_url=url, api_key="k"), [], []
    for prompt in prompts:
        messages.append({"role": "user", "content": prompt})
        while True:
            assert len(steps) < 10
            message = (
                client.chat.completions.create(model="m", messages=messages, tools=TOOLS, **settings).choices[0].message
            )
            calls = message.tool_calls or []
            messages += [message, *({"role": "tool", "tool_call_id": call.id, "content": result} for call in calls)]
            steps.append([call.function.name for call in calls] or message.content)
            if not calls:
                break
    return steps


def test_it_calls_the_offered_tools_validly_and_then_answers(mock):
    called, answer = loop(mock.url)
    assert (called, answer[:5]) == (list(wire.TOOLS), "Done:")
    assert loop(mock.url, parallel_tool_calls=False)[:-1] == [[name] for name in wire.TOOLS]


def test_it_tries_a_failed_tool_once_more_and_then_says_so(mock):
    first, second, answer = loop(mock.url, result="Error: down")
    assert (first, "failed" in answer) == (second, True)


def test_it_holds_stateful_turns(mock):
    client = openai.OpenAI(base_url=mock.url, api_key="k")
    asked = wire.request("responses", conversation=client.conversations.create().id)
    with client.responses.stream(**asked) as stream:
        calls = stream.get_final_response().output
    results = [{"type": "function_call_output", "call_id": call.call_id, "output": "fine"} for call in calls]
    assert client.responses.create(**{**asked, "input": results}).output_text.startswith("Done:")

    claude = anthropic.Anthropic(base_url=mock.origin, api_key="k").beta.messages
    first = claude.create(**wire.request("messages"), thread={"type": "create"})
    results = [{"type": "tool_result", "tool_use_id": block.id, "content": "fine"} for block in first.content]
    thread = {"type": "continue", "previous_message_id": first.id}
    assert (
        "transfer" in claude.create(**wire.request("messages", tools={}, prompt=results), thread=thread).content[0].text
    )


def test_a_script_keeps_its_place_in_each_conversation_across_a_reask(serve, tmp_path):
    (tmp_path / "script.yaml").write_text(SCRIPT, encoding="utf-8-sig", newline="\r\n")
    proxy = serve(f"mock:{tmp_path / 'script.yaml'}")
    expected = [["set_priority"], "Готово.", ["get_weather"], "The end.", "The end."]
    assert loop(proxy.url, ["One.", "Two.", "Three."]) == loop(proxy.url, ["A.", "B.", "C."]) == expected


@pytest.mark.parametrize(
    ("target", "words"),
    [("mock:", "mock:FILE"), ("replay:", "replay:FILE"), ("mock:~/gone.yaml", "/home/me/gone.yaml")],
)
def test_a_file_that_is_not_named_or_not_there_is_explained(monkeypatch, target, words):
    monkeypatch.setenv("HOME", "/home/me")
    with pytest.raises(UserError, match=words):
        open_upstream(target)
