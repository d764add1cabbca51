"""An exchange as a policy lets it be kept. Request bodies are not dealt with here, but piece by piece."""

import re
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from callgate.core.calls import Call
from callgate.core.exchanges import Attempt, Exchange, Failure
from callgate.core.http import Headers
from callgate.core.verdicts import Finding, Ruling
from callgate.recording.privacy.bodies import censor_body
from callgate.recording.privacy.censor import Censor

# A confused model writes arguments into a tool's name.
_PAST_NAME = re.compile(r"[^\w.:/-].*", re.DOTALL)
_ARGUMENT = re.compile(r"/[A-Za-z_]\w*(?=/|\Z)")


class _Rules(Struct, frozen=True):
    """What becomes of each kind of value."""

    reply: Callable[[bytes], bytes]
    content: Callable[[str], str]
    quotation: Callable[[str], str]
    label: Callable[[str], str]  # models, routes and headers, which are metadata but may still hold a match
    tool: Callable[[str], str]
    path: Callable[[Finding], str]


def censored(exchange: Exchange, censor: Censor) -> Exchange:
    rules = _Rules(
        reply=lambda body: censor_body(body, censor),
        content=censor.text,
        quotation=censor.quotation,
        label=censor.text,
        tool=censor.text,
        path=lambda finding: censor.text(finding.path),
    )
    return _rewritten(exchange, rules)


def metadata_of(exchange: Exchange, censor: Censor) -> Exchange:
    rules = _Rules(
        reply=lambda _: b"",
        content=lambda _: "",
        quotation=lambda _: "",
        label=censor.text,
        tool=lambda name: censor.text(_PAST_NAME.sub("…", name)),
        path=lambda finding: censor.text(_argument_of(finding)),
    )
    return _rewritten(exchange, rules)


def _argument_of(finding: Finding) -> str:
    """A key that the model made up is content, and so may be any key inside an argument."""
    found = _ARGUMENT.match(finding.path)
    is_invented = finding.code == "undeclared_argument" and finding.path.count("/") == 1
    return found[0] if found and not is_invented else ""


def _rewritten(exchange: Exchange, rules: _Rules) -> Exchange:
    request, handover = exchange.request, exchange.handover
    return replace(
        exchange,
        attempts=tuple(_attempt(attempt, rules) for attempt in exchange.attempts),
        request=replace(
            request,
            path=rules.label(request.path),
            query=rules.content(request.query),
            headers=_headers(request.headers, rules),
        ),
        policy=replace(exchange.policy, redact=()),  # a pattern may be the very name that it hides
        model=rules.label(exchange.model),
        headers=_headers(exchange.headers, rules),
        reply=rules.reply(exchange.reply),
        failure=_failure(exchange.failure, rules),
        outcomes=tuple(replace(outcome, tool=rules.tool(outcome.tool)) for outcome in exchange.outcomes),
        injections=tuple(replace(fault, detail=rules.content(fault.detail) or "{}") for fault in exchange.injections),
        handover=handover and replace(handover, owed=rules.reply(handover.owed)),
    )


def _attempt(attempt: Attempt, rules: _Rules) -> Attempt:
    return replace(
        attempt,
        headers=_headers(attempt.headers, rules),
        reply=rules.reply(attempt.reply),
        text=rules.content(attempt.text),
        rulings=tuple(_ruling(ruling, rules) for ruling in attempt.rulings),
        findings=tuple(_finding(finding, rules) for finding in attempt.findings),
        failure=_failure(attempt.failure, rules),
    )


def _ruling(ruling: Ruling, rules: _Rules) -> Ruling:
    return replace(
        ruling,
        call=_call(ruling.call, rules),
        repaired=ruling.repaired and _call(ruling.repaired, rules),
        findings=tuple(_finding(finding, rules) for finding in ruling.findings),
    )


def _call(call: Call, rules: _Rules) -> Call:
    return replace(
        call, name=rules.tool(call.name), namespace=rules.tool(call.namespace), arguments=rules.content(call.arguments)
    )


def _finding(finding: Finding, rules: _Rules) -> Finding:
    return replace(
        finding,
        path=rules.path(finding),
        message=rules.quotation(finding.message),
        value=rules.quotation(finding.value),
    )


def _failure(failure: Failure | None, rules: _Rules) -> Failure | None:
    return failure and replace(failure, message=rules.quotation(failure.message))


def _headers(headers: Headers, rules: _Rules) -> Headers:
    return [(name, rules.label(value)) for name, value in headers]
