import json

import pytest

from callgate.core.schemas import compiled

STRING, NUMBER = {"type": "string"}, {"type": "number"}
LIST = {"$id": "list", "items": {"$dynamicRef": "#item"}, "$defs": {"item": {"$dynamicAnchor": "item"}}}


def list_of(name, item):
    return {"$id": name, "$ref": "list", "$defs": {"item": {"$dynamicAnchor": "item", **item}}}


SCHEMAS = {
    "a pointer starts at the nearest $id": (
        {
            "$defs": {"x": NUMBER},
            "properties": {"a": {"$id": "https://a.test/a", "$ref": "#/$defs/x", "$defs": {"x": STRING}}},
        },
        {"a": "text"},
        {"a": 1},
    ),
    "an address is relative to the nearest $id": (
        {
            "$id": "https://a.test/root",
            "$ref": "sub/a",
            "$defs": {
                "a": {"$id": "sub/a", "$ref": "b"},
                "near": {"$id": "sub/b", **STRING},
                "far": {"$id": "b", **NUMBER},
            },
        },
        "text",
        1,
    ),
    "an anchor belongs to its own resource": (
        {"$ref": "#x", "$defs": {"a": {"$id": "a", "$anchor": "x", **NUMBER}, "b": {"$anchor": "x", **STRING}}},
        "text",
        1,
    ),
    "a $dynamicRef depends on the way to it": (
        {
            "$id": "https://a.test/root",
            "properties": {"names": {"$ref": "names"}, "sizes": {"$ref": "sizes"}},
            "$defs": {"list": LIST, "names": list_of("names", STRING), "sizes": list_of("sizes", NUMBER)},
        },
        {"names": ["a"], "sizes": [1]},
        {"names": ["a"], "sizes": ["a"]},
    ),
    "a $recursiveRef goes to the outermost anchor": (
        {
            "$id": "https://a.test/named",
            "$recursiveAnchor": True,
            "$ref": "tree",
            "required": ["name"],
            "$defs": {"tree": {"$id": "tree", "$recursiveAnchor": True, "properties": {"in": {"$recursiveRef": "#"}}}},
        },
        {"name": "a", "in": {"name": "b"}},
        {"name": "a", "in": {}},
    ),
    "a generator's pointer under an $id finds the root's definitions": (
        {"$defs": {"x": STRING}, "properties": {"a": {"$id": "A", "$ref": "#/$defs/x"}}},
        {"a": "text"},
        {"a": 1},
    ),
    "an older draft names an anchor with $id": ({"$ref": "#x", "definitions": {"a": {"$id": "#x", **STRING}}}, "a", 1),
    "the meta-schema is at hand": ({"$ref": "https://json-schema.org/draft/2020-12/schema"}, STRING, {"minLength": -1}),
}


@pytest.mark.parametrize(("schema", "fits", "breaks"), SCHEMAS.values(), ids=SCHEMAS)
def test_references_resolve_as_the_standard_says(schema, fits, breaks):
    ready = compiled(json.dumps(schema).encode())
    assert ready.findings(fits) == []
    assert ready.findings(breaks) != []
