"""The arguments must be one JSON object that fits the request's schema and every registered one."""

from collections.abc import Iterator

from msgspec.structs import replace

from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal


def check(proposal: Proposal) -> Iterator[Finding]:
    if proposal.unreadable:
        yield proposal.unreadable
        return
    budget = proposal.context.budget
    if offered := proposal.offered_schema:
        yield from offered.findings(proposal.value, budget, proposal.size)
    for entry in proposal.tool_policy.entries:
        if entry.schema:
            for finding in entry.schema.findings(proposal.value, budget, proposal.size):
                yield replace(finding, enforced=entry.enforced)
