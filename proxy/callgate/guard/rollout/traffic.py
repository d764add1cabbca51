"""Recorded traffic as values, what it shows of each tool, and how another policy would have judged it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.calls import Call
from callgate.core.exchanges import Attempt, Exchange
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.reviews import Review
from callgate.core.schemas import Budget, TooCostlyError
from callgate.core.verdicts import Finding, Person, Ruling, Verdict
from callgate.guard.checks.grounding import values_at
from callgate.guard.history import PolicyHistory
from callgate.guard.judge import judge
from callgate.guard.judgement import Judgement
from callgate.guard.names import Glob
from callgate.guard.policy import Policy

# Gives the reviews that a judgement has due. It is also told those that were recorded for the reply.
ReviewSource: TypeAlias = Callable[[Request, Judgement, Sequence[Review]], Sequence[Review]]


class RecordedAttempt(Struct, frozen=True):
    """One recorded attempt, with the request that it answered."""

    exchange: Exchange
    request: Request
    attempt: Attempt

    @property
    def calls(self) -> tuple[Call, ...]:
        """Those that the model made as calls, and not those extracted from its text."""
        return tuple(ruling.call for ruling in self.attempt.rulings if ruling.call.slot is not None)


@dataclass
class ToolUsage:
    """How one tool was offered and called. Arguments go by their paths, such as `items.*.sku`."""

    schemas: set[bytes] = field(default_factory=set)
    calls: int = 0
    values: Counter[str] = field(default_factory=Counter)
    grounded: Counter[str] = field(default_factory=Counter)


class Survey:
    """Gathers each tool's usage from recorded attempts. With `grounding` it also counts grounded values."""

    def __init__(self, policy: Policy, *, grounding: bool) -> None:
        self.tools: defaultdict[str, ToolUsage] = defaultdict(ToolUsage)
        self._policy = policy
        self._grounding = grounding

    def add(self, sample: RecordedAttempt) -> None:
        for tool in sample.request.tools.values():
            seen = self.tools[tool.full_name]
            # Two are enough to know that there is no one schema.
            if tool.schema and len(seen.schemas) < 2:
                seen.schemas.add(tool.schema)
        history = PolicyHistory(self._policy, sample.request)
        for call in sample.calls:
            if offered := sample.request.tool_for(call):
                self._add_call(self.tools[offered.full_name], call, history)

    def matching(self, glob: Glob) -> list[ToolUsage]:
        return [seen for name, seen in self.tools.items() if glob.matches((name, name.rpartition(".")[2]))]

    def _add_call(self, seen: ToolUsage, call: Call, history: PolicyHistory) -> None:
        seen.calls += 1
        if self._grounding and not history.known:
            return
        budget = Budget()
        with suppress(strictjson.MalformedError, TooCostlyError):
            for where, value in values_at(strictjson.loads(call.arguments), ()):
                path = ".".join("*" if isinstance(step, int) else step for step in where)
                seen.grounded[path] += self._grounding and history.grounds(value, budget)
                seen.values[path] += 1


class ChangedCall(Struct, frozen=True):
    """A recorded call that would fare differently under another policy."""

    exchange_id: str
    conversation_id: str | None
    attempt: int
    tool: str
    arguments: str
    before: Verdict | None  # None for a call that had stayed in the reply's text
    after: Verdict | None
    needs_approval: bool
    ask: Person | None  # who would be asked
    findings: tuple[Finding, ...]  # the new ones; if there are none, those that are gone
    resolved: bool  # whether `findings` are those that are gone


def changes(policy: Policy, sample: RecordedAttempt, get_reviews: ReviewSource | None = None) -> Iterator[ChangedCall]:
    """Judges a recorded attempt again."""
    exchange, attempt, calls = sample.exchange, sample.attempt, sample.calls
    reply = Reply(text=attempt.text, calls=calls)
    may_reask, headers = attempt.number <= policy.max_reasks, exchange.request.headers
    judged = partial(judge, policy, sample.request, reply, now=exchange.started_at, headers=headers)
    judgement = judged(may_reask=may_reask)
    if judgement.reviews_due and get_reviews:
        judgement = judged(may_reask=False, reviews=get_reviews(sample.request, judgement, attempt.reviews))
    asking = {index for index, _ in judgement.approvals}
    if asking and any(finding.code == "approval_refused" for ruling in attempt.rulings for finding in ruling.findings):
        # An approver refused this reply and would be asked again. What it would say, nobody here knows.
        return
    if judgement.action == "ask_operator" and any(
        r.ask == "operator" and r.verdict != "flagged" for r in attempt.rulings
    ):
        return  # so would an operator
    recorded = sorted(attempt.rulings, key=lambda ruling: ruling.call.slot is None)
    was_reasked = attempt.number < len(exchange.attempts)
    for index in range(max(len(recorded), len(judgement.rulings))):
        old, new = (rulings[index] if index < len(rulings) else None for rulings in (recorded, judgement.rulings))
        before, after = old.verdict if old else None, new.verdict if new else None
        # A re-ask that failed upstream turned `reasked` into `blocked`, which was not the policy's doing.
        same_verdict = before == after or (was_reasked and (before, after) == ("blocked", "reasked"))
        ask = new.ask if new else None
        same_verdict &= ask == (old.ask if old else None)
        added, gone = _beyond(new, old), _beyond(old, new)
        if (either := new or old) and (added or gone or not same_verdict):
            findings = added or gone or either.findings
            yield ChangedCall(
                exchange.id,
                exchange.conversation_id,
                attempt.number,
                either.call.full_name,
                either.call.arguments,
                before,
                after,
                index in asking,
                ask,
                findings,
                resolved=bool(gone and not added),
            )


def _beyond(ruling: Ruling | None, other: Ruling | None) -> tuple[Finding, ...]:
    known = {(each.code, each.path, each.rule) for each in other.findings} if other else set()
    return tuple(each for each in ruling.findings if (each.code, each.path, each.rule) not in known) if ruling else ()
