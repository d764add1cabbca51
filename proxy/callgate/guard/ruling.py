"""Takes one call through the checks, as if it were alone in its reply and the policy were enforced."""

from collections.abc import Iterable

from msgspec.structs import replace

from callgate.core.calls import Call, Tool
from callgate.core.schemas import MAX_FINDINGS, TooCostlyError
from callgate.core.verdicts import MISTAKES, Finding, Person, Ruling, Verdict
from callgate.guard.checks import ADMISSION, ENTRY_SENSE, FORM, PENDING_FORM, SENSE, schema
from callgate.guard.proposal import Check, CheckContext, Proposal, doubt, propose
from callgate.guard.repairs import repair

_GRAVITY: dict[Person | None, int] = {None: 0, "operator": 1, "user": 2}


def rule_on(context: CheckContext, call: Call) -> Ruling:
    """A call that may not pass is `reasked` if the model may correct it, else `asked` if a yes can release it."""
    if call.has_run or (call.kind == "custom" and _is_providers(context.request.tool_for(call))):
        return Ruling(call, "unchecked")
    if call.kind == "unknown":
        finding = doubt("callgate does not know this kind of output, and a client might run it")
        stops = context.policy.restrictive
        return Ruling(call, "blocked" if stops else "unchecked", (replace(finding, enforced=stops),))
    proposal = propose(context, call)
    findings = _run(ADMISSION, proposal)
    if findings and _stopping(findings):
        return _ruling(call, proposal, findings)
    form = _run(PENDING_FORM if call.pending else FORM, proposal)
    if form and _stopping(form) and (repaired := _repaired(proposal)):
        proposal, before, form = repaired, form, _run(FORM, repaired)
        left = {(finding.code, finding.path) for finding in form}
        findings += (replace(each, enforced=False) for each in before if (each.code, each.path) not in left)
    findings += form
    if not proposal.unreadable and not (form and _misfit(form)):
        findings += _run(ENTRY_SENSE if proposal.tool_policy.entries else SENSE, proposal)
    return _ruling(call, proposal, findings)


def _is_providers(tool: Tool | None) -> bool:
    """Only the request tells xAI's own searches from calls to the client's custom tools."""
    return tool is not None and tool.kind == "hosted"


def _run(checks: Iterable[Check], proposal: Proposal) -> list[Finding]:
    findings: list[Finding] = []
    for check in checks:
        start = len(findings)
        try:
            findings += check(proposal)
        except TooCostlyError:
            findings.append(doubt(f"the {_name(check)} check would take too long"))
        except Exception as error:
            findings.append(doubt(f"the {_name(check)} check failed with {type(error).__name__}"))
        if len(findings) > start and not _fails_closed(check, proposal):
            found = findings[start:]
            findings[start:] = (
                replace(each, enforced=False) if each.code == "cannot_check" else each for each in found
            )
    return findings


def _fails_closed(check: Check, proposal: Proposal) -> bool:
    """Whether this check's doubt stops the call."""
    tool_policy = proposal.tool_policy
    registered = any(entry.schema and entry.enforced for entry in tool_policy.entries)
    return tool_policy.protected or (registered and check is schema.check_registered)


def _name(check: Check) -> str:
    return check.__module__.rpartition(".")[2].replace("_", " ")


def _stopping(findings: Iterable[Finding]) -> bool:
    return any(finding.enforced for finding in findings)


def _misfit(form: Iterable[Finding]) -> bool:
    """A doubt may stop a call, but it must not hide what the later checks would find."""
    return _stopping(finding for finding in form if finding.code != "cannot_check")


def _repaired(proposal: Proposal) -> Proposal | None:
    if not proposal.context.policy.repair or proposal.tool_policy.sensitive or proposal.call.kind != "function":
        return None
    try:
        call = repair(proposal)
    except Exception:
        # The findings stand, which is safe.
        return None
    return propose(proposal.context, call, proposal.tool_policy) if call else None


def _ruling(call: Call, proposal: Proposal, findings: list[Finding]) -> Ruling:
    sensitive = proposal.tool_policy.sensitive
    if not findings:
        return Ruling(call, "allowed", sensitive=sensitive)
    repaired = None if proposal.call is call else proposal.call
    causes = [finding for finding in findings if finding.enforced]
    ask = whom_to_ask(causes)
    verdict: Verdict
    if any(not (cause.ask or cause.code in MISTAKES) for cause in causes):
        verdict = "blocked"
    elif proposal.tool_policy.reaskable and not call.pending and any(cause.code in MISTAKES for cause in causes):
        verdict = "reasked"
    elif causes:
        verdict = "asked" if ask else "blocked"
    elif repaired:
        verdict = "repaired"
    else:
        verdict = "unchecked" if any(finding.code == "cannot_check" for finding in findings) else "flagged"
    # The gravest come first, so that the cap never drops what decided the verdict.
    findings.sort(key=lambda each: (0, _GRAVITY[each.ask], each.code in MISTAKES) if each.enforced else (1,))
    distinct: dict[tuple[str, str, str], Finding] = {}
    for finding in findings:
        distinct.setdefault((finding.code, finding.message, finding.rule), finding)
    if not causes:  # an entry or a rule that is only observed would have asked
        ask = _would_ask(findings)
    return Ruling(call, verdict, tuple(distinct.values())[:MAX_FINDINGS], repaired, sensitive, ask)


def with_advice(ruling: Ruling, advice: Iterable[Finding]) -> Ruling:
    """The ruling with findings that came after its call was delivered, and so stopped nothing."""
    if not (added := tuple(replace(finding, enforced=False) for finding in advice)):
        return ruling
    findings = (*ruling.findings, *added)[:MAX_FINDINGS]
    if ruling.verdict not in ("allowed", "flagged"):
        return replace(ruling, findings=findings)
    verdict: Verdict = "unchecked" if any(finding.code == "cannot_check" for finding in added) else "flagged"
    return replace(ruling, verdict=verdict, findings=findings, ask=_would_ask(findings))


def _would_ask(findings: Iterable[Finding]) -> Person | None:
    return whom_to_ask(each for each in findings if each.ask or each.code not in MISTAKES)


def whom_to_ask(causes: Iterable[Finding]) -> Person | None:
    """The person whose yes outweighs all these findings. None if one of them blocks, or there are none."""
    return min((cause.ask for cause in causes), key=_GRAVITY.__getitem__, default=None)
