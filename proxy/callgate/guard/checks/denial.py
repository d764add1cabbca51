"""`deny`, and `unlisted_tools: block`."""

from collections.abc import Iterator

from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal


def check(proposal: Proposal) -> Iterator[Finding]:
    if proposal.tool_policy.unlisted:
        yield Finding("tool_denied", "", "the policy allows only the tools that it lists")
    for entry in proposal.tool_policy.entries:
        if entry.deny:
            yield Finding("tool_denied", "", "the policy denies this tool", enforced=entry.enforced)
