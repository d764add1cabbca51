"""`max_calls`: the calls that match an entry, in the history and in this reply, failed or not."""

from collections.abc import Iterator

from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal, unknown_history


def check(proposal: Proposal) -> Iterator[Finding]:
    context = proposal.context
    for entry in proposal.tool_policy.entries:
        if entry.max_calls is None:
            continue
        # An agent runs one choice of a reply, so each has a count of its own.
        key = (__name__, entry.glob, proposal.call.choice)
        if key not in context.memo:
            context.memo[key] = context.history.count(entry.glob)
        context.memo[key] += 1
        if context.memo[key] > entry.max_calls:
            message = (
                f"this is call {context.memo[key]} to {entry.glob.text} in the conversation; allowed: {entry.max_calls}"
            )
            yield entry.finding("call_limit_exceeded", "", message)
        elif not context.history.known or context.memo[key] + context.history.unseen_calls > entry.max_calls:
            yield unknown_history("max_calls", entry.enforced)
