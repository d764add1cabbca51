"""Repair changes how a call is spelt and never what it means. What comes out is judged again."""

from typing import Any

from msgspec.structs import replace

from callgate.core import strictjson
from callgate.core.calls import Call
from callgate.core.requests import is_flattened
from callgate.core.schemas import TooCostlyError
from callgate.guard.proposal import Proposal, unprefixed
from callgate.guard.repairs.arguments import Place, mend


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
            value = mend(value, Place([(schema, [schema.root]) for schema in schemas], proposal.context.budget))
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
