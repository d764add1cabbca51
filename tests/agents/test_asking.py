"""The example agents and the SDKs' stateful turns, when callgate asks the user."""

import pytest

from tests.agents.clients import CLIENTS
from tests.agents.provider.turns import Turn
from tests.agents.script import LOOK_UP, OVERPAY
from tests.agents.stateful import Conversation, PreviousResponse, Thread
from tests.support.proxy import Proxy

SMALL = {"require": "args.amount <= 200", "otherwise": "ask_user", "message": "The refund is above 200."}
POLICY = {"tools": {"refund_order": {"sensitive": True, "after": ["get_order"], "rules": [SMALL]}}}
DONE = Turn(text="All done.")


@pytest.fixture(scope="module")
def asking(shared_upstream, tmp_path_factory):
    with Proxy(tmp_path_factory.mktemp("asking"), shared_upstream.url, policy=POLICY) as proxy:
        yield proxy


@pytest.mark.parametrize("client", CLIENTS, ids=str)
@pytest.mark.parametrize("text", ["", "One moment."])
def test_the_call_runs_once_and_only_after_the_yes(client, stream, text, model, asking):
    client.check_installed()
    refund = Turn((OVERPAY,), text, "Next is the refund." * client.returns_reasoning)
    provider = model(Turn((LOOK_UP,)), refund, refund, refund, DONE)
    outcome = client.run(asking.origin, stream, "Refund 4000 euros.", "yes", "no")
    assert (provider.refusals, provider.turns, outcome.status) == ([], [], 0), outcome.err
    assert outcome.ran == [LOOK_UP, OVERPAY]
    assert all("Why I ask: The refund is above 200." in part for part in outcome.out.split("ran refund_order"))


def test_a_yes_in_a_stateful_turn_holds_across_a_restart(model, shared_upstream, serve):
    talks = [kind(None, stream) for kind in (PreviousResponse, Conversation, Thread) for stream in (False, True)]
    provider = model()
    for prompt, scripted, expected in [
        ("Refund 4000.", [LOOK_UP, OVERPAY], [[LOOK_UP], []]),
        ("yes", [OVERPAY, OVERPAY], [[OVERPAY], []]),
    ]:
        proxy = serve(shared_upstream.url, policy=POLICY)
        for talk in talks:
            talk.origin = proxy.origin
            provider.turns += [Turn((call,), "One moment.", "Hm.") for call in scripted]
            assert [talk.step(prompt), talk.step()] == expected, (type(talk), talk.stream)
        assert proxy.stop() == 0
    assert (provider.refusals, provider.turns) == ([], [])
