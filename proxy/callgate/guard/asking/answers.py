"""The user's answer: what counts as a yes, and which calls a yes in the history still releases."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from unicodedata import normalize

from callgate.core import strictjson
from callgate.core.calls import Call, canonical_arguments, same_arguments
from callgate.core.history import History, Message
from callgate.core.requests import Request
from callgate.guard.asking.lead_in import leaves_nothing_open
from callgate.guard.asking.question import ShownCall, read_question

# Not `continue` or `proceed`, which agents write by themselves to keep a model going.
_YES = frozenset(
    {
        *("yes", "y", "yeah", "yep", "ok", "okay", "sure", "approve", "approved", "confirm", "confirmed"),
        *("go ahead", "do it", "yes please", "yes go ahead", "yes do it", "ok go ahead", "i approve", "i confirm"),
        *("да", "ок", "окей", "хорошо", "подтверждаю", "да пожалуйста", "да подтверждаю"),
        *("是", "是的", "好", "好的", "可以", "同意", "确认", "確認"),
        *("sí", "sì", "oui", "ja", "sim", "はい", "네"),
    }
)
_CLOSING_PUNCTUATION = " .!。"  # as NFKC leaves it; a question mark is no consent
_MAX_YES_CHARS = 200

# What coding agents put round the user's words, or send as user messages of their own: how each starts and ends.
_WRAPPERS = (
    ("<system-reminder>", "</system-reminder>"),
    ("<environment_context>", "</environment_context>"),
    ("<user_instructions>", "</user_instructions>"),
    ("# AGENTS.md instructions", "</INSTRUCTIONS>"),
)
# Each may cost a search of the whole text. What is left after so many counts as the user's words, and is no yes.
_MAX_WRAPPERS = 200


def typed(message: Message) -> str:
    """A message's text without the wrappers that agents add."""
    return "\n".join(filter(None, map(_unwrapped, message.text_parts)))


def _unwrapped(text: str) -> str:
    start, end = 0, len(text.rstrip())
    for _ in range(_MAX_WRAPPERS):
        before = start, end
        while start < end and text[start].isspace():
            start += 1
        while start < end and text[end - 1].isspace():
            end -= 1
        for opening, closing in _WRAPPERS:
            if text.startswith(opening, start, end) and (at := text.find(closing, start, end)) >= 0:
                start = at + len(closing)
        if (start, end) != before:
            continue
        for opening, closing in _WRAPPERS:
            if text.endswith(closing, start, end) and (at := text.rfind(opening, start, end)) >= 0:
                end = at
        if (start, end) == before:
            break
    return text[start:end]


def is_yes(text: str, patterns: Iterable[re.Pattern[str]] = ()) -> bool:
    """Whether the whole of what the user typed is a yes. `patterns` are the policy's further ones."""
    if len(text) > _MAX_YES_CHARS:
        return False
    if text.startswith('"') and text.endswith('"'):  # OpenCode quotes several words
        text = text[1:-1]
    bare = normalize("NFKC", text).rstrip(_CLOSING_PUNCTUATION).strip()
    words = " ".join(bare.casefold().replace(",", " ").split())
    return words in _YES or any(pattern.fullmatch(form) for pattern in patterns for form in (text, bare))


def released(request: Request, patterns: Iterable[re.Pattern[str]]) -> Counter[tuple[str, str]]:
    """How often the user's last words still let each call pass, by `ShownCall.key`."""
    history = request.history
    at = _last_spoken(history, len(history))
    if at < 0 or (answer := history[at]).role != "user" or answer.attachments or not is_yes(typed(answer), patterns):
        return Counter()
    listed = _listed_before(history, at)
    if not listed or any(not use.call.name for use in history.uses if use.result_at[0] > at):
        return Counter()  # a result whose call the history lacks may be that of any listed call
    for call in (call for message in history[at + 1 :] for call in message.calls):
        if made := _made_by(call, listed, request):
            listed.remove(made)
    return Counter(call.key for call in listed)


def _last_spoken(history: History, end: int) -> int:
    """The place of the last message that may hold the user's words, or -1."""
    return next((at for at in reversed(range(end)) if _is_spoken(history[at])), -1)


def _is_spoken(message: Message) -> bool:
    """Whether a message may hold the user's words. Text beside results is never a yes, but may take one back."""
    return message.role in ("user", "tool") and bool(typed(message) or (message.role == "user" and message.attachments))


def _listed_before(history: History, answer_at: int) -> list[ShownCall]:
    """The calls in the question that this answer follows, if it follows one."""
    end = answer_at
    while end and history[end - 1].role in ("system", "user") and not _is_spoken(history[end - 1]):
        end -= 1
    start = end
    while start and history[start - 1].role == "assistant":
        start -= 1
    turn = history[start:end]
    texts = [message.text for message in turn if message.text.strip()]
    if not texts or any(message.calls for message in turn) or not (question := read_question(texts[-1])):
        return []
    before, calls = question
    # A client may render each message of a turn by itself, or all as one.
    joined = "".join(texts[:-1]) + "\n\n" * (not before) + before
    return calls if leaves_nothing_open(before) and leaves_nothing_open(joined) else []


def _made_by(call: Call, listed: Sequence[ShownCall], request: Request) -> ShownCall | None:
    """The listed call that an earlier call has used up.

    Clients rewrite their histories, with defaults filled in or nulls left out, and a recording may have redacted them.
    """
    same_tool = [each for each in listed if each.tool.rpartition(".")[2] == call.name.rpartition(".")[2]]
    exact = (each for each in same_tool if same_arguments(each.arguments_text, call.arguments))
    made = _members(call.arguments) if request.history_known else None
    alike = (each for each in same_tool if made is None or (_members(each.arguments_text) or set()) <= made)
    return next(exact, None) or next(alike, None)


def _members(arguments: str) -> set[tuple[str, str]] | None:
    """Each argument that has a value. None if they cannot be read."""
    try:
        given = strictjson.loads(canonical_arguments(arguments))
    except strictjson.MalformedError:
        return None
    if not isinstance(given, dict):
        return None
    return {(name, strictjson.dumps(value)) for name, value in given.items() if value is not None}
