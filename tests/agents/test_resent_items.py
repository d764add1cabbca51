"""A client that resends Responses items as Codex does: it keeps each finished item, even if the reply then fails."""

from contextlib import suppress

import openai
import pytest

from tests.agents.provider.turns import Turn
from tests.agents.script import INVENTED, LOOK_UP, OVERPAY
from tests.agents.stateful import RESPONSES_TOOLS


def finished_items(client, history):
    items = []
    with suppress(openai.APIError):
        for event in client.responses.create(model="m", tools=RESPONSES_TOOLS, input=history, stream=True):
            if event.type == "response.output_item.done":
                items.append(event.item.to_dict())
    return items


@pytest.mark.parametrize("by_reference", [False, True], ids=["whole", "by reference"])
@pytest.mark.parametrize("text", ["", "One moment."])
@pytest.mark.parametrize(
    ("on_block", "attempts"),
    [
        ("error", [(OVERPAY,)]),
        ("message", [(OVERPAY,)]),
        ("message", [(INVENTED,), (OVERPAY,)]),
        ("error", [(INVENTED,), (LOOK_UP,)]),
        ("error", [(INVENTED,), ()]),
    ],
    ids=["error", "message", "re-ask, then message", "re-ask", "re-ask in prose"],
)
def test_the_provider_takes_back_what_the_client_was_given(on_block, attempts, text, by_reference, model, gate):
    turns = (Turn(calls, text if calls else "I cannot.", "Hm.") for calls in attempts)
    provider = model(*turns, Turn(text="All done."))
    history = [{"role": "user", "content": "See to it."}]
    with openai.OpenAI(base_url=gate(on_block).url, api_key="placeholder") as client:
        items = finished_items(client, history)
        assert items[0]["type"] == "reasoning"
        for item in items:
            if item["type"] == "function_call":
                history += [item, {"type": "function_call_output", "call_id": item["call_id"], "output": "ok"}]
            else:
                history.append({"type": "item_reference", "id": item["id"]} if by_reference else item)
        reply = client.responses.create(model="m", input=[*history, {"role": "user", "content": "Go on."}])
    assert (provider.refusals, reply.output_text) == ([], "All done.")
