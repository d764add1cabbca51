"""`callgate bench --list`."""

import click

from callgate.bench.report import Table
from callgate.cli.bench.flags import Flags
from callgate.cli.bench.screen import notify, show_table
from callgate.core import strictjson
from callgate.core.bundled import bundled


def list_cases(flags: Flags) -> None:
    suites = flags.load_suites(by_default=bundled("scenarios/bench"))
    chosen = flags.selection().of(suites)
    if flags.as_json:
        entries = (
            {"suite": case.suite, "id": case.id, "level": case.level, "languages": case.languages, "turns": case.turns}
            for _, cases in chosen
            for case in cases
        )
        click.echo("[\n" + ",\n".join(map(strictjson.dumps, entries)) + "\n]")
        return
    for suite, cases in chosen:
        rows = [[case.id, str(case.level), str(case.turns), ", ".join(case.languages)] for case in cases]
        title = f"{suite.name}: {len(rows):,} of {len(suite.cases):,} cases"
        show_table(Table(title, ["level", "turns", "languages"], rows, suite.description))
    if not flags.suites:
        notify("--suite bfcl adds the Berkeley Function Calling Leaderboard, which is downloaded on first use")
