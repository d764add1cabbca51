"""Decides what becomes of a reply whose calls have each been ruled on: deliver, re-ask, ask a person, or block.

A reply is all or nothing. Any block wins, mistakes are corrected before anyone is asked, and if one call needs an
operator, the operator answers for them all.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from callgate.core.http import Headers
from callgate.core.requests import Request
from callgate.core.verdicts import DELIVERED, Person, Ruling
from callgate.guard.judgement import Judgement, withhold
from callgate.guard.policy import Policy

# Codex's, Claude Code's and OpenCode's. A sub-agent's user is its parent, from which it may inherit a yes.
_SUB_AGENT_HEADERS = frozenset({"x-openai-subagent", "x-claude-code-agent-id", "x-parent-session-id"})
_TOO_LONG = "the call is too long to show to the user for approval"


def decide(policy: Policy, request: Request, ruled: Judgement, *, may_reask: bool, headers: Headers = ()) -> Judgement:
    """`ruled` has each call's own verdict, as `rule_on` gives it. `headers` are those of the client's request."""
    rulings = ruled.rulings
    stopped = {index: ruling for index, ruling in enumerate(rulings) if ruling.verdict not in DELIVERED}
    if not stopped:
        return ruled
    if any(ruling.verdict == "blocked" for ruling in stopped.values()):
        return ruled.blocked()
    people = {ruling.ask for ruling in stopped.values()}
    only_user = "user" in people and "operator" not in people
    obstacle = _why_nobody_answers(request, headers) if only_user else None
    agreed = _agreed_to(policy, request, stopped) if only_user and not obstacle else set()
    if agreed == stopped.keys():
        return ruled.approved()
    mistaken = {index for index, ruling in stopped.items() if ruling.verdict == "reasked"} - agreed
    if mistaken and may_reask and request.reaskable and policy.max_reasks:
        held = (each if index in mistaken else _not_mistaken(each) for index, each in enumerate(rulings))
        return replace(ruled, action="reask", rulings=withhold(held, "reasked"), approvals=())
    if None in people:
        return ruled.blocked()
    if not only_user:
        return _put_to("operator", ruled)
    question = None if obstacle else _question(stopped.values())
    if question is None:
        return _put_to("user", ruled).unanswerable(obstacle or _TOO_LONG)
    return replace(_put_to("user", ruled), question=question, approvals=())


def _not_mistaken(ruling: Ruling) -> Ruling:
    return replace(ruling, verdict="asked") if ruling.verdict == "reasked" else ruling


def _put_to(person: Person, ruled: Judgement) -> Judgement:
    rulings = (
        ruling if ruling.verdict in DELIVERED else replace(ruling, verdict="asked", ask=person)
        for ruling in ruled.rulings
    )
    if person == "operator":  # the others keep their verdicts, since they are delivered after a yes
        return replace(ruled, action="ask_operator", rulings=tuple(rulings))
    held = (each if each.verdict == "asked" else withhold([each], "withheld")[0] for each in rulings)
    return replace(ruled, action="ask_user", rulings=tuple(held))


def _why_nobody_answers(request: Request, headers: Headers) -> str | None:
    if request.tool_choice.required:
        return "the user cannot be asked, since tool_choice demands a call"
    if request.demands_json:
        return "the user cannot be asked, since the reply must be JSON"
    if any(name in _SUB_AGENT_HEADERS for name, _ in headers):
        return "the user cannot be asked from a sub-agent"
    return None


def _agreed_to(policy: Policy, request: Request, stopped: dict[int, Ruling]) -> set[int]:
    """The calls that the user's yes releases."""
    from callgate.guard.asking.answers import released  # most policies ask nobody, and need none of its parsers
    from callgate.guard.asking.question import shown

    left = released(request, policy.ask.yes_patterns)
    agreed = set()
    for index, ruling in stopped.items() if left else ():
        # A halt comes of a failure after the user's last words, so the user has not been asked about it.
        is_halted = any(each.code == "halted_after_failure" and each.enforced for each in ruling.findings)
        if ruling.ask and not is_halted and (call := shown(ruling.final)) and left[call.key]:
            left[call.key] -= 1
            agreed.add(index)
    return agreed


def _question(rulings: Iterable[Ruling]) -> str | None:
    """None if it would be too long. A call that several choices make is listed for one, since an agent runs one."""
    from callgate.guard.asking.question import MAX_QUESTION_CHARS, shown, write_question

    listed = []
    choices: dict[tuple[str, str], int] = {}
    room = MAX_QUESTION_CHARS
    for ruling in rulings:
        if room < 0 or not (call := shown(ruling.final)):
            return None
        if choices.setdefault(call.key, ruling.call.choice) == ruling.call.choice:
            listed.append((call, [finding for finding in ruling.findings if finding.enforced]))
            room -= len(call.arguments_text) // 2
    question = write_question(listed)
    return question if len(question) <= MAX_QUESTION_CHARS else None
