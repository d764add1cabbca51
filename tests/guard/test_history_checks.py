import pytest

from callgate.core.calls import Call, Result
from callgate.core.history import Message

PAY = ("pay", {"to": "A-1", "amount": 5})
FAILED = (*PAY, "Error: the bank is down")
FINE = ("look_up", {}, "fine")


def on_pay(**entry):
    return {"tools": {"pay": entry}}


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ([FAILED] * 2, "allowed"),
        ([FAILED] * 3, "reasked repeated_failure"),
        ([FAILED, FAILED, ("pay", '{"amount":5.0,"to":"\\u0041-1"}', "Error: no")], "reasked repeated_failure"),
        ([FAILED, ("look_up", {}, "Error: no")] * 3, "reasked repeated_failure"),
        ([FAILED, FAILED, ("pay", {"to": "B"}, "Error: no")], "allowed"),
        ([FAILED, FAILED, FINE, FAILED], "allowed"),
        ([FAILED, FAILED, "Try again.", FAILED], "allowed"),
    ],
)
def test_repeated_failure(guard, history, expected):
    assert guard.rule({}, *PAY, history=history) == expected


def test_failure_patterns_and_the_limit_are_the_policys(guard):
    history = [(*PAY, "card declined")]
    policy = {"max_failed_repeats": 1, "failure_patterns": ["declined"]}
    assert guard.rule(policy, *PAY, history=history) == "reasked repeated_failure"
    assert guard.rule({**policy, "max_failed_repeats": 0}, *PAY, history=history) == "allowed"


LATE = [
    Message("assistant", calls=(Call("p", "pay", "{}"),)),
    "Well?",
    Message("tool", results=(Result("p", "", True),)),
]


@pytest.mark.parametrize(
    ("history", "halted"),
    [
        ([FAILED], True),
        ([FAILED, FINE], True),
        ([("verify", {}, {"error": "no"})], True),
        ([FAILED, Message("system", "Go on."), Message("tool", "Go on.")], True),
        (LATE, True),
        ([FAILED, "Try again."], False),
        ([(*PAY, "sent"), ("look_up", {}, "Error: no")], False),
    ],
)
def test_the_halt_holds_until_the_user_speaks(guard, history, halted):
    policy = {"tools": {"pay": {"sensitive": True, "reask": True}, "verify": {"sensitive": True}}}
    assert guard.rule(policy, *PAY, history=history) == ("blocked halted_after_failure" if halted else "allowed")
    assert guard.rule(policy, "look_up", {}, history=history) == "allowed"


@pytest.mark.parametrize(
    ("result", "passes"), [({"verified": True}, True), ({"verified": False}, False), ({}, False), ("yes", False)]
)
def test_a_prerequisite_must_meet_its_test(guard, result, passes):
    policy = {"tools": {"pay": {"after": ["VERIF*"]}, "verify": {"succeeds_if": "result.verified"}}}
    expected = "allowed" if passes else "reasked missing_prerequisite"
    assert guard.rule(policy, *PAY, history=[("verify", {}, result), FINE]) == expected


def test_a_prerequisite_needs_its_own_result(guard):
    policy = on_pay(after=["verify"])
    assert guard.judge(policy, ("verify", {}), PAY).action == "reask"
    unanswered = Message("assistant", calls=(guard.call("verify"),))
    assert guard.rule(policy, *PAY, history=[unanswered, FINE]) == "reasked missing_prerequisite"


def test_max_calls_counts_the_entrys_failures_and_this_replys_calls_in_each_choice(guard):
    policy = {"tools": {"[pv]*": {"max_calls": 2}}}
    history = [("verify", {}, "Error: no"), FINE, "Go on."]
    assert [each.verdict for each in guard.judge(policy, PAY, PAY, history=history).rulings] == ["withheld", "blocked"]
    assert guard.judge(policy, PAY, guard.call(*PAY, choice=1), history=history).action == "deliver"


@pytest.mark.parametrize(
    "entry",
    [
        {"sensitive": True},
        {"after": ["verify"]},
        {"max_calls": 9},
        {"grounded": ["to"]},
        {"from_user": ["to"]},
        {"rules": [{"require": "size(results.pay) == 0"}]},
        {"rules": [{"require": "size(user_messages) < 9"}]},
    ],
)
def test_an_unknown_history_is_doubt_for_a_check_that_needs_it(guard, entry):
    assert guard.rule(on_pay(**entry), *PAY, history=["Pay."], history_known=False) == "blocked cannot_check"


def test_an_unknown_history_does_not_matter_to_other_checks(guard):
    policy = on_pay(grounded=["to"], rules=[{"require": "args.amount == 5.0"}])
    assert guard.rule(policy, *PAY, history=["Pay A-1."], history_known=False) == "allowed"


ORDERS = [("look_up", {}, {"id": "A-1", "total": 4.5}), ("look_up", {}, "Error: no"), ("verify", {}, "plain"), "Yes"]


@pytest.mark.parametrize(
    ("require", "passes"),
    [
        ("args.amount <= 5.5 && args.amount * 1.5 == 7.5 && args.amount - 0.5 > 4", True),
        ("results.look_up.exists(o, o.id == args.to && args.amount <= o.total)", False),
        ("size(results.look_up) == 1 && results.pay == [] && results.verify == ['plain']", True),
        ("results['*'][0] == 'plain' && size(results['*']) == 2", True),
        ("results[tool] == [] && 'verify' in results", True),
        ("[args.amount, results.look_up[0].total].sum() == 9.5", True),
        ("now - time('2027-03-05') == duration('9h') && now == time('2027-03-05T12:00:00+03:00')", True),
        ("[args.amount].sum() == 5 && size(args.to) * 2.0 != 7 && args.amount in [5.0]", True),
        ("user_messages[0].lowerAscii() == 'yes'", True),
        ("args.?note.orValue('') == '' && cel.bind(x, 2, x > 1)", True),
        ("args.note == ''", False),
        ("args.to > 5", False),
        ("args.to", False),
        ("time(args.to) < now", False),
        ("[args.to].sum() < 1", False),
        ("args.amount / 0.0 > 1", False),
    ],
)
def test_a_rule_passes_only_if_it_is_true(guard, require, passes):
    expected = "allowed" if passes else "blocked rule_violated"
    assert guard.rule(on_pay(rules=[{"require": require}]), *PAY, history=ORDERS) == expected


@pytest.mark.parametrize("arguments", [{"to": "ok\0evil"}, {"to": "\ud800evil"}, {"to": "ok", "amount": 10**30}])
def test_a_rule_sees_the_whole_of_an_odd_value(guard, arguments):
    policy = on_pay(rules=[{"require": "args.to.endsWith('evil') || args.amount > 1e29"}])
    assert guard.rule(policy, "pay", arguments) == "allowed"


def test_a_rule_gives_its_id_and_message_and_may_be_only_observed(guard):
    rules = [
        {"id": "trial", "require": "false", "mode": "observe"},
        {"require": "args.amount < 5", "message": "Too much."},
    ]
    (ruling,) = guard.judge(on_pay(rules=rules), PAY).rulings
    assert [(each.rule, each.enforced) for each in ruling.findings] == [("pay#2", True), ("trial", False)]
    assert ruling.findings[0].message == "Too much."
    assert guard.rule(on_pay(rules=rules), "pay", {"amount": 1}) == "flagged rule_violated"


def test_a_result_as_python_prints_it_is_parsed(guard):
    policy = {"tools": {"pay": {"after": ["verify"]}, "verify": {"succeeds_if": "result.verified == true"}}}
    assert guard.rule(policy, *PAY, history=[("verify", {}, str({"verified": True}))]) == "allowed"


def test_a_rule_sees_the_arguments_of_successful_calls_and_of_this_replys(guard):
    policy = on_pay(rules=[{"require": "calls.pay.map(c, c.amount).sum() + args.amount <= 10"}])
    paid = (*PAY, "Done.")
    assert guard.rule(policy, *PAY, history=[paid, FAILED, FINE]) == "allowed"
    assert guard.rule(policy, *PAY, history=[paid, paid]) == "blocked rule_violated"
    assert [each.verdict for each in guard.judge(policy, PAY, PAY, history=[paid]).rulings] == ["withheld", "blocked"]
    assert guard.judge(policy, PAY, guard.call(*PAY, choice=1), history=[paid]).action == "deliver"


@pytest.mark.parametrize(
    ("entry", "result", "expected"),
    [
        ({"sensitive": True}, "Error: timed out", "blocked cannot_check"),
        ({"sensitive": True}, "Done.", "allowed"),
        ({"max_calls": 1}, "Done.", "blocked cannot_check"),
        ({"max_calls": 2}, "Done.", "allowed"),
        ({"rules": [{"require": "calls.pay == []"}]}, "Done.", "blocked cannot_check"),
    ],
)
def test_a_result_without_its_call_may_be_any_tools(guard, entry, result, expected):
    history = ["Pay.", Message("assistant"), Message("tool", results=(Result("by-reference", result),))]
    assert guard.rule(on_pay(**entry), *PAY, history=history) == expected


def test_an_unusable_schema_does_not_hide_a_broken_rule(guard):
    verdict = guard.rule(on_pay(rules=[{"require": "false"}]), *PAY, schemas={"pay": {"$ref": "#/gone"}})
    assert set(verdict.split()) == {"blocked", "cannot_check", "rule_violated"}


def test_a_rule_sees_every_call_with_its_fate(guard):
    running = Message("tool", results=(Result("r", "half way", running=True),))
    searched = Message(
        "assistant", hosted_calls=(Call("h", "search", "{}", "hosted"),), hosted_results=(Result("h", "a"),)
    )
    history = [
        (*PAY, {"id": 1}),
        ("pay", "{broken", "Error: no"),
        searched,
        Message("assistant", calls=(Call("r", "pay", "{}"), Call("lost", "verify", "{}"))),
        running,
    ]
    for require in (
        "history.pay.map(c, c.fate) == ['unanswered', 'failed', 'succeeded'] && size(calls.pay) == 1",
        "history.pay.map(c, c.result) == ['half way', 'Error: no', {'id': 1}] && history.verify[0].result == null",
        "history.pay[1].args == {} && history.pay[2].args.to == 'A-1'",
        "history['*'].map(c, c.tool) == ['verify', 'pay', 'search', 'pay', 'pay'] && results.search == []",
        "'search' in history && !('search' in results)",
    ):
        assert guard.rule(on_pay(rules=[{"require": require}]), *PAY, history=history) == "allowed", require
    once = on_pay(rules=[{"require": "history.pay == []"}])
    assert [each.verdict for each in guard.judge(once, PAY, PAY).rulings] == ["withheld", "blocked"]
    assert guard.rule(once, *PAY, history_known=False) == "blocked cannot_check"


def test_a_variables_name_inside_a_string_reads_no_history(guard):
    policy = on_pay(rules=[{"require": "args.to != 'order history' && tool != \"it's history\""}])
    assert guard.rule(policy, *PAY, history_known=False) == "allowed"


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([Result("v", "fine", running=True)], "reasked missing_prerequisite"),
        ([Result("v", "fine", running=True), Result("v", "", is_error=True)], "reasked missing_prerequisite"),
        ([Result("v", "Error: not yet", running=True), Result("v", "fine")], "allowed"),
    ],
)
def test_a_call_that_is_still_running_has_not_succeeded(guard, results, expected):
    history = [Message("assistant", calls=(Call("v", "verify", "{}"),))]
    for result in results:
        history += [Message("tool", results=(result,)), Message("assistant", "Waiting.")]
    assert guard.rule(on_pay(after=["verify"]), *PAY, history=history) == expected
