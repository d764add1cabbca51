"""Repairs a call that does not fit its schemas, by changing how it is spelt and never what it means.

A value is converted only where it does not fit as it is, and what comes out is judged again.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from callgate.core import strictjson
from callgate.core.calls import Call
from callgate.core.requests import is_flattened
from callgate.core.schemas import Budget, Node, Schema, TooCostlyError
from callgate.core.schemas.shape import members
from callgate.guard.proposal import Proposal, unprefixed

_TYPES: dict[type, tuple[str, ...]] = {
    int: ("integer", "number"),
    float: ("number",),
    list: ("array",),
    dict: ("object",),
}
# JSON's own grammar: "007", "1,000" and "+1" may be codes or another locale's numbers.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,2})?")
_MIDNIGHT = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})[Tt ]00:00(:00(\.0+)?)?([Zz]|[+-][0-9]{2}:[0-9]{2})?")


def repair(proposal: Proposal) -> Call | None:
    """The call as it was meant, or None if there is nothing to change."""
    call, request = proposal.call, proposal.context.request
    if proposal.tool is None and request.tool_for(unprefixed(call)):
        call = unprefixed(call)
    if (tool := request.tool_for(call)) and is_flattened(call, tool):
        call = replace(call, name=tool.name, namespace=tool.namespace)
    value = _decoded(proposal.value)
    if isinstance(value, dict):
        repaired = replace(proposal, call=call, tool=request.tool_for(call))
        registered = [entry.schema for entry in proposal.tool_policy.entries if entry.enforced]
        schemas = [schema for schema in (repaired.offered_schema, *registered) if schema]
        try:
            value = _repair_value(
                value, _Subschemas([(schema, [schema.root]) for schema in schemas], proposal.context.budget)
            )
        except TooCostlyError:
            return None
        if value is not proposal.value:
            call = replace(call, arguments=strictjson.dumps(value))
    return None if call is proposal.call else call


def _decoded(value: Any) -> Any:
    """Arguments that were encoded twice."""
    try:
        return strictjson.loads(value) if isinstance(value, str) else value
    except strictjson.MalformedError:
        return value


class _Subschemas:
    """The parts of each schema that apply to one value in the arguments."""

    def __init__(self, parts: list[tuple[Schema, list[Any]]], budget: Budget) -> None:
        self._parts = parts
        self._budget = budget

    def fits(self, value: Any) -> bool:
        # The parts may come from alternatives, so a value that fits any of them is left as it is.
        return all(any(schema.fits(part, value, self._budget) for part in parts) for schema, parts in self._parts)

    def has_type_of(self, value: Any) -> bool:
        """Whether the value's type is wanted here, and text is not."""
        types = {name for node in self.nodes for name in node.get("type", ())}
        return "string" not in types and not types.isdisjoint(_TYPES.get(type(value), ()))

    def member(self, key: str | int) -> "_Subschemas":
        inner = [(schema, schema.member(nodes, key, self._budget)) for schema, nodes in self._expanded]
        return _Subschemas([(schema, parts) for schema, parts in inner if parts], self._budget)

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


def _repair_value(value: Any, subschemas: _Subschemas) -> Any:
    """The repaired value. It is the very same object if nothing in it changed."""
    if subschemas.fits(value):
        return value
    if not isinstance(value, str):
        return _repair_members(value, subschemas)
    for converted in _conversions(value, subschemas.nodes):
        repaired = _repair_members(converted, subschemas)
        # With its type put right, the model hears what else is wrong, and needs one re-ask and not two.
        if subschemas.fits(repaired) or subschemas.has_type_of(repaired):
            return repaired
    return value


def _repair_members(value: Any, subschemas: _Subschemas) -> Any:
    kept = {}
    changed = False
    for key, item in members(value):
        inner = subschemas.member(key)
        if item is None and not inner.fits(None) and subschemas.may_omit(key):
            changed = True
            continue
        kept[key] = _repair_value(item, inner)
        changed = changed or kept[key] is not item
    if not changed:
        return value
    return kept if isinstance(value, dict) else list(kept.values())


def _conversions(text: str, nodes: Sequence[Node]) -> Iterator[Any]:
    """The other values that a string can stand for, none of them a guess."""
    options = (option for node in nodes for option in (*node.get("enum", ()), node.get("const")))
    alike = {option for option in options if isinstance(option, str) and option.lower() == text.lower()}
    if len(alike) == 1:
        yield from alike
    if _NUMBER.fullmatch(text):
        exact = Decimal(text)
        if exact == int(exact):
            yield int(exact)
        elif Decimal(repr(float(text))) == exact:
            yield float(text)
    if text.lower() in ("true", "false"):
        yield text.lower() == "true"
    if text.lstrip().startswith(("[", "{")):
        with suppress(strictjson.MalformedError):
            yield strictjson.loads(text)
    if (found := _MIDNIGHT.fullmatch(text)) and any(node.get("format") == "date" for node in nodes):
        yield found[1]
