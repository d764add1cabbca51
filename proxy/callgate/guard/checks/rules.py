"""`rules`: CEL conditions. One that cannot be evaluated is not met."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from callgate.core.verdicts import Finding
from callgate.guard.expressions import for_cel, parsed_result
from callgate.guard.names import Glob
from callgate.guard.past import Past
from callgate.guard.proposal import Proposal, unknown_history


def check(proposal: Proposal) -> Iterator[Finding]:
    rules = [rule for entry in proposal.tool_policy.entries for rule in entry.rules]
    if not rules:
        return
    context, past = proposal.context, proposal.context.past
    context.budget.spend(proposal.size // 2)
    given = {
        "args": for_cel(proposal.value),
        "tool": for_cel(proposal.call.name),
        "now": datetime.fromtimestamp(context.now, UTC),
    }
    for rule in rules:
        require = rule.require
        if (require.reads_history and not past.known) or (require.reads_calls and past.unseen_calls):
            yield unknown_history(f"the rule {rule.id}", rule.enforced, rule.id)
            continue
        earlier = {
            "results": {
                for_cel(tool): past.results_of(tool, context.budget) for tool in _tools(require.reads_results, past)
            },
            "calls": {for_cel(tool): _arguments_of(tool, proposal) for tool in _tools(require.reads_calls, past)},
            "user_messages": past.user_messages if require.reads_user else [],
        }
        outcome = require.evaluate(given | earlier)
        if outcome is not True:
            why = "" if outcome is False else f" (the rule could not be evaluated: {outcome})"
            yield Finding("rule_violated", "", rule.message + why, rule.id, enforced=rule.enforced)


def _tools(reads: tuple[str, ...], past: Past) -> set[str]:
    return {*reads, *past.tools()} - {""} if "" in reads else set(reads)


def _arguments_of(tool: str, proposal: Proposal) -> list[Any]:
    """Newest first. This reply's earlier calls count, or making two at once would get round a rule."""
    context, glob = proposal.context, Glob(tool)
    beside = [each.final for each in context.ruled if each.call.choice == proposal.call.choice]
    texts = [call.arguments for call in reversed(beside) if glob.matches(context.past.names(call))]
    texts += context.past.arguments_of(glob)
    context.budget.spend(len(beside) + sum(10 + len(text) // 10 for text in texts))
    return [parsed_result(text) for text in texts]
