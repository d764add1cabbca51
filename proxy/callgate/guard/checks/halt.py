"""After a sensitive tool fails, its effect is in doubt, so no sensitive call passes until the user has spoken."""

from collections.abc import Iterator

from callgate.core.strictjson import cut
from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal, unknown_history


def check(proposal: Proposal) -> Iterator[Finding]:
    tool_policy, history = proposal.tool_policy, proposal.context.history
    if not any(entry.sensitive for entry in tool_policy.entries):
        return
    for call in filter(lambda call: call.name, history.halting_failures):
        enforced = tool_policy.sensitive and proposal.context.policy.for_tool(history.names(call)).sensitive
        message = f"{cut(call.full_name)} failed, and no sensitive call may follow until the user has spoken"
        for entry in filter(lambda entry: entry.sensitive, tool_policy.entries):
            yield Finding(
                "halted_after_failure", "", message, enforced=enforced and entry.enforced, ask=entry.otherwise
            )
    if not history.known or not all(call.name for call in history.halting_failures):
        yield unknown_history("the halt after a sensitive failure", tool_policy.sensitive)
