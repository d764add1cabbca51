"""Keys on which the request's schema is silent. A registered schema need not list every key, so it has no say."""

from collections.abc import Iterator

from msgspec.structs import replace

from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal


def check(proposal: Proposal) -> Iterator[Finding]:
    if offered := proposal.offered_schema:
        for finding in offered.undeclared(proposal.value, proposal.context.budget):
            enforced = proposal.tool_policy.sensitive or proposal.context.policy.undeclared_arguments == "block"
            yield replace(finding, enforced=enforced)
