"""`shell`: commands that lose work or data for good. The parsers are imported when a policy first needs them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from callgate.core.verdicts import Finding
from callgate.guard.expressions import for_cel
from callgate.guard.policy import ASKED
from callgate.guard.proposal import Proposal

if TYPE_CHECKING:
    from callgate.guard.shell.policy import ShellPolicy
    from callgate.guard.shell.scripts import ParsedCommands


def check(proposal: Proposal) -> Iterator[Finding]:
    for entry in proposal.tool_policy.entries:
        if entry.shell:
            for danger in entry.shell.dangers(_parsed(proposal, entry.shell), proposal.context.budget):
                finding = entry.finding("destructive_command", "", danger.message, rule=danger.kind)
                yield replace(finding, ask=ASKED.get(danger.otherwise)) if danger.otherwise else finding


def rule_variables(proposal: Proposal) -> dict[str, object]:
    """`commands`, for a rule. It is left out if some cannot be read, so that a rule over all of them is not met."""
    parsed = _parsed(proposal, next((entry.shell for entry in proposal.tool_policy.entries if entry.shell), None))
    if parsed.unreadable:
        return {}
    proposal.context.budget.spend(sum(10 + 3 * len(command.args) for command in parsed.commands))
    return {"commands": for_cel([command.described() for command in parsed.commands])}


def _parsed(proposal: Proposal, shell: "ShellPolicy | None") -> "ParsedCommands":
    from callgate.guard.shell.paths import Project, stated_folder
    from callgate.guard.shell.scripts import read_call

    context, call = proposal.context, proposal.call
    root, argument = (shell.root, shell.argument) if shell else (None, None)
    key = (_parsed, call.name, call.arguments, root, argument)
    if key not in context.memo:
        project = Project.at(root or stated_folder(context.request.history))
        context.memo[key] = read_call(call.name, proposal.value, argument, project, context.budget)
    parsed: ParsedCommands = context.memo[key]
    return parsed
