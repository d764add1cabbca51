"""Walks arguments beside their schemas, and respells a value only where it does not fit as it is."""

from functools import cached_property
from typing import Any

from callgate.core.schemas import Budget, Node, Schema
from callgate.core.schemas.shape import members
from callgate.guard.repairs.spellings import SPELLINGS

_TYPES: dict[type, tuple[str, ...]] = {
    int: ("integer", "number"),
    float: ("number",),
    list: ("array",),
    dict: ("object",),
}


class Place:
    """What each schema says of one place in the arguments."""

    def __init__(self, parts: list[tuple[Schema, list[Any]]], budget: Budget) -> None:
        self._parts = parts
        self._budget = budget

    def fits(self, value: Any) -> bool:
        # The parts may come from alternatives, so a value that fits any of them is left as it is.
        return all(any(schema.fits(part, value, self._budget) for part in parts) for schema, parts in self._parts)

    def takes_no_text_but(self, value: Any) -> bool:
        types = {name for node in self.nodes for name in node.get("type", ())}
        return "string" not in types and not types.isdisjoint(_TYPES.get(type(value), ()))

    def member(self, key: str | int) -> "Place":
        inner = [(schema, schema.member(nodes, key, self._budget)) for schema, nodes in self._expanded]
        return Place([(schema, parts) for schema, parts in inner if parts], self._budget)

    @property
    def nodes(self) -> list[Node]:
        return [node for _, nodes in self._expanded for node in nodes]

    def may_omit(self, key: str | int) -> bool:
        nodes = self.nodes
        declared = any(key in node.get("properties", ()) for node in nodes)
        return declared and not any(key in node.get("required", ()) for node in nodes)

    @cached_property
    def _expanded(self) -> list[tuple[Schema, list[Node]]]:
        return [(schema, schema.expand(parts, self._budget)) for schema, parts in self._parts]


def mend(value: Any, place: Place) -> Any:
    """The very same object if nothing in it changed."""
    if place.fits(value):
        return value
    if not isinstance(value, str):
        return _mend_members(value, place)
    for spelling in SPELLINGS:
        for respelt in spelling(value, place.nodes):
            mended = _mend_members(respelt, place)
            # With its type put right, the model hears what else is wrong, and needs one re-ask and not two.
            if place.fits(mended) or place.takes_no_text_but(mended):
                return mended
    return value


def _mend_members(value: Any, place: Place) -> Any:
    kept = {}
    changed = False
    for key, item in members(value):
        inner = place.member(key)
        if item is None and not inner.fits(None) and place.may_omit(key):
            changed = True
            continue
        kept[key] = mend(item, inner)
        changed = changed or kept[key] is not item
    if not changed:
        return value
    return kept if isinstance(value, dict) else list(kept.values())
