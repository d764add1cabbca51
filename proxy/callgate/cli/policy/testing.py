"""The two forms of `callgate policy test`."""

from pathlib import Path

import click

from callgate.cli.policy import printing
from callgate.cli.policy.reviewing import LiveReviews, RecordedReviews
from callgate.cli.policy.traffic import RecordedTraffic
from callgate.core.formats import counted
from callgate.core.strictjson import dumps
from callgate.core.text import printable
from callgate.core.yamlfile import YamlFile
from callgate.guard.policy import Policy
from callgate.guard.rollout.cases import read_cases, run_case
from callgate.guard.rollout.traffic import Survey, changes
from callgate.guard.rollout.warnings import traffic_warnings


def on_cases(policy: Policy, path: Path, now: float, reviews: RecordedReviews | LiveReviews, *, as_json: bool) -> bool:
    """Whether all of them passed."""
    document, cases = read_cases(path)
    failed = skipped = 0
    for case in cases:
        misses = run_case(policy, case, now, reviews.get)
        failed += bool(misses)
        skipped += misses is None
        if as_json:
            passed = None if misses is None else not misses
            click.echo(dumps({"case": case.name, "passed": passed, "failures": misses or []}))
        elif misses is None:
            click.echo(click.style("skip ", fg="yellow") + printable(case.name))
        elif misses:
            click.echo(click.style("FAIL ", fg="red") + printable(f"{case.name} ({path}:{document.line(case.where)})"))
            click.echo("\n".join(f"       {printable(miss)}" for miss in misses))
        else:
            click.echo(click.style("ok   ", fg="green") + printable(case.name))
    if not as_json:
        also = f", and {skipped} skipped" if skipped else ""
        click.echo(f"\n{len(cases) - failed - skipped} of {counted(len(cases), 'case')} passed{also}.")
    for note in reviews.notes():
        click.echo(note, err=True)
    return not failed


def on_traffic(
    document: YamlFile,
    policy: Policy,
    traffic: RecordedTraffic,
    reviews: RecordedReviews | LiveReviews,
    *,
    everything: bool,
    as_json: bool,
) -> None:
    survey = Survey(policy, grounding=False)
    report = printing.ChangeReport(everything=everything)
    for sample in traffic:
        survey.add(sample)
        report.count(sample)
        for change in changes(policy, sample, reviews.get):
            if as_json:
                click.echo(printing.as_json(change))
            else:
                report.add(change)
    if not as_json:
        click.echo("\n".join(report.lines()))
    for where, message in traffic_warnings(policy, survey):
        printing.warn(document, document.line(where), message)
    for note in (*traffic.notes(), *reviews.notes()):
        click.echo(note, err=True)
