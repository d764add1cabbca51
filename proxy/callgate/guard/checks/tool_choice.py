"""The call must be one that the request's `tool_choice` allows."""

from collections.abc import Iterator

from callgate.core.schemas.messages import listed
from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal


def check(proposal: Proposal) -> Iterator[Finding]:
    allowed, call, tool = proposal.context.request.tool_choice.allowed, proposal.call, proposal.tool
    if allowed is None or call.name in allowed or call.full_name in allowed:
        return
    if tool is None or tool.full_name not in allowed:
        what = f"only {listed(sorted(allowed))}" if allowed else "no calls"
        yield Finding("tool_choice_violated", "", f"the request's tool_choice allows {what}")
