"""`always`: a person is asked about every call."""

from collections.abc import Iterator

from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal

_MESSAGE = "every call to this tool needs approval"


def check(proposal: Proposal) -> Iterator[Finding]:
    for entry in proposal.tool_policy.entries:
        if entry.always:
            yield Finding("approval_required", "", _MESSAGE, enforced=entry.enforced, ask=entry.always)
