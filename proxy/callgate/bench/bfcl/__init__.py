"""The single-turn Python categories of the Berkeley Function Calling Leaderboard V4, read into a suite."""

import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from callgate.bench.bfcl import wheel
from callgate.bench.bfcl.functions import BfclFunction, Signature, tool_name
from callgate.bench.bfcl.scoring import AllowedCall, score_any_call, score_calls
from callgate.bench.cases import BenchCase, LocalisedCase, Suite, digest_of
from callgate.core import strictjson
from callgate.core.errors import UserError
from callgate.core.history import Message, Role
from callgate.core.text import decoded

NAME = "bfcl"
CREDIT = (
    "Cases and answers: the Berkeley Function Calling Leaderboard V4, by the Gorilla project at UC Berkeley"
    " (Apache-2.0). Only its single-turn Python categories are covered, and not multi-turn, memory or web search."
)
# BFCL has no levels. Each category has that of the `core` cases which are most like it.
LEVELS = {
    "simple_python": 1,
    "multiple": 2,
    "parallel": 4,
    "parallel_multiple": 4,
    "irrelevance": 2,
    "live_simple": 1,
    "live_multiple": 2,
    "live_parallel": 4,
    "live_parallel_multiple": 4,
    "live_irrelevance": 2,
    "live_relevance": 2,
}
# Where the files lie below a data folder, the package, an unpacked wheel and a clone of the repository.
_PLACES = ("", "data", "bfcl_eval/data", "berkeley-function-call-leaderboard/bfcl_eval/data")

_Line = TypeVar("_Line")


class _QuestionMessage(Struct, frozen=True):
    role: Role
    content: str


class _Question(Struct, frozen=True):
    id: str
    question: tuple[tuple[_QuestionMessage, ...]]
    function: tuple[BfclFunction, ...]


class _Answer(Struct, frozen=True):
    id: str
    ground_truth: tuple[Mapping[str, Mapping[str, list[Any]]], ...]


def load_bfcl(data: Path | None, notify: Callable[[str], None]) -> Suite:
    """Reads the suite from `data`, which need not hold every category, or else from the pinned wheel."""
    try:
        with _opened(data or wheel.cached_wheel(notify)) as folder:
            present = [category for category in LEVELS if (folder / _file_name(category)).is_file()]
            cases = tuple(case for category in present for case in _cases(folder, category))
    except OSError as error:
        raise UserError(f"cannot read BFCL's data: {error}") from None
    if not cases:
        raise UserError(f"--data {data}: its files are empty")
    return Suite(NAME, CREDIT, cases)


def _file_name(category: str) -> str:
    return f"BFCL_v4_{category}.json"


@contextmanager
def _opened(data: Path) -> Iterator[Traversable]:
    for folder in (data / place for place in _PLACES):
        if any((folder / _file_name(category)).is_file() for category in LEVELS):
            yield folder
            return
    path = data if data.is_file() else data / wheel.FILE_NAME
    if not path.is_file():
        raise UserError(f"--data {data}: found neither files like {_file_name('simple_python')} nor {wheel.FILE_NAME}")
    if not wheel.is_pinned(path):
        raise UserError(f"--data {path}: this is not the pinned {wheel.FILE_NAME}; unpack it to use it all the same")
    with zipfile.ZipFile(path) as archive:
        yield zipfile.Path(archive, "bfcl_eval/data/")


def _lines(file: Traversable, kind: type[_Line]) -> Iterator[tuple[str, _Line]]:
    """Each with its place, for an error."""
    if not file.is_file():
        raise UserError(f"{file}: no such file; the answers belong in `possible_answer`, beside the questions")
    data = file.read_bytes()
    for number, line in enumerate(decoded(data).encode().splitlines(), 1):
        try:
            if line.strip():
                yield f"{file}:{number}", msgspec.convert(strictjson.loads_fast(line), kind)
        except (ValueError, msgspec.ValidationError) as error:
            raise UserError(f"{file}:{number}: expected one BFCL entry a line: {error}") from None


def _cases(folder: Traversable, category: str) -> Iterator[BenchCase]:
    answers = None
    if not category.endswith("relevance"):
        answers = {one.id: one for _, one in _lines(folder / "possible_answer" / _file_name(category), _Answer)}
    seen = set()
    for place, entry in _lines(folder / _file_name(category), _Question):
        if entry.id in seen:
            raise UserError(f"{place}: an earlier case is also called `{entry.id}`; rename one")
        seen.add(entry.id)
        if answers is not None and entry.id not in answers:
            raise UserError(f"{place}: `{entry.id}` has no answer in `possible_answer`")
        wanted = tuple(_wanted(entry, answers[entry.id], place)) if answers else ()
        by_language = {"en": _localised(entry, wanted, category)}
        digests = {"en": digest_of(msgspec.to_builtins([entry, answers and answers[entry.id]]))}
        yield BenchCase(NAME, entry.id, LEVELS[category], by_language, category=category, digests=digests)


def _wanted(entry: _Question, answer: _Answer, place: str) -> Iterator[AllowedCall]:
    functions = {function.name: function for function in entry.function}
    for name, allowed in (pair for call in answer.ground_truth for pair in call.items()):
        if name not in functions:
            raise UserError(f"{place}: the answer calls `{name}`, which the case does not offer")
        try:
            yield AllowedCall(tool_name(name), msgspec.convert(functions[name].parameters, Signature), allowed)
        except msgspec.ValidationError as error:
            raise UserError(f"{place}: the parameters of `{name}` cannot be read: {error}") from None


def _localised(entry: _Question, wanted: tuple[AllowedCall, ...], category: str) -> LocalisedCase:
    turns = (tuple(Message(said.role, said.content) for said in entry.question[0]),)
    tools = tuple(function.offered() for function in entry.function)
    if category == "live_relevance":  # it has no answers: any call will do
        return LocalisedCase(turns, tools, score_any_call)
    return LocalisedCase(turns, tools, partial(score_calls, wanted))
