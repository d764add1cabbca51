"""`after`: tools that must have succeeded first. A call in the same reply has no result yet, so it does not count."""

from collections.abc import Iterator

from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal, unknown_history


def check(proposal: Proposal) -> Iterator[Finding]:
    history = proposal.context.history
    for entry in proposal.tool_policy.entries:
        for glob in entry.after:
            if any(each.fate == "succeeded" for each in history.matching(glob)):
                continue
            if history.known:
                yield entry.finding("missing_prerequisite", "", f"{glob.text} must succeed first")
            else:
                yield unknown_history("after", entry.enforced)
