"""Reads token counts, wherever a server puts them and whatever it calls them."""

from functools import lru_cache
from typing import TypeAlias

from msgspec.structs import astuple

from callgate.core.replies import Iteration, Usage
from callgate.dialects.documents import Object, count, objects, text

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
_INPUT_DETAILS = ("prompt_tokens_details", "input_tokens_details")
# The field that holds a count (none for the top), its place in `Usage`, and its keys. The first that is not 0 holds.
_Spelling: TypeAlias = tuple[str, int, tuple[str, ...]]
_SPELLINGS: list[_Spelling] = [
    (field, place, row)
    for place, (details, rows) in enumerate(
        [
            ((), _INPUT),
            ((), _OUTPUT),
            (("completion_tokens_details", "output_tokens_details"), _REASONING),
            (_INPUT_DETAILS, _CACHED),
            (_INPUT_DETAILS, _CACHE_WRITES),
            (("cache_creation",), (("ephemeral_1h_input_tokens",),)),
        ]
    )
    for field in (*details, "")
    for row in rows
]
_KEYS = frozenset(key for field, _, row in _SPELLINGS for key in (field, *row))
_BILLED_APART = ("compaction", "advisor_message")
_TIERS = ("flex", "priority", "fast", "ultrafast")
NO_USAGE = Usage()


def read_usage(*holders: Object) -> Usage:
    """The first counts in these replies, events or choices."""
    for holder in holders:
        for field in _FIELDS:
            if field in holder and (usage := _usage(holder[field], holders[0])):
                return usage
    # Counts may also stand one level down, as in Groq's `x_groq` or an `error`.
    for holder in holders:
        for key, inner in holder.items():
            if isinstance(inner, dict) and key != "metadata" and (usage := _usage(inner.get("usage"), holders[0])):
                return usage
    return NO_USAGE


def _usage(counts: object, holder: Object) -> Usage | None:
    if not isinstance(counts, dict):
        return None
    tokens, tier = _tokens(counts), holder.get("service_tier") or counts.get("speed")
    iterations = _iterations(counts["iterations"]) if "iterations" in counts else ()
    return Usage(*tokens, tier if tier in _TIERS else "", iterations) if tokens[0] or tokens[1] or iterations else None


def _iterations(listed: object) -> tuple[Iteration, ...]:
    apart = (one for one in objects(listed) if one.get("type") in _BILLED_APART)
    return tuple(Iteration(one["type"], text(one.get("model")), *_tokens(one)) for one in apart)


def _tokens(counts: Object) -> tuple[int, int, int, int, int, int]:
    found = [0] * 6
    for field, place, keys in _spellings_among(_KEYS.intersection(counts)):
        if not found[place] and isinstance(fields := counts[field] if field else counts, dict):
            for key in keys:
                if key in fields:
                    found[place] += count(fields[key])
    return found[0], found[1], found[2], found[3], found[4], found[5]


@lru_cache(64)
def _spellings_among(keys: frozenset[str]) -> list[_Spelling]:
    return [one for one in _SPELLINGS if one[0] in keys or (not one[0] and not keys.isdisjoint(one[2]))]


def updated(earlier: Usage, later: Usage) -> Usage:
    """A stream's counts after one more report of them, in which 0 means that nothing is said."""
    if later is NO_USAGE:
        return earlier
    return Usage(*[new or old for new, old in zip(astuple(later), astuple(earlier), strict=True)])
