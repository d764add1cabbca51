"""A policy's own tests: histories, calls and the verdicts that they should get."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from callgate.core import strictjson, yamlfile
from callgate.core.calls import Call, Tool
from callgate.core.history import History
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.verdicts import Code, Person, Ruling, Verdict
from callgate.core.written import StepError, read_call, read_history
from callgate.core.yamlfile import Location, YamlFile
from callgate.guard.judge import judge
from callgate.guard.policy import Policy
from callgate.guard.rollout.traffic import ReviewSource


class Expectation(Struct, frozen=True):
    """What a case expects for one call. A field that is None is not compared."""

    verdict: Verdict
    code: Code | None = None
    rule: str | None = None
    ask: Person | None = None
    needs_approval: bool | None = None


class Case(Struct, frozen=True):
    """One test of a policy: a request, the calls that answer it, and an expectation for each."""

    name: str
    where: Location
    now: float | None
    request: Request
    calls: tuple[Call, ...]
    expectations: tuple[Expectation, ...]


def read_cases(path: Path) -> tuple[YamlFile, list[Case]]:
    document = yamlfile.load(path, yamlfile.published_schema("guard", "cases"))
    is_bare = isinstance(document.data, list)
    data = {"cases": document.data} if is_bare else document.data
    places = [(index,) if is_bare else ("cases", index) for index in range(len(data["cases"]))]
    return document, [_case(document, data, given, where) for given, where in zip(data["cases"], places, strict=True)]


def run_case(policy: Policy, case: Case, now: float, get_reviews: ReviewSource | None = None) -> list[str] | None:
    """How the verdicts differ from those expected. None if it expects a reviewer's no, and none was asked."""
    judged = partial(judge, policy, case.request, Reply(calls=case.calls), now=case.now or now)
    judgement = judged(may_reask=True)
    if judgement.reviews_due:
        if reviews := get_reviews(case.request, judgement, ()) if get_reviews else ():
            judgement = judged(may_reask=False, reviews=reviews)
        elif any(expected.code == "review_failed" for expected in case.expectations):
            return None
    asking = {index for index, _ in judgement.approvals}
    pairs = enumerate(zip(case.expectations, judgement.rulings, strict=True))
    return [miss for index, (expected, ruling) in pairs if (miss := _mismatch(expected, ruling, index in asking))]


def _mismatch(expected: Expectation, ruling: Ruling, asks: bool) -> str | None:
    wanted = [each for each in (expected.code, expected.rule) if each]
    found = any(
        expected.code in (None, finding.code) and expected.rule in (None, finding.rule) for finding in ruling.findings
    )
    if ruling.verdict != expected.verdict or (wanted and not found):
        because = "".join(f"; {' '.join(filter(None, (f.code, f.rule)))}: {f.message}" for f in ruling.findings)
        detail = f" ({' '.join(wanted)})" if wanted else ""
        return f"{ruling.call.name}: expected {expected.verdict}{detail}, got {ruling.verdict}{because}"
    if expected.ask not in (None, ruling.ask):
        return f"{ruling.call.name}: {f'the {ruling.ask}' if ruling.ask else 'nobody'} would be asked"
    if expected.needs_approval not in (None, asks):
        return f"{ruling.call.name}: an approver would {'' if asks else 'not '}be asked"
    return None


def _case(document: YamlFile, data: Mapping[str, Any], given: Mapping[str, Any], where: Location) -> Case:
    calls = tuple(read_call(each, f"new{index}") for index, each in enumerate(given["calls"]))
    try:
        history = History(read_history(given.get("history", ())))
    except StepError as error:
        raise document.error([*where, "history", error.index], str(error)) from None
    offered = given.get("tools", data.get("tools", dict.fromkeys(call.full_name for call in calls)))
    namespaces = {call.namespace for call in (*calls, *(use.call for use in history.uses))}
    tools = {name: _tool(name, schema, namespaces) for name, schema in offered.items()}
    now = _moment(document, given["now"], (*where, "now")) if "now" in given else None
    now = now or (_moment(document, data["now"], ("now",)) if "now" in data else None)
    fields = Expectation.__struct_fields__
    expectations = tuple(Expectation(**{key: each[key] for key in fields if key in each}) for each in given["calls"])
    request = Request(tools=tools, history=history, reaskable=given.get("may_reask", True))
    return Case(given["name"], where, now, request, calls, expectations)


def _tool(full_name: str, schema: object, namespaces: Collection[str]) -> Tool:
    """A dot in a name parts it only where a call has that namespace."""
    namespace = next((each for each in namespaces if each and full_name.startswith(f"{each}.")), "")
    name = full_name.removeprefix(f"{namespace}.") if namespace else full_name
    return Tool(name, None if schema is None else strictjson.encode(schema), namespace)


def _moment(document: YamlFile, text: str, where: Location) -> float:
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        raise document.error(where, "`now` must be a time such as 2027-03-05T09:00:00Z") from None
