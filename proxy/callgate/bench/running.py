"""Plays a plan's trials, some at a time, and keeps each result as it comes."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from msgspec import structs

from callgate.bench.cases import Case
from callgate.bench.journal import Journal
from callgate.bench.results import Key, TrialResult
from callgate.bench.trial import Stage, play_trial
from callgate.chaos.recovery import Recovery
from callgate.core.errors import UserError
from callgate.core.http import Upstream
from callgate.guard.loading import load_policy
from callgate.guard.policy import Policy
from callgate.pipeline.ports import Dependencies
from callgate.recording.queries.faults import store_outcomes
from callgate.recording.recorder import Recorder
from callgate.upstreams import open_upstream
from callgate.upstreams.approvers import HttpApprovals

# More than a few awkward cases can explain.
_MAX_ERRORS_IN_A_ROW = 10
# Such as a prompt that is too long for the model.
_ABOUT_THE_REQUEST = (400, 413, 422)


def load_policies(name: str | None) -> Mapping[bool, Policy]:
    """With the guard off, the policy still judges and records every call, and changes nothing."""
    return {False: load_policy(name, "observe"), True: load_policy(name, "enforce")}


@asynccontextmanager
async def open_dependencies(
    target: str, db: str, notify: Callable[[str], None]
) -> AsyncIterator[tuple[Dependencies, Upstream, list[Recovery]]]:
    """What is put in the list is recorded on leaving, once the exchanges that it speaks of have been written."""

    def on_state(up: bool, reason: str) -> None:
        notify("the recording is back" if up else f"the recording is down, so `callgate log` will have gaps: {reason}")

    recoveries: list[Recovery] = []
    async with AsyncExitStack() as stack:
        stack.callback(_record_outcomes, db, recoveries, notify)
        upstream = open_upstream(target)
        stack.push_async_callback(upstream.close)
        recorder = await Recorder.open(db, on_state=on_state)
        stack.push_async_callback(recorder.close)
        yield Dependencies(recorder, HttpApprovals()), upstream, recoveries


def _record_outcomes(db: str, recoveries: Sequence[Recovery], notify: Callable[[str], None]) -> None:
    if not recoveries:
        return
    try:
        store_outcomes(db, recoveries)
    except UserError as error:
        notify(f"the recording lacks the faults' outcomes, which the results file has: {error}")


class Runner:
    def __init__(self, stage: Stage, journal: Journal, on_result: Callable[[TrialResult], None]) -> None:
        self._stage = stage
        self._journal = journal
        self._on_result = on_result
        self._errors_in_a_row = dict.fromkeys(stage.plan.models, 0)
        self._answered = dict.fromkeys(stage.plan.models, 0)

    async def run(self, concurrency: int) -> None:
        """Skips what the journal has. Raises `UserError` if going on is pointless. Cancelling loses no result."""
        # Trials that failed before may well fail again, so they must not stand in the way of new ones.
        groups = iter(sorted(self._stage.plan.groups(), key=lambda group: group[1][-1] in self._journal.results))
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(concurrency):
                    workers.create_task(self._work(groups))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _work(self, groups: Iterator[tuple[Case, list[Key]]]) -> None:
        for case, keys in groups:
            for key in keys:
                if not self._journal.is_done(key):
                    await self._play(case, key)
                    await asyncio.sleep(0)  # the mock never waits, and Ctrl-C must get its turn

    async def _play(self, case: Case, key: Key) -> None:
        twin = self._journal.results.get(structs.replace(key, guard=not key.guard))
        answered_before = self._answered[key.model]
        result = await play_trial(self._stage, case, key, twin.replies if twin else ())
        self._journal.add(result)
        self._on_result(result)
        await self._stage.dependencies.recorder.record(result.for_recording())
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
                each.model == result.model and each.passed is not None for each in self._journal.results.values()
            )
        return result.passed is None
