"""The arguments must be one JSON object that fits the request's schema and every registered one."""

from collections.abc import Iterator

from msgspec.structs import replace

from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal


def check(proposal: Proposal) -> Iterator[Finding]:
    if proposal.unreadable:
        yield proposal.unreadable
    elif offered := proposal.offered_schema:
        yield from offered.findings(proposal.value, proposal.context.budget, proposal.size)


def check_registered(proposal: Proposal) -> Iterator[Finding]:
    """Checks the policy's own schemas. A doubt stops any call, or padding a value would switch the schema off."""
    for entry in proposal.tool_policy.entries:
        if entry.schema and proposal.unreadable:
            yield replace(proposal.unreadable, enforced=entry.enforced)
        elif entry.schema:
            for finding in entry.schema.findings(proposal.value, proposal.context.budget, proposal.size):
                yield replace(finding, enforced=entry.enforced)
