"""The tool must be one that the request offers, called in the way that it was offered."""

from collections.abc import Iterator

from callgate.core.calls import Call, Tool
from callgate.core.requests import Request, is_flattened
from callgate.core.schemas.messages import listed
from callgate.core.strictjson import quote
from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal, doubt


def check(proposal: Proposal) -> Iterator[Finding]:
    call, tool, request = proposal.call, proposal.tool, proposal.context.request
    if tool is None and not request.tools_known:
        yield doubt("the tool's definition is held by the provider, and callgate has not seen it")
    elif reason := _misuse(call, tool) if tool else _absence(request):
        yield Finding("unknown_tool", "", reason, value=quote(call.full_name))


def _absence(request: Request) -> str:
    names = [name for name, tool in request.tools.items() if tool.kind != "hosted"]
    return f"there is no such tool; {f'offered: {listed(names)}' if names else 'the request offers none'}"


def _misuse(call: Call, tool: Tool) -> str | None:
    """Why a client would not find this tool, which it looks up by kind and namespace as well as by name."""
    if (call.kind, tool.kind) == ("function", "custom"):
        return "it is a custom tool, which takes free text, and was called as a function"
    if (call.kind, tool.kind) == ("custom", "function"):
        return "it is a function, which takes JSON arguments, and was called as a custom tool"
    if tool.name == "*" and tool.kind == "builtin" and call.kind != "builtin":
        return f"there is no such tool; {quote(tool.namespace)} is an MCP server, which the provider calls"
    if is_flattened(call, tool):
        return f"there is no such tool; call {quote(tool.name)} in the namespace {quote(tool.namespace)}"
    return None
