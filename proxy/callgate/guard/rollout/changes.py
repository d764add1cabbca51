"""Judges a recorded attempt again, and says which of its calls would fare differently."""

from collections.abc import Iterator

from msgspec import Struct

from callgate.core.replies import Reply
from callgate.core.verdicts import Finding, Ruling, Verdict
from callgate.guard.judge import judge
from callgate.guard.policy import Policy
from callgate.guard.rollout.traffic import Sample


class Change(Struct, frozen=True):
    exchange_id: str
    conversation_id: str | None
    attempt: int
    tool: str
    arguments: str
    before: Verdict | None  # None for a call that had stayed in the reply's text
    after: Verdict | None
    needs_approval: bool
    findings: tuple[Finding, ...]  # the new ones; if there are none, those that are gone
    resolved: bool  # whether `findings` are those that are gone


def changes(policy: Policy, sample: Sample) -> Iterator[Change]:
    exchange, attempt, calls = sample.exchange, sample.attempt, sample.calls
    reply = Reply(text=attempt.text, calls=calls)
    judgement = judge(
        policy, sample.request, reply, now=exchange.started_at, may_reask=attempt.number <= policy.max_reasks
    )
    asking = {index for index, _ in judgement.approvals}
    if asking and any(finding.code == "approval_refused" for ruling in attempt.rulings for finding in ruling.findings):
        # An approver refused this reply and would be asked again. What it would say, nobody here knows.
        return
    recorded = sorted(attempt.rulings, key=lambda ruling: ruling.call.slot is None)
    was_reasked = attempt.number < len(exchange.attempts)
    for index in range(max(len(recorded), len(judgement.rulings))):
        old, new = (rulings[index] if index < len(rulings) else None for rulings in (recorded, judgement.rulings))
        before, after = old.verdict if old else None, new.verdict if new else None
        # A re-ask that failed upstream turned `reasked` into `blocked`, which was not the policy's doing.
        same_verdict = before == after or (was_reasked and (before, after) == ("blocked", "reasked"))
        added, gone = _beyond(new, old), _beyond(old, new)
        if (either := new or old) and (added or gone or not same_verdict):
            findings = added or gone or either.findings
            yield Change(
                exchange.id,
                exchange.conversation_id,
                attempt.number,
                either.call.full_name,
                either.call.arguments,
                before,
                after,
                index in asking,
                findings,
                resolved=bool(gone and not added),
            )


def _beyond(ruling: Ruling | None, other: Ruling | None) -> tuple[Finding, ...]:
    known = {(each.code, each.path, each.rule) for each in other.findings} if other else set()
    return tuple(each for each in ruling.findings if (each.code, each.path, each.rule) not in known) if ruling else ()
