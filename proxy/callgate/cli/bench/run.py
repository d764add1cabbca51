"""Runs the benchmark that the flags describe, reports its results and chooses the exit status."""

import asyncio
import shlex
import signal
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial

from msgspec import Struct

from callgate import __version__
from callgate.bench.cases import BenchCase, Suite
from callgate.bench.endpoint import Credentials
from callgate.bench.plan import Plan
from callgate.bench.results import Conditions, TrialResult
from callgate.bench.results_file import ResultsFile
from callgate.bench.summary import summary
from callgate.bench.tables import Table, tables_of
from callgate.bench.trials import Runner, TrialContext, load_policies, open_dependencies
from callgate.cli.bench.flags import Flags
from callgate.cli.bench.screen import notify, progress, show, show_table
from callgate.cli.options import default_db, run_async
from callgate.core.errors import UserError
from callgate.core.formats import counted
from callgate.guard.policy import Policy
from callgate.recording import engines
from callgate.upstreams import addresses

_GUARDS = {"off": (False,), "on": (True,), "both": (False, True)}
_INTERRUPTED = 130


class Benchmark(Struct, frozen=True):
    """A plan, and how its results are reported."""

    plan: Plan
    title: Callable[[Collection[TrialResult]], str]
    notes: Sequence[str]
    tables: Callable[[Collection[TrialResult]], Sequence[Table]] = tables_of
    show_details: Callable[[ResultsFile], None] | None = None
    is_private: bool = False  # its results quote recorded traffic


def measure(flags: Flags) -> int:
    if flags.as_json:
        raise UserError("--json goes with --list; a benchmark's results are JSON Lines in --output")
    upstream, models = flags.endpoint()
    policies = load_policies(flags.policy)
    suites = flags.load_suites(by_default=["core"])
    chosen = flags.selection().of(suites)
    for suite in suites:
        if not any(suite is kept for kept, _ in chosen):
            notify(f"{suite.name} has no such case, and is left out")
    plans = [(suite, _plan(flags, suite, cases, models, policies[True])) for suite, cases in chosen]
    benchmarks = [Benchmark(plan, partial(_title, suite, plan), [suite.description]) for suite, plan in plans]
    return run_async(run_benchmarks(flags, upstream, benchmarks, policies))


def _title(suite: Suite, plan: Plan, results: Collection[TrialResult]) -> str:
    return f"{suite.name} ({plan.language}): {len({each.case for each in results}):,} of {len(suite.cases):,} cases"


def _plan(flags: Flags, suite: Suite, cases: Sequence[BenchCase], models: Sequence[str], policy: Policy) -> Plan:
    language = flags.lang or min(each for case in cases for each in case.languages)
    return Plan(
        suite.name,
        language,
        [case for case in cases if language in case.by_language],
        models,
        flags.temperatures,
        flags.trials,
        _GUARDS[flags.guard or ("on" if flags.policy else "off")],
        Conditions(flags.call_format, flags.max_tokens, flags.max_steps, policy.stamp.id),
    )


async def run_benchmarks(
    flags: Flags, upstream: str, benchmarks: Sequence[Benchmark], policies: Mapping[bool, Policy]
) -> int:
    credentials, stop, status = Credentials(), asyncio.Event(), 0
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with open_dependencies(upstream, flags.db, notify) as (dependencies, opened, recoveries):
        for benchmark in benchmarks:
            plan = benchmark.plan
            with closing(_results_file(flags, benchmark)) as results_file:
                context = TrialContext(
                    plan, results_file.path.stem, dependencies, opened, policies, credentials, recoveries, upstream
                )
                try:
                    await _play(context, results_file, flags, stop)
                finally:
                    if results_file.results:
                        _report(flags, benchmark, results_file)
            if stop.is_set():
                kept = counted(len(results_file.results), "trial is", "trials are")
                notify(f"interrupted; {kept} kept, and --resume goes on from there")
                return _INTERRUPTED
            status |= not _meets_floor(flags.fail_under, plan, results_file)
    return status


def _results_file(flags: Flags, benchmark: Benchmark) -> ResultsFile:
    plan = benchmark.plan
    if flags.resume:
        if results_file := ResultsFile.resume(flags.output, plan):
            if edited := sorted(results_file.drop_edited(plan)):
                named = ", ".join(edited[:5]) + ", …" * (len(edited) > 5)
                notify(f"{counted(len(edited), 'case has', 'cases have')} changed, and will be played again: {named}")
            keys = plan.trial_keys()
            notify(
                f"resuming {results_file.path}: {sum(map(results_file.is_done, keys))} of {len(keys)} trials are done"
            )
            return results_file
        notify(f"nothing to resume in {flags.output}, so starting afresh")
    return ResultsFile.start(flags.output, plan, is_private=benchmark.is_private)


async def _play(context: TrialContext, results_file: ResultsFile, flags: Flags, stop: asyncio.Event) -> None:
    keys = context.plan.trial_keys()
    with progress(
        context.plan.suite, len(keys), [results_file.results[key] for key in keys if results_file.is_done(key)]
    ) as tell:
        playing = asyncio.create_task(Runner(context, results_file, tell).run(flags.concurrency))
        watching = asyncio.create_task(stop.wait())
        watching.add_done_callback(lambda _: playing.cancel())
        await asyncio.wait([playing])
        watching.cancel()
        if not playing.cancelled():
            playing.result()


def _report(flags: Flags, benchmark: Benchmark, results_file: ResultsFile) -> None:
    results = results_file.results.values()
    title, caveats = benchmark.title(results), _caveats(flags, benchmark.plan, results_file)
    notes = [note for note in (*benchmark.notes, _conditions(flags), *caveats) if note]
    tables, commands = benchmark.tables(results), list(_commands(flags.db, results))
    results_file.write_summary(summary(title, notes, tables, results, commands))
    show(title, "bold")
    for note in notes:
        show(note)
    for table in tables:
        show_table(table)
    if benchmark.show_details:
        benchmark.show_details(results_file)
    for line in ("", f"Results: {results_file.path}", f"Summary: {results_file.summary_path}", "Explore:"):
        show(line, wrap=False)
    for command in commands:
        show(f"  {command}", wrap=False)


def _conditions(flags: Flags) -> str:
    limit = f", at most {flags.max_tokens} tokens a reply" if flags.max_tokens else ""
    where = f"Upstream {addresses.describe(flags.upstream or '')}, policy {flags.policy or 'default'}{limit}"
    return f"{where}; callgate {__version__}. A rate is followed by its 95% interval and its count."


def _caveats(flags: Flags, plan: Plan, results_file: ResultsFile) -> Iterator[str]:
    if str(flags.upstream).partition(":")[0] == "mock":
        yield "The mock is no model: these figures only show what a report looks like."
    if plan.trials * len(plan.temperatures) > 1:
        yield "Intervals take trials to be independent; repeats of one case make them look narrower than they are."
    if missing := sum(not results_file.is_done(key) for key in plan.trial_keys()):
        yield f"Incomplete: {missing:,} of {len(plan.trial_keys()):,} trials have no score; --resume plays them."


def _commands(db: str, results: Collection[TrialResult]) -> Iterator[str]:
    """Commands for exploring the results. They leave out a default `--db`, and never show a password."""
    tail = [] if db == default_db() else ["--db", engines.describe(db)]
    runs = {each.run: each.key for each in sorted(results, key=lambda each: each.run)}
    commands = []
    if failed := next((each for each in results if each.passed is False), None):
        commands.append(["log", "failures", "--run", failed.run, "--level", str(failed.level)])
    shown = failed or next(iter(results))
    commands.append(["log", "inspect", shown.case, "--trial", str(shown.trial), "--run", shown.run])
    first, base = next(iter(runs.items()))
    for run, key in runs.items():
        if (key.model != base.model) + (key.guard != base.guard) + (key.temperature != base.temperature) == 1:
            commands.append(["log", "compare", first, run])
    return (shlex.join(["callgate", *command, *tail]) for command in [*commands, ["ui"]])


def _meets_floor(floor: float | None, plan: Plan, results_file: ResultsFile) -> bool:
    """Whether each model does, with the guard on if it ran both ways. Raises `UserError` if one has no score."""
    results, meets = [results_file.results[key] for key in plan.trial_keys() if key.guard == plan.guards[-1]], True
    for model in plan.models:
        own = [each for each in results if each.model == model]
        if not (scored := [each.passed for each in own if each.passed is not None]):
            raise UserError(f"{model}: every trial ended in an endpoint error, such as: {own[0].reason}")
        if floor is not None and (passed := sum(scored)) / len(scored) < floor:
            notify(
                f"{model} passed {passed} of {len(scored)} ({passed / len(scored):.3f}), under --fail-under {floor:g}"
            )
            meets = False
    return meets
