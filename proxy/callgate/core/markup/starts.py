"""How a reply starts if the whole of it is calls: raw JSON, or markup inside one fence.

The finder and the sieve share this, so that the sieve never shows what the finder would remove.
"""

import re

from callgate.core.markup.families import OPENINGS

# An opening fence and its language.
FENCE = r"(`{3,9}|~{3,9})[\w+-]{0,20}"

_JSON = tuple(
    f'{bracket}{{"{key}"'
    for bracket in ("", "[")
    for key in ("name", "arguments", "parameters", "type", "id", "function")
)
_FENCED = (*_JSON, *OPENINGS)
_FENCE = re.compile(FENCE)
_UNDECIDED = frozenset(start[:length] for start in (*_JSON, "```", "~~~") for length in range(len(start)))
_UNDECIDED_FENCED = frozenset(start[:length] for start in _FENCED for length in range(len(start)))


def starts_as_calls(head: str) -> bool | None:
    """`head` is the reply's start without its white space. None if it is too short to tell."""
    starts, undecided = _JSON, _UNDECIDED
    if fence := _FENCE.match(head):
        head, starts, undecided = head[fence.end() :], _FENCED, _UNDECIDED_FENCED
    return None if head in undecided else head.startswith(starts)
