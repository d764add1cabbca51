import json
import random

import pytest
from msgspec import Raw

from callgate.core.calls import Call, Result, Tool
from callgate.core.history import EntryReader, History, Message
from callgate.core.replies import Reply
from callgate.core.requests import Request, ToolChoice
from callgate.core.verdicts import DELIVERED, Finding
from callgate.guard.history import new_results
from callgate.guard.judge import judge
from callgate.guard.loading import load_policy

GOOD = ("set_priority", {"ticket": 7, "priority": "high"})
BAD = ("set_priority", {"ticket": 7, "priority": "urgent"})
PAY = ("pay", {"to": "A-1", "amount": 5})
SENSITIVE = {"tools": {"pay": {"sensitive": True}}}
APPROVED = {"tools": {"pay": {"approver": {"url": "http://127.0.0.1:9/a"}}}}


def verdicts(judgement):
    return [ruling.verdict for ruling in judgement.rulings]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (GOOD, "allowed"),
        (BAD, "reasked invalid_enum"),
        (("set_priority", {"ticket": 7}), "reasked missing_argument"),
        (("set_priority", {**GOOD[1], "note": "x"}), "flagged undeclared_argument"),
        (("close", {}), "reasked unknown_tool"),
        (("look_up", ""), "allowed"),
        (("look_up", "null"), "allowed"),
        *[
            (("look_up", text), "reasked malformed_arguments")
            for text in ('{"a":1,"a":2}', '{"a":NaN}', '{"a":1e999}', "{}{}", "[]", '{"a":"x', "[" * 5000, "0")
        ],
    ],
)
def test_the_default_policy(guard, call, expected):
    assert guard.rule({}, *call) == expected


def test_a_reply_is_all_or_nothing_but_for_what_the_provider_has_run(guard):
    hosted = guard.call("web_search", kind="hosted")
    judgement = guard.judge({}, GOOD, BAD, hosted)
    assert (judgement.action, verdicts(judgement)) == ("reask", ["withheld", "reasked", "unchecked"])
    assert verdicts(judgement.blocked()) == ["withheld", "blocked", "unchecked"]
    assert verdicts(guard.judge({}, GOOD, hosted).withheld()) == ["withheld", "unchecked"]


@pytest.mark.parametrize(
    ("policy", "options"),
    [
        ({"max_reasks": 0}, {}),
        ({}, {"may_reask": False}),
        ({}, {"reaskable": False}),
        ({"tools": {"*": {"reask": False}}}, {}),
    ],
)
def test_a_mistake_blocks_where_it_cannot_be_reasked(guard, policy, options):
    assert guard.rule(policy, *BAD, **options) == "blocked invalid_enum"


def test_a_refusal_decides_the_reply_and_leads_its_error(guard):
    judgement = guard.judge({"tools": {"PAY": {"deny": True}}}, BAD, PAY)
    problem = judgement.block_error()
    assert (judgement.action, verdicts(judgement)) == ("block", ["blocked", "blocked"])
    assert (problem.status, problem.code, problem.retry) == (422, "tool_denied", False)
    assert problem.message == "pay: the policy denies this tool (and 1 more)"


def test_the_error_names_the_argument_the_value_and_what_is_allowed(guard):
    message = guard.judge({}, BAD).block_error().message
    assert message == 'set_priority: /priority is "urgent"; allowed: "low", "medium", "high"'


def test_the_error_is_bounded_however_much_is_wrong(guard):
    calls = [("set_priority", {"ticket": "я" * 999, "priority": "x" * 999})] * 300 + [("n" * 9999, {})]
    problem = guard.judge({}, *calls).block_error()
    assert 0 < len(problem.findings) <= 20
    assert sum(len(tool + each.message + each.path) for tool, each in problem.findings) < 10_000


def test_notes_answer_every_call_and_quote_what_could_not_be_parsed(guard):
    unharmed, wrong, unparsed = guard.judge({}, GOOD, BAD, ("look_up", "{city: Oslo}")).notes()
    assert "not run" in unharmed
    assert '"urgent"' in wrong
    assert '"medium"' in wrong
    assert "{city: Oslo}" in unparsed


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (PAY, "allowed"),
        (("pay", {"amount": "5"}), "blocked wrong_type"),
        (("pay", {"force": True}), "blocked undeclared_argument"),
        (("functions.pay", {}), "blocked unknown_tool"),
        (("Pay", {}), "blocked unknown_tool"),
    ],
)
def test_a_sensitive_tool_fails_closed(guard, call, expected):
    assert guard.rule(SENSITIVE, *call) == expected


def test_reask_on_a_sensitive_tool_allows_a_reask_and_still_no_repair(guard):
    policy = {"tools": {"p*": {"sensitive": True}, "pay": {"reask": True}}}
    assert guard.rule(policy, "pay", {"amount": "5"}) == "reasked wrong_type"


@pytest.mark.parametrize("entry", ["bank.pay", "bank.*", "pay"])
@pytest.mark.parametrize(("name", "namespace"), [("pay", "bank"), ("pay", ""), ("functions.pay", "")])
def test_no_spelling_of_a_name_escapes_its_entry(guard, entry, name, namespace):
    tools = {"bank.pay": Tool("pay", namespace="bank")}
    call = guard.call(name, namespace=namespace)
    assert guard.rule({"tools": {entry: {"deny": True}}}, call, tools=tools) == "blocked tool_denied"


def test_unlisted_tools_can_be_denied(guard):
    policy = "unlisted_tools: block\ntools:\n  pay:\n"
    assert (guard.rule(policy, *PAY), guard.rule(policy, *GOOD)) == ("allowed", "blocked tool_denied")


def test_a_registered_schema_adds_constraints_and_declares_nothing(guard):
    policy = {"undeclared_arguments": "block", "tools": {"pay": {"schema": {"properties": {"amount": {"maximum": 5}}}}}}
    assert guard.rule(policy, *PAY) == "allowed"
    assert guard.rule(policy, "pay", {"amount": "6"}) == "reasked constraint_violated wrong_type"


def test_a_cut_off_call_is_blocked_even_if_it_parses(guard):
    assert guard.rule({}, guard.call(*GOOD, truncated=True)) == "blocked truncated_call"


def test_tool_choice(guard):
    only_pay = ToolChoice(True, frozenset({"pay"}))
    assert guard.rule({}, *PAY, tool_choice=only_pay) == "allowed"
    assert guard.rule({}, *GOOD, tool_choice=only_pay) == "reasked tool_choice_violated"
    silent = guard.judge({}, text="No.", tool_choice=only_pay)
    assert (silent.action, [finding.code for finding in silent.findings]) == ("deliver", ["missing_call"])


@pytest.mark.parametrize(
    "doubtful",
    [{"schemas": {"pay": {"properties": {"to": {"$ref": "#/gone"}}}}}, {"schemas": {}, "tools_known": False}],
)
def test_doubt_stops_only_a_protected_tool(guard, doubtful):
    assert guard.rule({}, "pay", {"to": "A"}, **doubtful) == "unchecked cannot_check"
    assert guard.rule(APPROVED, "pay", {"to": "A"}, **doubtful) == "blocked cannot_check"


def test_doubt_cancels_no_other_finding(guard):
    schemas = {"pay": {"properties": {"to": {"$ref": "#/gone"}, "amount": {"maximum": 1}}}}
    assert guard.rule({}, *PAY, schemas=schemas) == "reasked constraint_violated cannot_check"


def test_arguments_past_the_limit_are_doubt(guard):
    huge = '{"to":[' + "1," * 600_000 + "1]}"
    assert guard.rule({}, "pay", huge) == "unchecked cannot_check"
    assert guard.rule({}, "pay", {"to": '1,"' * 600_000, "amount": []}) == "reasked wrong_type"
    assert guard.rule(SENSITIVE, "pay", huge) == "blocked cannot_check"


def test_an_error_inside_a_check_is_doubt(guard):
    def broken(entry):
        raise OSError

    request = Request(tools={"pay": Tool("pay")}, history=History([Raw(b"{}")], EntryReader(broken)))
    for policy, verdict in (({}, "unchecked"), (SENSITIVE, "blocked")):
        judgement = judge(guard.policy(policy), request, Reply(calls=(guard.call(*PAY),)), now=0, may_reask=True)
        assert (verdicts(judgement), judgement.rulings[0].findings[0].code) == ([verdict], "cannot_check")


def test_an_unknown_kind_of_item_stops_only_a_restrictive_policy(guard):
    call = guard.call("teleport", kind="unknown")
    assert (guard.rule({}, call), guard.rule(SENSITIVE, call)) == ("unchecked cannot_check", "blocked cannot_check")


def test_observing_changes_nothing_and_finds_what_enforcing_would(guard):
    policy = {
        "mode": "observe",
        "tools": {"pay": {**APPROVED["tools"]["pay"], "rules": [{"require": "args.amount < 5"}]}},
    }
    judgement = guard.judge(policy, GOOD, BAD, ("pay", {"amount": "9"}))
    assert (judgement.action, judgement.approvals) == ("deliver", ())
    assert verdicts(judgement) == ["allowed", "flagged", "flagged"]
    assert [(each.code, each.enforced) for each in judgement.rulings[2].findings] == [
        ("rule_violated", False),
        ("wrong_type", False),
    ]
    assert judgement.rulings[2].repaired is None


def test_an_observed_entry_neither_stops_a_call_nor_weakens_other_checks(guard):
    policy = {"tools": {"*": {"mode": "observe", "deny": True, "sensitive": True}}}
    assert guard.rule(policy, *GOOD) == "flagged tool_denied"
    assert guard.rule(policy, *BAD) == "reasked invalid_enum tool_denied"
    assert not guard.policy(policy).restrictive


def test_the_approver_is_asked_last_and_its_refusal_blocks_the_reply(guard):
    assert guard.judge(APPROVED, BAD, PAY).approvals == ()
    judgement = guard.judge(APPROVED, GOOD, ("functions.pay", PAY[1]))
    assert [(index, approver.timeout_s) for index, approver in judgement.approvals] == [(1, 60)]
    refused = judgement.refused(1, Finding("approval_refused", "", "no"))
    assert (refused.action, verdicts(refused)) == ("block", ["withheld", "blocked"])
    assert [finding.code for _, finding in refused.block_error().findings] == ["approval_refused"]


@pytest.mark.parametrize("policy", [{}, {"tools": {"pay": {"rules": [{"require": "args.amount < 9"}]}}}])
def test_a_policy_without_history_checks_reads_only_the_last_turn(guard, policy):
    plain = guard.request(["Hello", *[("look_up", {}, "fine")] * 50])
    touched = []
    reader = EntryReader(lambda entry: touched.append(int(bytes(entry))) or plain.history[touched[-1]])
    history = History([Raw(b"%d" % at) for at in range(len(plain.history))], reader)
    request, loaded = Request(tools=plain.tools, history=history), guard.policy(policy)
    assert judge(loaded, request, Reply(calls=(guard.call(*PAY),)), now=0, may_reask=True).action == "deliver"
    assert len(new_results(loaded, request)) == 1
    assert touched == [100, 99]


def test_outcomes_pair_the_newest_results_with_their_tools(guard):
    calls = (Call("1", "pay", "{}"), Call("1", "verify", "{}"))
    results = (Result("1", "Error: no"), Result("1", '{"v": true}'), Result("lost", "fine"))
    request = guard.request(
        [("look_up", {}, "old"), Message("assistant", calls=calls), Message("tool", results=results)]
    )
    outcomes = new_results(guard.policy({"tools": {"verify": {"succeeds_if": "result.v"}}}), request)
    assert [(each.tool, each.failed) for each in outcomes] == [("pay", True), ("verify", False), ("", False)]


def test_whatever_a_model_writes_a_delivered_call_is_valid(guard):
    rng = random.Random(1)
    pieces = ["7", '"7"', '"HIGH"', '"low"', "null", '"\\ud800"', "[]", "1e400", '"7.5"', "true", '"', "7.0"]
    request, policy = guard.request(), load_policy()
    delivered = 0
    for _ in range(1500):
        text = f'{{"ticket": {rng.choice(pieces)}, "priority": {rng.choice(pieces)}}}'
        call = guard.call("set_priority", json.dumps(text) if rng.random() < 0.2 else text)
        judgement = judge(policy, request, Reply(calls=(call,)), now=0, may_reask=True)
        (judgement.block_error().message + judgement.notes()[0]).encode()
        if judgement.rulings[0].verdict in DELIVERED:
            delivered += 1
            assert json.loads(judgement.rulings[0].final.arguments) in [
                {"ticket": 7, "priority": each} for each in ("low", "high")
            ]
    assert delivered > 20
