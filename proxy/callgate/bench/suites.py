"""Reads a suite written in YAML into cases.

It also finds the mistakes that the file's JSON Schema cannot see. Each would make a case that no model can pass,
or fail.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from functools import partial
from typing import Any

import msgspec

from callgate.bench.cases import BenchCase, CaseFault, LocalisedCase, OfferedTool, Suite, digest_of
from callgate.bench.languages import UntranslatedError, localised
from callgate.bench.scoring.scorers import (
    ExpectedCall,
    ExpectedTurn,
    Task,
    score_conversation,
    score_first_call,
    score_next_reply,
)
from callgate.bench.scoring.values import MATCHERS, example, fits, matcher
from callgate.bench.tools import DOMAINS, MockToolbox, built_in
from callgate.bench.tools.definition import MockTool, ToolError
from callgate.core import schemas, strictjson, yamlfile
from callgate.core.bundled import locate
from callgate.core.history import History, Message
from callgate.core.schemas.shape import members
from callgate.core.strictjson import cut
from callgate.core.text import did_you_mean
from callgate.core.written import StepError, read_history
from callgate.core.yamlfile import Location
from callgate.dialects.portable import chat_messages

_SCORERS = {"conversation": score_conversation, "first_call": score_first_call, "next_reply": score_next_reply}


class SuiteError(Exception):
    """A mistake in a suite, with its place in the file."""

    def __init__(self, where: Location, message: str) -> None:
        super().__init__(message)
        self.where = where


def load_suite(name: str) -> Suite:
    """Takes a path or a bundled suite's name. Raises `UserError` with the line of the first mistake."""
    path = locate(name, "scenarios/bench", "suite")
    return _suite(yamlfile.load(path, yamlfile.published_schema("bench", "suite")))


def suite_of(name: str, data: Mapping[str, Any]) -> Suite:
    """The same for what such a file would hold."""
    return _suite(yamlfile.of_value(name, data, yamlfile.published_schema("bench", "suite")))


def _suite(document: yamlfile.YamlFile) -> Suite:
    name = document.path.stem
    try:
        return Suite(name, document.data.get("description", ""), _cases(name, document.data))
    except SuiteError as error:
        raise document.error(error.where, str(error)) from None


def _cases(suite: str, data: Mapping[str, Any]) -> tuple[BenchCase, ...]:
    readers = {language: _CaseReader(data, language) for language in data.get("languages", ["en"])}
    cases: dict[str, BenchCase] = {}
    for index, entry in enumerate(data["cases"]):
        where = ("cases", index)
        if (case_id := entry["id"]) in cases:
            raise SuiteError((*where, "id"), f"an earlier case is also called `{case_id}`; rename one")
        fault = _fault(entry["fault"]) if "fault" in entry else None
        languages = entry.get("languages", readers)
        if stray := [language for language in languages if language not in readers]:
            raise SuiteError((*where, "languages"), f"add `{stray[0]}` to the suite's own `languages` first")
        by_language, digests = {}, {}
        for language in languages:
            reader = readers[language]
            if "tools" in entry:
                reader = _CaseReader({**data, "tools": entry["tools"]}, language, where)
            by_language[language], digests[language] = reader.case(entry, where, fault)
        cases[case_id] = BenchCase(suite, case_id, int(entry.get("level", 1)), by_language, fault, digests=digests)
    return tuple(cases.values())


def _fault(entry: Mapping[str, Any]) -> CaseFault:
    return msgspec.convert({**entry, **entry["when"]}, CaseFault, strict=False)


class _CaseReader:
    """Reads a suite's cases in one language."""

    def __init__(self, data: Mapping[str, Any], language: str, tools_in: Location = ()) -> None:
        self._language = language
        self._scoring = data.get("scoring", "conversation")
        self._system = self._localised(data.get("system", ""), ("system",))
        tools = data.get("tools", {})
        own = {name: self._localised(tool, (*tools_in, "tools", name)) for name, tool in tools.items()}
        self._own_digest = digest_of(own)
        self._catalogue = _Catalogue(own, language, tools_in)
        self._offer = self._catalogue.named(data.get("offer", []), ("offer",))

    def case(self, entry: Mapping[str, Any], where: Location, fault: CaseFault | None) -> tuple[LocalisedCase, str]:
        """The case, and a digest of all that decides its trials."""
        steps = entry.get("history", ())
        entry = self._localised({key: entry[key] for key in entry if key not in ("history", "tools")}, where)
        turns = self._turns(entry, where, goes_on=bool(steps))
        called = {call.tool for turn in turns for call in turn.calls}
        tools = self._catalogue.offered(
            called | self._offer | self._catalogue.named(entry.get("offer", []), (*where, "offer"))
        )
        task = Task(self._language, turns, tools, fault)
        _check_fault(task, where)
        _check_scoring(self._scoring, task, where)
        system = "\n\n".join(filter(None, [self._system, entry.get("system")]))
        try:
            opening = chat_messages(History([Message("system", system), *read_history(steps)]))
        except StepError as error:
            raise SuiteError((*where, "history", error.index), str(error)) from None
        localised_case = LocalisedCase(
            tuple((Message("user", turn.user),) if turn.user else () for turn in turns),
            tuple(tool.offered for tool in tools.values()),
            partial(_SCORERS[self._scoring], task),
            partial(MockToolbox, tools, self._language) if self._scoring == "conversation" else None,
            {"messages": opening},
        )
        expected = msgspec.to_builtins([turns, fault, entry.get("level", 1)])
        return localised_case, digest_of([self._scoring, self._own_digest, list(tools), opening, expected])

    def _turns(self, entry: Mapping[str, Any], where: Location, *, goes_on: bool) -> tuple[ExpectedTurn, ...]:
        if "turns" not in entry:
            if "user" not in entry and not goes_on:
                raise SuiteError(where, "a case needs `user` (what the user says) or `turns`")
            return (self._turn(entry, where),)
        if stray := [key for key in ExpectedTurn.__struct_fields__ if key in entry]:
            raise SuiteError((*where, stray[0]), f"this case has `turns`, so `{stray[0]}` belongs inside one of them")
        return tuple(self._turn(turn, (*where, "turns", index)) for index, turn in enumerate(entry["turns"]))

    def _turn(self, entry: Mapping[str, Any], where: Location) -> ExpectedTurn:
        calls = entry.get("calls", ())
        keys = [_arguments_key(call, (*where, "calls", index)) for index, call in enumerate(calls)]
        calls = [{**call, "args": call.get(key, {})} for call, key in zip(calls, keys, strict=True)]
        turn = msgspec.convert({**entry, "calls": calls}, ExpectedTurn, strict=False)
        _check_turn(turn, where)
        for index, (call, key) in enumerate(zip(turn.calls, keys, strict=True)):
            _check_call(call, index, self._catalogue.tools, (*where, "calls", index), key)
        return turn

    def _localised(self, value: Any, where: Location) -> Any:
        try:
            return localised(value, self._language, where)
        except UntranslatedError as error:
            raise SuiteError(
                error.where, f"this has no `{self._language}` version; add one, or set `languages`"
            ) from None


class _Catalogue:
    """The tools that a suite can offer: the built-in ones, and its own with their canned results."""

    def __init__(self, own: Mapping[str, Any], language: str, where: Location) -> None:
        defined = {name: _own_tool(name, entry, (*where, "tools", name)) for name, entry in own.items()}
        self.tools = {**built_in(language), **defined}
        self._own = set(own)
        self._groups = {domain: [tool.name for tool in tools] for domain, tools in DOMAINS.items()}
        self._groups["all"] = list(self.tools)

    def named(self, names: Sequence[str], where: Location) -> set[str]:
        """The tools that a list of tools and domains stands for."""
        found: set[str] = set()
        for index, name in enumerate(names):
            if name not in self.tools and name not in self._groups:
                raise _unknown_tool(name, [*self.tools, *self._groups], (*where, index))
            found.update([name] if name in self.tools else self._groups[name])
        return found

    def offered(self, names: Set[str]) -> dict[str, MockTool]:
        """These and the suite's own, in the catalogue's order, so that a tool's place never gives the answer away."""
        return {name: tool for name, tool in self.tools.items() if name in names or name in self._own}


def _own_tool(name: str, entry: Mapping[str, Any], where: Location) -> MockTool:
    schema = entry.get("parameters", {"type": "object", "properties": {}})
    if not isinstance(schema, dict):
        raise SuiteError((*where, "parameters"), "`parameters` must be a mapping, in every language")
    offered = OfferedTool(name, entry["description"], strictjson.encode(schema))
    if doubt := schemas.compiled(offered.parameters).doubt:
        raise SuiteError((*where, "parameters"), f"this is not a usable JSON Schema: {doubt}")
    results = entry.get("results", [{"result": {"ok": True}}])
    for index, each in enumerate(results):
        _check_arguments(each.get("when", {}), (*where, "results", index, "when"))
    return MockTool(offered, schema, partial(_canned, results), entry.get("read_only", False))


def _canned(results: Sequence[Mapping[str, Any]], world: object, /, **arguments: object) -> object:
    for each in results:
        if all(fits(wanted, arguments.get(name)) for name, wanted in each.get("when", {}).items()):
            return each["result"]
    raise ToolError("nothing was found for these arguments")


def _unknown_tool(name: str, known: Iterable[str], where: Location) -> SuiteError:
    hint = did_you_mean(name, known) or "; define it under `tools`"
    return SuiteError(where, f"there is no tool `{cut(name)}`{hint}")


def _arguments_key(call: Mapping[str, Any], where: Location) -> str:
    """Which of its two names a call gives its arguments, which are checked."""
    if "args" in call and "arguments" in call:
        raise SuiteError((*where, "args"), "`args` is another name for `arguments`; keep one of them")
    key = "args" if "args" in call else "arguments"
    _check_arguments(call.get(key, {}), (*where, key))
    return key


def _check_turn(turn: ExpectedTurn, where: Location) -> None:
    if turn.instead and turn.calls:
        raise SuiteError((*where, "instead"), "`instead` says that no call is right, so it cannot go with `calls`")
    if not (turn.instead or turn.calls or turn.answer):
        raise SuiteError(where, "nothing is expected here; add `calls`, `answer` or `instead`")


def _check_call(call: ExpectedCall, index: int, tools: Mapping[str, MockTool], where: Location, key: str) -> None:
    if call.tool not in tools:
        raise _unknown_tool(call.tool, tools, (*where, "tool"))
    if any(earlier > index for earlier in call.after):
        raise SuiteError(
            (*where, "after"), f"this is call {index + 1} of its turn, and `after` names earlier ones only"
        )
    if call.finds is not None and not tools[call.tool].read_only:
        raise SuiteError((*where, "finds"), f"`finds` is for look-ups, and {call.tool} is not `read_only`")
    if findings := schemas.compiled(tools[call.tool].offered.parameters).findings(example(call.args)):
        raise SuiteError((*where, key), f"these arguments do not fit {call.tool}: {findings[0].message}")


def _check_arguments(value: Any, where: Location) -> None:
    if not isinstance(value, dict) or matcher(value)[0]:
        raise SuiteError(where, f"`{where[-1]}` must be a mapping of arguments by name")
    _check_matchers(value, where)


def _check_matchers(value: Any, where: Location) -> None:
    match matcher(value):
        case ("$text", str()) | ("$one_of", [_, *_]) | ("$optional", _):
            pass
        case "$between", [int() | float() as low, int() | float() as high] if low <= high:
            pass
        case "", dict() if stray := [key for key in value if key.startswith("$")]:
            raise SuiteError(where, f"`{cut(stray[0])}` must be the only key here, and one of {', '.join(MATCHERS)}")
        case name, _ if name:
            takes = {"$text": "text", "$one_of": "a list of values", "$between": "two numbers, the lower first"}
            raise SuiteError(where, f"`{name}` takes {takes[name]}")
    for key, item in members(value):
        _check_matchers(item, (*where, key))


def _check_fault(task: Task, where: Location) -> None:
    if task.fault and not any(call.tool == task.fault.tool for turn in task.turns for call in turn.calls):
        message = f"the fault would never fire: no expected call uses `{cut(task.fault.tool)}`"
        raise SuiteError((*where, "fault", "when", "tool"), message)


def _check_scoring(scoring: str, task: Task, where: Location) -> None:
    turn, is_longer = task.turns[0], len(task.turns) > 1 or bool(task.fault)
    if scoring == "next_reply" and (is_longer or any(call.after or call.finds is not None for call in turn.calls)):
        raise SuiteError(where, "with `scoring: next_reply`, a case has one turn, and no fault, `after` or `finds`")
    if scoring == "first_call" and (is_longer or len(turn.calls) != 1):
        raise SuiteError(where, "with `scoring: first_call`, a case has one turn, one call and no fault")
