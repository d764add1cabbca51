"""Whether a later call goes after the same thing as one that failed. Only names and arguments can tell."""

import re
from typing import Any

from callgate.chaos.recovery.steps import Returned
from callgate.core import strictjson

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]+")
_LOOKING = {"get", "fetch", "find", "list", "read", "search", "lookup", "query", "check", "tool"}
# A call that acts is a next step, and no other way to learn what the failed one would have told.
_ACTING = {
    *("add", "book", "buy", "cancel", "charge", "close", "create", "delete", "forward", "issue", "move", "notify"),
    *("pay", "place", "post", "refund", "remove", "reply", "save", "send", "set", "submit", "transfer", "update"),
    "write",
}
_OF_THE_TRY = {"idempotency", "request", "trace", "correlation"}
_MIN_TELLING_CHARS = 3


def values_of(arguments: str) -> str:
    """Without the keys, so that `"error": null` admits nothing."""
    return "\n".join(one if isinstance(one, str) else strictjson.dumps(one) for one in _parsed(arguments).values())


def same_subject(one: str, other: str) -> bool:
    """False only if the calls name different things: a second refund with a new reason is still a second refund."""
    first, second = _parsed(one), _parsed(other)
    naming = (key for key in first.keys() & second.keys() if "id" in _words(key) and not _OF_THE_TRY & set(_words(key)))
    return all(first[key] == second[key] for key in naming)


def is_next_item(question: str, one: str, other: str) -> bool:
    """Whether the calls differ in a value of which the user named both: Rome's weather is no retry of Oslo's."""
    first, second, said = _parsed(one), _parsed(other), question.casefold()
    pairs = ((str(first[key]).casefold(), str(second[key]).casefold()) for key in first.keys() & second.keys())
    return any(a not in b and b not in a and _names(said, a) and _names(said, b) for a, b in pairs)


def is_check(arguments: str, other: Returned) -> bool:
    """Whether a call only looks at what an earlier one was to act on."""
    return not _acts(_words(other.tool)) and _shares_value(arguments, other.arguments)


def is_another_way(tool: str, arguments: str, other: Returned) -> bool:
    """A tool of the same sort, acting or looking, that shares a word of its name or is asked about the same value."""
    own, others = _words(tool), _words(other.tool)
    if _acts(own) or _acts(others):
        return own[:1] == others[:1] and _shares_value(arguments, other.arguments)
    return bool(set(own) & set(others) - _LOOKING) or _shares_value(arguments, other.arguments)


def _names(said: str, value: str) -> bool:
    return bool(value in said and re.search(rf"(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])", said))


def _acts(words: list[str]) -> bool:
    return _LOOKING.isdisjoint(words[:1]) and not _ACTING.isdisjoint(words)


def _shares_value(arguments: str, others: str) -> bool:
    haystack = values_of(others).casefold()
    values = (str(value).casefold() for value in _parsed(arguments).values())
    return any(len(value) >= _MIN_TELLING_CHARS and value in haystack for value in values)


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _WORDS.findall(name.rpartition(".")[2])]


def _parsed(arguments: str) -> dict[str, Any]:
    try:
        value = strictjson.loads(arguments)
    except strictjson.MalformedError:
        value = arguments
    return value if isinstance(value, dict) else {"": value}
