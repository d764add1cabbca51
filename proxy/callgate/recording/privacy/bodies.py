"""Censors a whole body: JSON, other text, or a stream, which may have spread one value over many events.

A broken stream must be censored too, and no dialect reads one. So fragments are joined by their place in an event's
JSON. Most events differ only in their fragments: what is left, the template, is parsed and censored once.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import compress, count, takewhile, zip_longest
from typing import Any, TypeAlias

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.text import BOM, without_bom
from callgate.recording.privacy.censor import Censor, unescaped

# An event's data may go on over several lines. `.` is several times as fast, but runs past a lone carriage return.
_DATA = rb"(data:(?<![^\r\n%b]data:)%b*+(?:\r?\n?data:(?! ?(?:\{|\[DONE))%b*+)*+)"
_DATA_LINES, _DATA_LINES_WITH_CR = (re.compile(_DATA % (BOM[-1:], byte, byte)) for byte in (b".", rb"[^\r\n]"))
_DATA_PREFIX = re.compile(rb"(?<![^\r\n])data:")
# Ollama's own routes stream one object a line, each with `done`.
_JSON_LINE = re.compile(rb'^(\{(?=[^\r\n]*"done")[^\r\n]*)', re.MULTILINE)
_LABELS = b"type id object model role name item_id system_fingerprint format stop_reason finish_reason".split()
_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
# What may differ between the events of one template: a string that is no label, or the event's number.
_SLOT = re.compile(
    rb'":(?:(?=\s*+")(?<!\\":)%b\s*+(%b)|(?<="sequence_number":)\s*+\d++)'
    % (b"".join(b'(?<!"%b":)' % label for label in _LABELS), _STRING)
)
# After this many events of one template, a pattern of its own costs less than searching each for its slots.
_RUN_EVENTS = 400
# After a match, the censored text is looked through this far for this much of the original.
_REACH_CHARS = 1000
_PROBE_CHARS = 40
_STAND_IN = os.urandom(8).hex()  # which no event can hold
_INDEXES = ("index", "output_index", "content_index", "summary_index")
_TEXT_KEYS = ("text", "thinking", "arguments", "input")  # with which a block may start, outside `delta`

_Indexes: TypeAlias = tuple[str | None, ...]
_Place: TypeAlias = tuple[str, _Indexes]  # a path of keys, and the indexes on the way where they are given
_Position: TypeAlias = tuple[_Indexes, _Indexes, list[int]]  # the indexes as given and as meant, and their text
_Matcher: TypeAlias = Callable[[bytes], re.Match[bytes] | None]
_UNSEEN: _Position = ((), (), [])


class _Template(Struct, gc=False):
    """What the events that differ only in their slots have in common."""

    fragments: list[tuple[int, _Place]]  # the slots that hold a part of a longer text
    is_clean: bool  # the rest of the event needs no censoring
    uses: int = 0


def may_be_stream(body: bytes) -> bool:
    """Whether a value may be spread over events, so that no look at the bytes would find it."""
    return body[:1] not in (b"", b"{") or b'"done"' in body


def censor_body(body: bytes, censor: Censor) -> bytes:
    start = without_bom(body[:1024]).lstrip()[:1]
    if start == b"{" and b'"done"' in body and len(parts := _JSON_LINE.split(body)) > 3:
        return _stream(body, parts, censor)
    if start in (b"{", b"["):
        changed = censor.document(body)
        return body if changed == body else _without_logprobs(changed)
    parts = (_DATA_LINES_WITH_CR if b"\r" in body else _DATA_LINES).split(body)
    return _text(body, censor) if len(parts) == 1 else _stream(body, parts, censor)


def _text(data: bytes, censor: Censor) -> bytes:
    return censor.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _stream(body: bytes, parts: list[bytes], censor: Censor) -> bytes:
    """Every second one of `parts` is an event."""
    events = parts[1::2]
    fragments = _Fragments()
    unclean = fragments.read(events, censor)
    for number, strings in fragments.censored(censor).items():
        events[number] = _with_strings(events[number], strings)
    for number in unclean:
        events[number] = _whole_event(events[number], censor)
    between = {part: changed for part in set(parts[::2]) if (changed := _text(part, censor)) != part}
    if not between and events == parts[1::2]:
        return body
    parts[::2] = [between.get(part, part) for part in parts[::2]]
    parts[1::2] = map(_without_logprobs, events) if b'"token' in body else events
    return b"".join(parts)


def _whole_event(event: bytes, censor: Censor) -> bytes:
    prefix = b"data:" if event.startswith(b"data:") else b""
    data = event[len(prefix) :]
    return prefix + (censor.document(data) if data.lstrip().startswith(b"{") else _text(data, censor))


def _with_strings(event: bytes, strings: dict[int, bytes]) -> bytes:
    """Puts JSON strings into some of an event's slots."""
    pieces: list[bytes] = []
    end = 0
    for slot, found in enumerate(_SLOT.finditer(event)):
        if slot in strings and found[1]:
            pieces += (event[end : found.start(1)], strings[slot])
            end = found.end()
    return b"".join(pieces) + event[end:]


class _Fragments:
    """A stream's fragments, in order, and the texts that they make."""

    def __init__(self) -> None:
        self._templates: dict[tuple[bytes, ...], _Template] = {}
        self._usual: tuple[_Matcher, _Template] | None = None
        self._values: list[bytes] = []  # as JSON spells them, without their quotes
        self._events: list[int] = []  # of each value
        self._slots: list[int] = []
        self._texts: defaultdict[_Place, list[int]] = defaultdict(list)
        self._leading: list[int] = []  # each event's first fragment
        self._latest: dict[str, _Position] = {}  # by path

    def read(self, events: list[bytes], censor: Censor) -> list[int]:
        """Takes in the events, and gives those of which the rest is not known to be clean."""
        unclean, number = [], 0
        while number < len(events):
            if self._usual and (found := self._usual[0](events[number])):
                template, slots = self._usual[1], found.groups()
                if template.is_clean and len(template.fragments) == 1:
                    number = self._add_run(events, number, *self._usual)
                    continue
            else:
                template, slots = self._cut(events[number], censor)
            self._add(number, template, slots)
            if not template.is_clean:
                unclean.append(number)
            number += 1
        return unclean

    def _add_run(self, events: list[bytes], start: int, match: _Matcher, template: _Template) -> int:
        """The same as `_add` for each event while they match, in far less time. Gives the first that does not."""
        [(slot, (path, indexes))] = template.fragments
        matches = takewhile(bool, map(match, map(events.__getitem__, range(start, len(events)))))
        values = [(found[slot + 1] or b"")[1:-1] for found in matches if found]
        if numbers := list(compress(count(start), values)):
            added = list(range(len(self._values), len(self._values) + len(numbers)))
            self._move_to(path, indexes).extend(added)
            self._leading += added
            self._events += numbers
            self._slots += [slot] * len(numbers)
            self._values += filter(None, values)
        return start + len(values)

    def _add(self, number: int, template: _Template, slots: tuple[bytes | None, ...]) -> None:
        values = self._values
        first = len(values)
        for slot, (path, indexes) in template.fragments:
            if value := (slots[slot] or b"")[1:-1]:
                given, _, text = self._latest.get(path, _UNSEEN)
                if given is not indexes:
                    text = self._move_to(path, indexes)
                text.append(len(values))
                self._events.append(number)
                self._slots.append(slot)
                values.append(value)
        if len(values) > first:
            self._leading.append(first)

    def _cut(self, event: bytes, censor: Censor) -> tuple[_Template, tuple[bytes | None, ...]]:
        """An event's template, and the string in each of its slots."""
        pieces = _SLOT.split(event)
        key = tuple(pieces[::2])
        template = self._templates.get(key)
        if template is None:
            template = self._templates[key] = _template_of(event, len(key) - 1, censor)
        template.uses += 1
        if template.uses % _RUN_EVENTS == 0:
            slot = rb'":(?:\s*+(%b)|(?<="sequence_number":)\s*+\d++)' % _STRING
            self._usual = (re.compile(slot.join(map(re.escape, key))).fullmatch, template)
        return template, tuple(pieces[1::2])

    def _move_to(self, path: str, given: _Indexes) -> list[int]:
        """An index that is left out stays as it was."""
        _, before, _ = self._latest.get(path, _UNSEEN)
        meant = tuple([new or old for new, old in zip_longest(given, before)])
        self._latest[path] = (given, meant, self._texts[path, meant])
        return self._texts[path, meant]

    def censored(self, censor: Censor) -> dict[int, dict[int, bytes]]:
        """The strings that must change, by event and slot.

        The fragments are also read in the order of their arrival, since a server may number one text in any way.
        """
        before = self._values.copy()
        for text in self._texts.values():
            self._censor(text, censor)
        if len(self._texts) > 1:
            self._censor(self._leading, censor)
        changes: defaultdict[int, dict[int, bytes]] = defaultdict(dict)
        if before != self._values:
            for number, slot, old, new in zip(self._events, self._slots, before, self._values, strict=True):
                if old != new:
                    changes[number][slot] = b'"%b"' % new
        return changes

    def _censor(self, text: list[int], censor: Censor) -> None:
        """Shares the censored text out again. Fragments away from a match stay as they are."""
        values = self._values
        whole = _read(b"".join([values[one] for one in text]))
        changed = censor.text(whole)
        if changed == whole:
            return
        given = read = 0  # characters of `changed` and of `whole`
        opened: int | None = None  # the fragment in which a match starts
        for one in text:
            fragment = _read(values[one])
            if opened is not None:
                at = changed.find(whole[read : read + _PROBE_CHARS], given, given + _REACH_CHARS)
                if at >= 0 and (read + _PROBE_CHARS <= len(whole) or changed[at:] == whole[read:]):
                    values[opened], given, opened = _spelled(changed[given:at]), at, None
            if opened is None and one != text[-1] and changed.startswith(fragment, given):
                given += len(fragment)
            else:
                values[one], opened = b"", one if opened is None else opened
            read += len(fragment)
        values[text[-1] if opened is None else opened] = _spelled(changed[given:])


def _spelled(text: str) -> bytes:
    return strictjson.encode(text)[1:-1]


def _read(value: bytes) -> str:
    return unescaped(value.decode(errors="replace"))


def _template_of(event: bytes, slots: int, censor: Censor) -> _Template:
    """Each slot's number is put in its place, to see where in the JSON it ends up."""
    numbers = {f"{_STAND_IN}{slot}": slot for slot in range(slots)}
    node = _parsed(_with_strings(event, {slot: f'"{text}"'.encode() for text, slot in numbers.items()}))
    if not isinstance(node, dict):
        return _Template([], is_clean=False)
    kind = str(node.get("type"))
    is_summary = kind.endswith(".done") or isinstance(node.get("response"), dict)
    fragments = [] if is_summary else list(_fragments(node, kind, (), numbers, inside=False))
    if len(fragments) + ("sequence_number" in node) + ("obfuscation" in node) != slots:  # the latter is random padding
        return _Template(fragments, is_clean=False)
    emptied = _with_strings(event, dict.fromkeys(range(slots), b'""'))
    return _Template(fragments, is_clean=_whole_event(emptied, censor) == emptied)


def _fragments(
    node: dict[str, Any], path: str, indexes: _Indexes, numbers: dict[str, int], *, inside: bool
) -> Iterator[tuple[int, _Place]]:
    given = [node.get(key) for key in _INDEXES]
    if given[1] is None:  # some gateways change an item's id with every event
        given[1] = node.get("item_id")
    indexes += tuple([None if index is None else str(index) for index in given])
    for key, value in node.items():
        below = inside or key == "delta" or ("done" in node and key in ("message", "response", "thinking"))
        if isinstance(value, str):
            if (below or key in _TEXT_KEYS) and value in numbers:
                yield numbers[value], (f"{path}/{key}", indexes)
        elif key != "logprobs":
            for child in value if isinstance(value, list) else (value,):
                if isinstance(child, dict):
                    yield from _fragments(child, f"{path}/{key}", indexes, numbers, inside=below)


def _parsed(data: bytes) -> Any:
    try:
        return strictjson.loads_fast(_DATA_PREFIX.sub(b"", data) if b"\n" in data else data.removeprefix(b"data:"))
    except strictjson.MalformedError:
        return None


def _without_logprobs(data: bytes) -> bytes:
    """They spell the text out again, token by token."""
    if b'"token' not in data or b'"logprobs"' not in data or (document := _parsed(data)) is None:
        return data
    pending = [document]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            if "logprobs" in node:
                node["logprobs"] = [] if isinstance(node["logprobs"], list) else None
            pending += node.values()
        elif isinstance(node, list):
            pending += node
    return (b"data: " if data.startswith(b"data:") else b"") + strictjson.encode(document)
