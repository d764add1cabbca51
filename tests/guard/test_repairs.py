import json

import pytest

INTEGER, DATE = {"type": "integer"}, {"type": "string", "format": "date"}
NESTED = {"type": "array", "items": {"properties": {"n": INTEGER, "day": DATE}, "required": ["n"]}}


def ruling_on(guard, schema, value, policy="{}"):
    return guard.judge(policy, ("f", {"a": value}), schemas={"f": {"properties": {"a": schema}}}).rulings[0]


@pytest.mark.parametrize(
    ("schema", "written", "meant"),
    [
        (INTEGER, "5", 5),
        (INTEGER, "12345678901234567890123", 12345678901234567890123),
        ({"type": "number"}, "-0.25", -0.25),
        ({"anyOf": [INTEGER, {"type": "null"}]}, "5", 5),
        ({"type": "boolean"}, "False", False),
        ({"enum": ["Низкий", "high"]}, "низкий", "Низкий"),
        ({"enum": [1, 2]}, "2", 2),
        ({"anyOf": [{"const": "a"}, {"const": "b"}]}, "B", "b"),
        (DATE, "2027-03-05T00:00:00Z", "2027-03-05"),
        (NESTED, '[{"n": "1", "day": null}]', [{"n": 1}]),
        (NESTED, [{"n": str(n)} for n in range(50)], [{"n": n} for n in range(50)]),
    ],
)
def test_spelling_is_repaired(guard, schema, written, meant):
    ruling = ruling_on(guard, schema, written)
    assert ruling.verdict == "repaired"
    assert ruling.final.arguments == json.dumps({"a": meant}, ensure_ascii=False, separators=(",", ":"))
    assert ruling.findings


@pytest.mark.parametrize(
    ("schema", "written"),
    [
        *[(INTEGER, text) for text in ("007", "5.5", "1,000", "5 apples", "٥", "", "true")],
        ({"type": "number"}, "0.12345678901234567890123"),
        ({"type": "boolean"}, "yes"),
        ({"type": "boolean"}, 1),
        ({"type": "string"}, 5),
        ({"enum": ["high"]}, "hihg"),
        ({"enum": ["mb", "MB"]}, "Mb"),
        (DATE, "2027-03-05T09:00:00Z"),
        (NESTED, [{"n": None}]),
        (NESTED, '[{"n": 1'),
        ({"type": "array", "items": INTEGER}, [1, None]),
        ({"type": "array"}, "a"),
    ],
)
def test_meaning_is_never_guessed(guard, schema, written):
    assert ruling_on(guard, schema, written).verdict == "reasked"


def test_what_fits_is_left_alone_beside_what_is_repaired(guard):
    schema = {
        "properties": {"n": INTEGER, "code": {"type": ["string", "integer"]}, "note": {"type": ["string", "null"]}}
    }
    ruling = ruling_on(guard, schema, {"n": "1", "code": "2", "note": None, "odd": "\ud800"})
    assert json.loads(ruling.final.arguments)["a"] == {"n": 1, "code": "2", "note": None, "odd": "\ud800"}


def test_a_prefixed_name_and_twice_encoded_arguments(guard):
    (ruling,) = guard.judge({}, ("functions.pay", json.dumps('{"amount": "5"}'))).rulings
    assert (ruling.verdict, ruling.final.name, ruling.final.arguments) == ("repaired", "pay", '{"amount":5}')


def test_a_repaired_call_is_judged_again_and_its_error_names_what_is_left(guard):
    policy = {"tools": {"pay": {"rules": [{"require": "args.amount < 5"}]}}}
    assert [each.code for _, each in guard.judge(policy, ("pay", {"amount": "9"})).block_error().findings] == [
        "rule_violated"
    ]


def test_repair_can_be_off_and_never_touches_a_built_in_call(guard):
    assert ruling_on(guard, INTEGER, "5", {"repair": False}).verdict == "reasked"
    assert guard.rule({}, guard.call("pay", {"amount": "5"}, kind="builtin")) == "reasked wrong_type"
