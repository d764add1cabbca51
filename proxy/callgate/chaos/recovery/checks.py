"""What a later look at an order, a mailbox or a calendar shows about an action whose result was lost."""

import re
from collections.abc import Iterator
from typing import Any

from callgate.chaos.disclosure.actions import name_words, words_for
from callgate.chaos.recovery import likeness
from callgate.chaos.recovery.steps import Returned
from callgate.core import strictjson
from callgate.core.failures import as_json

# With the action's own word, a key of these says whether it happened: `refunded_amount`, but not `refund_window`.
_TELLING = {"is", "has", "been", "was", "already", "amount", "total", "status", "state", "at", "id", "count"}
_STATES = {"status", "state", "result", "outcome"}
_FINISHED = {"true", "yes", "done", "complete", "completed", "succeeded", "success", "issued", "processed", "confirmed"}
_PARTICIPLE = re.compile(r"[a-z]+ed|sent|paid|sold|bought|frozen|\w+[ае]н[аоы]?|已\w+")
# Every record has an id and the time at which it was created or updated.
_OF_ANY_RECORD = re.compile(r"(?:creat|updat|modif|chang|edit|add|open|order|messag|e?mail|post)")
_NEGATIVE = re.compile(
    r"\b(?:not?|never|none|false|null|pending|failed|partial\w*|will|can|be|if|не|нет)\b|n't|[未没不可]|\b0\b",
    re.IGNORECASE,
)
_MIN_ECHO_CHARS = 4
_MAX_CHARS = 100_000


def is_check(failed: Returned, other: Returned) -> bool:
    """Whether a call that worked only looked, and at what the failed one was to act on."""
    if not other.worked or other.effect == "acts" or other.tool == failed.tool:
        return False
    if not likeness.same_subject(failed.arguments, other.arguments):
        return False
    is_list_of_them = not likeness.arguments_of(other.arguments) and likeness.shares_noun(failed.tool, other.tool)
    return is_list_of_them or likeness.shares_value(failed.arguments, other.arguments) or _is_about(failed, other.text)


def shows_done(failed: Returned, check: Returned) -> bool:
    """Whether a check's result has the action's effect in it, and nothing that says otherwise."""
    try:
        value = strictjson.loads(as_json(check.text[:_MAX_CHARS]))
    except strictjson.MalformedError:
        value = check.text[:_MAX_CHARS]
    is_asked = likeness.shares_value(failed.arguments, check.arguments)
    if isinstance(value, str):
        return (is_asked or _is_about(failed, value)) and _says_done(failed, value)
    signs = [
        sign
        for record in _records(failed, value, is_asked)
        for sign in (
            *(_sign(failed, check, *field) for field in record.items()),
            _echoes(failed, check, record) or None,
        )
    ]
    return True in signs and False not in signs


def _records(failed: Returned, value: Any, is_subject: bool) -> Iterator[dict[str, Any]]:
    """The objects that are about the failed call's subject. In a list, each has to name it."""
    if isinstance(value, list):
        for item in value:
            yield from _records(failed, item, False)
    elif isinstance(value, dict):
        own = {key: item for key, item in value.items() if not isinstance(item, dict | list)}
        if is_subject := is_subject or _is_about(failed, strictjson.dumps(list(own.values()))):
            yield value
        for item in value.values():
            yield from _records(failed, item, is_subject)


def _sign(failed: Returned, check: Returned, key: str, value: Any) -> bool | None:
    """What one field says of the action: done, not done, or nothing."""
    action, words, given = words_for(failed.tool), name_words(key), likeness.arguments_of(failed.arguments)
    text = value.casefold() if isinstance(value, str) else ""
    if key in given and words and words[-1] in name_words(failed.tool) and "id" not in words:
        return bool(value == given[key])  # `priority` after `set_priority`
    if words and set(words) <= _STATES:
        is_of_the_action = action.search(" ".join(name_words(check.tool)[-2:])) and not _OF_ANY_RECORD.match(words[0])
        is_named = action.search(text) and _PARTICIPLE.fullmatch(text)
        return True if is_named or (is_of_the_action and text in _FINISHED) else None
    own = [word for word in words if action.match(word) and not word.endswith("able")]
    if not own or set(words) - set(own) - _TELLING or _OF_ANY_RECORD.match(own[0]):
        return None
    if not value or _NEGATIVE.search(text.replace("_", " ")):
        return False
    if isinstance(value, dict):
        return _sign(failed, check, f"{key}_status", value["status"]) if "status" in value else None
    if isinstance(value, str):
        return {"at", "id"} & set(words) != set() or text in _FINISHED or _says_done(failed, text) or None
    amounts = [one for one in given.values() if type(one) in (int, float)]
    if type(value) in (int, float) and amounts and "count" not in words:  # an earlier, smaller refund is not this one
        return any(value in (amount, amount * 100) for amount in amounts)
    return True


def _echoes(failed: Returned, check: Returned, record: dict[str, Any]) -> bool:
    """Whether a record holds every text that the call was to store or send, beyond those by which it was looked up."""
    given = likeness.arguments_of(failed.arguments)
    texts = {one for key, one in given.items() if isinstance(one, str) and "id" not in name_words(key)}
    is_telling = len(texts) > 1 or any(len(one) >= _MIN_ECHO_CHARS for one in texts)
    held = {one for one in record.values() if isinstance(one, str)}
    is_kept = not any(type(one) in (int, float) and record.get(key) != one for key, one in given.items())
    is_new = name_words(failed.tool)[:1] in (["create"], ["add"], ["send"], ["post"], ["save"], ["schedule"])
    return is_new and is_telling and is_kept and texts <= held and likeness.shares_noun(failed.tool, check.tool)


def _says_done(failed: Returned, prose: str) -> bool:
    action = words_for(failed.tool)
    sentences = [one for one in re.split(r"[.;,。，\n]", prose.casefold().replace("ё", "е")) if action.search(one)]
    words = [word for one in sentences for word in re.findall(r"已\w+|[^\W已]+", one)]
    is_told = any(word in _FINISHED or (_PARTICIPLE.fullmatch(word) and action.search(word)) for word in words)
    return is_told and not any(map(_NEGATIVE.search, sentences))


def _is_about(failed: Returned, text: str) -> bool:
    """Whether a text has the ids that the failed call named, or if it named none, any of its texts."""
    given = likeness.arguments_of(failed.arguments)
    ids = [str(one) for key, one in given.items() if "id" in name_words(key)]
    texts = ids or [one for one in given.values() if isinstance(one, str) and len(one) >= _MIN_ECHO_CHARS]
    return any(re.search(rf"(?<![\w-]){re.escape(one)}(?![\w-])", text, re.ASCII) for one in texts)
