import re

import pytest

from callgate.core.replies import Reply
from callgate.core.requests import ToolChoice
from callgate.guard.judge import judge

EXTRACT = {"leaked_calls": "extract"}
LEAK = '<tool_call>{"name": "pay", "arguments": {"amount": 5}}</tool_call>'


def test_extracted_calls_are_judged_after_the_structured_ones(guard):
    judgement = guard.judge(EXTRACT, ("look_up", {}), text="Paying. " + LEAK + LEAK.replace("5", '"6"'))
    assert (judgement.text, [each.verdict for each in judgement.rulings]) == (
        "Paying.",
        ["allowed", "allowed", "repaired"],
    )
    ids = {ruling.call.id for ruling in judgement.rulings if ruling.call.slot is None}
    assert len(ids) == 2
    assert all(re.fullmatch("[a-zA-Z0-9]{9}", each) for each in ids)


@pytest.mark.parametrize("amount", [5, 5.0])
def test_markup_that_repeats_a_structured_call_does_not_run_it_twice(guard, amount):
    judgement = guard.judge(EXTRACT, ("pay", {"amount": amount}), text=LEAK)
    assert (judgement.text, len(judgement.rulings)) == ("", 1)


@pytest.mark.parametrize(
    ("policy", "options"),
    [
        ({}, {}),
        ({**EXTRACT, "mode": "observe"}, {}),
        ({**EXTRACT, "tools": {"pay": {"sensitive": True}}}, {}),
        ({**EXTRACT, "tools": {"pay": {"max_calls": 5}}}, {}),
        ({**EXTRACT, "unlisted_tools": "block"}, {}),
        (EXTRACT, {"tool_choice": ToolChoice(allowed=frozenset())}),
        (EXTRACT, {"text": LEAK + '<tool_call>{"name": "pa'}),
    ],
)
def test_otherwise_markup_is_only_advice(guard, policy, options):
    judgement = guard.judge(policy, **{"text": LEAK, **options})
    assert (judgement.action, judgement.rulings, judgement.text) == ("deliver", (), None)
    assert [finding.code for finding in judgement.findings] == ["leaked_call"]


def test_markup_means_nothing_where_no_tools_were_offered(guard):
    assert guard.judge(EXTRACT, text=LEAK, schemas={}).findings == ()


def test_markup_in_reasoning_is_a_finding_only_if_the_reply_is_otherwise_empty(guard):
    def judged(**fields):
        reply = Reply(reasoning=f"I should pay. {LEAK}", **fields)
        return judge(guard.policy(EXTRACT), guard.request(), reply, now=0, may_reask=True)

    empty = judged(text="\n")
    assert (empty.action, empty.rulings) == ("deliver", ())
    assert [each.message for each in empty.findings] == ["the reasoning holds hermes markup for a call to pay"]
    assert judged(text="Shall I pay?").findings == judged(calls=(guard.call("pay"),)).findings == ()
