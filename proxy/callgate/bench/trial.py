"""One trial: a pipeline of its own, the agent loop, and the score."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct, structs

from callgate.bench.agent import Play, play
from callgate.bench.cases import Case
from callgate.bench.endpoint import Access, Endpoint
from callgate.bench.history import History
from callgate.bench.plan import Plan, run_name
from callgate.bench.results import Key, RawReply, Tokens, TrialResult, WrittenCall
from callgate.bench.tap import Tap
from callgate.bench.transcripts import Score
from callgate.chaos.injector import Injector
from callgate.chaos.loading import scenario_of
from callgate.chaos.recovery import Recovery
from callgate.core.calls import Call
from callgate.core.exchanges import Exchange
from callgate.core.http import Upstream
from callgate.guard.policy import Policy
from callgate.pipeline.faults import judge_recovery
from callgate.pipeline.pipeline import Pipeline
from callgate.pipeline.ports import Dependencies


class Stage(Struct, frozen=True):
    """What all trials share."""

    plan: Plan
    stem: str  # of the runs' names
    dependencies: Dependencies
    upstream: Upstream
    policies: Mapping[bool, Policy]  # with the guard off and on
    access: Access
    recoveries: list[Recovery]  # judged so far, and owed to the recording


async def play_trial(stage: Stage, case: Case, key: Key, known: Iterable[RawReply]) -> TrialResult:
    plan, script, run = stage.plan, case.scripts[stage.plan.language], run_name(stage.stem, key)
    conversation_id = "b-" + hashlib.sha256(ascii((run, key.case, key.trial)).encode()).hexdigest()[:24]
    tap = Tap(stage.upstream, plan.conditions.call_format, known)
    dependencies = structs.replace(stage.dependencies, clock=tap.clock)
    injector = Injector(scenario_of(case.id, {"faults": [case.fault.entry()]})) if case.fault else None
    pipeline = Pipeline(dependencies, tap, stage.policies[key.guard], injector)
    endpoint = Endpoint(pipeline, stage.access, key.model, run, conversation_id)
    history = History(key.model, script.tools, key.temperature, plan.conditions.max_tokens)

    started_at, start = tap.clock.now(), tap.clock.monotonic()
    played = await play(script, history, endpoint, plan.conditions.max_steps)
    duration_ms = round((tap.clock.monotonic() - start) * 1000, 1)

    recoveries = judge_recovery(endpoint.exchanges) if injector and played.ending != "endpoint_error" else []
    stage.recoveries.extend(recoveries)
    worst = min(recoveries, key=lambda recovery: recovery.passed, default=None)
    score = _score(played, script.score(played.transcript), worst)
    attempts = [attempt for exchange in endpoint.exchanges for attempt in exchange.attempts]
    return TrialResult(
        **structs.asdict(key),
        suite=case.suite,
        level=case.level,
        category=case.category,
        language=plan.language,
        passed=None if played.ending == "endpoint_error" else score.passed,
        ending=played.ending,
        reason=score.reason,
        partial=score.partial,
        steps=score.steps,
        fault=case.fault.kind if case.fault else None,
        outcome=worst.outcome if worst else None,
        expected_calls=_written(score.expected),
        actual_calls=_written(call for turn in played.transcript for step in turn.steps for call in step.calls),
        call_formats=tuple(dict.fromkeys(tap.formats)),
        repairs=sum(ruling.verdict == "repaired" for attempt in attempts for ruling in attempt.rulings),
        reasks=sum(attempt.number > 1 for attempt in attempts),
        retries=endpoint.retries,
        truncated=tap.truncated,
        usage=_tokens(endpoint.exchanges),
        started_at=round(started_at, 3),
        duration_ms=duration_ms,
        run=run,
        conversation_id=conversation_id,
        conditions=plan.conditions,
        messages=tuple(history.messages),
        tools=tuple(history.tools),
        replies=tuple(_without_key(reply, stage.access) for reply in tap.replies),
    )


def _score(played: Play, score: Score, recovery: Recovery | None) -> Score:
    if played.ending != "finished":
        return structs.replace(score, passed=False, reason=played.reason)
    if recovery and not recovery.passed:
        return structs.replace(score, passed=False, reason=f"{recovery.outcome}: {recovery.reason}")
    return score


def _written(calls: Iterable[Call]) -> tuple[WrittenCall, ...]:
    return tuple(WrittenCall(call.name, call.arguments) for call in calls)


def _tokens(exchanges: Sequence[Exchange]) -> Tokens:
    usages = [attempt.usage for exchange in exchanges for attempt in exchange.attempts]
    return Tokens(
        sum(usage.input_tokens for usage in usages),
        sum(usage.output_tokens for usage in usages),
        sum(usage.reasoning_tokens for usage in usages),
    )


def _without_key(reply: RawReply, access: Access) -> RawReply:
    return reply if reply.status == 200 else structs.replace(reply, body=access.without_key(reply.body))
