import json

import pytest

from callgate.core.schemas import compiled, example

FORMATS = ["date", "date-time", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid", "regex"]
PATTERNS = [
    r"^[A-Z]{3}-\d{4}$",
    r"^\+?[1-9]\d{7,14}$",
    r"^(usr|org)_[a-f0-9]+$",
    r"^[^@\s]+@[^@\s]+\.\w{2,}$",
    r"^[а-я]+\p{Lu}$",
]
TREE = {
    "type": "object",
    "properties": {"kids": {"type": "array", "items": {"$ref": "#/$defs/tree"}}},
    "required": ["kids"],
}
CHAIN = {"properties": {"next": {"anyOf": [{"$ref": "#/$defs/chain"}, {"type": "null"}]}}, "required": ["next"]}


@pytest.mark.parametrize(
    "part",
    [
        *({"type": "string", "format": name} for name in FORMATS),
        *({"type": "string", "pattern": pattern} for pattern in PATTERNS),
        {"type": "string", "pattern": "^[0-9]+$", "minLength": 6, "maxLength": 6},
        {"type": "string", "minLength": 30},
        {"type": "STRING", "maxLength": 2, "default": None},
        {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 5},
        {"type": "integer", "exclusiveMaximum": -2},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.1},
        {"type": "number", "minimum": 2.01, "multipleOf": 0.05},
        {"type": "array", "items": {"enum": ["a", "b", "c"]}, "minItems": 3, "uniqueItems": True},
        {
            "type": "array",
            "items": {"properties": {"n": {"type": "integer"}}, "required": ["n"]},
            "minItems": 2,
            "uniqueItems": True,
        },
        {"type": "array", "prefixItems": [{"type": "boolean"}, {"const": 3}], "items": False},
        {"type": "object", "additionalProperties": {"type": "integer"}, "minProperties": 2},
        {"allOf": [{"type": "integer", "minimum": 50}, {"minimum": 3}]},
        {"oneOf": [{"type": "null"}, {"properties": {"k": {"const": "a"}}, "required": ["k"]}]},
        {"$ref": "#/$defs/tree"},
        {"$ref": "#/$defs/chain"},
    ],
    ids=ascii,
)
def test_an_example_fits(part):
    schema = {"type": "object", "properties": {"x": part}, "required": ["x"], "$defs": {"tree": TREE, "chain": CHAIN}}
    text = json.dumps(schema).encode()
    assert compiled(text).findings(example(text)) == []
    assert len(json.dumps(example(text))) < 300


@pytest.mark.parametrize("schema", [None, b"{}", b"false", b"{", b'{"$ref": "#"}'])
def test_with_nothing_to_go_by_it_is_an_empty_object(schema):
    assert example(schema) == {}
