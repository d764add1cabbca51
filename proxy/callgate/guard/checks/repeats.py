"""`max_failed_repeats`: a call that has failed that often, with no success and no word from the user in between."""

from collections import Counter
from collections.abc import Iterator

from callgate.core.cache import remembered
from callgate.core.calls import canonical_arguments
from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal, unknown_history

_canonical = remembered(canonical_arguments)


def check(proposal: Proposal) -> Iterator[Finding]:
    context, call = proposal.context, proposal.call
    if not (limit := context.policy.max_failed_repeats):
        return
    if __name__ not in context.memo:
        streak = [(each.name, _canonical(each.arguments)) for each in context.history.failing_streak()]
        context.memo[__name__] = streak and Counter(streak)
    failures = context.memo[__name__]
    if failures and (count := failures[call.name, _canonical(call.arguments)]) >= limit:
        message = f"this same call has failed {count} time(s) in a row; change it, or tell the user"
        yield Finding("repeated_failure", "", message)
    elif failures and not context.history.known:
        # This check guards against waste and not against harm, so its doubt stops nothing.
        yield unknown_history("max_failed_repeats", enforced=False)
