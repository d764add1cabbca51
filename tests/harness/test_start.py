"""`callgate.start` and the pytest fixture, as a project that tests its agent uses them."""

import asyncio
import os
import subprocess
import sys
import threading
from pathlib import Path

import anthropic
import openai
import psutil
import pytest

import callgate
from callgate.core.errors import UserError
from callgate.recording.store import open_store

SCHEMA = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}
ASK = {
    "model": "m",
    "messages": [{"role": "user", "content": "Refund card 4111-1111."}],
    "tools": [{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}],
}
THROTTLED = {"faults": ({"kind": "rate_limit", "retry_after_s": 0.01, "when": {"times": 1}},)}


def client(proxy, kind=openai.OpenAI):
    return kind(base_url=proxy.base_url, api_key="unused")


@pytest.fixture
def mock(tmp_path):
    def write(*arguments):
        replies = "".join(f"\n  - calls: [{{tool: refund, arguments: {each}}}]" for each in arguments)
        (tmp_path / "script.yaml").write_text(f"replies:{replies}")
        return f"mock:{tmp_path / 'script.yaml'}"

    return write


def test_calls_hold_what_the_agent_got_and_what_it_did_not(mock):
    with callgate.start(upstream=mock("'{\"amount'", "{amount: '40'}")) as proxy, client(proxy) as sdk:
        sdk.chat.completions.create(**ASK)
    assert [(one.tool, one.arguments, one.verdict, one.findings[0].code) for one in proxy.calls()] == [
        ("refund", '{"amount', "reasked", "malformed_arguments"),
        ("refund", {"amount": 40}, "repaired", "wrong_type"),
    ]


@pytest.mark.parametrize("mode", ["enforce", "observe"])
def test_an_exchange_is_seen_as_soon_as_it_is_answered(mode):
    with callgate.start("mock", {"mode": mode}) as proxy, client(proxy) as sdk:
        for number in range(1, 11):
            list(sdk.chat.completions.create(**ASK, stream=bool(number % 2)))
            assert len(proxy.calls()) == number


def test_it_serves_a_test_that_runs_its_own_event_loop():
    async def test():
        with callgate.start("mock", scenario=THROTTLED) as proxy:
            async with client(proxy, openai.AsyncOpenAI) as sdk:
                await sdk.chat.completions.create(**ASK)
            return [(one.kind, one.outcome, one.accepted) for one in proxy.faults()]

    assert asyncio.run(test()) == [("rate_limit", "retried", True)]


def test_env_points_an_sdk_at_it(monkeypatch):
    with callgate.start("mock", "strict") as proxy:
        for name, value in proxy.env.items():
            monkeypatch.setenv(name, value)
        with anthropic.Anthropic() as sdk:
            tools = [{"name": "refund", "input_schema": SCHEMA}]
            sdk.messages.create(model="m", max_tokens=9, messages=ASK["messages"], tools=tools)
        assert [one.tool for one in proxy.calls()] == ["refund"]


def test_a_provider_side_conversation_has_its_history_without_a_database():
    tools = [{"type": "function", "name": "refund", "parameters": SCHEMA}]
    with callgate.start("mock", {"tools": {"refund": {"max_calls": 2}}}) as proxy, client(proxy) as sdk:
        turn = {"model": "m", "tools": tools, "conversation": sdk.conversations.create().id}
        said = [{"role": "user", "content": "Refund it."}]
        for _ in range(2):
            call = sdk.responses.create(**turn, input=said).output[-1]
            said = [{"type": "function_call_output", "call_id": call.call_id, "output": "ok"}, said[-1]]
        with pytest.raises(openai.APIStatusError, match="this is call 3"):
            sdk.responses.create(**turn, input=said)


def test_it_records_to_a_database_and_leaves_nothing_running(tmp_path):
    (policy := tmp_path / "policy.yaml").write_text("tools: {refund: {sensitive: true}}")
    before = set(threading.enumerate()), set(psutil.Process().children())
    with callgate.start("mock", policy, db=tmp_path / "test.db") as proxy, client(proxy) as sdk:
        sdk.chat.completions.create(**ASK)
    assert set(threading.enumerate()) <= before[0]
    assert set(psutil.Process().children()) <= before[1]
    with open_store(str(tmp_path / "test.db")) as store:
        assert store.rows("select tool, verdict from calls") == [("refund", "allowed")]
    with pytest.raises(openai.APIConnectionError), client(proxy) as sdk:
        sdk.with_options(max_retries=0).chat.completions.create(**ASK)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"policy": {"tools": {"refund": {"sensitiv": True}}}}, r"^policy\['tools'\]\['refund'\].*sensitive"),
        ({"policy": {"redact": ["("]}}, r"^policy\['redact'\]\[0\]: .*not a regular expression"),
        ({"policy": {"redact": {1}}}, "^policy: .*set"),
        ({"scenario": {"faults": [{"kind": "tool_error", "status": 500}]}}, "means nothing to tool_error"),
        ({"scenario": "tool-eror"}, "tool-error"),
        ({"upstream": "mock:absent.yaml"}, "absent.yaml: cannot be read"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_thread(given, message):
    before = set(threading.enumerate())
    with pytest.raises(UserError, match=message), callgate.start(**{"upstream": "mock", **given}):
        pass
    assert set(threading.enumerate()) <= before


def test_a_failed_assertion_gets_the_conversation_less_what_is_redacted(mock):
    def test():
        with callgate.start(mock("{amount: 40}"), {"redact": [r"\d{4}-\d{4}"]}, THROTTLED) as proxy:
            with client(proxy) as sdk:
                sdk.chat.completions.create(**ASK)
            assert not proxy.calls()

    with pytest.raises(AssertionError) as caught:
        test()
    user, fault, error, call = caught.value.__notes__[0].splitlines()[2:]
    assert user.startswith("user       Refund card [redacted:")
    assert fault.startswith("fault      rate_limit -> retried, accepted")
    assert error == "error      429 rate_limit"
    assert call.replace(" ", "") == 'callrefund{"amount":40}->allowed'


PROJECT = """
import sys, threading, urllib.request

def test_nothing_is_imported_until_it_is_used():
    assert [name for name in sys.modules if name.startswith("callgate.")] == ["callgate.pytest_plugin"]

def test_that_fails(callgate_proxy):
    body = b'{"model": "m", "messages": [{"role": "user", "content": "Is anyone there?"}]}'
    urllib.request.urlopen(callgate_proxy(upstream="mock").base_url + "/chat/completions", body).close()
    assert False

def test_the_proxy_has_stopped():
    assert "callgate" not in [thread.name for thread in threading.enumerate()]
"""


def test_the_fixture_under_xdist(tmp_path):
    (tmp_path / "test_project.py").write_text(PROJECT)
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(Path(callgate.__file__).parents[1])}
    command = [sys.executable, "-m", "pytest", "-p", "callgate.pytest_plugin", "-p", "xdist.plugin", "-n", "1"]
    printed = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False).stdout
    assert "1 failed, 2 passed" in printed
    assert "user       Is anyone there?\nassistant  Hello." in printed
