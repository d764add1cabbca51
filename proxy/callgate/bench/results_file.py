"""The results file: JSON Lines, each written as soon as its trial ends, so that a benchmark can be resumed."""

import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Self

import msgspec

from callgate.bench.plan import Plan, slug
from callgate.bench.results import VERSION, TrialKey, TrialResult
from callgate.core import strictjson
from callgate.core.errors import UserError
from callgate.core.text import decoded

# Some readers of JSON Lines take these for the end of a line.
_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


class ResultsFile:
    """One suite's results, in memory and on disk."""

    def __init__(self, path: Path, results: list[TrialResult]) -> None:
        self.path = path
        self.results: dict[TrialKey, TrialResult] = {result.key: result for result in results}
        self._has_stale_lines = False

    @classmethod
    def start(cls, folder: Path, plan: Plan, *, is_private: bool = False) -> Self:
        stem = f"{_prefix(plan)}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}"
        paths = (folder / f"{stem}{f'_{number}' if number > 1 else ''}.jsonl" for number in count(1))
        make_folder(folder)
        with _writing(folder):
            return cls(next(path for path in paths if _claim(path, 0o600 if is_private else 0o666)), [])

    @classmethod
    def resume(cls, folder: Path, plan: Plan) -> Self | None:
        """The latest file of this suite and language that has one of the models."""
        name = re.compile(rf"{re.escape(_prefix(plan))}-\d{{8}}-\d{{6}}(_\d+)?")
        for path in sorted((path for path in folder.glob("*.jsonl") if name.fullmatch(path.stem)), reverse=True):
            results = list(_read(path))
            if any(result.model in plan.models for result in results):
                _check_conditions(path, results[0], plan)
                results_file = cls(path, results)
                results_file._rewrite()  # without a torn last line
                return results_file
        return None

    @property
    def summary_path(self) -> Path:
        return self.path.with_suffix(".summary.md")

    def is_done(self, key: TrialKey) -> bool:
        return key in self.results and self.results[key].passed is not None

    def drop_edited(self, plan: Plan) -> set[str]:
        """Forgets the trials of the cases that have changed since they were played, and names those cases."""
        digests = {case.id: case.digests.get(plan.language) for case in plan.cases}
        played = ((each.case, each.case_digest) for each in self.results.values() if each.case_digest)
        edited = {case for case, digest in played if digests.get(case) not in (None, digest)}
        if edited:
            self.results = {key: each for key, each in self.results.items() if key.case not in edited}
            self._rewrite()
        return edited

    def add(self, result: TrialResult) -> None:
        self._has_stale_lines |= result.key in self.results
        self.results[result.key] = result
        with _writing(self.path), self.path.open("ab") as file:
            file.write(_line(result))

    def close(self) -> None:
        """Leaves one line for each trial, and no empty file."""
        if not self.results:
            self.path.unlink(missing_ok=True)
        elif self._has_stale_lines:
            self._rewrite()

    def write_summary(self, markdown: str) -> None:
        with _writing(self.summary_path):
            self.summary_path.touch(self._mode)
            self.summary_path.write_text(markdown, encoding="utf-8", errors="backslashreplace")

    @property
    def _mode(self) -> int:
        """Files made beside it are as private as it is."""
        return stat.S_IMODE(self.path.stat().st_mode)

    def _rewrite(self) -> None:
        fresh = self.path.with_suffix(".partial")
        with _writing(self.path):
            fresh.touch(self._mode)
            with fresh.open("wb") as file:
                file.writelines(map(_line, self.results.values()))
            fresh.replace(self.path)


def make_folder(folder: Path) -> None:
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)


def _prefix(plan: Plan) -> str:
    return f"{slug(plan.suite)}-{plan.language}"


def _claim(path: Path, mode: int) -> bool:
    try:
        path.touch(mode, exist_ok=False)
    except FileExistsError:
        return False
    return True


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"cannot write to {path}: {error.strerror}; choose another --output") from None


def _line(result: TrialResult) -> bytes:
    return strictjson.dumps(msgspec.to_builtins(result)).translate(_SEPARATORS).encode() + b"\n"


def _read(path: Path) -> Iterator[TrialResult]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    lines = decoded(data).rstrip().encode().splitlines()
    for number, line in enumerate(lines, 1):
        try:
            value = strictjson.loads_fast(line)
            if isinstance(value, dict) and value.get("version", VERSION) != VERSION:
                raise UserError(f"{path}:{number}: written by a newer callgate; upgrade to resume it")
            yield msgspec.convert(value, TrialResult)
        except (ValueError, msgspec.ValidationError) as error:
            if line.strip() and number < len(lines):  # a kill or a full disk can tear only the last
                raise UserError(f"{path}:{number}: not a trial's result: {error}; delete the line to redo it") from None


def _check_conditions(path: Path, earlier: TrialResult, plan: Plan) -> None:
    for name, then in msgspec.structs.asdict(earlier.conditions).items():
        if then != getattr(plan.conditions, name):
            flag = "--" + name.replace("_", "-")
            had = f"another {flag}" if name == "policy" else f"no {flag}" if then is None else f"{flag} {then}"
            had = "another --seed or other filters" if name == "sample" else had
            raise UserError(f"{path} was made with {had}; use the same again, or leave out --resume")
