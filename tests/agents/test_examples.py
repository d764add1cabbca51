"""Every example agent, through `callgate serve`, before a provider that refuses a broken history."""

import os
import runpy
import sys
from unittest import mock

import pytest

from tests.agents.clients import CLIENTS, EXAMPLES
from tests.agents.provider.turns import Turn
from tests.agents.script import INVENTED, LOOK_UP, MISSPELT, OVERPAY, PRIORITISE, REFUND, TOO_MUCH
from tests.support.proxy import Proxy

DONE = Turn(text="All done.")
LEAD_INS = ["nothing", "text", "reasoning", "reasoning and text"]


@pytest.fixture(params=CLIENTS, ids=str)
def client(request):
    request.param.check_installed()
    return request.param


@pytest.fixture
def turn(client):
    """`turn(lead_in, *calls)` has text or reasoning before its calls."""

    def make(lead_in, *calls):
        reasons = "reasoning" in lead_in and client.returns_reasoning
        return Turn(calls, "One moment." * ("text" in lead_in), f"Next is {calls[0][0]}." * reasons)

    return make


@pytest.fixture(scope="module")
def before_mock(tmp_path_factory):
    with Proxy(tmp_path_factory.mktemp("mock"), "mock") as proxy:
        yield proxy


def assert_played_out(provider, outcome, status=0):
    assert provider.refusals == []
    assert outcome.status == status, outcome.err
    assert provider.turns == []
    assert DONE.text in outcome.out


def test_with_no_base_url_the_examples_stay_on_loopback():
    with mock.patch.dict(os.environ, {"OPENAI_BASE_URL": ""}, clear=True), mock.patch.object(sys, "argv", ["agent"]):
        runpy.run_path(str(EXAMPLES / "helpdesk.py"))["set_up"]("chat")
        for name in ("OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT", "ANTHROPIC_BASE_URL"):
            assert os.environ[name].startswith("http://127.0.0.1:8440")


def test_it_runs_against_the_mock(client, stream, before_mock):
    outcome = client.run(before_mock.origin, stream)
    assert outcome.status == 0, outcome.err
    assert sorted(name for name, _ in outcome.ran) == ["get_order", "refund_order", "set_priority"]
    assert "mock model" in outcome.out


def test_the_provider_takes_its_history_without_a_proxy(client, stream, model, shared_upstream, turn):
    """The control: a refusal in the tests below is then the proxy's doing."""
    provider = model(turn("reasoning", LOOK_UP), turn("reasoning and text", PRIORITISE), DONE, DONE)
    assert_played_out(provider, client.run(shared_upstream.origin, stream, "Look it up.", "Thanks."))


def test_valid_calls_run(client, stream, model, gate, turn):
    provider = model(turn("reasoning and text", LOOK_UP, PRIORITISE), DONE)
    outcome = client.run(gate().origin, stream)
    assert_played_out(provider, outcome)
    assert sorted(outcome.ran) == [LOOK_UP, PRIORITISE]


def test_a_rule_sees_the_result_of_an_earlier_call(client, stream, model, gate, turn):
    provider = model(turn("reasoning", LOOK_UP), turn("reasoning", REFUND), DONE)
    outcome = client.run(gate().origin, stream)
    assert_played_out(provider, outcome)
    assert outcome.ran == [LOOK_UP, REFUND]


def test_a_misspelt_call_is_repaired(client, stream, model, gate, turn):
    provider = model(turn("reasoning", MISSPELT), DONE)
    outcome = client.run(gate().origin, stream)
    assert_played_out(provider, outcome)
    assert outcome.ran == [PRIORITISE]


@pytest.mark.parametrize("lead_in", LEAD_INS)
def test_a_bad_call_is_put_right_unseen(client, stream, lead_in, model, gate, turn):
    """Once in the first turn and once in a later one, when a provider may hold the history."""
    provider = model(*(turn(lead_in, call) for call in (INVENTED, LOOK_UP, INVENTED, PRIORITISE)), DONE)
    reasks = gate().metric("reasks_total")
    outcome = client.run(gate().origin, stream)
    assert_played_out(provider, outcome)
    assert outcome.ran == [LOOK_UP, PRIORITISE]
    assert "urgent" not in outcome.out + outcome.err
    assert gate().metric("reasks_total") == reasks + 2


@pytest.mark.parametrize("lead_in", ["nothing", "reasoning"])
def test_a_reask_may_end_in_prose(client, stream, lead_in, model, gate, turn):
    prose = Turn(text="There is no such priority.", reasoning=turn(lead_in, INVENTED).reasoning)
    provider = model(turn(lead_in, INVENTED), prose, DONE)
    outcome = client.run(gate().origin, stream, "Make it urgent.", "Never mind.")
    assert_played_out(provider, outcome)
    assert outcome.ran == []
    assert prose.text in outcome.out


@pytest.mark.parametrize("on_block", ["error", "message"])
@pytest.mark.parametrize("lead_in", ["nothing", "reasoning", "reasoning and text"])
def test_a_blocked_call_never_runs_and_the_conversation_goes_on(client, stream, lead_in, on_block, model, gate, turn):
    provider = model(turn(lead_in, LOOK_UP), turn(lead_in, OVERPAY, INVENTED), turn(lead_in, PRIORITISE), DONE)
    outcome = client.run(gate(on_block).origin, stream, "Refund 4000 euros.", "Then make it high priority.")
    if client.package == "anthropic" and on_block == "error":
        # The blocked reply used up the thread. The SDK knows this refusal, and sends its history in a new thread.
        provider.refusals = [said for said in provider.refusals if said != "the thread was already continued"]
    assert_played_out(provider, outcome, status=int(on_block == "error"))
    assert outcome.ran == [LOOK_UP, PRIORITISE]
    assert TOO_MUCH in (outcome.err if on_block == "error" else outcome.out)
