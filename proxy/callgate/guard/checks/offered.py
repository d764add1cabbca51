"""The tool must be one that the request offers."""

from collections.abc import Iterator

from callgate.core.schemas.messages import listed
from callgate.core.strictjson import quote
from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal, doubt


def check(proposal: Proposal) -> Iterator[Finding]:
    if proposal.tool is not None:
        return
    request = proposal.context.request
    if not request.tools_known:
        yield doubt("the tool's definition is held by the provider, and callgate has not seen it")
        return
    offered = f"offered: {listed(list(request.tools))}" if request.tools else "the request offers none"
    yield Finding("unknown_tool", "", f"there is no such tool; {offered}", value=quote(proposal.call.full_name))
