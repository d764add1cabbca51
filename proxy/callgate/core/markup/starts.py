"""How a reply starts if the whole of it is calls: raw JSON, or markup inside one fence.

The finder and the sieve share this, so that the sieve never shows what the finder would remove.
"""

from callgate.core.markup.families import OPENINGS

FENCE_LANGUAGES = ("json", "xml", "text", "tool_call", "tool_code", "")
_JSON = tuple(
    f'{bracket}{{"{key}"'
    for bracket in ("", "[")
    for key in ("name", "arguments", "parameters", "type", "id", "function")
)
# Without white space.
STARTS = (*_JSON, *(f"```{language}{start}" for language in FENCE_LANGUAGES for start in (*_JSON, *OPENINGS)))
UNDECIDED = frozenset(start[:length] for start in STARTS for length in range(len(start)))
