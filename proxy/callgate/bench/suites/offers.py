"""The tools that a suite can offer: the built-in ones, and its own with their canned results."""

from collections.abc import Mapping, Sequence, Set
from functools import partial
from typing import Any

from callgate.bench.cases import OfferedTool
from callgate.bench.scoring.values import fits
from callgate.bench.suites.checks import SuiteError, Where, check_arguments, unknown_tool
from callgate.bench.tools import DOMAINS, built_in
from callgate.bench.tools.definition import MockTool, ToolError
from callgate.core import schemas, strictjson


class Catalogue:
    def __init__(self, own: Mapping[str, Any], language: str) -> None:
        self.tools = {**built_in(language), **{name: _own_tool(name, entry) for name, entry in own.items()}}
        self._own = set(own)
        self._groups = {domain: [tool.name for tool in tools] for domain, tools in DOMAINS.items()}
        self._groups["all"] = list(self.tools)

    def named(self, names: Sequence[str], where: Where) -> set[str]:
        """The tools that a list of tools and domains stands for."""
        found: set[str] = set()
        for index, name in enumerate(names):
            if name not in self.tools and name not in self._groups:
                raise unknown_tool(name, [*self.tools, *self._groups], (*where, index))
            found.update([name] if name in self.tools else self._groups[name])
        return found

    def offered(self, names: Set[str]) -> dict[str, MockTool]:
        """These and the suite's own, in the catalogue's order, so that a tool's place never gives the answer away."""
        return {name: tool for name, tool in self.tools.items() if name in names or name in self._own}


def _own_tool(name: str, entry: Mapping[str, Any]) -> MockTool:
    where = ("tools", name)
    schema = entry.get("parameters", {"type": "object", "properties": {}})
    if not isinstance(schema, dict):
        raise SuiteError((*where, "parameters"), "`parameters` must be a mapping, in every language")
    offered = OfferedTool(name, entry["description"], strictjson.encode(schema))
    if doubt := schemas.compiled(offered.parameters).doubt:
        raise SuiteError((*where, "parameters"), f"this is not a usable JSON Schema: {doubt}")
    results = entry.get("results", [{"result": {"ok": True}}])
    for index, each in enumerate(results):
        check_arguments(each.get("when", {}), (*where, "results", index, "when"))
    return MockTool(offered, schema, partial(_canned, results), entry.get("read_only", False))


def _canned(results: Sequence[Mapping[str, Any]], world: object, /, **arguments: object) -> object:
    for each in results:
        if all(fits(wanted, arguments.get(name)) for name, wanted in each.get("when", {}).items()):
            return each["result"]
    raise ToolError("nothing was found for these arguments")
