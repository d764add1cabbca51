"""Judges one reply: each call on its own, and then the reply as a whole."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from callgate.core.calls import Call
from callgate.core.http import Headers
from callgate.core.markup import find_calls
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.reviews import Review
from callgate.core.schemas import Budget
from callgate.core.verdicts import Finding, Ruling, Verdict
from callgate.guard import leaks
from callgate.guard.checks import rules
from callgate.guard.decision import decide
from callgate.guard.history import PolicyHistory
from callgate.guard.judgement import Judgement
from callgate.guard.policy import Approver, Policy
from callgate.guard.proposal import CheckContext, doubt, propose, tool_policy_for
from callgate.guard.ruling import rule_on

_NOTHING_TO_SAY = Judgement()
_MISSING_CALL = Finding("missing_call", "", "tool_choice demands a call, and the reply has none", enforced=False)


def judge(
    policy: Policy,
    request: Request,
    reply: Reply,
    *,
    now: float,
    may_reask: bool,
    headers: Headers = (),
    reviews: Iterable[Review] = (),
) -> Judgement:
    """Never raises. `request` is the client's own, also after a re-ask: the guard's notes ground nothing."""
    calls, findings, text = _calls_and_advice(policy, request, reply, now)
    if not calls:
        return Judgement(findings=findings) if findings else _NOTHING_TO_SAY
    answers = {(review.call, review.rule): review for review in reviews} if reviews else {}
    context = CheckContext(policy, request, now, PolicyHistory(policy, request), Budget(), {}, [], answers)
    for call in calls:
        context.ruled.append(_rule_safely(context, call))
    rulings = tuple(context.ruled)
    ruled = Judgement("deliver", rulings, findings, text, tuple(_approvals(context)) if policy.restrictive else ())
    try:
        judgement = decide(policy, request, ruled, may_reask=may_reask, headers=headers)
    except Exception as error:
        judgement = ruled.unanswerable(f"asking failed with {type(error).__name__}")
    # A review costs money and time, so none is due for a reply that is stopped anyway.
    due = () if judgement.action in ("reask", "block") else tuple(context.reviews_due)
    if policy.mode == "observe":
        return Judgement("deliver", tuple(map(_observed, rulings, judgement.rulings)), findings, reviews_due=due)
    return replace(judgement, reviews_due=due) if due else judgement


def _calls_and_advice(
    policy: Policy, request: Request, reply: Reply, now: float
) -> tuple[tuple[Call, ...], tuple[Finding, ...], str | None]:
    calls, text = reply.calls, None
    findings: tuple[Finding, ...] = ()
    try:
        if reply.text and request.tools and (leak := find_calls(reply.text, request.tools)):
            findings = (leaks.advice(leak),)
            if (extracted := leaks.extract(policy, request, reply, leak, now)) is not None:
                calls, text = calls + extracted, leak.text
        elif not calls and (leak := leaks.in_reasoning(request, reply)):
            findings = (leaks.advice(leak, "reasoning"),)
    except Exception as error:
        findings = (doubt(f"looking for call markup failed with {type(error).__name__}", enforced=False),)
    if not calls and request.tool_choice.required and not reply.error:
        findings += (_MISSING_CALL,)
    return calls, findings, text


def _rule_safely(context: CheckContext, call: Call) -> Ruling:
    try:
        return rule_on(context, call)
    except Exception as error:
        # Not even the tool's terms are sure, so any protected tool is reason to stop.
        stops = context.policy.restrictive
        finding = doubt(f"the guard failed with {type(error).__name__}", enforced=stops)
        return Ruling(call, "blocked" if stops else "unchecked", (finding,))


def _observed(ruling: Ruling, enforced: Ruling) -> Ruling:
    if not ruling.findings:
        return ruling
    findings = tuple(replace(finding, enforced=False) for finding in ruling.findings)
    verdict: Verdict = "unchecked" if ruling.verdict == "unchecked" else "flagged"
    return Ruling(ruling.call, verdict, findings, None, ruling.sensitive, enforced.ask)


def _approvals(context: CheckContext) -> Iterator[tuple[int, Approver]]:
    """Each approver that a call needs, once, however many entries name it."""
    policy, request = context.policy, context.request
    for index, ruling in enumerate(context.ruled):
        approvers = tool_policy_for(policy, request, ruling.call, request.tool_for(ruling.call)).approvers
        if approvers and not ruling.call.has_run:
            needed = (replace(each, when=None) for each in approvers if not _is_exempt(context, index, each))
            yield from ((index, approver) for approver in dict.fromkeys(needed))


def _is_exempt(context: CheckContext, index: int, approver: Approver) -> bool:
    """Only a `when` that is false exempts a call, and not one that cannot be evaluated."""
    if approver.when is None:
        return False
    try:
        proposal = propose(replace(context, ruled=context.ruled[:index]), context.ruled[index].final)
        return not proposal.unreadable and rules.evaluate(approver.when, proposal) is False
    except Exception:
        return False
