"""The kinds of destructive command: those of kinds.yaml and a policy's own, and which commands are of them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import translate
from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from msgspec import Struct

from callgate.core.schemas import Budget
from callgate.core.strictjson import cut, well_formed
from callgate.guard.shell import effects
from callgate.guard.shell.commands import Command

_ANY_OPERANDS = "..."
_TESTS = ("commands", "deletes", "reads", "writes", "runs")
_REHEARSALS = ("--help", "--dry-run", "--dryrun", "--pretend")


class KindError(Exception):
    """A mistake in a kind's definition."""


class Globs:
    """Shell patterns, of which a text must match one."""

    def __init__(self, globs: Iterable[str], flags: int = re.IGNORECASE) -> None:
        self._source, self._flags = "|".join(map(translate, globs)) or "(?!)", flags
        self._pattern: re.Pattern[str] | None = None

    def match(self, text: str) -> bool:
        # Most are for programs that never come up, and compiling them all would slow the start.
        self._pattern = self._pattern or re.compile(self._source, self._flags)
        return bool(self._pattern.match(text))


class Pattern:
    """A line such as `git push -f|--force !-n`. kinds.yaml explains the notation."""

    def __init__(self, line: str) -> None:
        programs, *words = line.split() or [""]
        if not re.fullmatch(r"[\w.+-]+(?:\|[\w.+-]+)*", programs):
            raise KindError(f"`{line}` must start with a program's name, without its folder and without `*`")
        self.programs = programs.lower().split("|")
        self._operands: list[Globs | None] = []
        self._tests: list[tuple[Globs, bool, bool]] = []  # with whether it is of flags, and whether one must match
        for word in words:
            globs = word.removeprefix("!").split("|")
            if globs[0].startswith("-"):
                self._tests.append((Globs(globs, 0), True, word[0] != "!"))
            elif word[0] == "!":
                self._tests.append((Globs(globs), False, False))
            else:
                self._operands.append(None if word == _ANY_OPERANDS else Globs(globs))

    def matches(self, command: Command) -> bool:
        operands = command.operands
        places = [0]  # where the next operand may be, in order
        for globs in self._operands:
            if globs is None:
                places = list(range(places[0], len(operands) + 1))
                continue
            reachable = set(places)
            for at in command.after_flag:
                if at in reachable:
                    reachable.add(at + 1)
            if not (places := [at + 1 for at in sorted(reachable) if at < len(operands) and globs.match(operands[at])]):
                return False
        return all(
            any(map(globs.match, command.flags if of_flags else operands)) == wanted
            for globs, of_flags, wanted in self._tests
        )


class Kind(Struct, frozen=True):
    """One kind of destructive command: how to know it, what it loses and what is safer."""

    name: str
    loses: str
    safer: str
    otherwise: str | None
    patterns: Sequence[tuple[Pattern, re.Pattern[str] | None]]  # each with what its text must hold
    deletes: Sequence[str]
    reads: Globs | None
    writes: Globs | None
    spares: Globs
    runs: str | None

    @classmethod
    def of(cls, name: str, given: Mapping[str, Any]) -> "Kind":
        if "loses" not in given or given.keys().isdisjoint(_TESTS):
            raise KindError(f"a new kind needs `loses`, and one of `{'`, `'.join(_TESTS)}`")
        patterns: list[tuple[Pattern, re.Pattern[str] | None]] = []
        for each in given.get("commands", ()):
            lines, text = ([each], None) if isinstance(each, str) else (each["commands"], each["text"])
            try:
                patterns += [(Pattern(line), re.compile(text, re.I | re.M | re.X) if text else None) for line in lines]
            except (re.error, OverflowError, RecursionError) as error:
                raise KindError(f"`{text}` is not a regular expression: {error}") from None
        reads, writes = (Globs(given[key]) if key in given else None for key in ("reads", "writes"))
        loses, safer = given["loses"].strip().rstrip("."), given.get("safer", "").strip().rstrip(".")
        deletes, spares = given.get("deletes", ()), Globs(given.get("except", ()))
        return cls(
            name, loses, safer, given.get("otherwise"), patterns, deletes, reads, writes, spares, given.get("runs")
        )

    def message(self, command: Command, path: str) -> str:
        shown = command.project.shown
        words = cut(well_formed(shown(" ".join([command.program, *command.args])[:1000])))
        loses = (
            self.loses.replace("{path}", cut(well_formed(shown(path))))
            if path
            else self.loses.replace("{path}", "files")
        )
        return f"`{words}` {loses}" + (f". Safer: {self.safer}" if self.safer else "")


class Kinds:
    """The kinds that an entry forbids, indexed by program."""

    def __init__(self, kinds: Iterable[Kind]) -> None:
        self._by_program: dict[str, list[tuple[Kind, Pattern, re.Pattern[str] | None]]] = {}
        self._by_effect = []
        self.otherwise: set[str | None] = set()  # the kinds' own
        for kind in kinds:
            self.otherwise.add(kind.otherwise)
            if kind.deletes or kind.reads or kind.writes or kind.runs:
                self._by_effect.append(kind)
            for pattern, text in kind.patterns:
                for program in pattern.programs:
                    self._by_program.setdefault(program, []).append((kind, pattern, text))

    def of(self, command: Command, budget: Budget) -> Iterator[tuple[Kind, str]]:
        """Each kind that the command is of, with the path that makes it so, if a path does."""
        if not command.has(*_REHEARSALS):
            for kind, pattern, text in self._by_program.get(command.program, ()):
                budget.spend(2 + len(command.args) // 2)
                if pattern.matches(command) and (not text or _holds(command, text, budget)):
                    yield kind, ""
        deleted, read, written = (
            _resolved(command, paths(command), budget) for paths in (effects.deleted, effects.read, effects.written)
        )
        for kind in self._by_effect if deleted or read or written or command.runs else ():
            paths = [path for path in deleted if kind.deletes and command.project.place(path) in kind.deletes]
            paths += filter(kind.reads.match, read) if kind.reads else ()
            paths += filter(kind.writes.match, written) if kind.writes else ()
            yield from ((kind, path) for path in paths if not kind.spares.match(path))
            if kind.runs and kind.runs == command.runs:
                yield kind, ""


def _resolved(command: Command, paths: Iterable[str], budget: Budget) -> list[str]:
    resolved = []
    for path in paths:
        budget.spend(12 + (len(path) + len(command.cwd)) // 10)
        resolved.append(command.resolve(path))
    return resolved


def _holds(command: Command, text: re.Pattern[str], budget: Budget) -> bool:
    values = [value for given in command.values.values() for value in given]
    texts = [*command.args, *values, command.stdin or ""]
    budget.spend(len(texts) + sum(map(len, texts)) // 10)
    return any(map(text.search, texts))


@cache
def bundled_definitions() -> Mapping[str, Mapping[str, Any]]:
    text = (files(__package__) / "kinds.yaml").read_bytes()
    kinds: Mapping[str, Mapping[str, Any]] = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return kinds


@cache
def bundled_kinds() -> Mapping[str, Kind]:
    return {name: Kind.of(name, definition) for name, definition in bundled_definitions().items()}
