"""`callgate chaos run`: one proxy in this process, and the agent's command once for each scenario and trial."""

import asyncio
import signal
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from callgate.chaos.injector import Injector
from callgate.chaos.loading import bundled_scenarios, load_scenario
from callgate.chaos.recovery import judge_steps
from callgate.chaos.recovery.provider import true_failure
from callgate.chaos.recovery.steps import Step
from callgate.chaos.scenario import Scenario
from callgate.cli.chaos.agents import Agent
from callgate.cli.chaos.recorded import store_outcomes
from callgate.cli.chaos.reports import Report
from callgate.cli.chaos.results import Trouble
from callgate.core.errors import UserError
from callgate.core.exchanges import Exchange
from callgate.pipeline.faults import step_of
from callgate.server.listening import listen, url_of
from callgate.server.proxy import Proxy, Settings, running

# The agent's connections are closed by then, so this is only for the proxy to notice.
_SETTLE_S = 2.0
_NO_TRAFFIC = "the faults never fired: no traffic reached the proxy. Does the command use OPENAI_BASE_URL?"


class Plan(Struct, frozen=True):
    scenarios: Sequence[Scenario]
    trials: int
    upstream: str
    policy: str | None
    db: str | None


def load_all(names: Sequence[str]) -> list[Scenario]:
    loaded: dict[str, Scenario] = {}
    for name in names:
        for scenario in bundled_scenarios() if name == "all" else [load_scenario(name)]:
            if loaded.setdefault(scenario.name, scenario) != scenario:
                raise UserError(f"two scenarios are named {scenario.name}, and so would their runs be; rename one file")
    return list(loaded.values())


async def run_all(plan: Plan, agent: Agent, report: Report) -> int:
    """The number of the signal that stopped it, or 0."""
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
    with tempfile.TemporaryDirectory(prefix="callgate-chaos-") as folder, listen("127.0.0.1", 0) as listener:
        db = plan.db or str(Path(folder) / "chaos.db")
        settings = Settings(plan.upstream, db, plan.policy, None if plan.policy else "observe", grace_s=0)
        async with running(settings, listener, observers=[observe]) as proxy:
            if not signals:
                playing = asyncio.create_task(_Trials(plan, agent, report, proxy, url_of(listener), steps).play())
                with suppress(asyncio.CancelledError):
                    await playing
    if plan.db:
        store_outcomes(plan.db, report.recoveries)
    return signals[0] if signals else 0


class _Trials(Struct, frozen=True):
    plan: Plan
    agent: Agent
    report: Report
    proxy: Proxy
    origin: str
    steps: list[Step]  # of the trial in progress, as the proxy adds them

    async def play(self) -> None:
        for scenario in self.plan.scenarios:
            self.proxy.pipeline.router.use_injector(injector := Injector(scenario))
            last_steps = [await self._trial(scenario, number) for number in range(1, self.plan.trials + 1)]
            if last := next(filter(None, last_steps), None):
                self._report_unfired(injector, last)

    def _report_unfired(self, injector: Injector, last: Step) -> None:
        unfair = true_failure(last)
        for fault, reason in injector.unfired():
            message = f"{fault.kind.name} never fired: {unfair.reason if unfair else reason}"
            self.report.add_trouble(Trouble(injector.scenario.name, "", "never_fired", message))

    async def _trial(self, scenario: Scenario, number: int) -> Step | None:
        """Gives its last step, if it had any traffic."""
        run = f"{scenario.name}-{number}"
        self.report.begin(run)
        mishap = await self.agent.run(f"{self.origin}/runs/{quote(run, safe='')}")
        await self.proxy.edge.settled(_SETTLE_S)
        steps = self.steps.copy()
        self.steps.clear()
        await self.report.add(judge_steps(steps))
        if mishap:
            self.report.add_trouble(Trouble(scenario.name, run, mishap.kind, mishap.message, mishap.output))
        if not steps:
            self.report.add_trouble(Trouble(scenario.name, run, "never_fired", _NO_TRAFFIC))
        return steps[-1] if steps else None
