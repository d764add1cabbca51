import json
import socket

import pytest

from callgate.core.schemas import Budget, TooCostlyError, compiled

STRING, NULL = {"type": "string"}, {"type": "null"}
UUID = "0b7e3f52-9c1d-4a68-8e25-d41f6a7c90be"
CAT = {"properties": {"kind": {"const": "cat"}, "lives": {"type": "integer"}}, "required": ["kind", "lives"]}
DOG = {"properties": {"kind": {"const": "dog"}, "breed": STRING}, "required": ["kind"]}


def schema_of(schema):
    return compiled(json.dumps(schema).encode())


def codes(schema, value):
    return [finding.code for finding in schema_of(schema).findings(value)]


@pytest.mark.parametrize(
    ("schema", "fits", "breaks"),
    [
        ({"type": "STRING", "enum": None, "max_length": "2"}, "ab", "abc"),
        ({"type": "dict", "properties": {"a": {"type": "float"}, "b": {"type": "any"}}}, {"a": 1, "b": []}, {"a": "1"}),
        ({"type": "string", "enum": ["a"], "nullable": True}, None, "b"),
        ({"type": "Optional[List[str]]"}, None, "b"),
        ({"type": "int | None"}, 1, "b"),
        ({"format": "email"}, "иван@пример.рф", "pat@example.org <eve@example.net>"),
        ({"format": "email"}, "pat@example.org", "Pat <pat@example.org>"),
        ({"format": "hostname"}, "r3---sn.example.org", "a-.example.org"),
        ({"$ref": "#/definitions/s", "nullable": True, "definitions": {"s": STRING}}, None, 1),
        ({"type": "INTEGER", "format": "enum", "enum": ["1"]}, 1, 2),
        ({"type": "array", "items": STRING, "enum": ["a"]}, ["a"], ["b"]),
        ({"minimum": 0, "exclusiveMinimum": True}, 0.5, 0),
        ({"items": [STRING], "additionalItems": False}, ["a"], ["a", "b"]),
        ({"properties": {"a": {"required": True}}}, {"a": 1}, {}),
        ({"dependencies": {"a": ["b"]}}, {"a": 1, "b": 1}, {"a": 1}),
        (
            {"properties": {"type": STRING, "nullable": {"const": {"type": "STRING"}}}},
            {"nullable": {"type": "STRING"}},
            {"type": 1},
        ),
        (
            {
                "$schema": "https://example.test/own",
                "$id": "a",
                "$ref": "#s",
                "$defs": {"s": {"$anchor": "s", **STRING}},
            },
            "a",
            1,
        ),
        ({"$ref": "#/$defs/a%20b", "$defs": {"a b": STRING, "unused": {"$ref": "#/gone"}}}, "a", 1),
        ({"pattern": r"^[\w-.]+\_\Z"}, "a-b_", "a b_"),
        ({"pattern": r"^\p{L}+$"}, "чай", "чай\n"),
        ({"pattern": "^(a+)+$"}, "aa", "a" * 60 + "!"),
        ({"multipleOf": 0.01}, 19.99, 19.999),
        ({"maximum": 2**64}, 2**64, 2**64 + 1),
        ({"maxLength": 1}, "\ud800", "\ud800a"),
        ({"format": "date"}, "2028-02-29", "2027-02-29"),
        ({"format": "date-time"}, "2027-03-05T09:00:00", "2027-03-05"),
        ({"format": "time"}, "09:00:00", "24:00:00"),
        ({"format": "email"}, "иван@пример.рф", "иван"),
        ({"format": "uri"}, "https://example.test/a b|c[0]", "https://exa mple.test/"),
        ({"pattern": r"^\w+$"}, "José_чай_茶", "a-b"),
        ({"pattern": r"^[\w .-]{1,255}$"}, "Zoë हिन्दी", "a😀"),
        ({"pattern": r"^[^\W]\d$"}, "я٣", "-1"),
        ({"patternProperties": {r"^\w+$": {}}, "additionalProperties": False}, {"имя": 1}, {"a b": 1}),
        ({"pattern": "^[[:alpha:]_][^[:space:][:punct:]]*$"}, "a1", "a["),
        ({"format": "uri-reference"}, "/a b?x[]=1", "a\\b"),
        ({"format": "ipv6"}, "fe80::1%eth0", "fe80::1%"),
        ({"pattern": "^.{1,65535}$"}, "a", ""),
        ({"format": "uuid"}, UUID.replace("-", ""), UUID.replace("-", "")[1:]),
        ({"format": "uuid"}, f"{{{UUID.upper()}}}", f"{{{UUID}"),
        ({"format": "uuid"}, f"urn:uuid:{UUID}", UUID.replace("-", "", 1)),
        ({"format": "date-time"}, "2027-03-05 09:00+0100", "2027-02-30 09:00"),
        ({"format": "duration"}, "PT1.5S", "PT"),
        ({"format": "hostname"}, "my_db.internal", "my db"),
        ({"oneOf": [DOG, {"properties": {"kind": STRING}}], "discriminator": {}}, {"kind": "dog"}, {"kind": 1}),
        ({"oneOf": [DOG, {"properties": {"kind": STRING}}]}, {"kind": "cat"}, {"kind": "dog"}),
        ({"properties": {"a": {"enum": []}}}, {}, {"a": "x"}),
        ({"format": "uri"}, "https://example.test/Чай", "not a uri"),
    ],
    ids=ascii,
)
def test_schemas_are_read_as_their_authors_meant(schema, fits, breaks):
    assert codes(schema, fits) == []
    assert len(found := codes(schema, breaks)) == 1
    assert found != ["cannot_check"]


@pytest.mark.parametrize(
    ("schema", "value", "message"),
    [
        ({"anyOf": [{"enum": ["a"], **STRING}, NULL]}, "b", '/x is "b"; allowed: "a"'),
        ({"anyOf": [NULL, STRING]}, 1, "/x is 1; expected a string or null"),
        ({"oneOf": [CAT, DOG]}, {"kind": "cat"}, "/x/lives is required but missing"),
        ({"oneOf": [CAT, DOG]}, {"kind": "cow"}, '/x/kind is "cow"; allowed: "cat", "dog"'),
        ({"additionalProperties": False}, {"a/b": 1}, "/x/a~1b is not a declared argument"),
        ({"format": "email"}, "a", '/x is "a"; expected a valid email'),
        ({"maximum": 5}, 6, "/x is 6; must be at most 5"),
    ],
)
def test_a_message_says_what_to_change(schema, value, message):
    assert [each.message for each in schema_of({"properties": {"x": schema}}).findings({"x": value})] == [message]


@pytest.mark.parametrize(
    ("schema", "value", "paths"),
    [
        ({"items": DOG}, [{"kind": "dog", "age": 1}], ["/x/0/age"]),
        ({"allOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]}, {"a": 1, "b": 1, "c": 1}, ["/x/c"]),
        ({"oneOf": [CAT, DOG, NULL]}, {"kind": "dog", "lives": "unchecked"}, ["/x/lives"]),
        ({"anyOf": [DOG, {"type": "object"}]}, {"kind": "dog", "age": 1}, []),
        ({**DOG, "patternProperties": {"^x-": {}}}, {"kind": "dog", "x-a": 1, "y": 1}, ["/x/y"]),
        ({**DOG, "additionalProperties": True}, {"kind": "dog", "age": 1}, []),
        ({"additionalProperties": DOG}, {"rex": {"kind": "dog", "age": 1}}, ["/x/rex/age"]),
        ({"$ref": "#"}, {"x": {"y": 1}}, ["/x/x/y"]),
        ({"type": "object", "properties": {}}, {"any": 1}, []),
    ],
)
def test_undeclared_keys_at_any_depth(schema, value, paths):
    assert [each.path for each in schema_of({"properties": {"x": schema}}).undeclared({"x": value})] == paths


def test_a_reference_never_reads_a_file_or_the_network(tmp_path):
    (tmp_path / "s.json").write_text(json.dumps(STRING))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/s.json"
        for ref in ((tmp_path / "s.json").as_uri(), address):
            assert codes({"$schema": ref, "$ref": ref}, 1) == ["cannot_check"]
        with pytest.raises(BlockingIOError):
            server.accept()


DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": STRING}


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"$ref": "#/$defs/d0", "$defs": DOUBLING}, 1),
        ({"enum": ["x" * 2_000_000]}, 1),
        ({"pattern": "(?=.*x)(?=.*y)z"}, "a" * 100_000),
        ({"pattern": r"^(?=a)(a+)+\1$"}, "a" * 60 + "!"),
        ({"pattern": "[ab]*a[ab]{2000}c"}, "ab" * 50_000),
        ({"pattern": "("}, "a"),
        ({"pattern": r"^\p{L}{1,5000}x$"}, "a"),
        ({"pattern": r"((\p{L}{20}){20}){20}"}, "a"),
        ({"not": {"$ref": "#/gone"}}, 1),
        ("not a schema", 1),
    ],
    ids=range(10),
)
def test_what_cannot_be_checked_quickly_or_at_all_is_doubt(schema, value):
    assert [each.code for each in schema_of(schema).findings(value, size=1 + len(str(value)) // 200)] == [
        "cannot_check"
    ]


def test_comparing_many_lists_with_many_lists_is_doubt():
    schema = schema_of({"items": {"enum": [[number] for number in range(1000)]}})
    assert schema.findings([[999]] * 5, size=10) == []
    assert [each.code for each in schema.findings([[999]] * 500, size=1000)] == ["cannot_check"]


def test_a_huge_or_deep_mistake_is_still_a_mistake():
    assert codes({"items": {"anyOf": [STRING, NULL]}}, [1] * 100_000) == ["wrong_type"] * 20
    assert [each.path for each in schema_of({"items": STRING}).findings(["a"] * 100_000 + [1])] == ["/100000"]
    value = 1
    for _ in range(60):
        value = [value]
    assert codes({"anyOf": [{"type": "array", "items": {"$ref": "#"}, "minItems": n} for n in (0, 1)]}, value) == [
        "constraint_violated"
    ]


def names(count, longest=100):
    """A schema whose patterns are short to write and slow to compile."""
    return {"properties": {f"p{n}": {**STRING, "pattern": rf"^\p{{L}}{{1,{longest + n}}}x$"} for n in range(count)}}


def test_patterns_past_the_budget_are_a_doubt_and_the_rest_is_still_checked():
    assert codes(names(400), {"p0": "1", "p399": 1}) == ["constraint_violated", "wrong_type", "cannot_check"]


def test_one_reply_may_compile_only_so_much_whether_or_not_it_is_cached():
    texts = [json.dumps({"title": str(number), **names(400)}).encode() for number in range(4)]
    for _ in range(2):
        budget = Budget()
        for text in texts[:3] * 2:
            compiled(text, budget)
        with pytest.raises(TooCostlyError):
            compiled(texts[3], budget)


def test_the_cache_is_bounded_by_what_patterns_hold_and_not_by_their_text():
    first = [schema_of(names(1, longest)) for longest in range(250, 256)]
    assert schema_of(names(1, 255)) is first[-1]
    assert any(schema_of(names(1, longest)) is not schema for longest, schema in enumerate(first, 250))
