"""Traces a value back through a history: to the user, to a field of a result, to prose, or to nowhere.

Only a text that holds the value's words is parsed, once, through the cache. The budget pays for each such text once
in a reply, whatever the cache holds.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.cache import lazy, remembered
from callgate.core.history import History, ToolUse
from callgate.core.schemas import Budget
from callgate.core.verdicts import OriginKind
from callgate.guard import results
from callgate.guard.history import PolicyHistory
from callgate.guard.names import Glob
from callgate.guard.occurrence import Texts, fold, quoted, unescaped
from callgate.guard.policy import Policy
from callgate.guard.targets.values import (
    Target,
    as_text,
    dotted_words,
    is_mentionable,
    keys_of_field,
    mentions,
    parts_of,
)

_T = TypeVar("_T")

_WEAKEST_FIRST: tuple[OriginKind, ...] = ("prose", "none", "field", "user")
_CHARS_PER_STEP = 50
_SEARCHED_CHARS_PER_STEP = 2000
_PROSE_CHARS = 100
_SHORT_CHARS = 20_000  # up to here, reading JSON anew costs little more than keeping its index
_STEPS_PER_TARGET = 20
# Asking for five rows says nothing of the row whose id is 5.
_COUNTING = re.compile(r"n|k|top_?[kn]|limit|count|offset|page|per_?page|page_?size|(?:max|num)_?[a-z]+", re.IGNORECASE)


class Sources(Struct, frozen=True):
    """Which tools' fields vouch for a value."""

    only: tuple[Glob, ...] | None = None  # `targets_from`
    observing: bool = False  # an `untrusted` that is only observed counts too


class Index(Struct, frozen=True):
    """What a result holds."""

    fields: str  # as the keys of targets, each on a line; a set would take ten times the memory
    words: str  # its scalars, without the quotes and escapes of its format, with NUL between them
    steps: int


class Origins:
    """The origins of values in one request's history."""

    def __init__(self, policy: Policy, history: History, seen: PolicyHistory, budget: Budget) -> None:
        self._policy, self._history, self._seen, self._budget = policy, history, seen, budget
        self._kinds: dict[tuple[Target, Sources], OriginKind] = {}
        self._done: dict[tuple[object, str], Any] = {}

    @lazy
    def has_results(self) -> bool:
        return bool(self._history.bare_results or self._history.hosted_uses)

    def of_value(self, value: str | float, sources: Sources) -> OriginKind:
        """Of a text that names several things, the weakest of their origins."""
        kinds = [self.of(part, sources) for part in parts_of(value)]
        weakest = weakest_of(kinds)
        if len(kinds) > 1 and weakest in ("prose", "none") and self.vouches(whole := as_text(value), sources):
            return self.of(whole, sources)
        return weakest

    def of(self, target: Target, sources: Sources) -> OriginKind:
        if (kind := self._kinds.get((target, sources))) is None:
            self._budget.spend(_STEPS_PER_TARGET)
            if self.from_user(target):
                kind = "user"
            elif self._is_field(target, sources):
                kind = "field"
            else:
                is_prose = next(self.holders(target), None) or self.is_beside_results(target)
                kind = "prose" if is_prose else "none"
            self._kinds[target, sources] = kind
        return kind

    def vouches(self, target: Target, sources: Sources) -> bool:
        return self.of(target, sources) in ("user", "field")

    def is_copied(self, target: Target, sources: Sources) -> bool:
        """Whether the model took it from prose. A result may also just repeat what the model made up."""
        if self.of(target, sources) != "prose":
            return False
        written_at = self.first_written_at(target)
        if written_at is None or self.is_beside_results(target):
            return True
        return any(use.result_at[0] < written_at for use in self.holders(target))

    def from_user(self, target: Target) -> bool:
        return self._is_among(target, self._seen.prompts)

    def is_beside_results(self, target: Target) -> bool:
        return self._is_among(target, self._seen.beside_results)

    def holders(self, target: Target) -> Iterator[ToolUse]:
        """The results that hold it in any way: the client's, oldest first, and then the hosted ones."""
        for texts, use_at in self._results():
            for at in sorted(self._candidates(target, texts), reverse=True):
                text = texts[at]
                if (
                    self._holds(text, target)
                    or self.equals_field(target, text)
                    or self._holds(self.words_of(text), target)
                ):
                    yield use_at(at)

    def first_written_at(self, target: Target) -> int | None:
        """The place of the first message in which the model wrote it in a call."""
        places, texts = self._calls
        for at in sorted(self._candidates(target, texts), reverse=True):
            written = self._paid_for(_written, texts[at], lambda done: len(done) // _CHARS_PER_STEP + done.count(","))
            if self._holds(written, target):
                return places[at]
        return None

    def equals_field(self, target: Target, text: str) -> bool:
        if len(text) <= _SHORT_CHARS and self._is_json_string(target, text):
            return True
        index = self._index(text)
        self._budget.spend(len(index.fields) // _SEARCHED_CHARS_PER_STEP)
        if any(f"\n{key}\n" in index.fields for key in target.field_keys):
            return True
        if len(target.key) < _PROSE_CHARS // 2:
            return False
        return target.key in self._paid_for(_long_fields, text, lambda _: index.steps + len(text) // _CHARS_PER_STEP)

    def words_of(self, text: str) -> str:
        return self._index(text).words

    def doubt_about(self, use: ToolUse, sources: Sources) -> str:
        """Why no field of this result vouches for anything, as the end of a sentence. Empty if they do."""
        earlier = self._seen.with_fate(use)
        entries = self._policy.for_tool(earlier.names).entries
        if not use.call.name:
            return "its call is not in the history"
        if any(entry.untrusted and (entry.enforced or sources.observing) for entry in entries):
            return "a stranger may have written it"
        if sources.only is not None and not any(glob.matches(earlier.names) for glob in sources.only):
            return "that tool is no source for it"
        return "that call did not succeed" if earlier.fate != "succeeded" or use.superseded else ""

    def _is_field(self, target: Target, sources: Sources) -> bool:
        if not self._seen.known:  # the model may have written it in a turn that is gone
            return False
        written_at = self.first_written_at(target)
        for texts, use_at in self._results():
            for at in self._candidates(target, texts):
                use = use_at(at)
                is_echo = written_at is not None and use.result_at[0] >= written_at
                if not (is_echo or self.doubt_about(use, sources)) and self.equals_field(target, texts[at]):
                    return True
        return False

    def _is_json_string(self, target: Target, text: str) -> bool:
        """The usual field, found without an index: a text in JSON that is spelled just as the target is."""
        wanted = quoted(target.written)
        if not wanted or next(keys_of_field(wanted[1:-1])) not in target.field_keys:
            return False
        self._budget.spend(len(text) // _SEARCHED_CHARS_PER_STEP)
        return wanted.encode() in self._paid_for(results.as_compact_json, text, lambda _: len(text) // _CHARS_PER_STEP)

    def _candidates(self, target: Target, texts: Texts) -> Iterator[int]:
        for spelling in target.spellings:
            yield from texts.with_words_of(spelling, self._budget)

    def _is_among(self, target: Target, texts: Texts) -> bool:
        if is_mentionable(target):
            return any(self._holds(texts[at], target) for at in self._candidates(target, texts))
        if target.kind == "host":
            return next(texts.places_of_url(fold(target.key), self._budget), None) is not None
        values = target.spellings if isinstance(target.written, str) else (target.written,)
        return any(texts.has(value, self._budget) for value in values)

    def _holds(self, text: str, target: Target) -> bool:
        if not is_mentionable(target):
            return self._is_among(target, Texts([text]))
        words = self._paid_for(_dotted_words, text, lambda _: len(text) // _CHARS_PER_STEP)
        self._budget.spend(len(words) // _SEARCHED_CHARS_PER_STEP)
        at = words.find(target.key)
        while at >= 0:
            start, end = words.rfind("\n", 0, at) + 1, words.find("\n", at)
            self._budget.spend(_STEPS_PER_TARGET + (end - start) // 4)
            if target.key in mentions(words[start:end]):
                return True
            at = words.find(target.key, end)
        return False

    def _index(self, text: str) -> Index:
        return self._paid_for(_index, text, lambda index: index.steps)

    def _paid_for(self, work: Callable[[str], _T], text: str, steps: Callable[[_T], int]) -> _T:
        """Some costs are known only afterwards. One that overdraws the budget empties it, so no more work follows."""
        self._budget.spend(2)
        if (work, text) not in self._done:
            value = work(text)
            cost, left = steps(value), self._budget.steps
            self._budget.spend(min(cost, left))
            self._budget.spend(max(cost - left, 0))
            self._done[work, text] = value
        done: _T = self._done[work, text]
        return done

    def _results(self) -> Iterator[tuple[Texts, Callable[[int], ToolUse]]]:
        """The client's and then the hosted ones, each with what gives the call for a text."""
        yield self._seen.results, self._seen.use_at
        yield self._hosted

    @lazy
    def _hosted(self) -> tuple[Texts, Callable[[int], ToolUse]]:
        hosted = [use for use in self._history.hosted_uses if use.result]
        return Texts([use.result.text for use in hosted if use.result]), hosted.__getitem__

    @lazy
    def _calls(self) -> tuple[list[int], Texts]:
        """The place and the arguments of each call, newest first."""
        calls = [
            (at, call.arguments)
            for at, message in enumerate(self._history.messages)
            if message.role == "assistant"
            for call in message.calls + message.hosted_calls
        ][::-1]
        return [at for at, _ in calls], Texts([arguments for _, arguments in calls])


def weakest_of(kinds: Sequence[OriginKind]) -> OriginKind:
    return min(kinds, key=_WEAKEST_FIRST.index, default="none")


@remembered
def _index(text: str) -> Index:
    reading = results.read(text)
    scalars = reading.scalars()
    keys = [key for scalar in (*scalars, text) if not _is_prose(scalar) for key in keys_of_field(scalar)]
    return Index("\n".join(["", *keys, ""]), "\0".join(scalars), reading.steps + len(scalars))


@remembered
def _long_fields(text: str) -> frozenset[str]:
    """Those that `_index` leaves out. They are most of a result's text, and hardly ever a target."""
    scalars = (*results.read(text).scalars(), text)
    return frozenset(key for scalar in scalars if _is_prose(scalar) for key in keys_of_field(scalar))


def _is_prose(scalar: str) -> bool:
    return len(scalar) > _PROSE_CHARS and " " in scalar.strip() and not scalar.endswith(">")


@remembered
def _dotted_words(text: str) -> str:
    return dotted_words(unescaped(text))


@remembered
def _written(arguments: str) -> str:
    """What the model chose in a call: all but the names of its arguments, and how many rows it asked for."""
    try:
        value: Any = strictjson.loads(arguments)
    except strictjson.MalformedError:
        return arguments
    if not isinstance(value, dict):
        return arguments
    chosen = [item for name, item in value.items() if not (type(item) is int and _COUNTING.fullmatch(name))]
    # With blanks after its commas, `[1,200]` is not taken for one number.
    return ", ".join(strictjson.dumps(item) if isinstance(item, str) else repr(item) for item in chosen)
