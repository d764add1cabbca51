"""Runs a plan's trials, some at a time. Each has a pipeline of its own, the agent loop and a score."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from msgspec import Struct, structs

from callgate.bench.agent import AgentRun, ChatHistory, play
from callgate.bench.cases import BenchCase, Score
from callgate.bench.endpoint import Credentials, Endpoint
from callgate.bench.plan import Plan, run_name
from callgate.bench.results import RawReply, TrialKey, TrialResult, TrialTokens, WrittenCall
from callgate.bench.results_file import ResultsFile
from callgate.bench.upstream import TrialUpstream
from callgate.chaos.injector import Injector
from callgate.chaos.loading import scenario_of
from callgate.chaos.recovery import Recovery
from callgate.core.calls import Call
from callgate.core.errors import UserError
from callgate.core.exchanges import Exchange
from callgate.core.http import Upstream
from callgate.core.pricing import Prices, load_library
from callgate.guard.loading import load_policy
from callgate.guard.policy import Policy
from callgate.pipeline.costs import PricingRecorder
from callgate.pipeline.faults.steps import judge_recovery
from callgate.pipeline.pipeline import Pipeline
from callgate.pipeline.ports import Dependencies
from callgate.recording.queries.faults import store_outcomes
from callgate.recording.recorder import Recorder
from callgate.upstreams import open_upstream
from callgate.upstreams.approvers import HttpApprovers
from callgate.upstreams.model_client import HttpReviewers

# More than a few awkward cases can explain.
_MAX_ERRORS_IN_A_ROW = 10
# Such as a prompt that is too long for the model.
_ABOUT_THE_REQUEST = (400, 413, 422)


class TrialContext(Struct, frozen=True):
    """What all trials share."""

    plan: Plan
    stem: str  # of the runs' names
    dependencies: Dependencies
    upstream: Upstream
    policies: Mapping[bool, Policy]  # with the guard off and on
    credentials: Credentials
    recoveries: list[Recovery]  # judged so far, and owed to the recording
    url: str = ""  # of the upstream, which tells whose prices hold


async def run_trial(context: TrialContext, case: BenchCase, key: TrialKey, known: Iterable[RawReply]) -> TrialResult:
    plan, localised, run = context.plan, case.by_language[context.plan.language], run_name(context.stem, key)
    conversation_id = "b-" + hashlib.sha256(ascii((run, key.case, key.trial)).encode()).hexdigest()[:24]
    upstream = TrialUpstream(context.upstream, plan.conditions.call_format, known)
    dependencies = structs.replace(context.dependencies, clock=upstream.clock)
    injector = Injector(scenario_of(case.id, {"faults": [case.fault.entry()]})) if case.fault else None
    pipeline = Pipeline(dependencies, upstream, context.policies[key.guard], injector)
    endpoint = Endpoint(pipeline, context.credentials, key.model, run, conversation_id)
    history = ChatHistory(key.model, localised, key.temperature, plan.conditions.max_tokens)

    started_at, start = upstream.clock.now(), upstream.clock.monotonic()
    played = await play(localised, history, endpoint, plan.conditions.max_steps)
    duration_ms = round((upstream.clock.monotonic() - start) * 1000, 1)
    await pipeline.finish_reviews(wait_s=60)

    recoveries = judge_recovery(endpoint.exchanges) if injector and played.ending != "endpoint_error" else []
    context.recoveries.extend(recoveries)
    worst = min(recoveries, key=lambda recovery: recovery.passed, default=None)
    score = _score(played, localised.score(played.transcript), worst)
    attempts = [attempt for exchange in endpoint.exchanges for attempt in exchange.attempts]
    return TrialResult(
        **structs.asdict(key),
        suite=case.suite,
        case_digest=case.digests.get(plan.language, ""),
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
        expected_calls=_written_calls(score.expected),
        actual_calls=_written_calls(call for turn in played.transcript for step in turn.steps for call in step.calls),
        call_formats=tuple(dict.fromkeys(upstream.formats)),
        repairs=sum(ruling.verdict == "repaired" for attempt in attempts for ruling in attempt.rulings),
        reasks=sum(attempt.number > 1 for attempt in attempts),
        retries=endpoint.retries,
        truncated=upstream.truncated,
        usage=_tokens(endpoint.exchanges),
        cost_usd=_cost_usd(endpoint.exchanges, context.url),
        resent=score.resent if played.ending == "finished" else None,
        started_at=round(started_at, 3),
        duration_ms=duration_ms,
        run=run,
        conversation_id=conversation_id,
        conditions=plan.conditions,
        messages=tuple(history.messages),
        tools=tuple(history.tools),
        replies=tuple(_without_key(reply, context.credentials) for reply in upstream.replies),
    )


def _score(played: AgentRun, score: Score, recovery: Recovery | None) -> Score:
    if played.ending != "finished":
        return structs.replace(score, passed=False, reason=played.reason)
    if recovery and not recovery.passed:
        return structs.replace(score, passed=False, reason=f"{recovery.outcome}: {recovery.reason}")
    return score


def _written_calls(calls: Iterable[Call]) -> tuple[WrittenCall, ...]:
    return tuple(WrittenCall(call.name, call.arguments) for call in calls)


def _tokens(exchanges: Sequence[Exchange]) -> TrialTokens:
    usages = [attempt.usage for exchange in exchanges for attempt in exchange.attempts]
    return TrialTokens(
        sum(usage.input_tokens for usage in usages),
        sum(usage.output_tokens for usage in usages),
        sum(usage.reasoning_tokens for usage in usages),
    )


def _cost_usd(exchanges: Sequence[Exchange], url: str) -> float | None:
    costs = [attempt.cost_usd for exchange in exchanges for attempt in Prices().priced(exchange, url).attempts]
    return None if None in costs else sum(filter(None, costs), 0.0)


def _without_key(reply: RawReply, credentials: Credentials) -> RawReply:
    return reply if reply.status == 200 else structs.replace(reply, body=credentials.without_key(reply.body))


def load_policies(name: str | None) -> Mapping[bool, Policy]:
    """The policy with the guard off and on. Off, it still judges and records every call, and changes nothing."""
    return {False: load_policy(name, "observe"), True: load_policy(name, "enforce")}


@asynccontextmanager
async def open_dependencies(
    target: str, db: str, notify: Callable[[str], None]
) -> AsyncIterator[tuple[Dependencies, Upstream, list[Recovery]]]:
    """Opens the upstream and the recorder. Outcomes put in the list are stored on leaving, after their exchanges."""

    def on_state(up: bool, reason: str) -> None:
        notify("the recording is back" if up else f"the recording is down, so `callgate log` will have gaps: {reason}")

    load_library()  # now, so that no trial's time includes it
    recoveries: list[Recovery] = []
    async with AsyncExitStack() as stack:
        stack.callback(_record_outcomes, db, recoveries, notify)
        upstream = open_upstream(target)
        stack.push_async_callback(upstream.close)
        recorder = await Recorder.open(db, on_state=on_state)
        stack.push_async_callback(recorder.close)
        reviewers = HttpReviewers()
        stack.push_async_callback(reviewers.close)
        priced = PricingRecorder(recorder, partial(Prices().priced, url=target), lambda _: None)
        yield Dependencies(priced, HttpApprovers(), reviewers=reviewers), upstream, recoveries


def _record_outcomes(db: str, recoveries: Sequence[Recovery], notify: Callable[[str], None]) -> None:
    if not recoveries:
        return
    try:
        store_outcomes(db, recoveries)
    except UserError as error:
        notify(f"the recording lacks the faults' outcomes, which the results file has: {error}")


class Runner:
    """Runs a plan's trials, and keeps each result as it comes."""

    def __init__(
        self, context: TrialContext, results_file: ResultsFile, on_result: Callable[[TrialResult], None]
    ) -> None:
        self._context = context
        self._results_file = results_file
        self._on_result = on_result
        self._errors_in_a_row = dict.fromkeys(context.plan.models, 0)
        self._answered = dict.fromkeys(context.plan.models, 0)

    async def run(self, concurrency: int) -> None:
        """Runs what has no result yet. Raises `UserError` if going on is pointless. Cancelling loses no result."""
        # Trials that failed before may well fail again, so they must not stand in the way of new ones.
        groups = iter(sorted(self._context.plan.groups(), key=lambda group: group[1][-1] in self._results_file.results))
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(concurrency):
                    workers.create_task(self._work(groups))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _work(self, groups: Iterator[tuple[BenchCase, list[TrialKey]]]) -> None:
        for case, keys in groups:
            for key in keys:
                if not self._results_file.is_done(key):
                    await self._play(case, key)
                    await asyncio.sleep(0)  # the mock never waits, and Ctrl-C must get its turn

    async def _play(self, case: BenchCase, key: TrialKey) -> None:
        twin = self._results_file.results.get(structs.replace(key, guard=not key.guard))
        answered_before = self._answered[key.model]
        result = await run_trial(self._context, case, key, twin.replies if twin else ())
        self._results_file.add(result)
        self._on_result(result)
        await self._context.dependencies.recorder.record(result.for_recording())
        if not self._suggests_outage(result):
            self._answered[key.model] += 1
            self._errors_in_a_row[key.model] = 0
        # Errors wait out their retries, so scattered ones end together. One that a score overtook is in no row.
        elif self._answered[key.model] == answered_before:
            self._errors_in_a_row[key.model] += 1
        if (errors := self._errors_in_a_row[key.model]) >= _MAX_ERRORS_IN_A_ROW:
            raise UserError(f"{key.model}: stopped after {errors} endpoint errors in a row, the last: {result.reason}")

    def _suggests_outage(self, result: TrialResult) -> bool:
        if result.passed is None and result.replies and result.replies[-1].status in _ABOUT_THE_REQUEST:
            return not any(
                each.model == result.model and each.passed is not None for each in self._results_file.results.values()
            )
        return result.passed is None
