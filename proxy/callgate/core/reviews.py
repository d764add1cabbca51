"""What a reviewer, the second model of a policy's `review` rules, said about a call."""

from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.core.replies import Usage

ReviewOutcome: TypeAlias = Literal["passed", "failed", "unreadable", "error"]


class Review(Struct, frozen=True):
    """One call held against one rule, and what that cost."""

    call: int  # the place of the call among its attempt's rulings
    rule: str  # as in the finding
    model: str
    outcome: ReviewOutcome
    reason: str = ""  # the reviewer's own; or its answer, if that is unreadable; or the error
    usage: Usage = Usage()
    duration_ms: float = 0.0
    cost_usd: float | None = None  # None if it is unknown
    url: str = ""  # of the reviewer, which decides the price; it is not stored
