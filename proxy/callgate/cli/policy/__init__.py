"""`callgate policy`: write a policy, and see what it would do before it is enforced."""

import json
import os
import time
from pathlib import Path

import click

from callgate.cli.options import db_option, default_db
from callgate.core import yamlfile
from callgate.core.errors import UserError
from callgate.core.formats import counted
from callgate.core.text import printable
from callgate.core.verdicts import Mode

_agent_option = click.option("--agent", multiple=True, metavar="NAME", help="Read only this agent's exchanges.")
_run_option = click.option("--run", multiple=True, metavar="NAME", help="Read only this run's exchanges.")


@click.group("policy")
def command() -> None:
    """Draft, check and test a policy."""


@command.command(short_help="Validate a policy and warn of likely mistakes.")
@click.argument("policy")
@click.option("--strict", is_flag=True, help="Exit with 1 if there are warnings.")
def check(policy: str, strict: bool) -> None:
    """Validate POLICY, a file or a bundled name, and warn of likely mistakes."""
    from callgate.cli.policy.printing import warn
    from callgate.guard.loading import build_policy, read_policy
    from callgate.guard.rollout.warnings import file_warnings

    document = read_policy(policy)
    built = build_policy(document)
    found = file_warnings(document, built, os.environ)
    for line, message in found:
        warn(document, line, message)
    rules = sum(len(entry.rules) for entry in built.entries)
    facts = [f"mode {built.mode}", counted(len(built.entries), "tool entry", "tool entries"), counted(rules, "rule")]
    facts += [counted(len(found), "warning"), f"id {built.stamp.id}"]
    click.echo(printable(f"{policy} is valid: {', '.join(facts)}"))
    if found and strict:
        raise SystemExit(1)


@command.command()
@db_option
@_agent_option
@_run_option
@click.option("--output", "-o", type=click.Path(path_type=Path), help="Write to this new file, not to standard output.")
def init(db: str, agent: tuple[str, ...], run: tuple[str, ...], output: Path | None) -> None:
    """Draft a commented policy from recorded traffic."""
    from callgate.cli.policy.traffic import RecordedTraffic
    from callgate.guard.loading import load_policy
    from callgate.guard.rollout.drafting import draft, forecast
    from callgate.guard.rollout.evidence import Evidence

    survey = Evidence(load_policy())
    traffic = RecordedTraffic(db, run, agent)
    for sample in traffic:
        survey.add(sample)
    if not survey.tools:
        raise UserError("no recorded request offers a tool, so there is nothing to draft a policy from")
    for note in traffic.notes():
        click.echo(note, err=True)
    text = draft(survey)
    outlook = forecast(text, RecordedTraffic(db, run, agent))
    content = "".join([text, "\n", *(f"# {line}\n" for line in outlook)]).encode()
    if output is None:
        click.echo(content, nl=False)
        return
    try:
        with output.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise UserError(f"{output}: cannot be written: {error.strerror}") from None
    click.echo(outlook[0])
    tools, elsewhere = counted(len(survey.tools), "tool"), "" if db == default_db() else " --db DATABASE"
    elsewhere += "".join(f" --agent {name}" for name in agent)
    click.echo(printable(f"Wrote {output}, with {tools}. Next: callgate policy test {output}{elsewhere}"))


@command.command(short_help="Try a policy on recorded traffic or on cases.")
@click.argument("policy")
@db_option
@_agent_option
@_run_option
@click.option("--cases", type=click.Path(path_type=Path), help="Run this YAML file of cases in place of traffic.")
@click.option("--mode", type=click.Choice(["enforce", "observe"]), help="Override the policy's mode.")
@click.option("--review", is_flag=True, help="Ask the policy's reviewer, which is sent the conversations.")
@click.option("--all", "everything", is_flag=True, help="Show every changed call, not a few of each kind.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each changed call, or each case.")
def test(
    policy: str,
    db: str,
    agent: tuple[str, ...],
    run: tuple[str, ...],
    cases: Path | None,
    mode: Mode | None,
    review: bool,
    everything: bool,
    as_json: bool,
) -> None:
    """Judge recorded traffic again under POLICY and show what would change, or run its cases.

    No upstream and no approver is called, and no reviewer without --review. With --cases it exits with 1 if a case
    fails.
    """
    from callgate.cli.policy import testing
    from callgate.cli.policy.reviewing import review_source
    from callgate.cli.policy.traffic import RecordedTraffic
    from callgate.guard.loading import build_policy, read_policy

    if cases and (db != default_db() or run):
        raise click.UsageError("--cases reads no recording, so it takes neither --db nor --run")
    if cases and agent:
        raise click.UsageError("--cases reads no recording, so it takes no --agent")
    document = read_policy(policy)
    built = build_policy(document, mode)
    with review_source(built, is_live=review) as reviews:
        if cases is None:
            testing.on_traffic(
                document, built, RecordedTraffic(db, run, agent), reviews, everything=everything, as_json=as_json
            )
        elif not testing.on_cases(built, cases, time.time(), reviews, as_json=as_json):
            raise SystemExit(1)


@command.command()
@click.option("--cases", is_flag=True, help="Print the schema of case files.")
@click.option("--config", is_flag=True, help="Print the schema of the file that `serve --config` reads.")
def schema(cases: bool, config: bool) -> None:
    """Print the JSON Schema of policy files, for editors."""
    if cases and config:
        raise click.UsageError("give --cases or --config, not both")
    area, name = ("server", "config") if config else ("guard", "cases" if cases else "policy")
    click.echo(json.dumps(yamlfile.published_schema(area, name), indent=2))
