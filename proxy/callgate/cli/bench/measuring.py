"""Runs the benchmark that the flags describe, and chooses the exit status."""

import asyncio
import signal
from collections.abc import Mapping, Sequence
from contextlib import closing

from callgate.bench.cases import Case, Suite
from callgate.bench.endpoint import Access
from callgate.bench.journal import Journal
from callgate.bench.plan import Plan
from callgate.bench.results import Conditions
from callgate.bench.running import Runner, load_policies, open_dependencies
from callgate.bench.trial import Stage
from callgate.cli.bench.flags import Flags
from callgate.cli.bench.reporting import meets_floor, report
from callgate.cli.bench.screen import notify, progress
from callgate.cli.options import run_async
from callgate.core.errors import UserError
from callgate.core.formats import counted
from callgate.guard.policy import Policy

_GUARDS = {"off": (False,), "on": (True,), "both": (False, True)}
_INTERRUPTED = 130


def measure(flags: Flags) -> int:
    if flags.as_json:
        raise UserError("--json goes with --list; a benchmark's results are JSON Lines in --output")
    if not flags.upstream:
        raise UserError("give --upstream: a base URL such as http://localhost:11434/v1, or mock")
    models = tuple(dict.fromkeys(flags.models or ["mock" if flags.upstream.partition(":")[0] == "mock" else ""]))
    if not all(model.strip() for model in models):
        raise UserError("give --model: the name by which the endpoint knows the model")
    policies = load_policies(flags.policy)
    suites = flags.load_suites(by_default=["core"])
    chosen = flags.selection().of(suites)
    for suite in suites:
        if not any(suite is kept for kept, _ in chosen):
            notify(f"{suite.name} has no such case, and is left out")
    plans = [(suite, _plan(flags, suite, cases, models, policies[True])) for suite, cases in chosen]
    return run_async(_measure(flags, flags.upstream, plans, policies))


def _plan(flags: Flags, suite: Suite, cases: Sequence[Case], models: Sequence[str], policy: Policy) -> Plan:
    language = flags.lang or min(each for case in cases for each in case.languages)
    return Plan(
        suite.name,
        language,
        [case for case in cases if language in case.scripts],
        models,
        flags.temperatures,
        flags.trials,
        _GUARDS[flags.guard or ("on" if flags.policy else "off")],
        Conditions(flags.call_format, flags.max_tokens, flags.max_steps, policy.stamp.id),
    )


async def _measure(
    flags: Flags, upstream: str, plans: Sequence[tuple[Suite, Plan]], policies: Mapping[bool, Policy]
) -> int:
    access, stop, status = Access(), asyncio.Event(), 0
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with open_dependencies(upstream, flags.db, notify) as (dependencies, opened, recoveries):
        for suite, plan in plans:
            with closing(_journal(flags, plan)) as journal:
                stage = Stage(plan, journal.path.stem, dependencies, opened, policies, access, recoveries)
                try:
                    await _play(stage, journal, flags, stop)
                finally:
                    if journal.results:
                        report(flags, suite, plan, journal)
            if stop.is_set():
                kept = counted(len(journal.results), "trial is", "trials are")
                notify(f"interrupted; {kept} kept, and --resume goes on from there")
                return _INTERRUPTED
            status |= not meets_floor(flags.fail_under, plan, journal)
    return status


def _journal(flags: Flags, plan: Plan) -> Journal:
    if flags.resume:
        if journal := Journal.resume(flags.output, plan):
            keys = plan.trial_keys()
            notify(f"resuming {journal.path}: {sum(map(journal.is_done, keys))} of {len(keys)} trials are done")
            return journal
        notify(f"nothing to resume in {flags.output}, so starting afresh")
    return Journal.start(flags.output, plan)


async def _play(stage: Stage, journal: Journal, flags: Flags, stop: asyncio.Event) -> None:
    keys = stage.plan.trial_keys()
    with progress(stage.plan.suite, len(keys), [journal.results[key] for key in keys if journal.is_done(key)]) as tell:
        playing = asyncio.create_task(Runner(stage, journal, tell).run(flags.concurrency))
        watching = asyncio.create_task(stop.wait())
        watching.add_done_callback(lambda _: playing.cancel())
        await asyncio.wait([playing])
        watching.cancel()
        if not playing.cancelled():
            playing.result()
