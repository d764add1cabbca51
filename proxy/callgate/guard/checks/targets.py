"""`targets`: whom or what a call acts on must come from the user or from a field, and not from a stranger's prose."""

from collections.abc import Iterator
from itertools import islice

from callgate.core.schemas import MAX_FINDINGS
from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal


def check(proposal: Proposal) -> Iterator[Finding]:
    for entry in proposal.tool_policy.entries:
        if entry.targets:
            from callgate.guard.targets.judging import findings

            yield from islice(findings(proposal, entry, entry.targets), MAX_FINDINGS)
