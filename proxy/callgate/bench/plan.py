"""Which trials a benchmark consists of, and what its runs are called."""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import product

from msgspec import Struct

from callgate.bench.cases import BenchCase, Suite
from callgate.bench.results import Conditions, TrialKey
from callgate.core.errors import UserError
from callgate.core.text import did_you_mean

_MAX_MODEL_CHARS = 60


class CaseSelection(Struct, frozen=True):
    """Which cases the flags ask for."""

    language: str | None = None
    levels: Collection[int] = ()
    names: Sequence[str] = ()  # ids, globs over ids, or categories
    limit: int | None = None  # for each suite

    def of(self, suites: Sequence[Suite]) -> list[tuple[Suite, list[BenchCase]]]:
        """The suites that have any such case. Raises `UserError` if a filter leaves nothing in all of them."""
        chosen = set(map(id, self._fitting(suites)))
        found = [(suite, [case for case in suite.cases if id(case) in chosen]) for suite in suites]
        return [(suite, self._spread(cases)) for suite, cases in found if cases]

    def _fitting(self, suites: Sequence[Suite]) -> list[BenchCase]:
        cases = [case for suite in suites for case in suite.cases]
        where = ", ".join(suite.name for suite in suites)
        if self.language and not (cases := [case for case in cases if self.language in case.by_language]):
            raise UserError(f"--lang {self.language}: {where} has no case in that language; `--suite core` has")
        for name in self.names:
            if not any(_goes_by(case, name) for case in cases):
                known = {each for case in cases for each in (case.id, case.category)}
                raise UserError(f"--cases: {where} has no case `{name}`{did_you_mean(name, known)} (see --list)")
        cases = [case for case in cases if not self.names or any(_goes_by(case, name) for name in self.names)]
        levels = ", ".join(map(str, sorted({case.level for case in cases})))
        if not (cases := [case for case in cases if not self.levels or case.level in self.levels]):
            raise UserError(f"--levels: no such case in {where}; the levels there are {levels}")
        return cases

    def _spread(self, cases: Sequence[BenchCase]) -> list[BenchCase]:
        # Suites are ordered by difficulty or category, so their first cases would be a poor sample.
        count = min(self.limit or len(cases), len(cases))
        return [cases[index * len(cases) // count] for index in range(count)]


def _goes_by(case: BenchCase, name: str) -> bool:
    return name in (case.id, case.category) or fnmatchcase(case.id, name)


class Plan(Struct, frozen=True):
    """One suite's trials: each case with each model, temperature and guard setting."""

    suite: str
    language: str
    cases: Sequence[BenchCase]
    models: Sequence[str]
    temperatures: Sequence[float | None]
    trials: int
    guards: Sequence[bool]  # off comes first
    conditions: Conditions

    def groups(self) -> Iterator[tuple[BenchCase, list[TrialKey]]]:
        """Trials that differ only in the guard. Models alternate, so an A/B that is cut short is still fair."""
        for number, case, temperature, model in product(range(self.trials), self.cases, self.temperatures, self.models):
            yield case, [TrialKey(case.id, model, temperature, number + 1, guard) for guard in self.guards]

    def trial_keys(self) -> set[TrialKey]:
        return {key for _, keys in self.groups() for key in keys}


def run_name(stem: str, key: TrialKey) -> str:
    """The name of a trial's run. Each model, temperature and guard has its own, so that two can be compared."""
    return f"{stem}-{arm_name(key)}"


def arm_name(key: TrialKey) -> str:
    heat = "" if key.temperature == 0 else f"-t{temperature_text(key.temperature)}"
    return f"{slug(key.model)}{heat}-{'on' if key.guard else 'off'}"


def temperature_text(temperature: float | None) -> str:
    return "default" if temperature is None else f"{temperature:g}"


def slug(name: str) -> str:
    """A name that needs no quoting in a shell, a URL or a file name. Different names stay different."""
    plain = re.sub(r"[^\w.-]+", "_", name)[-_MAX_MODEL_CHARS:].lstrip("-.")
    return plain if plain == name else f"{plain}.{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:3]}"
