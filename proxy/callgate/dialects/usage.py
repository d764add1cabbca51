"""Reads token counts, wherever a server puts them and whatever it calls them."""

from collections.abc import Iterator

from msgspec.structs import astuple

from callgate.core.replies import Iteration, Usage
from callgate.dialects.documents import Object, count, obj, objects, text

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
_CACHED = (
    ("cached_tokens",),
    ("cache_read_input_tokens",),
    ("prompt_cache_hit_tokens",),
    ("cachedContentTokenCount",),
    ("cacheReadInputTokenCount",),
    ("cache_n",),
)
_CACHE_WRITES = (("cache_write_tokens",), ("cache_creation_input_tokens",), ("cacheWriteInputTokenCount",))
_BILLED_APART = ("compaction", "advisor_message")
_TIERS = ("flex", "priority", "fast", "ultrafast")


def read_usage(*holders: Object) -> Usage:
    """The first counts in these replies, events or choices."""
    for counts in _candidates(holders):
        tokens, tier = _tokens(counts), holders[0].get("service_tier") or counts.get("speed")
        apart = [one for one in objects(counts.get("iterations")) if one.get("type") in _BILLED_APART]
        if any(tokens[:2]) or apart:
            iterations = [Iteration(one["type"], text(one.get("model")), *_tokens(one)) for one in apart]
            return Usage(*tokens, text(tier) if tier in _TIERS else "", tuple(iterations))
    return Usage()


def _tokens(counts: Object) -> tuple[int, int, int, int, int, int]:
    read = obj(counts.get("prompt_tokens_details") or counts.get("input_tokens_details"))
    written = obj(counts.get("completion_tokens_details") or counts.get("output_tokens_details"))
    return (
        _total(counts, _INPUT),
        _total(counts, _OUTPUT),
        _total(written, _REASONING) or _total(counts, _REASONING),
        _total(read, _CACHED) or _total(counts, _CACHED),
        _total(read, _CACHE_WRITES) or _total(counts, _CACHE_WRITES),
        count(obj(counts.get("cache_creation")).get("ephemeral_1h_input_tokens")),
    )


def updated(earlier: Usage, later: Usage) -> Usage:
    """A stream's counts after one more report of them, in which 0 means that nothing is said."""
    return Usage(*[new or old for new, old in zip(astuple(later), astuple(earlier), strict=True)])


def _candidates(holders: tuple[Object, ...]) -> Iterator[Object]:
    """Counts may also stand one level down, as in Groq's `x_groq` or an `error`."""
    for holder in holders:
        yield from (counts for field in _FIELDS if isinstance(counts := holder.get(field), dict))
    for holder in holders:
        for key, inner in holder.items():
            if key != "metadata" and isinstance(inner, dict) and isinstance(counts := inner.get("usage"), dict):
                yield counts


def _total(counts: Object, rows: tuple[tuple[str, ...], ...]) -> int:
    for row in rows if counts else ():
        total = 0
        for key in row:
            if key in counts:
                total += count(counts[key])
        if total:
            return total
    return 0
