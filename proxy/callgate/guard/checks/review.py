"""`review`: a rule in plain words, which a second model judges.

The guard asks nobody, so a reply is judged twice: first to learn which reviews are due, and then with their answers.
"""

from collections.abc import Iterator

from callgate.core.reviews import Review
from callgate.core.strictjson import quote
from callgate.core.verdicts import Finding
from callgate.guard.policy import PolicyEntry
from callgate.guard.proposal import Proposal, doubt, unknown_history


def check(proposal: Proposal) -> Iterator[Finding]:
    context = proposal.context
    for entry in proposal.tool_policy.entries:
        if not entry.review:
            continue
        index = len(context.ruled)
        if not context.history.known:
            yield unknown_history("the review", entry.enforced, entry.review_id)
        elif review := context.reviews.get((index, entry.review_id)):
            yield from findings_of(entry, review)
        else:
            context.reviews_due.append((index, entry))


def findings_of(entry: PolicyEntry, review: Review) -> Iterator[Finding]:
    """The finding that a review gives. The reviewer has read the system prompt, so the user never sees its words."""
    if review.outcome == "failed":
        message = f"a reviewer found that the call does not meet this rule: {entry.review}"
        why = f" (its reason: {review.reason})" if review.reason and entry.otherwise != "user" else ""
        yield entry.finding("review_failed", "", message + why, rule=review.rule)
    elif review.outcome == "unreadable":
        message = f"the reviewer's answer was neither a yes nor a no: {quote(review.reason)}"
        yield doubt(message, enforced=entry.enforced, rule=review.rule)
    elif review.outcome == "error":
        yield doubt(f"the reviewer gave no answer: {review.reason}", enforced=entry.enforced, rule=review.rule)
