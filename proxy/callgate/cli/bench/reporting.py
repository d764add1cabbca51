"""Shows a benchmark's results, writes its summary and holds it against `--fail-under`."""

import shlex
from collections.abc import Collection, Iterator

from callgate import __version__
from callgate.bench.cases import Suite
from callgate.bench.journal import Journal
from callgate.bench.plan import Plan
from callgate.bench.report import tables_of
from callgate.bench.report.markdown import summary
from callgate.bench.results import TrialResult
from callgate.cli.bench.flags import Flags
from callgate.cli.bench.screen import notify, show, show_table
from callgate.cli.options import default_db
from callgate.core.errors import UserError
from callgate.recording import engines
from callgate.upstreams import addresses


def report(flags: Flags, suite: Suite, plan: Plan, journal: Journal) -> None:
    results = journal.results.values()
    title = f"{suite.name} ({plan.language}): {len({each.case for each in results}):,} of {len(suite.cases):,} cases"
    notes = [note for note in (suite.description, _setting(flags), *_caveats(flags, plan, journal)) if note]
    tables, commands = tables_of(results), list(_commands(flags.db, results))
    journal.write_summary(summary(title, notes, tables, results, commands))
    show(title, "bold")
    for note in notes:
        show(note)
    for table in tables:
        show_table(table)
    for line in ("", f"Results: {journal.path}", f"Summary: {journal.summary_path}", "Explore:"):
        show(line, wrap=False)
    for command in commands:
        show(f"  {command}", wrap=False)


def _setting(flags: Flags) -> str:
    limit = f", at most {flags.max_tokens} tokens a reply" if flags.max_tokens else ""
    where = f"Upstream {addresses.describe(flags.upstream or '')}, policy {flags.policy or 'default'}{limit}"
    return f"{where}; callgate {__version__}. A rate is followed by its 95% interval and its count."


def _caveats(flags: Flags, plan: Plan, journal: Journal) -> Iterator[str]:
    if str(flags.upstream).partition(":")[0] == "mock":
        yield "The mock is no model: these figures only show what a report looks like."
    if plan.trials * len(plan.temperatures) > 1:
        yield "Intervals take trials to be independent; repeats of one case make them look narrower than they are."
    if missing := sum(not journal.is_done(key) for key in plan.trial_keys()):
        yield f"Incomplete: {missing:,} of {len(plan.trial_keys()):,} trials have no score; --resume plays them."


def _commands(db: str, results: Collection[TrialResult]) -> Iterator[str]:
    """They leave out `--db` where it is the default, and never show a password."""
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


def meets_floor(floor: float | None, plan: Plan, journal: Journal) -> bool:
    """Each model must, with the guard on if it ran both ways. Raises `UserError` if one has no score at all."""
    results, meets = [journal.results[key] for key in plan.trial_keys() if key.guard == plan.guards[-1]], True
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
