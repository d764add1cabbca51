"""Reads token counts, wherever a server puts them and whatever it calls them."""

from collections.abc import Iterator

from callgate.core.replies import Usage
from callgate.dialects.documents import Object, count, obj

# The fields that hold counts, the standard one first. The others are Gemini's, Bedrock's and llama.cpp's.
_FIELDS = ("usage", "usageMetadata", "usage_metadata", "amazon-bedrock-invocationMetrics", "timings")
# The counts of a row add up: Anthropic and llama.cpp count cached tokens apart.
_INPUT = (
    ("prompt_tokens",),
    ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"),
    ("promptTokenCount",),
    ("inputTokenCount",),
    ("prompt_n", "cache_n"),
)
_OUTPUT = (
    ("completion_tokens",),
    ("output_tokens",),
    ("candidatesTokenCount", "thoughtsTokenCount"),
    ("outputTokenCount",),
    ("predicted_n",),
)
_REASONING = (("reasoning_tokens",), ("thinking_tokens",), ("thoughtsTokenCount",))


def read_usage(*holders: Object) -> Usage:
    """The first counts in these replies, events or choices."""
    for counts in _candidates(holders):
        read, written = _total(counts, _INPUT), _total(counts, _OUTPUT)
        if read or written:
            details = obj(counts.get("completion_tokens_details") or counts.get("output_tokens_details"))
            return Usage(read, written, _total(details, _REASONING) or _total(counts, _REASONING))
    return Usage()


def updated(earlier: Usage, later: Usage) -> Usage:
    """A stream's counts after one more report of them, in which 0 means that nothing is said."""
    return Usage(
        later.input_tokens or earlier.input_tokens,
        later.output_tokens or earlier.output_tokens,
        later.reasoning_tokens or earlier.reasoning_tokens,
    )


def _candidates(holders: tuple[Object, ...]) -> Iterator[Object]:
    """Counts may also stand one level down, as in Groq's `x_groq` or an `error`."""
    for holder in holders:
        yield from (counts for field in _FIELDS if isinstance(counts := holder.get(field), dict))
    for holder in holders:
        for key, inner in holder.items():
            if key != "metadata" and isinstance(inner, dict) and isinstance(counts := inner.get("usage"), dict):
                yield counts


def _total(counts: Object, rows: tuple[tuple[str, ...], ...]) -> int:
    for row in rows:
        if total := sum(count(counts[key]) for key in row if key in counts):
            return total
    return 0
