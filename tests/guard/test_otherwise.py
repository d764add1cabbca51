"""`otherwise` and `always`: which findings are put to a person, and what then becomes of the whole reply."""

import pytest

from callgate.core.errors import UserError

SMALL = {"id": "small", "require": "args.amount <= 200", "message": "The payment is above 200."}
LARGE, TRIFLE = ("pay", {"to": "Ann", "amount": 750}), ("pay", {"to": "Ann", "amount": 40})
LOOK_UP, MISTAKE = ("look_up", {}), ("set_priority", {"ticket": 7, "priority": "urgent"})


def paying(**entry):
    return {"tools": {"pay": entry}}


def fates(judgement):
    return [judgement.action, *(" ".join(filter(None, (each.verdict, each.ask))) for each in judgement.rulings)]


@pytest.mark.parametrize(
    ("of_entry", "of_rule", "expected"),
    [
        ("ask_user", None, ["ask_user", "asked user"]),
        ("ask_operator", None, ["ask_operator", "asked operator"]),
        ("block", "ask_user", ["ask_user", "asked user"]),
        ("ask_operator", "ask_user", ["ask_user", "asked user"]),
        ("ask_user", "block", ["block", "blocked"]),
    ],
)
def test_a_rules_own_otherwise_wins_over_its_entrys(guard, of_entry, of_rule, expected):
    policy = paying(otherwise=of_entry, rules=[{**SMALL, **({"otherwise": of_rule} if of_rule else {})}])
    assert fates(guard.judge(policy, LARGE)) == expected
    assert fates(guard.judge(policy, TRIFLE)) == ["deliver", "allowed"]


@pytest.mark.parametrize("check", [{"grounded": ["to"]}, {"from_user": ["to"]}, {"after": ["verify"]}])
def test_a_mistake_is_put_to_a_person_only_once_the_model_cannot_correct_it(guard, check):
    policy = paying(otherwise="ask_user", **check)
    assert fates(guard.judge(policy, LARGE)) == ["reask", "reasked"]
    assert fates(guard.judge(policy, LARGE, may_reask=False)) == ["ask_user", "asked user"]
    assert fates(guard.judge(paying(otherwise="ask_user", sensitive=True, **check), LARGE))[0] == "ask_user"


def test_the_call_limit_and_the_halt_are_covered_too(guard):
    assert guard.rule(paying(otherwise="ask_user", max_calls=0), *LARGE) == "asked call_limit_exceeded"
    failed = ["Pay Ann.", (*TRIFLE, "Error: timeout")]
    policy = paying(otherwise="ask_user", sensitive=True)
    assert guard.rule(policy, *LARGE, history=failed) == "asked halted_after_failure"


@pytest.mark.parametrize("asking", [{"otherwise": "ask_user", "rules": [SMALL]}, {"always": "ask_operator"}])
def test_what_is_never_softened(guard, asking):
    def ruled(call, request=None, **entry):
        return guard.rule(paying(**asking, **entry), call, may_reask=False, **(request or {})).split()[:2]

    large = guard.call(*LARGE)
    assert ruled(large, deny=True) == ["blocked", "tool_denied"]
    assert ruled(large, schema={"properties": {"amount": {"maximum": 500}}}) == ["blocked", "constraint_violated"]
    assert ruled(guard.call("pay", {"amount": "lots"})) == ["blocked", "wrong_type"]
    assert ruled(guard.call(*LARGE, truncated=True)) == ["blocked", "truncated_call"]
    assert ruled(large, {"history_known": False}, after=["verify"]) == ["blocked", "cannot_check"]


def test_an_entry_softens_only_its_own_checks(guard):
    for strict, expected in (("block", ["block", "blocked"]), ("ask_operator", ["ask_operator", "asked operator"])):
        entries = {"pay": {"otherwise": "ask_user", "max_calls": 0}, "p*": {"otherwise": strict, "rules": [SMALL]}}
        assert fates(guard.judge({"tools": entries}, LARGE)) == expected


def test_a_block_behind_many_questions_still_wins(guard):
    rules = [{"require": "false", "message": f"Doubt {number}.", "otherwise": "ask_user"} for number in range(30)]
    judgement = guard.judge(paying(rules=[*rules, SMALL]), LARGE)
    assert judgement.block_error().message.startswith("pay: The payment is above 200.")


def test_always_protects_a_tool_and_otherwise_alone_does_not(guard):
    assert guard.rule(paying(always="ask_user"), *TRIFLE) == "asked approval_required"
    assert guard.policy(paying(always="ask_user")).restrictive
    assert not guard.policy(paying(otherwise="ask_user")).restrictive


def test_a_reply_is_all_or_nothing(guard):
    entries = {"pay": {"otherwise": "ask_user", "rules": [SMALL]}, "verify": {"deny": True}}
    policy = {"tools": entries}
    assert fates(guard.judge(policy, LARGE, LOOK_UP)) == ["ask_user", "asked user", "withheld"]
    assert fates(guard.judge(policy, LARGE, ("verify", {}))) == ["block", "withheld", "blocked"]
    assert fates(guard.judge(policy, LARGE, MISTAKE)) == ["reask", "withheld", "reasked"]
    assert fates(guard.judge(policy, LARGE, MISTAKE, may_reask=False)) == ["block", "withheld", "blocked"]
    entries["look_up"] = {"always": "ask_operator"}
    judgement = guard.judge(policy, LARGE, LOOK_UP, TRIFLE)
    assert fates(judgement) == ["ask_operator", "asked operator", "asked operator", "allowed"]
    assert fates(judgement.approved()) == ["deliver", "approved operator", "approved operator", "allowed"]


def test_a_reask_does_not_tell_the_model_what_a_person_would_be_asked(guard):
    judgement = guard.judge(paying(otherwise="ask_user", rules=[SMALL], after=["verify"]), LARGE, MISTAKE)
    assert "verify must succeed first" in judgement.notes()[0]
    assert "200" not in "".join(judgement.notes())


def test_observing_asks_nobody_and_shows_whom_it_would_have(guard):
    entry = {"otherwise": "ask_operator", "rules": [SMALL]}
    for policy in ({"mode": "observe", **paying(**entry)}, paying(**entry, mode="observe")):
        assert fates(guard.judge(policy, LARGE, TRIFLE)) == ["deliver", "flagged operator", "allowed"]
    blocking = {"mode": "observe", "tools": {"pay": entry, "look_up": {"deny": True}}}
    assert fates(guard.judge(blocking, LARGE, LOOK_UP)) == ["deliver", "flagged", "flagged"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("tools:\n  pay:\n    otherwise: ask", "ask_user"),
        ("tools:\n  pay:\n    always: block", "ask_user"),
        ("version: 1\nask:\n  yes_patterns: ['(ja']", "not a regular expression"),
        ("version: 1\nask:\n  yes_patterns: ['.*']", "matches empty text"),
        ("version: 1\nask:\n  notify_url_env: https://hooks.example/x", "bare name of an environment variable"),
        ("version: 1\nask:\n  timeout_s: 0", "more than 0"),
    ],
)
def test_a_slip_in_these_keys_is_refused_with_its_line(guard, text, complaint):
    with pytest.raises(UserError, match=f"policy.yaml:3:.*{complaint}"):
        guard.policy(text)
