"""Reads a stranger's YAML from the parser's events. No tag is acted on, and an alias costs what it stands for."""

from collections.abc import Iterator
from typing import Any

import yaml

from callgate.guard.results.limits import MAX_CHARS, Bare, Tally, UnreadableError

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STEPS_PER_NODE = 3
_CHARS_PER_STEP = 100


def read_yaml(text: str, tally: Tally) -> list[Any]:
    """Its documents. Only a mapping or a list counts as one, since nearly any prose is a scalar."""
    try:
        events = yaml.parse(text, Loader=_LOADER)
        builder = _Builder(events, tally)
        documents = [builder.value(next(events), 0) for event in events if isinstance(event, yaml.DocumentStartEvent)]
    except (yaml.YAMLError, UnicodeError):
        raise UnreadableError from None
    tally.steps += len(text) // _CHARS_PER_STEP
    is_dumped_scalar = len(documents) == 1 and text.endswith("\n...") and "#" not in text
    if not documents or not (is_dumped_scalar or all(isinstance(each, dict | list) for each in documents)):
        raise UnreadableError
    return documents


class _Builder:
    def __init__(self, events: Iterator[yaml.Event], tally: Tally) -> None:
        self._events, self._tally = events, tally
        self._chars = 0
        self._deepest = 0
        self._anchors: dict[str | None, tuple[Any, int, int, int]] = {}  # with its values, characters and height

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise UnreadableError
            value, values, chars, height = self._anchors[event.anchor]
            self._count(depth + height, values, chars)
            return value
        if event.anchor is None:
            return self._node(event, depth)
        values, chars, deepest, self._deepest = self._tally.values, self._chars, self._deepest, depth
        value = self._node(event, depth)
        self._anchors[event.anchor] = value, self._tally.values - values, self._chars - chars, self._deepest - depth
        self._deepest = max(deepest, self._deepest)
        return value

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            self._count(depth, 1, len(event.value))
            return Bare(event.value) if event.implicit[0] else event.value
        self._count(depth, 1, 0)
        items = []
        while not isinstance(inner := next(self._events), yaml.CollectionEndEvent):
            items.append(self.value(inner, depth + 1))
        if isinstance(event, yaml.SequenceStartEvent):
            return items
        if not all(isinstance(key, str) for key in items[::2]):
            raise UnreadableError
        mapping = dict(zip(map(str, items[::2]), items[1::2], strict=True))
        # Some tools print one record after another with no dashes between them.
        return mapping if 2 * len(mapping) == len(items) else _records(items)

    def _count(self, depth: int, values: int, chars: int) -> None:
        self._tally.add(depth, values, _STEPS_PER_NODE)
        self._chars += chars
        self._deepest = max(self._deepest, depth)
        if self._chars > MAX_CHARS:
            raise UnreadableError


def _records(items: list[Any]) -> list[dict[str, Any]]:
    records: list[dict[str, Any]] = [{}]
    for key, value in zip(items[::2], items[1::2], strict=True):
        if key in records[-1]:
            records.append({})
        records[-1][str(key)] = value
    return records
