"""The flags as one value, and the suites that they name."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from callgate.bench import bfcl
from callgate.bench.cases import Suite
from callgate.bench.plan import Selection
from callgate.bench.suites import load_suite
from callgate.cli.bench.screen import notify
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

    def selection(self) -> Selection:
        return Selection(self.lang, self.levels, self.cases, self.limit)

    def load_suites(self, by_default: Iterable[str]) -> list[Suite]:
        names = dict.fromkeys(self.suites or by_default)
        if self.data and bfcl.NAME not in names:
            raise UserError("--data holds BFCL's cases, so it goes with --suite bfcl")
        if bfcl.NAME in names and self.lang not in (None, "en"):
            raise UserError(f"BFCL is in English only; for --lang {self.lang}, use --suite core")
        return [bfcl.load_bfcl(self.data, notify) if name == bfcl.NAME else load_suite(name) for name in names]
