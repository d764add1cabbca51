"""The flags as one value, the suites that they name, and `--list`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import click
from msgspec import Struct

from callgate.bench import bfcl
from callgate.bench.cases import Suite
from callgate.bench.plan import CaseSelection
from callgate.bench.suites import load_suite
from callgate.bench.tables import Table
from callgate.cli.bench.screen import notify, show_table
from callgate.core import strictjson
from callgate.core.bundled import bundled
from callgate.core.errors import UserError


class Flags(Struct, frozen=True):
    upstream: str | None
    models: tuple[str, ...]
    suites: tuple[str, ...]
    lang: str | None
    levels: tuple[int, ...]
    cases: tuple[str, ...]
    limit: int | None
    trials: int
    temperatures: tuple[float | None, ...]
    max_tokens: int | None
    max_steps: int
    concurrency: int
    call_format: str
    guard: Literal["off", "on", "both"] | None
    policy: str | None
    data: Path | None
    output: Path
    db: str
    resume: bool
    fail_under: float | None
    listing: bool
    as_json: bool
    source: str | None
    seed: int
    yes: bool
    filters: dict[str, Any]  # of the recording

    def endpoint(self) -> tuple[str, tuple[str, ...]]:
        """The upstream and its models."""
        if not self.upstream:
            raise UserError("give --upstream: a base URL such as http://localhost:11434/v1, or mock")
        models = tuple(dict.fromkeys(self.models or ["mock" if self.upstream.partition(":")[0] == "mock" else ""]))
        if not all(model.strip() for model in models):
            raise UserError("give --model: the name by which the endpoint knows the model")
        return self.upstream, models

    def selection(self) -> CaseSelection:
        return CaseSelection(self.lang, self.levels, self.cases, self.limit)

    def load_suites(self, by_default: Iterable[str]) -> list[Suite]:
        names = dict.fromkeys(self.suites or by_default)
        if self.data and bfcl.NAME not in names:
            raise UserError("--data holds BFCL's cases, so it goes with --suite bfcl")
        if bfcl.NAME in names and self.lang not in (None, "en"):
            raise UserError(f"BFCL is in English only; for --lang {self.lang}, use --suite core")
        return [bfcl.load_bfcl(self.data, notify) if name == bfcl.NAME else load_suite(name) for name in names]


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
