"""Keys that a schema neither lists nor rules on. JSON Schema lets them pass; a tool rarely expects them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from callgate.core.schemas import messages
from callgate.core.schemas.budget import Budget
from callgate.core.schemas.shape import Node, expand, member_schemas, members
from callgate.core.verdicts import Finding

_FREE_FORM: tuple[Any, ...] = (True, {}, {"type": ["object"]})
_OPEN = {"additionalProperties": True}
_NULL = {"type": ["null"]}


class Search:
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
