"""Random standard schemas and values, with the `jsonschema` package as the oracle."""

import json
import random

import pytest
from jsonschema import Draft202012Validator

from callgate.core.schemas import compiled, example

KEYS = ["a", "b", "type", "я/~"]
SCALARS = [None, True, False, 0, 1, 2, -3, 2.5, 1.0, "", "a", "ab", "1", "я😀"]
TYPES = ["object", "array", "string", "integer", "number", "boolean", "null"]


def random_value(rng, depth=2):
    roll = rng.random() if depth else 0
    if roll < 0.5:
        return rng.choice(SCALARS)
    if roll < 0.7:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    return {key: random_value(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(4))}


def random_schema(rng, depth=3, refs=True):
    def inner():
        return random_schema(rng, depth - 1, refs) if rng.random() < 0.9 else rng.random() < 0.5

    makers = {
        "type": lambda: rng.choice([rng.choice(TYPES), rng.sample(TYPES, 3)]),
        "const": lambda: random_value(rng, 1),
        "required": lambda: rng.sample(KEYS, 1),
        "uniqueItems": lambda: True,
        "pattern": lambda: rng.choice(["^a", "b", "^[0-9]+", "^(?!a)"]),
        **dict.fromkeys(
            ["minimum", "exclusiveMaximum", "minLength", "maxItems", "minProperties"], lambda: rng.randrange(3)
        ),
    }
    if refs:
        makers["$ref"] = lambda: "#/$defs/shared"
    if depth:
        makers |= dict.fromkeys(
            ["items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"], inner
        )
        makers |= dict.fromkeys(["anyOf", "oneOf", "allOf", "prefixItems"], lambda: [inner(), inner()])
        makers |= dict.fromkeys(
            ["properties", "patternProperties", "dependentSchemas"],
            lambda: {key: inner() for key in rng.sample(KEYS, 2)},
        )
    return {keyword: makers[keyword]() for keyword in rng.sample(sorted(makers), rng.randint(1, 3))}


@pytest.mark.parametrize("seed", range(3))
def test_a_value_has_findings_exactly_when_the_oracle_refuses_it(seed):
    rng = random.Random(seed)
    refused = 0
    for _ in range(250):
        schema = {**random_schema(rng), "$defs": {"shared": random_schema(rng, 1, refs=False)}}
        ours, oracle = compiled(json.dumps(schema).encode()), Draft202012Validator(schema)
        example(json.dumps(schema).encode())
        for value in (random_value(rng) for _ in range(10)):
            findings = ours.findings(value)
            assert bool(findings) != oracle.is_valid(value), (schema, value)
            assert not any(
                each.code == "cannot_check" or "too large" in each.message for each in findings + ours.undeclared(value)
            )
            refused += bool(findings)
    assert 500 < refused < 2000


def test_any_json_at_all_is_a_schema_or_a_doubt():
    rng = random.Random(5)
    keywords = ["type", "enum", "$ref", "items", "properties", "required", "anyOf", "pattern", "minimum", "nullable"]
    keywords += ["format", "minLength", "dependencies", "multipleOf", "$id", "exclusiveMinimum", "patternProperties"]
    for _ in range(1500):
        text = json.dumps({keyword: random_value(rng) for keyword in rng.sample(keywords, 3)}).encode()
        schema, value = compiled(text), random_value(rng)
        assert all(each.message for each in schema.findings(value) + schema.undeclared(value))
        json.dumps(example(text), allow_nan=False)
