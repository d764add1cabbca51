"""`rules`: CEL conditions. One that cannot be evaluated is not met."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from callgate.core.cache import remembered
from callgate.core.calls import Call
from callgate.core.schemas import TooCostlyError
from callgate.core.schemas.messages import pointer
from callgate.core.verdicts import Finding
from callgate.guard.checks import shell
from callgate.guard.expressions import Expression, as_data, for_cel, for_cel_from, parsed_result
from callgate.guard.history import Fate
from callgate.guard.names import Glob
from callgate.guard.proposal import CheckContext, Proposal, unknown_history

# CEL copies what it reads for every evaluation, so that is paid for each time, whatever the cache holds.
_RESULT_CHARS_PER_STEP = 200
_ARGUMENT_CHARS_PER_STEP = 10
_STEPS_PER_CALL = 10

_parsed = remembered(parsed_result)


def check(proposal: Proposal) -> Iterator[Finding]:
    rules = [rule for entry in proposal.tool_policy.entries for rule in entry.rules]
    if not rules:
        return
    given = _of_call(proposal)
    for rule in rules:
        outcome = evaluate(rule.require, proposal, given)
        if outcome is None:
            yield unknown_history(f"the rule {rule.id}", rule.enforced, rule.id)
        elif outcome is not True:
            why = "" if outcome is False else f" (the rule could not be evaluated: {outcome})"
            yield Finding(
                "rule_violated",
                "",
                rule.message + why,
                rule.id,
                enforced=rule.enforced,
                ask=rule.otherwise,
                expression=rule.require.source,
                reads=tuple(pointer([name]) for name in rule.require.reads_arguments if name),
            )


def evaluate(condition: Expression, proposal: Proposal, given: dict[str, Any] | None = None) -> bool | str | None:
    """Evaluates a condition on a call: true, false, or why it is neither. None if it needs turns that are unknown."""
    history = proposal.context.history
    needs_every_call = condition.reads_calls or condition.reads_fates
    if (condition.reads_history and not history.known) or (needs_every_call and history.unseen_calls):
        return None
    commands = shell.rule_variables(proposal) if condition.reads_commands else {}
    variables = (given or _of_call(proposal)) | commands | _earlier(condition, proposal)
    outcome = _within_budget(condition, variables, proposal.context)
    if isinstance(outcome, str) and condition.reads_commands and not commands:
        return "the command cannot be read"
    return outcome


def _of_call(proposal: Proposal) -> dict[str, Any]:
    proposal.context.budget.spend(proposal.size // 2)
    return {
        "args": for_cel_from(proposal.call.arguments, proposal.value),
        "tool": for_cel(proposal.call.name),
        "now": datetime.fromtimestamp(proposal.context.now, UTC),
    }


def _within_budget(condition: Expression, variables: dict[str, Any], context: CheckContext) -> bool | str:
    """Evaluates it, and raises if the budget runs out. CEL would take that for an error of the rule's own."""
    overdrawn: list[TooCostlyError] = []

    def paid(function: Callable[[CheckContext, Any], Any]) -> Callable[[Any], Any]:
        def run(value: Any) -> Any:
            if not overdrawn:
                try:
                    return function(context, value)
                except TooCostlyError as error:
                    overdrawn.append(error)
            raise overdrawn[0]

        return run

    outcome = condition.evaluate(variables, {"origin": paid(_origin), "parsed": paid(_data)})
    if overdrawn:
        raise overdrawn[0]
    return outcome


def _origin(context: CheckContext, value: Any) -> str:
    from callgate.guard.targets.judging import origin_of

    return origin_of(context, value)


def _data(context: CheckContext, value: Any) -> Any:
    data, steps = as_data(value)
    context.budget.spend(steps)
    return data


def _earlier(require: Expression, proposal: Proposal) -> dict[str, Any]:
    """The variables that tell of the history, each with no more than the expression reads, newest first."""
    history = proposal.context.history
    variables: dict[str, Any] = {"user_messages": for_cel(history.user_messages) if require.reads_user else []}
    for name, reads, values_of in (
        ("results", require.reads_results, _results),
        ("calls", require.reads_calls, _arguments),
        ("history", require.reads_fates, _fates),
    ):
        tools = {*reads, *history.tools(failed_too=name == "history")} - {""} if "" in reads else reads
        variables[name] = {for_cel(tool): values_of(Glob(tool), proposal) for tool in tools} if tools else {}
    return variables


def _results(glob: Glob, proposal: Proposal) -> list[Any]:
    texts = [each.text for each in proposal.context.history.matching(glob) if each.fate == "succeeded"]
    proposal.context.budget.spend(sum(map(len, texts)) // _RESULT_CHARS_PER_STEP)
    return list(map(_parsed, texts))


def _arguments(glob: Glob, proposal: Proposal) -> list[Any]:
    earlier = [each.use.call for each in proposal.context.history.matching(glob) if each.fate == "succeeded"]
    calls = _in_this_reply(glob, proposal) + earlier
    proposal.context.budget.spend(sum(map(_steps, calls)))
    return [_parsed(call.arguments) for call in calls]


def _fates(glob: Glob, proposal: Proposal) -> list[Any]:
    calls: list[tuple[Call, Fate, str | None]] = [(call, "unanswered", None) for call in _in_this_reply(glob, proposal)]
    for each in proposal.context.history.matching(glob, hosted_too=True):
        calls.append((each.use.call, each.fate, each.text if each.use.result else None))
    proposal.context.budget.spend(
        sum(_steps(call) + len(text or "") // _RESULT_CHARS_PER_STEP for call, _, text in calls)
    )
    return [
        {
            "tool": for_cel(call.name),
            "args": arguments if isinstance(arguments := _parsed(call.arguments), dict) else {},
            "result": None if text is None else _parsed(text),
            "fate": fate,
        }
        for call, fate, text in calls
    ]


def _in_this_reply(glob: Glob, proposal: Proposal) -> list[Call]:
    """The matching calls before this one in its reply. Without them, two calls at once would get round a rule."""
    context = proposal.context
    if not context.ruled:
        return []
    context.budget.spend(len(context.ruled))
    calls = [each.final for each in reversed(context.ruled) if each.call.choice == proposal.call.choice]
    return [call for call in calls if glob.matches(context.history.names(call))]


def _steps(call: Call) -> int:
    return _STEPS_PER_CALL + len(call.arguments) // _ARGUMENT_CHARS_PER_STEP
