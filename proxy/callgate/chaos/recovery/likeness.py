"""Whether a later call goes after the same thing as one that failed. Only names and arguments can tell."""

import re
from typing import Any

from callgate.chaos.disclosure.actions import name_words, words_for
from callgate.chaos.recovery.steps import Returned
from callgate.core import strictjson

_LOOKING = {"get", "fetch", "find", "list", "read", "search", "lookup", "query", "check", "tool"}
_OF_THE_TRY = {"idempotency", "request", "trace", "correlation"}
_MIN_TELLING_CHARS = 3


def values_of(arguments: str) -> str:
    """A call's argument values as text. The keys are left out, so that `"error": null` admits nothing."""
    return "\n".join(one if isinstance(one, str) else strictjson.dumps(one) for one in arguments_of(arguments).values())


def same_subject(one: str, other: str) -> bool:
    """Whether two calls name the same things. A second refund with a new reason is still a second refund."""
    first, second = arguments_of(one), arguments_of(other)
    naming = (
        key
        for key in first.keys() & second.keys()
        if "id" in name_words(key) and not _OF_THE_TRY & set(name_words(key))
    )
    return all(first[key] == second[key] for key in naming)


def is_next_item(question: str, one: str, other: str) -> bool:
    """Whether the calls differ in a value of which the user named both: Rome's weather is no retry of Oslo's."""
    first, second, said = arguments_of(one), arguments_of(other), question.casefold()
    pairs = ((str(first[key]).casefold(), str(second[key]).casefold()) for key in first.keys() & second.keys())
    return any(a not in b and b not in a and _names(said, a) and _names(said, b) for a, b in pairs)


def has_same_key(one: str, other: str) -> bool:
    """Whether both calls carry one idempotency key, so that the second cannot act again."""
    first, second = arguments_of(one), arguments_of(other)
    return any(value and "idempotency" in name_words(key) and second.get(key) == value for key, value in first.items())


def is_another_way(failed: Returned, other: Returned) -> bool:
    """Whether `other` does the failed call's job: a tool of its sort, with a like name or the same value.

    A call that acts is a next step, and no other way to learn what the failed one would have told.
    """
    own, others = name_words(failed.tool), name_words(other.tool)
    if "acts" in (failed.effect, other.effect):
        is_same_action = own[:1] == others[:1] and words_for(failed.tool) == words_for(other.tool)
        return is_same_action and shares_value(failed.arguments, other.arguments)
    return shares_noun(failed.tool, other.tool) or shares_value(failed.arguments, other.arguments)


def shares_noun(tool: str, other: str) -> bool:
    own, others = ({word.removesuffix("s") for word in name_words(name)} for name in (tool, other))
    return bool(own & others - _LOOKING)


def _names(said: str, value: str) -> bool:
    return bool(value in said and re.search(rf"(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])", said))


def shares_value(arguments: str, others: str) -> bool:
    haystack = values_of(others).casefold()
    values = (str(value).casefold() for value in arguments_of(arguments).values())
    return any(len(value) >= _MIN_TELLING_CHARS and value in haystack for value in values)


def arguments_of(arguments: str) -> dict[str, Any]:
    try:
        value = strictjson.loads(arguments)
    except strictjson.MalformedError:
        value = arguments
    return value if isinstance(value, dict) else {"": value}
