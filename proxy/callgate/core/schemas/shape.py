"""Walks a value beside a normalised schema: which parts apply where, what they will cost, which keys none lists."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from callgate.core.schemas import messages
from callgate.core.schemas.costs import Budget, backtracks, option_checks, pattern_steps
from callgate.core.schemas.validators import matches
from callgate.core.verdicts import Finding

Node: TypeAlias = Mapping[str, Any]
Choose: TypeAlias = Callable[[list[Any]], Sequence[Any]]

_IN_PLACE = frozenset({"$ref", "allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas"})
_FREE_FORM: tuple[Any, ...] = (True, {}, {"type": ["object"]})
_OPEN = {"additionalProperties": True}
_NULL = {"type": ["null"]}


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
    by_pattern = node.get("patternProperties", {}).items()
    return found + [inner for pattern, inner in by_pattern if matches(pattern, key, budget)]


def charge(node: Any, value: Any, definitions: Mapping[str, Any], budget: Budget, entered: Sequence[int] = ()) -> None:
    """Spends what the validator would if it tried every alternative, as it does when it lists errors."""
    budget.spend(3)
    if isinstance(node, bool) or id(node) in entered:
        return
    if isinstance(value, str) and "pattern" in node:
        if backtracks(node["pattern"]):
            # Under `not` or `if`, a search that was given up would let the value pass.
            matches(node["pattern"], value, budget)
        else:
            budget.spend(pattern_steps(node["pattern"], value))
    budget.spend(len(node.get("enum", ())) // 20 + len(node.get("required", ())))
    if "enum" in node or "const" in node:
        budget.spend(option_checks(node) // 10)
    for inner in (*_in_place(node, definitions), *(node[keyword] for keyword in ("not", "if") if keyword in node)):
        charge(inner, value, definitions, budget, (*entered, id(node)))
    for key, item in members(value):
        for inner in (*member_schemas([node], key, budget), *([node["contains"]] if "contains" in node else [])):
            charge(inner, item, definitions, budget)
        if "propertyNames" in node:
            charge(node["propertyNames"], key, definitions, budget)


class UndeclaredKeys:
    """Finds keys that a schema neither lists nor rules on. JSON Schema lets them pass; a tool rarely expects them."""

    def __init__(
        self, definitions: Mapping[str, Any], fits: Callable[[Any, Any, Budget], bool], budget: Budget
    ) -> None:
        self._definitions = definitions
        self._fits = fits
        self._budget = budget

    def within(self, schemas: Sequence[Any], value: Any, path: tuple[str | int, ...] = ()) -> Iterator[Finding]:
        nodes = expand(schemas, self._definitions, self._budget, lambda branches: self._taken(branches, value))
        declared = _declared(nodes) if isinstance(value, dict) else {}
        self._budget.spend(len(declared) // 10 + len(value) // 10)
        for key, item in members(value):
            if declared and key not in declared and not member_schemas(nodes, key, self._budget):
                yield messages.undeclared((*path, key), item, list(declared))
            elif isinstance(item, dict | list) and (inner := member_schemas(nodes, key, self._budget)):
                yield from self.within(inner, item, (*path, key))

    def _taken(self, branches: list[Any], value: Any) -> Sequence[Any]:
        """A key that only another alternative lists has not been checked, so it does not count as declared."""
        branches = [branch for branch in branches if branch != _NULL]
        if len(branches) > 1:
            branches = [branch for branch in branches if self._fits(branch, value, self._budget)] or branches
        return [_OPEN if branch in _FREE_FORM else branch for branch in branches]


def _declared(nodes: Sequence[Node]) -> dict[str, None]:
    if not any(node.get("properties") for node in nodes):
        return {}
    return {key: None for node in nodes for keyword in ("properties", "required") for key in node.get(keyword, ())}
