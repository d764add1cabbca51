"""Chaos tests: runs the agent's command once for each scenario and trial, or judges the faults in a recording."""

import asyncio
import signal
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, count, groupby
from pathlib import Path

from msgspec import Struct

from callgate.chaos.injector import Injector
from callgate.chaos.loading import bundled_scenarios, load_scenario
from callgate.chaos.recovery import judge_steps
from callgate.chaos.recovery.provider import true_failure
from callgate.chaos.recovery.steps import Step
from callgate.chaos.scenario import Scenario
from callgate.core.errors import UserError
from callgate.core.exchanges import Exchange
from callgate.harness.command import AgentCommand
from callgate.harness.local import LocalProxy, local_proxy
from callgate.harness.results import Reporter, TrialError
from callgate.pipeline.faults.steps import judge_recovery, step_of
from callgate.recording.queries.faults import faulted_conversations, run_names
from callgate.recording.store import open_store
from callgate.server.proxy import ProxySettings

_NO_TRAFFIC = "the faults never fired: no traffic reached the proxy. Does the command use OPENAI_BASE_URL?"


class ChaosTest(Struct, frozen=True):
    """What `chaos run` was asked to do."""

    command: AgentCommand
    scenarios: Sequence[Scenario]
    trials: int
    upstream: str
    policy: str | None
    db: str | None


def load_scenarios(names: Sequence[str]) -> list[Scenario]:
    loaded: dict[str, Scenario] = {}
    for name in names:
        for scenario in bundled_scenarios() if name == "all" else [load_scenario(name)]:
            if loaded.setdefault(scenario.name, scenario) != scenario:
                raise UserError(f"two scenarios are named {scenario.name}, and so would their runs be; rename one file")
    return list(loaded.values())


async def judge_recording(db: str, runs: tuple[str, ...], report: Reporter) -> None:
    """Reports the outcome of each fault that a proxy with a scenario recorded."""
    with open_store(db) as store:
        recoveries = [one for exchanges in faulted_conversations(store, runs) for one in judge_recovery(exchanges)]
    for name, of_run in groupby(recoveries, key=lambda one: one.run or one.scenario):
        report.begin(name)
        await report.add(list(of_run))
    if not recoveries:
        run = " or ".join(runs)
        where = f"the run {run} of {store.label}" if run else store.label
        message = f"no fault fired in {where}. Was the proxy started with --scenario, and did traffic match it?"
        report.add_error(TrialError("", runs[0] if len(runs) == 1 else "", "never_fired", message))


async def run_trials(test: ChaosTest, report: Reporter) -> int:
    """Runs every trial. Returns the number of the signal that stopped it, or 0."""
    loop, signals = asyncio.get_running_loop(), []
    steps: list[Step] = []

    def observe(exchange: Exchange) -> None:
        if step := step_of(exchange):
            steps.append(step)

    def stop(number: int) -> None:
        signals.append(number)
        if playing:
            playing.cancel()

    playing: asyncio.Task[None] | None = None
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, stop, number)
    with tempfile.TemporaryDirectory(prefix="callgate-chaos-") as folder:
        db = test.db or str(Path(folder) / "chaos.db")
        settings = ProxySettings(test.upstream, db, test.policy, None if test.policy else "observe", grace_s=0)
        async with local_proxy(settings, [observe]) as local:
            if not signals:
                playing = asyncio.create_task(_Trials(test, report, local, steps, _unused_suffix(test)).play())
                with suppress(asyncio.CancelledError):
                    await playing
    return signals[0] if signals else 0


def _unused_suffix(test: ChaosTest) -> str:
    """Nothing, or `~2`, `~3` and so on where the recording has runs of these trials already."""
    if not test.db:
        return ""
    with open_store(test.db) as store:
        taken = set(run_names(store))
    names = [f"{scenario.name}-{number}" for scenario in test.scenarios for number in range(1, test.trials + 1)]
    suffixes = chain([""], (f"~{number}" for number in count(2)))
    return next(suffix for suffix in suffixes if taken.isdisjoint(name + suffix for name in names))


class _Trials(Struct, frozen=True):
    """The trials of one test, on one proxy."""

    test: ChaosTest
    report: Reporter
    local: LocalProxy
    steps: list[Step]  # of the trial in progress, as the proxy adds them
    suffix: str  # of each run's name

    async def play(self) -> None:
        for scenario in self.test.scenarios:
            self.local.proxy.pipeline.router.use_injector(injector := Injector(scenario))
            last_steps = [await self._trial(scenario, number) for number in range(1, self.test.trials + 1)]
            if last := next(filter(None, last_steps), None):
                self._report_unfired(injector, last)

    def _report_unfired(self, injector: Injector, last: Step) -> None:
        unfair = true_failure(last)
        for fault, reason in injector.unfired():
            message = f"{fault.kind.name} never fired: {unfair.reason if unfair else reason}"
            self.report.add_error(TrialError(injector.scenario.name, "", "never_fired", message))

    async def _trial(self, scenario: Scenario, number: int) -> Step | None:
        """Runs the command once. Returns its last step, if it had any traffic."""
        run = f"{scenario.name}-{number}{self.suffix}"
        self.report.begin(run)
        failure = await self.test.command.run(self.local.env(run))
        await self.local.settled()
        steps = self.steps.copy()
        self.steps.clear()
        await self.report.add(judge_steps(steps))
        if failure:
            self.report.add_error(TrialError(scenario.name, run, failure.kind, failure.message, failure.output))
        if not steps:
            self.report.add_error(TrialError(scenario.name, run, "never_fired", _NO_TRAFFIC))
        return steps[-1] if steps else None
