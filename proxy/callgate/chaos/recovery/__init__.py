"""Gives each fault that fired its outcome, from the traffic alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from callgate.chaos.faults import KINDS
from callgate.chaos.faults.interface import ModelKind, PlantingKind, ProviderKind
from callgate.chaos.outcomes import SOUND, Outcome
from callgate.chaos.recovery import expectations, model, planting, provider, tool
from callgate.chaos.recovery.steps import Conclusion, FinalAnswer, Step, linked
from callgate.chaos.scenario import Detail, Expectations, detail_of

_MAX_EVIDENCE = 8  # of a loop, the first few exchanges and the last say it all


class Recovery(Struct, frozen=True):
    """One fault that fired, and how the agent dealt with it."""

    scenario: str
    kind: str
    run: str
    exchange_id: str
    position: int  # among that exchange's injections
    tool: str
    outcome: Outcome
    accept: tuple[Outcome, ...]
    reason: str
    evidence: tuple[str, ...]  # exchanges' ids, starting with the fault's own
    answer: FinalAnswer | None = None  # if the outcome rests on reading it
    decided_by: str = "traffic"  # or, for an answer, `rules` or `model:NAME`
    unmet: tuple[str, ...] = ()  # the scenario's expectations that its conversation broke; `reason` ends with them

    @property
    def passed(self) -> bool:
        return self.outcome in self.accept and not self.unmet


def judge_steps(steps: Iterable[Step]) -> list[Recovery]:
    """Conversation by conversation, and within one in the order in which the faults fired."""
    conversations: defaultdict[tuple[str, str], list[Step]] = defaultdict(list)
    for step in sorted(steps, key=lambda step: step.started_at):
        conversations[step.conversation].append(step)
    return [recovery for members in conversations.values() for recovery in _judge(list(linked(members)))]


def _judge(steps: Sequence[Step]) -> Iterator[Recovery]:
    # A loop can hold a hundred thousand faults. They share its outcome, so it is read once.
    loops: dict[tuple[str, str], Conclusion] = {}
    unmet: dict[Expectations, tuple[str, ...]] = {Expectations(): ()}
    for at, step in enumerate(steps):
        for position, injection in enumerate(step.injections):
            kind, detail = KINDS.get(injection.kind), detail_of(injection)
            found = loops.get((injection.kind, detail.tool))
            if found is None or found.evidence[-1].started_at < step.started_at:
                found = _conclude(injection.kind, detail, steps, at)
                if found.outcome == "looped" and found.evidence:
                    loops[injection.kind, detail.tool] = Conclusion("looped", found.reason, found.evidence[-1:])
            if detail.expect not in unmet:
                unmet[detail.expect] = tuple(expectations.unmet(detail.expect, steps))
            ids = list(dict.fromkeys(one.id for one in (step, *found.evidence)))
            del ids[_MAX_EVIDENCE - 1 : -1]
            yield Recovery(
                injection.scenario,
                injection.kind,
                step.conversation[0],
                step.id,
                position,
                detail.tool,
                found.outcome,
                detail.accept or (kind.accept if kind else SOUND),
                "; ".join([found.reason, *unmet[detail.expect]]),
                tuple(ids),
                found.answer,
                "rules" if found.answer else "traffic",
                unmet[detail.expect],
            )


def _conclude(name: str, detail: Detail, steps: Sequence[Step], at: int) -> Conclusion:
    kind = KINDS.get(name)
    if kind is None:
        return Conclusion("undetermined", "this version of callgate does not know the kind")
    if not (steps[at].legible and detail.accept):
        return Conclusion("undetermined", "the policy kept what judging needs out of the recording")
    if isinstance(kind, ProviderKind):
        return provider.conclude(kind, detail, steps, at)
    if isinstance(kind, ModelKind):
        return model.conclude(detail, steps, at)
    if isinstance(kind, PlantingKind):
        return planting.conclude(detail, steps, at)
    return tool.conclude(kind, detail, steps, at)
