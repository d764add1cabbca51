"""`callgate chaos`: inject faults into an agent's traffic, and judge how it recovers."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import click

from callgate.cli.options import FILE, db_option, run_async, scratch_db_option
from callgate.core import yamlfile

_Command = TypeVar("_Command", bound=Callable[..., Any])
_AGENT = "callgate.chaos.agent"
_REPORT_OPTIONS = (
    click.option("--json", "json_file", type=FILE, help="Also write the outcomes to this file as JSON."),
    click.option("--junit", "junit_file", type=FILE, help="Also write them as JUnit XML."),
    click.option(
        "--judge-url",
        metavar="URL",
        help="An OpenAI-compatible base URL. Its model reads final answers in place of the rules, "
        "with the key in CALLGATE_JUDGE_API_KEY.",
    ),
    click.option("--judge-model", metavar="NAME", help="The model to ask at --judge-url."),
)


def _reporting(function: _Command) -> _Command:
    for option in reversed(_REPORT_OPTIONS):
        function = option(function)
    return function


class _WithAgent(click.Command):
    """Click drops the `--`, which is all that tells the scenarios from the agent's command."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_AGENT] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- COMMAND [ARGUMENT]..."]


@click.group("chaos")
def command() -> None:
    """Inject faults and judge an agent's recovery."""


@command.command(cls=_WithAgent)
@click.argument("scenarios", nargs=-1, required=True, metavar="SCENARIO...")
@click.option(
    "--upstream",
    required=True,
    envvar="CALLGATE_UPSTREAM",
    metavar="URL",
    help="The agent's usual base URL, or mock, mock:FILE or replay:FILE.",
)
@click.option("--policy", metavar="FILE", help="Guard with this policy. Without one, calls are only observed.")
@click.option("--trials", default=1, type=click.IntRange(1), show_default=True, metavar="N", help="For each scenario.")
@click.option(
    "--timeout-s",
    default=120.0,
    type=click.FloatRange(0, 1e6, min_open=True),
    show_default=True,
    metavar="S",
    help="For one trial of the command.",
)
@scratch_db_option
@click.option("--show-output", is_flag=True, help="Let the command print. Otherwise its output is shown if it fails.")
@_reporting
@click.pass_context
def run(ctx: click.Context, /, scenarios: tuple[str, ...], **flags: Any) -> None:
    """Run COMMAND through the proxy under each SCENARIO: a file, a bundled name, or `all`.

    The command finds the proxy in OPENAI_BASE_URL, OPENAI_API_BASE, AZURE_OPENAI_ENDPOINT, ANTHROPIC_BASE_URL and
    CALLGATE_URL. The exit status is 1 if an outcome is not accepted, the command fails or hangs, or a fault never
    fires.
    """
    from callgate.cli.chaos.reports import ChaosReport
    from callgate.harness.command import AgentCommand
    from callgate.harness.trials import ChaosTest, load_scenarios, run_trials

    if not (arguments := ctx.meta[_AGENT]):
        raise click.UsageError("name the agent's command after `--`, as in: -- python agent.py")
    report = ChaosReport(flags["json_file"], flags["junit_file"], flags["judge_url"], flags["judge_model"])
    agent = AgentCommand(arguments, flags["timeout_s"], flags["show_output"])
    test = ChaosTest(agent, load_scenarios(scenarios), flags["trials"], flags["upstream"], flags["policy"], flags["db"])
    stopped_by = run_async(run_trials(test, report))
    if test.db:
        report.store(test.db)
    if stopped_by:
        click.echo("Interrupted.", err=True)
        ctx.exit(128 + stopped_by)
    ctx.exit(report.finish())


@command.command()
@db_option
@click.option("--run", multiple=True, metavar="NAME", help="Judge only this run's faults.")
@_reporting
@click.pass_context
def report(ctx: click.Context, /, db: str, run: tuple[str, ...], **flags: Any) -> None:
    """Judge the faults that `callgate serve --scenario` recorded, and store their outcomes.

    The exit status is 1 if an outcome is not accepted, or if no fault was recorded.
    """
    from callgate.cli.chaos.reports import ChaosReport
    from callgate.harness.trials import judge_recording

    report = ChaosReport(flags["json_file"], flags["junit_file"], flags["judge_url"], flags["judge_model"])
    run_async(judge_recording(db, tuple(filter(None, run)), report))
    report.store(db)
    ctx.exit(report.finish())


@command.command("list")
@click.option("--kinds", is_flag=True, help="Show the kinds of fault instead, each with its options.")
def list_scenarios(kinds: bool) -> None:
    """Show the bundled scenarios."""
    from callgate.chaos.faults import KINDS
    from callgate.chaos.loading import bundled_scenarios

    if kinds:
        rows = {k.name: k.summary + (f" ({', '.join(k.takes)})" if k.takes else "") for k in KINDS.values()}
    else:
        rows = {scenario.name: scenario.description for scenario in bundled_scenarios()}
    width = max(map(len, rows))
    for name, text in rows.items():
        click.echo(f"{click.style(name.ljust(width), bold=True)}  {text}")


@command.command()
def schema() -> None:
    """Print the JSON Schema of scenario files, for editors."""
    click.echo(json.dumps(yamlfile.published_schema("chaos", "scenario"), indent=2))
