"""A chaos test's results, as JSON and as JUnit XML."""

import json
from collections.abc import Sequence
from typing import Protocol
from xml.etree import ElementTree

from msgspec import Struct

from callgate.chaos.recovery import Recovery
from callgate.chaos.scenario import trial_of
from callgate.core.text import printable

# XML 1.0 has no place for these, beside the control characters that `printable` takes care of.
_NOT_XML = {0xFFFE: "\ufffd", 0xFFFF: "\ufffd"}


class TrialError(Struct, frozen=True):
    """A trial that could not test what it was meant to. It fails the test, and JSON lists it under `problems`."""

    scenario: str
    run: str  # empty if it concerns every trial
    kind: str  # `command_failed`, `command_hung` or `never_fired`
    message: str
    output: str = ""  # the end of the command's


class Reporter(Protocol):
    """Is told of results as they come."""

    def begin(self, title: str) -> None: ...

    async def add(self, recoveries: Sequence[Recovery]) -> None: ...

    def add_error(self, error: TrialError) -> None: ...


def all_passed(recoveries: Sequence[Recovery], errors: Sequence[TrialError]) -> bool:
    return not errors and all(one.passed for one in recoveries)


def as_json(recoveries: Sequence[Recovery], errors: Sequence[TrialError]) -> bytes:
    faults = [
        {
            "scenario": one.scenario,
            "run": one.run or None,
            "kind": one.kind,
            "tool": one.tool or None,
            "outcome": one.outcome,
            "passed": one.passed,
            "reason": one.reason,
            "decided_by": one.decided_by,
            "exchanges": one.evidence,
        }
        for one in recoveries
    ]
    listed = [
        {"scenario": one.scenario or None, "run": one.run or None, "problem": one.kind, "message": one.message}
        for one in errors
    ]
    document = {"passed": all_passed(recoveries, errors), "faults": faults, "problems": listed}
    return (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")


def as_junit(recoveries: Sequence[Recovery], errors: Sequence[TrialError]) -> bytes:
    """A suite for each scenario. A case's name stays the same from build to build, so that CI can follow it."""
    root, cases = ElementTree.Element("testsuites", name="callgate chaos"), _Cases()
    for one in recoveries:
        text = f"{one.reason}\ndecided by: {one.decided_by}\nexchanges: {' '.join(one.evidence)}"
        cases.add(one.scenario, f"{trial_of(one.run)} {one.kind}", one.outcome, one.reason, text, passed=one.passed)
    for each in errors:
        cases.add(
            each.scenario, f"{trial_of(each.run)} {each.kind}", each.kind, each.message, each.output, passed=False
        )
    root.extend(cases.suites.values())
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        element.set("failures", str(len(element.findall(".//failure"))))
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


class _Cases:
    """JUnit's test cases, grouped into suites."""

    def __init__(self) -> None:
        self.suites: dict[str, ElementTree.Element] = {}
        self._counts: dict[tuple[str, str], int] = {}

    def add(self, scenario: str, name: str, outcome: str, message: str, text: str, *, passed: bool) -> None:
        scenario = _xml(scenario or "chaos")
        suite = self.suites.setdefault(scenario, ElementTree.Element("testsuite", name=scenario))
        number = self._counts[scenario, name] = self._counts.get((scenario, name), 0) + 1
        case = ElementTree.SubElement(suite, "testcase", classname=scenario, name=_xml(f"{name.strip()} #{number}"))
        if passed:
            ElementTree.SubElement(case, "system-out").text = _xml(f"{outcome}: {text}")
        else:
            failure = ElementTree.SubElement(case, "failure", type=outcome, message=_xml(f"{outcome}: {message}"))
            failure.text = _xml(text)


def _xml(text: str) -> str:
    return printable(text, keep_lines=True).translate(_NOT_XML)
