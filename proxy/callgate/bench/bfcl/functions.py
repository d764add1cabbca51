"""BFCL's function descriptions, and the tools that a model is offered for them."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from callgate.bench.cases import OfferedTool
from callgate.core import strictjson

_JSON_TYPES = {"dict": "object", "tuple": "array", "float": "number", "any": "string"}
# JSON Schema cannot say either, and the answers expect `x**2` and, inside arrays, `1.0`.
_PYTHON_NOTE = " The function follows Python 3 syntax."
_FLOAT_NOTE = " Give a floating-point number."


class Items(Struct, frozen=True):
    type: str = "any"


class ParameterType(Struct, frozen=True):
    type: str = "any"
    items: Items = Items()


class Signature(Struct, frozen=True):
    """The part of a function's `parameters` that scoring looks at."""

    properties: Mapping[str, ParameterType] = {}
    required: tuple[str, ...] = ()


class BfclFunction(Struct, frozen=True):
    name: str
    description: str = ""
    parameters: Mapping[str, Any] = {}

    def offered(self) -> OfferedTool:
        schema = {**_json_schema(self.parameters), "type": "object"}
        return OfferedTool(tool_name(self.name), self.description + _PYTHON_NOTE, strictjson.encode(schema))


def tool_name(function_name: str) -> str:
    """A function's name as a tool's, in which providers refuse dots."""
    return function_name.replace(".", "_")


def _json_schema(node: Any) -> Any:
    if not isinstance(node, Mapping):
        return node
    schema = dict(node)
    if isinstance(kind := node.get("type"), str):
        schema["type"] = _JSON_TYPES.get(kind, kind)
    if kind == "float" and "description" in node:
        schema |= {"description": f"{node['description']}{_FLOAT_NOTE}", "format": "float"}
    if isinstance(properties := node.get("properties"), Mapping):
        schema["properties"] = {name: _json_schema(inner) for name, inner in properties.items()}
    if "items" in node:
        schema["items"] = _json_schema(node["items"])
    return schema
