"""Deterministic mock tools, and the toolbox that runs a model's calls on them.

A new tool is a function in its domain's module and a name in that module's `TOOLS`.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import msgspec

from callgate.bench.tools.definition import MockTool, ToolError
from callgate.bench.tools.domains import calendar, files, finance, mail, maths, memory, search, tickets, weather
from callgate.bench.tools.world import new_world
from callgate.core import schemas, strictjson

DOMAINS = {
    "files": files.TOOLS,
    "mail": mail.TOOLS,
    "tickets": tickets.TOOLS,
    "calendar": calendar.TOOLS,
    "search": search.TOOLS,
    "weather": weather.TOOLS,
    "finance": finance.TOOLS,
    "memory": memory.TOOLS,
    "maths": maths.TOOLS,
}


@cache
def built_in(language: str) -> Mapping[str, MockTool]:
    return {tool.name: tool.in_language(language) for tools in DOMAINS.values() for tool in tools}


class MockToolbox:
    """Runs one trial's calls, on an office of its own."""

    def __init__(self, tools: Mapping[str, MockTool], language: str) -> None:
        self._tools = tools
        self._world = new_world(language)

    def run(self, name: str, arguments: str) -> str:
        try:
            result = self._result(name, arguments)
        except (ToolError, strictjson.MalformedError) as error:
            result = {"error": str(error)}
        except (ArithmeticError, ValueError):
            result = {"error": "a number or a date is out of range"}
        return result if isinstance(result, str) else strictjson.dumps(msgspec.to_builtins(result))

    def _result(self, name: str, arguments: str) -> object:
        if name not in self._tools:
            raise ToolError(f"there is no tool {strictjson.quote(name)}")
        tool = self._tools[name]
        values = read_arguments(arguments)
        if findings := schemas.compiled(tool.offered.parameters).findings(values):
            raise ToolError("invalid arguments: " + "; ".join(finding.message for finding in findings))
        return tool.act(self._world, **values)


def read_arguments(text: str) -> dict[str, Any]:
    """Parses a call's arguments. Raises `MalformedError` unless they are one JSON object."""
    try:
        values = strictjson.loads(text.strip() or "{}")
    except strictjson.MalformedError as error:
        raise strictjson.MalformedError(f"the arguments are not valid JSON: {error}") from None
    if not isinstance(values, dict):
        raise strictjson.MalformedError("the arguments are not a JSON object")
    # JSON Schema counts 5.0 as an integer, and Python's slices and ranges do not.
    return {key: int(value) if _is_whole(value) else value for key, value in values.items()}


def _is_whole(value: object) -> bool:
    return isinstance(value, float) and value.is_integer() and abs(value) < 2**53
