"""A schema that the policy registers cannot be switched off by what a model or a client sends."""

import pytest

NO_LINKS = {"properties": {"to": {"pattern": "^(?!.*http).*$"}}}
PADDED = {
    "text past the work budget": {"to": "http" + "a" * 100_000},
    "too many values": {"to": "http", "more": [0] * 500_001},
    "too many characters": {"to": "http", "more": "a" * 17_000_000},
}


def registering(schema, **entry):
    return {"tools": {"pay": {"schema": schema, **entry}}}


@pytest.mark.parametrize("padding", PADDED)
def test_padding_the_arguments_blocks_the_call(guard, padding):
    assert guard.rule(registering(NO_LINKS), "pay", PADDED[padding]).startswith("blocked")


def test_padding_one_call_does_not_let_the_next_through(guard):
    costly = {"properties": {"to": {"pattern": "^(?=a)"}}}
    calls = [("look_up", {"to": "a" * size}) for size in (20_000, 5000, 4000, *range(3000, 0, -100))]
    judgement = guard.judge(
        registering(NO_LINKS), *calls, ("pay", {"to": "http" * 500}), schemas={"look_up": costly, "pay": None}
    )
    assert (judgement.rulings[-1].verdict, judgement.rulings[-1].findings[0].code) == ("blocked", "cannot_check")


def test_the_same_doubt_passes_where_the_schema_is_the_clients_or_only_observed(guard):
    padded = PADDED["text past the work budget"]
    assert guard.rule({}, "pay", padded, schemas={"pay": NO_LINKS}) == "unchecked cannot_check"
    assert guard.judge(registering(NO_LINKS, mode="observe"), ("pay", padded)).action == "deliver"


def test_a_clients_unusable_schema_neither_blocks_a_good_call_nor_excuses_a_bad_one(guard):
    def verdict(to):
        return guard.rule(registering(NO_LINKS), "pay", {"to": to}, schemas={"pay": {"$ref": "#/gone"}}).split()[0]

    assert (verdict("Pat"), verdict("http://a.test")) == ("unchecked", "reasked")
