"""Spellings from OpenAPI, Gemini, Python and older drafts, rewritten as JSON Schema 2020-12.

Each rewrite takes a private, shallow copy of one schema object and changes it in place.
"""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

Keywords: TypeAlias = dict[str, Any]

COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_TYPE_NAMES = {
    "object": "object dict mapping map hashmap",
    "array": "array list tuple set sequence arraylist",
    "string": "string str text char",
    "integer": "integer int long",
    "number": "number float double decimal",
    "boolean": "boolean bool",
    "null": "null none nonetype",
    "any": "any type_unspecified",
}
_TYPES = {alias: name for name, aliases in _TYPE_NAMES.items() for alias in aliases.split()}
_OPTIONAL = re.compile(r"Optional\[(.{1,100})\]|(.{1,100})(?:, optional|\| ?None)")
_SNAKE_CASE = {
    re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", keyword): keyword
    for keyword in (*COUNTS, "anyOf", "additionalProperties")
}
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")
# Tools that say `uri` or `email` take addresses in any script.
_WIDER_FORMATS = {"uri": "iri", "uri-reference": "iri-reference", "email": "idn-email", "hostname": "idn-hostname"}
DECLARED_FORMATS = {wider: name for name, wider in _WIDER_FORMATS.items()}


def _unset_keywords(node: Keywords) -> None:
    for keyword in [keyword for keyword, value in node.items() if value is None and keyword != "const"]:
        del node[keyword]
    for keyword in node.keys() & _SNAKE_CASE.keys():
        node.setdefault(_SNAKE_CASE[keyword], node.pop(keyword))
    # PHP writes an empty object as an empty list.
    if node.get("properties") == []:
        del node["properties"]


def _types_named(name: str) -> list[str]:
    if optional := _OPTIONAL.fullmatch(name):
        return [*_types_named(optional[1] or optional[2]), "null"]
    return [_TYPES.get(name.lower().partition("[")[0].strip(), name)]


def _type_names(node: Keywords) -> None:
    if "type" not in node:
        return
    names = node["type"] if isinstance(node["type"], list) else [node["type"]]
    types = [each for name in names for each in _types_named(str(name))]
    node["type"] = list(dict.fromkeys(types))
    if "any" in types or types == [""]:
        del node["type"]


def _number(value: Any) -> Any:
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return float(value) if "." in value else int(value)
    return value


def _numbers_as_text(node: Keywords) -> None:
    for keyword in node.keys() & {*COUNTS, "minimum", "maximum"}:
        node[keyword] = _number(node[keyword])
    if node.get("type") in (["integer"], ["number"]) and isinstance(node.get("enum"), list):
        node["enum"] = [_number(option) for option in node["enum"]]


def _enum_of_items(node: Keywords) -> None:
    options, items = node.get("enum"), node.get("items", {})
    is_flat = isinstance(options, list) and options and not any(isinstance(option, list) for option in options)
    if node.get("type") == ["array"] and is_flat and isinstance(items, dict):
        node["items"] = {"enum": node.pop("enum"), **items}


def _boolean_bounds(node: Keywords) -> None:
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(exclusive), bool) and node.pop(exclusive) and bound in node:
            node[exclusive] = node.pop(bound)


def _items_as_list(node: Keywords) -> None:
    if isinstance(node.get("items"), list):
        if prefix := node.pop("items"):
            node["prefixItems"] = prefix
        if "additionalItems" in node:
            node["items"] = node["additionalItems"]


def _required_as_flag(node: Keywords) -> None:
    if isinstance(node.get("required"), bool):
        del node["required"]
    properties, required = node.get("properties"), node.get("required", [])
    if isinstance(properties, dict) and isinstance(required, list):
        flagged = [
            key for key, inner in properties.items() if isinstance(inner, dict) and inner.get("required") is True
        ]
        if flagged:
            node["required"] = required + flagged


def _dependencies(node: Keywords) -> None:
    if isinstance(both := node.get("dependencies"), dict):
        node.setdefault("dependentRequired", {key: need for key, need in both.items() if isinstance(need, list)})
        node.setdefault("dependentSchemas", {key: need for key, need in both.items() if not isinstance(need, list)})


def _wider_formats(node: Keywords) -> None:
    if isinstance(name := node.get("format"), str):
        node["format"] = _WIDER_FORMATS.get(name, name)


def _discriminator(node: Keywords) -> None:
    """The tool picks one alternative by a key's value, so it does not mind if others would fit too."""
    if "discriminator" in node and "oneOf" in node and "anyOf" not in node:
        node["anyOf"] = node.pop("oneOf")


def _nullable(node: Keywords) -> None:
    if node.pop("nullable", None) is not True:
        return
    if node.keys() & {"$ref", "allOf", "anyOf", "oneOf", "const", "not"}:
        other = dict(node)
        node.clear()
        node["anyOf"] = [other, {"type": "null"}]
        return
    for keyword, null in (("type", "null"), ("enum", None)):
        if isinstance(node.get(keyword), list) and null not in node[keyword]:
            node[keyword] = [*node[keyword], null]


REWRITES: tuple[Callable[[Keywords], None], ...] = (
    _unset_keywords,
    _type_names,
    _numbers_as_text,
    _enum_of_items,
    _boolean_bounds,
    _items_as_list,
    _required_as_flag,
    _dependencies,
    _wider_formats,
    _discriminator,
    _nullable,
)
