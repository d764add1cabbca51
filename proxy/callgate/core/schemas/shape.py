"""Which parts of a normalised schema speak of which part of a value."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from callgate.core.schemas.budget import Budget
from callgate.core.schemas.costs import option_checks, pattern_steps
from callgate.core.schemas.validators import matches

Node: TypeAlias = Mapping[str, Any]
Choose: TypeAlias = Callable[[list[Any]], Sequence[Any]]

_IN_PLACE = frozenset({"$ref", "allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas"})


def expand(
    schemas: Sequence[Any], definitions: Mapping[str, Any], budget: Budget, choose: Choose | None = None
) -> list[Node]:
    """These schemas and all that apply to the same value through them. `choose` narrows down alternatives."""
    found: dict[int, Node] = {}
    waiting = list(schemas)
    while waiting:
        node = waiting.pop()
        budget.spend(2)
        if isinstance(node, bool) or id(node) in found:
            continue
        found[id(node)] = node
        if not _IN_PLACE.isdisjoint(node):
            waiting += _in_place(node, definitions, choose)
    return list(found.values())


def _in_place(node: Node, definitions: Mapping[str, Any], choose: Choose | None = None) -> Iterator[Any]:
    if "$ref" in node:
        yield definitions[node["$ref"]]
    yield from node.get("allOf", ())
    yield from node.get("dependentSchemas", {}).values()
    yield from (node[keyword] for keyword in ("then", "else") if keyword in node)
    for keyword in ("anyOf", "oneOf"):
        if keyword in node:
            yield from choose(node[keyword]) if choose else node[keyword]


def members(value: Any) -> Iterator[tuple[Any, Any]]:
    return iter(value.items()) if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ())


def member_schemas(nodes: Sequence[Node], key: str | int, budget: Budget) -> list[Any]:
    """The schemas that expanded `nodes` give to one key of an object or one index of an array."""
    budget.spend(len(nodes) + 1)
    found: list[Any] = []
    for node in nodes:
        if isinstance(key, int):
            own, rest = node.get("prefixItems", [])[key : key + 1], ("items", "unevaluatedItems")
        else:
            own, rest = _named(node, key, budget), ("additionalProperties", "unevaluatedProperties")
        found += own or [node[keyword] for keyword in rest if keyword in node][:1]
    return found


def _named(node: Node, key: str, budget: Budget) -> list[Any]:
    found = [node["properties"][key]] if key in node.get("properties", ()) else []
    for pattern, inner in node.get("patternProperties", {}).items():
        budget.spend(pattern_steps(pattern, key))
        if matches(pattern, key):
            found.append(inner)
    return found


def rehearse(
    node: Any, value: Any, definitions: Mapping[str, Any], budget: Budget, entered: Sequence[int] = ()
) -> None:
    """Spends what the validator would if it tried every alternative, as it does when it lists errors."""
    budget.spend(3)
    if isinstance(node, bool) or id(node) in entered:
        return
    if isinstance(value, str) and "pattern" in node:
        budget.spend(pattern_steps(node["pattern"], value))
    budget.spend(len(node.get("enum", ())) // 20 + len(node.get("required", ())))
    if "enum" in node or "const" in node:
        budget.spend(option_checks(node) // 10)
    for inner in (*_in_place(node, definitions), *(node[keyword] for keyword in ("not", "if") if keyword in node)):
        rehearse(inner, value, definitions, budget, (*entered, id(node)))
    for key, item in members(value):
        for inner in (*member_schemas([node], key, budget), *([node["contains"]] if "contains" in node else [])):
            rehearse(inner, item, definitions, budget)
        if "propertyNames" in node:
            rehearse(node["propertyNames"], key, definitions, budget)
