"""`max_calls`: the calls that match an entry, in the history and in this reply, failed or not."""

from collections.abc import Iterator

from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal, unknown_history


def check(proposal: Proposal) -> Iterator[Finding]:
    setting = proposal.setting
    for entry in proposal.terms.entries:
        if entry.max_calls is None:
            continue
        # An agent runs one choice of a reply, so each has a count of its own.
        key = (__name__, entry.glob, proposal.call.choice)
        if key not in setting.memo:
            setting.memo[key] = setting.past.calls_matching(entry.glob)
        setting.memo[key] += 1
        if setting.memo[key] > entry.max_calls:
            message = (
                f"this is call {setting.memo[key]} to {entry.glob.text} in the conversation; allowed: {entry.max_calls}"
            )
            yield Finding("call_limit_exceeded", "", message, enforced=entry.enforced)
        elif not setting.past.known or setting.memo[key] + setting.past.unseen_calls > entry.max_calls:
            yield unknown_history("max_calls", entry.enforced)
