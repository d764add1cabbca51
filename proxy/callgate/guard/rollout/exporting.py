"""A recorded reply as a policy case, which expects the verdicts that it got.

A case asks nobody, so it expects what the guard said before an operator or an approver answered.
"""

from datetime import UTC, datetime
from typing import Any

from callgate.core import strictjson
from callgate.core.calls import Tool
from callgate.core.exchanges import Attempt
from callgate.core.requests import Request
from callgate.core.verdicts import MISTAKES, Ruling, Verdict
from callgate.core.written import write_call, write_history

# They depend on what a case does not hold: the request's settings, the end of the stream, or an outage.
_NOT_OF_A_CASE = ("tool_choice_violated", "truncated_call", "cannot_check")


def case_of(name: str, request: Request, attempt: Attempt, at: float) -> dict[str, Any] | None:
    """None if no case could reproduce the verdicts."""
    rulings = [ruling for ruling in attempt.rulings if not ruling.call.has_run]
    if not all(map(_is_reproducible, rulings)) or all(ruling.verdict == "withheld" for ruling in rulings):
        return None
    is_refused = any(finding.code == "approval_refused" for ruling in rulings for finding in ruling.findings)
    # With a re-ask left, its mistakes would have been put to the model.
    is_last = all(ruling.verdict != "reasked" for ruling in rulings) and any(
        finding.enforced and finding.code in MISTAKES for ruling in rulings for finding in ruling.findings
    )
    is_operators = any(ruling.ask == "operator" and ruling.verdict != "flagged" for ruling in rulings)
    return {
        "name": f"{name}: {', '.join(dict.fromkeys(strictjson.cut(ruling.call.name, 64) for ruling in rulings))}",
        "now": datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        **({"may_reask": False} if is_last else {}),
        "tools": {key: _schema(tool) for key, tool in request.tools.items()},
        "history": write_history(request.history),
        "calls": [write_call(each.call) | _expected(each, is_refused or is_operators) for each in rulings],
    }


def _schema(tool: Tool) -> Any:
    schema = strictjson.loads_fast(tool.schema) if tool.schema else None
    return schema if isinstance(schema, dict) else None


def _is_reproducible(ruling: Ruling) -> bool:
    causes = [finding for finding in ruling.findings if finding.enforced]
    nobody_could_be_asked = ruling.verdict == "blocked" and all(finding.ask for finding in causes)
    return (
        ruling.call.kind not in ("hosted", "unknown")
        and not (ruling.call.choice or nobody_could_be_asked or ruling.verdict == "unchecked")
        and all(finding.code not in _NOT_OF_A_CASE for finding in ruling.findings)
    )


def _expected(ruling: Ruling, was_released: bool) -> dict[str, Any]:
    """`was_released` says that the guard had left the reply to an operator or an approver."""
    findings = [finding for finding in ruling.findings if finding.code != "approval_refused"]
    verdict: Verdict = ruling.verdict
    if was_released and ruling.ask and any(finding.enforced for finding in findings):
        verdict = "asked" if ruling.ask == "operator" else "approved"
    elif was_released and ruling.ask == "operator" and verdict != "flagged":
        verdict = "asked"
    elif was_released:
        verdict = "repaired" if ruling.repaired else "flagged" if findings else "allowed"
    expected: dict[str, Any] = {"verdict": verdict}
    # Without a reviewer a case is skipped only if it names this code.
    if cause := min(findings, key=lambda finding: finding.code != "review_failed", default=None):
        expected |= {"code": cause.code} | ({"rule": cause.rule} if cause.rule else {})
    if verdict == "asked":
        expected["ask"] = ruling.ask
    elif len(findings) < len(ruling.findings):
        expected["needs_approval"] = True
    return expected
