"""Puts a stream's output items together. A call arrives in up to four copies, and all must agree."""

from collections.abc import Sequence
from itertools import filterfalse

from callgate.core.calls import Call, same_arguments
from callgate.core.errors import unreadable
from callgate.dialects.documents import Object, arguments_text, join, objects, text
from callgate.dialects.responses.calls import call_kind, is_runnable, read_call
from callgate.dialects.responses.reply import is_message, is_reasoning
from callgate.dialects.streams import is_object, join_arguments

# The events that stream a call's arguments, and the item's field that they fill.
ARGUMENT_EVENTS = {
    "function_call": "response.function_call_arguments",
    "custom_tool_call": "response.custom_tool_call_input",
}
ARGUMENT_FIELDS = {"function_call": "arguments", "custom_tool_call": "input"}
_LATEST = object()  # the key of the newest item of a type


class Item:
    """One streamed output item, and how much of it the client has."""

    def __init__(self, fields: Object, index: int | None) -> None:
        self.fields = dict(fields)
        self.index = index  # as the client knows it; None while it is held
        self.done = False  # for the upstream
        self.closed = False  # for the client
        self.paused = False  # the sieve keeps some of its text back, so the rest waits for the end
        self.pieces: dict[int, list[str]] = {}  # text by content part, or arguments
        self.shown: list[list[str]] = []  # by content part: the text that the client has
        self.announced = True  # False if only its deltas showed that it is there
        self._parts: dict[int | None, int] = {}  # by the upstream's `content_index`
        self._last_part = -1
        self._part_ended = True
        self.copies: list[str] = []  # of the whole arguments

    def part_for(self, kind: str, event: Object) -> int:
        """The content part that an event is about, counted from 0. Servers start anywhere, or count the deltas."""
        index = event["content_index"] if type(event.get("content_index")) is int else None
        if index not in self._parts:
            self._last_part += self._part_ended or kind == "response.content_part.added"
            self._parts[index] = self._last_part
        self._part_ended = kind.endswith(".done")
        return self._parts[index]

    def finish(self, fields: Object) -> None:
        """Takes the upstream's final word on the item. `fields` stays the same object, by which it is recognised."""
        if fields.get("type") != self.fields.get("type") or (self.index is not None and is_runnable(fields)):
            raise unreadable("an item changes its kind")
        if is_runnable(fields):
            for key in ("name", "namespace"):
                if self.fields.get(key) and fields.get(key) and self.fields[key] != fields[key]:
                    raise unreadable("its copies of a call disagree")
            if self.done and not _same(_call(self.fields), _call({**self.fields, **fields})):
                raise unreadable("its copies of a call disagree")
            self._keep_copy()
        known = {key: self.fields[key] for key in ("id", "name") if self.fields.get(key)}
        self.fields.pop("status", None)  # the first event's "in_progress"
        self.fields.update(fields, **known)
        self.done = True

    def _keep_copy(self) -> None:
        """Keeps the arguments, or the start of them, that the item's first event may have held."""
        field = ARGUMENT_FIELDS.get(text(self.fields.get("type")))
        if field and not self.done and (opening := text(self.fields.get(field))) not in ("", "{}"):
            streamed = join(self.pieces.get(0, ()))
            self.pieces[0] = [opening if same_arguments(opening, streamed) else opening + streamed]

    def settle(self) -> Object:
        fields = self.fields
        if field := ARGUMENT_FIELDS.get(text(fields.get("type"))):
            self._keep_copy()
            last = fields.get(field) if self.done else None
            streamed = (join if field == "input" else join_arguments)(self.pieces.get(0, ()))
            whole = list(filter(None, [*self.copies, last]))
            partial = field == "arguments" and whole and _is_start_of(streamed, whole[-1])
            given = filter(None, [*self.copies, "" if partial else streamed, last])
            copies = [copy if field == "input" and isinstance(copy, str) else arguments_text(copy) for copy in given]
            if any(not same_arguments(copies[0], copy) for copy in copies):
                raise unreadable("its copies of a call disagree")
            fields[field] = copies[-1] if copies else ""
        elif is_message(fields) and not objects(fields.get("content")):
            parts = (join(pieces) for _, pieces in sorted(self.pieces.items()))
            fields["content"] = [{"type": "output_text", "text": part, "annotations": []} for part in parts]
        if fields.get("status") == "in_progress" and not self.done:
            fields["status"] = "completed"
        self.pieces.clear()
        self.done = True
        return fields


class OutputItems:
    """A stream's items, found by any key: servers leave out indexes or ids, or change ids between events."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self._by_key: dict[object, Item] = {}
        self._by_type: dict[str, dict[object, Item]] = {}

    def add(self, item: Item, event: Object) -> None:
        self.items.append(item)
        self.link(item, event, item.fields)

    def link(self, item: Item, event: Object, fields: Object) -> None:
        """Makes the item known by this event's index and ids."""
        keys = _keys(event, fields)
        self._by_key.update(dict.fromkeys(keys, item))
        self._by_type.setdefault(text(item.fields.get("type")), {}).update(dict.fromkeys([*keys, _LATEST], item))

    def find(self, event: Object, fields: Object) -> Item | None:
        keys = _keys(event, fields)
        if found := _first(self._by_type.get(text(fields.get("type")), {}), keys) or _first(self._by_key, keys):
            return found
        last = self.items[-1] if self.items else None
        return last if last and not last.done and not (fields and keys) and "output_index" not in event else None

    def find_message(self, event: Object, fields: Object) -> Item | None:
        """The same for text, which gateways may send under the index or the id of the reasoning before it."""
        messages = self._by_type.get("message", {})
        return _first(messages, _keys(event, fields)) or self.open_message()

    def open_message(self) -> Item | None:
        latest = self._by_type.get("message", {}).get(_LATEST)
        return latest if latest and not latest.done else None

    def has_id(self, item_id: str) -> bool:
        return item_id in self._by_key

    def reconcile(self, final: Sequence[Object]) -> list[Object]:
        """The whole output, given the list in the closing event, which some servers leave without its calls."""
        if [item.fields.get("type") for item in self.items] == [fields.get("type") for fields in final]:
            for item, fields in zip(self.items, final, strict=True):
                if not (item.done and is_runnable(fields)):
                    item.finish(fields)
        streamed = [item.settle() for item in self.items]
        calls, copies = ([_call(fields) for fields in items if is_runnable(fields)] for items in (streamed, final))
        places = {call.id: place for place, call in enumerate(calls)}
        copies.sort(key=lambda copy: places.get(copy.id, 0))
        if calls and copies and (len(calls) != len(copies) or not all(map(_same, calls, copies))):
            raise unreadable("its copies of a call disagree")
        kinds = {text(fields.get("type")) for fields in streamed}
        rest = [fields for fields in final if text(fields.get("type")) not in kinds]
        return [*filter(is_reasoning, rest), *streamed, *filterfalse(is_reasoning, rest)]


def _is_start_of(streamed: str, whole: object) -> bool:
    """Whether the deltas were only a placeholder or the start of the whole arguments, as from some servers."""
    return streamed == "{}" or (streamed != whole and text(whole).startswith(streamed) and not is_object(streamed))


def _first(items: dict[object, Item], keys: list[object]) -> Item | None:
    return next(filter(None, map(items.get, keys)), None)


def _keys(event: Object, fields: Object) -> list[object]:
    index = event.get("output_index")
    names = [name for value in (event.get("item_id"), fields.get("call_id"), fields.get("id")) if (name := text(value))]
    return [*((index, name) for name in names), *names, index] if type(index) is int else [*names]


def _call(fields: Object) -> Call:
    return read_call(fields, call_kind(fields) or "unknown")


def _same(one: Call, other: Call) -> bool:
    return (one.kind, one.full_name) == (other.kind, other.full_name) and same_arguments(one.arguments, other.arguments)
