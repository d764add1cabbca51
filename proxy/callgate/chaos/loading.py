"""Reads scenario files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from callgate.chaos.faults import KINDS
from callgate.chaos.faults.interface import FaultOptions, ToolKind
from callgate.chaos.scenario import Expectations, Fault, Scenario, When
from callgate.core import bundled, yamlfile
from callgate.core.strictjson import well_formed

_FOLDER = "scenarios/chaos"
_PATTERN_KEYS = ("answer_must_match", "answer_must_not_match")


def load_scenario(name: str) -> Scenario:
    """Reads a scenario, by its file or its bundled name."""
    return _load(bundled.locate(name, _FOLDER, "scenario"))


def bundled_scenarios() -> list[Scenario]:
    """The scenarios that ship with callgate, in the order of their kinds."""
    scenarios = map(_load, bundled.bundled(_FOLDER).values())
    return sorted(scenarios, key=lambda one: (list(KINDS).index(one.faults[0].kind.name), not one.faults[0].when.times))


def _load(path: Path) -> Scenario:
    return build_scenario(yamlfile.load(path, yamlfile.published_schema("chaos", "scenario")))


def build_scenario(document: yamlfile.YamlFile) -> Scenario:
    scenario = scenario_of(well_formed(document.path.stem), document.data)
    for fault in scenario.faults:
        _check(fault, document)
    for key in _PATTERN_KEYS:
        _check_patterns(key, document)
    return scenario


def scenario_of(name: str, data: Mapping[str, Any]) -> Scenario:
    """Makes a scenario of data that fits the scenario schema."""
    faults = tuple(_fault(number, entry) for number, entry in enumerate(data["faults"]))
    given = data.get("expect", {})
    limits = tuple((glob, int(most)) for glob, most in given.get("max_calls", {}).items())
    expect = Expectations(limits, *(_listed(given.get(key, [])) for key in _PATTERN_KEYS))
    return Scenario(name, data.get("description", "").strip(), int(data.get("seed", 0)), faults, expect)


def _fault(number: int, entry: Mapping[str, Any]) -> Fault:
    kind, given = KINDS[entry["kind"]], entry.get("when", {})
    turns, models, tools = (_listed(given.get(key, [])) for key in ("turn", "model", "tool"))
    when = When(turns, models, tools, given.get("probability", 1.0), given.get("times"))
    options = msgspec.convert(entry, FaultOptions, strict=False)
    return Fault(number, kind, when, options, tuple(entry.get("accept", kind.accept)))


def _listed(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list) else (value,)


def _check_patterns(key: str, document: yamlfile.YamlFile) -> None:
    for text in _listed(document.data.get("expect", {}).get(key, [])):
        pattern = document.pattern(("expect", key), text)
        if pattern.search("") and pattern.search("a 1"):
            raise document.error(("expect", key), f"`{text}` matches empty text, and so every answer")


def _check(fault: Fault, document: yamlfile.YamlFile) -> None:
    kind, where = fault.kind, ("faults", fault.number)
    for option in FaultOptions.__struct_fields__:
        if getattr(fault.options, option) is not None and option not in kind.takes:
            takers = ", ".join(other.name for other in KINDS.values() if option in other.takes)
            raise document.error((*where, option), f"`{option}` means nothing to {kind.name}; it is for {takers}")
    if isinstance(kind, ToolKind) and set(fault.when.turns) == {1}:
        reason = "turn 1 brings no tool results, so this fault could never fire; the first ones come in turn 2"
        raise document.error((*where, "when", "turn"), reason)
