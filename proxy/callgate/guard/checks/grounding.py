"""`grounded` and `from_user`: values that the model must have been given, and cannot have made up."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from callgate.core.schemas import MAX_FINDINGS, pointer
from callgate.core.schemas.shape import members
from callgate.core.strictjson import quote
from callgate.core.verdicts import Finding
from callgate.guard.proposal import Proposal, unknown_history


def check(proposal: Proposal) -> Iterator[Finding]:
    history, budget = proposal.context.history, proposal.context.budget
    for entry in proposal.tool_policy.entries:
        for key, paths, occurs, fault in (
            ("from_user", entry.from_user, history.user_gave, "the user did not give"),
            ("grounded", entry.grounded, history.grounds, "neither the user nor a tool gave"),
        ):
            if not paths:
                continue
            values = (found for path in paths for found in values_at(proposal.value, path.split(".")))
            missing = ((where, value) for where, value in values if not occurs(value, budget))
            for where, value in islice(missing, MAX_FINDINGS):
                if not history.known:
                    yield unknown_history(key, entry.enforced)
                    break
                message = f"{pointer(where)} is {quote(value)}, which {fault}"
                yield entry.finding("ungrounded_argument", pointer(where), message, value=quote(value))


def values_at(
    value: Any, steps: Sequence[str], where: tuple[str | int, ...] = ()
) -> Iterator[tuple[tuple[str | int, ...], str | float]]:
    """The texts and numbers at or below a path. A list that the path does not mention is looked into all the same."""
    if not isinstance(value, (dict, list)):
        is_value = value.strip() != "" if isinstance(value, str) else type(value) in (int, float)
        if is_value and all(step == "*" for step in steps):
            yield where, value
        return
    for key, item in members(value):
        if not steps or steps[0] in ("*", str(key)):
            yield from values_at(item, steps[1:], (*where, key))
        elif isinstance(value, list) and not steps[0].isdecimal():
            yield from values_at(item, steps, (*where, key))
