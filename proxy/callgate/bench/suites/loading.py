"""A suite file to cases."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import msgspec

from callgate.bench.cases import Case, Fault, Script, Suite
from callgate.bench.languages import UntranslatedError, localised
from callgate.bench.scoring.conversation import score_conversation
from callgate.bench.scoring.first_call import score_first_call
from callgate.bench.scoring.solution import solve
from callgate.bench.scoring.task import ExpectedTurn, Task
from callgate.bench.suites.checks import SuiteError, Where, check_arguments, check_fault, check_first_call, check_turn
from callgate.bench.suites.offers import Catalogue
from callgate.bench.tools.toolbox import MockToolbox
from callgate.core import yamlfile
from callgate.core.bundled import locate
from callgate.core.requests import Message


def load_suite(name: str) -> Suite:
    """Takes a path or a bundled suite's name. Raises `UserError` with the line of the first mistake."""
    path = locate(name, "scenarios/bench", "suite")
    document = yamlfile.load(path, yamlfile.published_schema("bench", "suite"))
    try:
        return Suite(path.stem, document.data.get("description", ""), _cases(path.stem, document.data))
    except SuiteError as error:
        raise document.error(error.where, str(error)) from None


def _cases(suite: str, data: Mapping[str, Any]) -> tuple[Case, ...]:
    readers = {language: _Reader(data, language) for language in data.get("languages", ["en"])}
    cases: dict[str, Case] = {}
    for index, entry in enumerate(data["cases"]):
        where = ("cases", index)
        if (case_id := entry["id"]) in cases:
            raise SuiteError((*where, "id"), f"an earlier case is also called `{case_id}`; rename one")
        fault = _fault(entry["fault"]) if "fault" in entry else None
        languages = entry.get("languages", readers)
        if stray := [language for language in languages if language not in readers]:
            raise SuiteError((*where, "languages"), f"add `{stray[0]}` to the suite's own `languages` first")
        scripts = {language: readers[language].script(entry, where, fault) for language in languages}
        cases[case_id] = Case(suite, case_id, int(entry.get("level", 1)), scripts, fault)
    return tuple(cases.values())


def _fault(entry: Mapping[str, Any]) -> Fault:
    return msgspec.convert({**entry, **entry["when"]}, Fault, strict=False)


class _Reader:
    """Reads a suite's cases in one language."""

    def __init__(self, data: Mapping[str, Any], language: str) -> None:
        self._language = language
        self._first_call = data.get("scoring") == "first_call"
        self._system = self._localised(data.get("system", ""), ("system",))
        own = {name: self._localised(tool, ("tools", name)) for name, tool in data.get("tools", {}).items()}
        self._catalogue = Catalogue(own, language)
        self._offer = self._catalogue.named(data.get("offer", []), ("offer",))

    def script(self, entry: Mapping[str, Any], where: Where, fault: Fault | None) -> Script:
        entry = self._localised(entry, where)
        turns = self._turns(entry, where)
        called = {call.tool for turn in turns for call in turn.calls}
        tools = self._catalogue.offered(
            called | self._offer | self._catalogue.named(entry.get("offer", []), (*where, "offer"))
        )
        task = Task(self._language, turns, tools, fault)
        check_fault(task, where)
        if self._first_call:
            check_first_call(task, where)
        system = "\n\n".join(filter(None, [self._system, entry.get("system")]))
        opening = (Message("system", system),) if system else ()
        return Script(
            tuple((*(() if number else opening), Message("user", turn.user)) for number, turn in enumerate(turns)),
            tuple(tool.offered for tool in tools.values()),
            partial(score_first_call if self._first_call else score_conversation, task),
            None if self._first_call else partial(MockToolbox, tools, self._language),
            partial(solve, task),
        )

    def _turns(self, entry: Mapping[str, Any], where: Where) -> tuple[ExpectedTurn, ...]:
        if "turns" not in entry:
            return (self._turn(entry, where),)
        if stray := [key for key in ExpectedTurn.__struct_fields__ if key in entry]:
            raise SuiteError((*where, stray[0]), f"this case has `turns`, so `{stray[0]}` belongs inside one of them")
        return tuple(self._turn(turn, (*where, "turns", index)) for index, turn in enumerate(entry["turns"]))

    def _turn(self, entry: Mapping[str, Any], where: Where) -> ExpectedTurn:
        if "user" not in entry:
            raise SuiteError(where, "a case needs `user` (what the user says) or `turns`")
        for index, call in enumerate(entry.get("calls", ())):
            check_arguments(call.get("args", {}), (*where, "calls", index, "args"))
        turn = msgspec.convert(entry, ExpectedTurn, strict=False)
        check_turn(turn, self._catalogue.tools, where)
        return turn

    def _localised(self, value: Any, where: Where) -> Any:
        try:
            return localised(value, self._language, where)
        except UntranslatedError as error:
            raise SuiteError(
                error.where, f"this has no `{self._language}` version; add one, or set `languages`"
            ) from None
