"""`max_failed_repeats`: a call that has failed that often, with no success and no word from the user in between."""

import json
from collections import Counter
from collections.abc import Iterator

from callgate.core.calls import Call
from callgate.core.failures import looks_failed
from callgate.core.verdicts import Finding
from callgate.guard.proposal import CheckContext, Proposal, unknown_history


def check(proposal: Proposal) -> Iterator[Finding]:
    context = proposal.context
    limit = context.policy.max_failed_repeats
    if not limit or _just_reset(context):
        return
    if __name__ not in context.memo:
        context.memo[__name__] = _failures(context)
    failures = context.memo[__name__]
    if failures and (count := failures[_identity(proposal.call)]) >= limit:
        message = f"this same call has failed {count} time(s) in a row; change it, or tell the user"
        yield Finding("repeated_failure", "", message)
    elif failures and not context.past.known:
        # This check guards against waste and not against harm, so its doubt stops nothing.
        yield unknown_history("max_failed_repeats", enforced=False)


def _just_reset(context: CheckContext) -> bool:
    """The usual case, which the last message alone shows."""
    history = context.request.history
    if not history or (last := history[-1]).role == "user":
        return True
    policy = context.policy
    return not policy.entries and bool(last.results) and not looks_failed(last.results[-1], policy.failure_patterns)


def _failures(context: CheckContext) -> Counter[tuple[str, str]]:
    failures: Counter[tuple[str, str]] = Counter()
    for call, failed in context.past.recent():
        if not failed:
            break
        failures[_identity(call)] += 1
    return failures


def _identity(call: Call) -> tuple[str, str]:
    """Clients write arguments anew, so spacing, escapes, the order of keys and `1.0` for `1` make no difference."""
    try:
        return call.name, json.dumps(json.loads(call.arguments, parse_float=_number), sort_keys=True)
    except (ValueError, RecursionError):
        return call.name, call.arguments


def _number(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number
