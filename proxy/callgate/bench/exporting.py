"""A recorded turn as a case of a suite with `scoring: next_reply`, which expects the calls that were recorded."""

from typing import Any

from callgate.bench.agreement import is_free_text
from callgate.bench.cases import CallBatch, PlayedTurn
from callgate.bench.suites import suite_of
from callgate.core import strictjson
from callgate.core.calls import Call
from callgate.core.errors import UserError
from callgate.core.purposes import purpose_of
from callgate.core.written import write_call, write_history
from callgate.dialects.documents import obj
from callgate.dialects.portable import NotPortableError, PortableTool
from callgate.recording.turns import RecordedTurn, UnusableExchangeError

SCORING = {"scoring": "next_reply"}


def case_of(turn: RecordedTurn) -> dict[str, Any]:
    """A turn as an entry of a suite's `cases`. Raises `UnusableExchangeError`."""
    if turn.was_stopped:
        raise UnusableExchangeError("the reply was blocked, so the right one is unknown")
    shown = turn.portable()
    try:
        shown.require_text()
    except NotPortableError as error:
        raise UnusableExchangeError(str(error)) from None
    calls = [Call("", shown.name_of(call), call.arguments) for call in turn.calls]
    tools = {name: _tool(tool) for name, tool in shown.tools.items()}
    expected = [_expected(call, tools.get(call.name, {}).get("parameters")) for call in calls]
    case = {"id": turn.name, "tools": tools, "history": write_history(shown.renamed_history())}
    case |= {"calls": expected} if calls else {"instead": "answer"}
    if not _is_passed(case, PlayedTurn((CallBatch(tuple(calls)),)) if calls else PlayedTurn(answer="An answer.")):
        raise UnusableExchangeError("a call that breaks its schema, or a tool or a value that a suite cannot hold")
    return case


def _tool(offered: PortableTool) -> dict[str, Any]:
    written = {"description": offered.description or offered.tool.name, "parameters": offered.parameters}
    return written | ({"read_only": True} if purpose_of(offered.tool).effect == "reads" else {})


def _expected(call: Call, schema: Any) -> dict[str, Any]:
    written = write_call(call)
    if isinstance(arguments := written["arguments"], dict):
        for name, value in list(arguments.items()):
            if is_free_text(name, value, obj(obj(schema).get("properties")).get(name)):
                arguments[name] = {"$text": value.replace("[", r"\[")}
            elif value is None:
                arguments[name] = {"$optional": None}
    return written


def _is_passed(case: dict[str, Any], recorded: PlayedTurn) -> bool:
    """Whether the case can be read, and the recorded reply passes it."""
    try:
        [read] = suite_of("export", strictjson.well_formed_value({**SCORING, "cases": [case]})).cases
    except UserError:
        return False
    return read.by_language["en"].score((recorded,)).passed
