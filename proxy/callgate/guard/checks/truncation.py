"""A call in a reply that was cut off. It may parse and still not be what the model meant."""

from collections.abc import Iterator

from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal


def check(proposal: Proposal) -> Iterator[Finding]:
    if proposal.call.truncated:
        yield Finding("truncated_call", "", "the reply was cut off by a token limit or a content filter")
