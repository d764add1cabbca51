"""Turns whose history the provider holds: the guard still knows it, and leaves it whole."""

import json

import anthropic
import openai
import pytest

from tests.agents.provider.turns import Turn
from tests.agents.script import INVENTED, LOOK_UP, MISSPELT, OVERPAY, POLICY, PRIORITISE, REFUND, TOO_MUCH
from tests.agents.stateful import Conversation, PreviousResponse, Thread

KINDS = [PreviousResponse, Conversation, Thread]
DONE = Turn(text="All done.")


def calling(*calls):
    return [Turn((call,), reasoning=f"Next is {call[0]}.") for call in calls]


def assert_played_out(provider):
    assert (provider.refusals, provider.turns) == ([], [])


@pytest.mark.parametrize("kind", KINDS)
def test_schemas_and_results_of_earlier_turns_are_known(kind, stream, model, gate):
    provider = model(*calling(LOOK_UP, MISSPELT, REFUND), DONE)
    talk = kind(gate().origin, stream)
    assert [talk.step("Refund it."), talk.step(), talk.step(), talk.step()] == [[LOOK_UP], [PRIORITISE], [REFUND], []]
    assert_played_out(provider)


@pytest.mark.parametrize("kind", [PreviousResponse, Thread])
def test_the_id_that_the_client_holds_leads_to_the_accepted_attempt(kind, stream, model, gate):
    provider = model(*calling(INVENTED, LOOK_UP, INVENTED, INVENTED, PRIORITISE, REFUND), DONE)
    talk = kind(gate().origin, stream)
    assert [talk.step("Refund it."), talk.step(), talk.step(), talk.step()] == [[LOOK_UP], [PRIORITISE], [REFUND], []]
    assert_played_out(provider)


def test_a_conversation_blocks_a_mistake_and_does_not_reask(stream, model, gate):
    provider = model(*calling(INVENTED, PRIORITISE))
    talk = Conversation(gate().origin, stream)
    with pytest.raises(openai.APIError, match="urgent"):
        talk.step("Make it urgent.")
    assert talk.step("High, then.") == [PRIORITISE]
    assert_played_out(provider)


@pytest.mark.parametrize("kind", KINDS)
def test_the_next_turn_answers_a_call_that_a_message_replaced(kind, stream, model, gate):
    provider = model(*calling(LOOK_UP, OVERPAY, REFUND), DONE)
    talk = kind(gate("message").origin, stream)
    assert [talk.step("Refund 4000."), talk.step(), talk.step("40, then."), talk.step()] == [
        [LOOK_UP],
        [],
        [REFUND],
        [],
    ]
    assert_played_out(provider)
    assert json.dumps(provider.history).count("was not run") == 1


@pytest.mark.parametrize("kind", [PreviousResponse, Conversation])
def test_the_next_turn_is_accepted_after_an_error(kind, stream, model, gate):
    provider = model(*calling(LOOK_UP, OVERPAY, REFUND), DONE)
    talk = kind(gate().origin, stream)
    talk.step("Refund 4000.")
    with pytest.raises(openai.APIError, match=TOO_MUCH):
        talk.step()
    assert [talk.step("40, then."), talk.step()] == [[REFUND], []]
    assert_played_out(provider)


def test_an_error_uses_up_a_thread(stream, model, gate):
    """A known limit. The SDK's tool runner answers this refusal by sending its history in a new thread."""
    model(*calling(LOOK_UP, OVERPAY, REFUND))
    talk = Thread(gate().origin, stream)
    talk.step("Refund 4000.")
    with pytest.raises(anthropic.APIError, match=TOO_MUCH):
        talk.step()
    with pytest.raises(anthropic.BadRequestError, match="thread_already_continued"):
        talk.step("40, then.")


def test_a_restart_forgets_nothing(model, shared_upstream, serve):
    """All kinds share the restarts, which are slow. Before the first comes a re-ask, before the second a block."""
    policy = {**POLICY, "on_block": "message"}
    talks = [kind(None, stream) for kind in KINDS for stream in (False, True)]
    provider = model()
    for prompt, scripted, expected in [
        ("Refund 4000.", [INVENTED, LOOK_UP], [[LOOK_UP]]),
        (None, [MISSPELT, OVERPAY], [[PRIORITISE], []]),
        ("40, then.", [REFUND], [[REFUND]]),
    ]:
        proxy = serve(shared_upstream.url, policy=policy)
        for talk in talks:
            talk.origin = proxy.origin
            provider.turns += calling(
                *(call for call in scripted if call != INVENTED or type(talk) is not Conversation)
            )
            assert [talk.step(prompt) for _ in expected] == expected, (type(talk), talk.stream)
        assert proxy.stop() == 0
    assert_played_out(provider)
