"""`rules`: CEL conditions. One that cannot be evaluated is not met."""

from collections.abc import Iterator
from datetime import UTC, datetime

from callgate.core.verdicts import Finding
from callgate.guard.expressions import for_cel
from callgate.guard.proposal import Proposal, unknown_history


def check(proposal: Proposal) -> Iterator[Finding]:
    rules = [rule for entry in proposal.terms.entries for rule in entry.rules]
    if not rules:
        return
    setting, past = proposal.setting, proposal.setting.past
    setting.budget.spend(proposal.size // 2)
    given = {
        "args": for_cel(proposal.value),
        "tool": for_cel(proposal.call.name),
        "now": datetime.fromtimestamp(setting.now, UTC),
    }
    for rule in rules:
        reads = set(rule.require.reads)
        if (reads or rule.require.reads_user) and not past.known:
            yield unknown_history(f"the rule {rule.id}", rule.enforced, rule.id)
            continue
        tools = (reads | past.tools()) - {""} if "" in reads else reads
        results = {for_cel(tool): past.results_of(tool, setting.budget) for tool in tools}
        said = past.user_messages if rule.require.reads_user else []
        outcome = rule.require.evaluate({**given, "results": results, "user_messages": said})
        if outcome is not True:
            why = "" if outcome is False else f" (the rule could not be evaluated: {outcome})"
            yield Finding("rule_violated", "", rule.message + why, rule.id, enforced=rule.enforced)
