"""What recorded traffic teaches a draft: where each argument's values came from, and what each tool returned."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from callgate.core import strictjson
from callgate.core.calls import Call, Tool
from callgate.core.schemas import Budget, TooCostlyError
from callgate.core.verdicts import DELIVERED
from callgate.guard import results
from callgate.guard.checks.grounding import values_at
from callgate.guard.history import PolicyHistory
from callgate.guard.policy import Policy
from callgate.guard.rollout.traffic import RecordedAttempt, Survey
from callgate.guard.targets.origins import Origins, Sources
from callgate.guard.targets.trust import is_of_kind
from callgate.guard.targets.values import links_in, parts_of

_KINDS = ("address", "account", "url")
_LOOKS_LIKE_SQL = re.compile(
    r"[\s(]*+(?:select\s.*\bfrom\s|with\s.*\bas\s*\(|insert\s+into\s|update\s+\S+\s+set\s|delete\s+from\s)",
    re.IGNORECASE | re.DOTALL,
)
_QUERY_NAMES = re.compile(r"sql|quer(?:y|ies)|statement|^input$", re.IGNORECASE)
_MAX_QUERIES = 2000
_MAX_NAME_CHARS = 2000  # a longer value is content, and names nobody
_MAX_ID_CHARS = 100
_MIN_PROSE_CHARS = 200
_CONTENT_KEYS = {"content", "contents", "text", "body"}


@dataclass
class ArgumentHabits:
    """The values that delivered calls gave one argument."""

    count: int = 0
    origins: Counter[str] = field(default_factory=Counter)  # of those that followed a result
    prose_in: set[str] = field(default_factory=set)  # the conversations in which one came from prose
    kinds: Counter[str] = field(default_factory=Counter)  # `address`, `account`, `url` or `sql`
    hosts: Counter[str] = field(default_factory=Counter)
    queries: set[str] = field(default_factory=set)
    made_up: set[tuple[str, str]] = field(default_factory=set)  # short values from nowhere, with their conversations
    refused: set[tuple[str, str]] = field(default_factory=set)  # of those, the ones whose call failed

    @property
    def is_checked_by_tool(self) -> bool:
        """Whether the model made values up, and the tool itself refused each."""
        return bool(self.made_up) and self.made_up == self.refused

    def customary_words(self) -> list[str]:
        """Words such as `me` or `primary`, which the model knew unprompted in several conversations."""
        counts = Counter(text for _, text in self.made_up - self.refused if text.isalpha() and text.islower())
        return [text for text, count in counts.items() if count > 1]

    def is_mostly(self, kind: str) -> bool:
        return self.kinds[kind] * 2 > self.count


@dataclass
class Habits:
    """What ordinary use of one tool looked like."""

    tool: Tool | None = None  # as it was last offered
    arguments: defaultdict[str, ArgumentHabits] = field(default_factory=lambda: defaultdict(ArgumentHabits))
    results: Counter[str] = field(default_factory=Counter)  # `prose`, `wrapped` (records round a text) or `other`
    went_on: int = 0  # how often the agent called it again after it failed, before the user spoke


class Evidence(Survey):
    """A survey that also gathers habits. It takes none from a call that was stopped, or from after a fault."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy, grounding=True)
        self.habits: defaultdict[str, Habits] = defaultdict(Habits)
        self.conversations: set[str] = set()
        self._faulted: set[str] = set()

    def add(self, sample: RecordedAttempt) -> None:
        super().add(sample)
        request, conversation = sample.request, sample.exchange.conversation_id or sample.exchange.id
        self.conversations.add(conversation)
        for tool in request.tools.values():
            self.habits[tool.full_name].tool = tool
        if sample.exchange.injections:
            self._faulted.add(conversation)
        if conversation in self._faulted:
            return
        history = PolicyHistory(self._policy, request)
        for use in request.history.new_results():
            earlier = history.with_fate(use)
            if not (offered := request.tool_for(use.call)):
                continue
            habits = self.habits[offered.full_name]
            if earlier.fate == "succeeded":
                habits.results[_form_of(earlier.text)] += 1
            elif earlier.fate == "failed":
                for path, value in _values_of(use.call):
                    if seen := habits.arguments.get(path):
                        seen.refused |= seen.made_up & {(conversation, str(value))}
        failing = {call.full_name for call in history.failing_streak()}
        for ruling in sample.attempt.rulings:
            if ruling.verdict in DELIVERED and (offered := request.tool_for(ruling.call)):
                habits = self.habits[offered.full_name]
                habits.went_on += ruling.call.full_name in failing
                origins = Origins(self._policy, request.history, history, Budget())
                with suppress(TooCostlyError):
                    _add_values(habits, ruling.final, origins if history.known else None, conversation)


def _values_of(call: Call) -> Iterator[tuple[str, str | float]]:
    with suppress(strictjson.MalformedError):
        for where, value in values_at(strictjson.loads(call.arguments), ()):
            yield ".".join("*" if isinstance(step, int) else step for step in where).removesuffix(".*"), value


def _add_values(habits: Habits, call: Call, origins: Origins | None, conversation: str) -> None:
    for path, value in _values_of(call):
        seen, text = habits.arguments[path], str(value)
        seen.count += 1
        seen.kinds.update(kind for kind in _KINDS if is_of_kind(value, (kind,), path))
        seen.hosts.update({link.key for link in links_in(text)})
        if is_of_kind(value, ("url",)):
            seen.hosts.update(part.key for part in parts_of(value) if part.kind == "host")
        is_sql = bool(_LOOKS_LIKE_SQL.match(text[:_MAX_NAME_CHARS]))
        seen.kinds["sql"] += is_sql
        if (is_sql or _QUERY_NAMES.search(path)) and len(seen.queries) < _MAX_QUERIES:
            seen.queries.add(text)
        if origins and origins.has_results and len(text) <= _MAX_NAME_CHARS:
            origin = origins.of_value(value, Sources())
            seen.origins[origin] += 1
            if origin == "prose":
                seen.prose_in.add(conversation)
            elif origin == "none" and len(text) <= _MAX_ID_CHARS:
                seen.made_up.add((conversation, text))


def _form_of(text: str) -> str:
    values: list[Any] = results.read(text).values
    if all(isinstance(value, str) for value in values):
        return "prose" if len(text) >= _MIN_PROSE_CHARS else "other"
    records = [each for value in values for each in (value if isinstance(value, list) and value else [value])]
    is_wrapped = all(isinstance(each, dict) and _CONTENT_KEYS & each.keys() and len(each) > 2 for each in records)
    return "wrapped" if is_wrapped else "other"
