"""Shows outcomes as they come, and writes the result files at the end."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from callgate.chaos.outcomes import SOUND
from callgate.chaos.recovery import Recovery
from callgate.core.errors import UserError
from callgate.core.text import printable
from callgate.harness import results
from callgate.harness.judge import ModelJudge
from callgate.harness.results import TrialError
from callgate.recording.queries.faults import store_outcomes

_SHOWN_ALIKE = 3  # of one run's faults with the same kind and outcome; the files have them all
_PASS, _FAIL = click.style("pass", fg="green"), click.style("FAIL", fg="red", bold=True)


class ChaosReport:
    """The `Reporter` of both chaos commands."""

    def __init__(self, json_file: Path | None, junit_file: Path | None, judge_url: str | None, judge_model: str | None):
        """Checks the flags now, and not after the agent has run."""
        if bool(judge_url) != bool(judge_model):
            raise click.UsageError("--judge-url and --judge-model go together")
        if judge_url and not judge_url.lower().startswith(("http://", "https://")):
            raise click.UsageError("--judge-url must start with http:// or https://")
        self._recoveries: list[Recovery] = []
        self._errors: list[TrialError] = []
        self._judge = ModelJudge(judge_url, judge_model) if judge_url and judge_model else None
        self._files = [
            (path, write) for path, write in ((json_file, results.as_json), (junit_file, results.as_junit)) if path
        ]
        for path, _ in self._files:
            _check_writable(path)

    def begin(self, title: str) -> None:
        click.echo(click.style(printable(title), bold=True))

    async def add(self, recoveries: Sequence[Recovery]) -> None:
        if self._judge:
            recoveries = [await self._judge.decide(one) for one in recoveries]
        self._recoveries += recoveries
        alike: Counter[tuple[str, str, bool]] = Counter()
        for one in recoveries:
            alike[one.kind, one.outcome, one.passed] += 1
            if alike[one.kind, one.outcome, one.passed] <= _SHOWN_ALIKE:
                _show(one)
        for (kind, outcome, passed), count in alike.items():
            if count > _SHOWN_ALIKE:
                click.echo(
                    f"  {_PASS if passed else _FAIL}  {printable(kind)} -> {outcome}: {count - _SHOWN_ALIKE} more"
                )

    def add_error(self, error: TrialError) -> None:
        self._errors.append(error)
        click.echo(f"  {_FAIL}  {printable(error.message)}")
        for line in error.output.splitlines():
            click.echo(click.style(f"        | {printable(line.expandtabs())}", dim=True))

    def store(self, db: str) -> None:
        """Adds the outcomes to the recording. One that cannot be written still gets its report."""
        try:
            store_outcomes(db, self._recoveries)
        except UserError as error:
            click.echo(printable(f"warning: the outcomes were not stored: {error}"), err=True)

    def finish(self) -> int:
        """Prints the summary, writes the files and returns the exit status."""
        passed = results.all_passed(self._recoveries, self._errors)
        accepted, total = sum(one.passed for one in self._recoveries), len(self._recoveries)
        others = len(self._errors)
        summary = f"{accepted} of {total} {'outcome' if total == 1 else 'outcomes'} accepted"
        summary += f", {others} other {'problem' if others == 1 else 'problems'}" if others else ""
        click.echo(f"\n{click.style('Passed' if passed else 'Failed', fg='green' if passed else 'red')}: {summary}.")
        for path, write in self._files:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(write(self._recoveries, self._errors))
            except OSError as error:
                raise UserError(f"{path}: cannot be written: {error.strerror}") from None
        return 0 if passed else 1


def _show(one: Recovery) -> None:
    reader = "the rules" if one.decided_by == "rules" else one.decided_by.replace(":", " ", 1)
    read_by = f" (decided by {reader})" if one.answer else ""
    click.echo(
        f"  {_PASS if one.passed else _FAIL}  {printable(f'{one.kind} -> {one.outcome}: {one.reason}{read_by}')}"
    )
    if not one.passed:
        wanted = (
            f"the scenario accepts only {', '.join(one.accept)}; "
            if one.outcome in set(SOUND) - set(one.accept)
            else ""
        )
        click.echo(click.style(f"        {wanted}exchanges: {printable(' '.join(one.evidence))}", dim=True))


def _check_writable(path: Path) -> None:
    nearest = next(place for place in (path, *path.absolute().parents) if os.path.exists(place))
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise UserError(f"{path}: cannot be written")
