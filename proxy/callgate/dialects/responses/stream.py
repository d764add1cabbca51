"""A Responses stream: items flow until the first call, and the rest is written once it has been judged."""

from itertools import pairwise

from callgate.core.errors import ErrorResponse, unreadable
from callgate.core.markup import Sieve
from callgate.core.replies import Reply
from callgate.dialects.documents import (
    Document,
    Object,
    as_object,
    as_objects,
    error_object,
    join,
    nested,
    new_id,
    obj,
    text,
    without,
)
from callgate.dialects.items import unwritten
from callgate.dialects.responses.calls import is_runnable
from callgate.dialects.responses.events import EventWriter
from callgate.dialects.responses.output import ARGUMENT_EVENTS, ARGUMENT_FIELDS, Item, OutputItems
from callgate.dialects.responses.own_items import is_own, marker_item, message_item
from callgate.dialects.responses.reply import is_message, is_reasoning, read_document, read_plain
from callgate.dialects.sse import read_event
from callgate.dialects.streams import Stream
from callgate.dialects.usage import read_usage

_OPENING = ("response.created", "response.queued", "response.in_progress")
_CLOSING = {"response.completed": "completed", "response.incomplete": "incomplete", "response.failed": "failed"}
_OF_CALLS = (*ARGUMENT_EVENTS.values(), "response.shell_call_command", "response.apply_patch_call")
_OF_ITEMS = (*_OF_CALLS, "response.output_text", "response.content_part", "response.refusal", "response.reasoning")
_OF_TEXT = ("response.output_text", "response.refusal")
_BLANK_PART = {"type": "output_text", "text": "", "annotations": []}


class ResponsesStream(Stream):
    def __init__(self, sieve: Sieve | None = None) -> None:
        super().__init__(sieve)
        self._writer = EventWriter(self._outbox)
        self._output = OutputItems()
        self._holding = False
        self._opening: Object = {}
        self._final: Object | None = None
        self._reported: Object | None = None

    def _read(self, blocks: list[bytes]) -> None:
        for block in blocks:
            if not self.over and (event := read_event(block)):
                self._read_event(event["type"], event)
        self.reply_id = text(self._writer.response.get("id"))

    def _read_event(self, kind: str, event: Object) -> None:
        if kind in _CLOSING or kind == "error":
            self._counted = read_usage(event)
        if kind in _OPENING:
            self._opening = as_object(event.get("response"), "`response`")
            if kind == "response.created":
                self._writer.create(self._opening)
            else:
                self._writer.put_progress(kind, without(self._opening, "output_text"))
        elif kind in _CLOSING:
            self._final, self.over = dict(as_object(event.get("response"), "`response`")), True
            if kind != "response.completed" or self._final.get("status") in (None, "in_progress"):
                self._final["status"] = _CLOSING[kind]
        elif kind == "error":
            self._reported, self.over = without(event, "item", "response"), True
        elif kind == "response.output_item.added":
            if event.get("item") is not None:
                self._announce(as_object(event["item"], "`item`"), event)
        elif kind == "response.output_item.done":
            self._finish(as_object(event.get("item"), "`item`"), event)
        elif "item_id" in event or "output_index" in event or kind.startswith(_OF_ITEMS):
            self._read_part(kind, event)
        elif self._writer.response and not _may_hold_a_call(event):
            self._writer.put(event)

    def _announce(self, fields: Object, event: Object) -> None:
        if is_message(fields) and (begun := self._output.open_message()) and not begun.announced:
            begun.announced = True
            self._output.link(begun, event, fields)
        else:
            self._add(fields, event)

    def _add(self, fields: Object, event: Object) -> Item:
        self._holding = self._holding or is_runnable(fields) or self._outbox.kept_back > 0
        item = Item(fields, None) if self._holding else self._writer.open(fields)
        self._output.add(item, event)
        return item

    def _finish(self, fields: Object, event: Object) -> None:
        find = self._output.find_message if is_message(fields) else self._output.find
        item = find(event, fields) or self._add(fields, event)
        item.finish(fields)
        if item.index is None or item.closed:
            return
        # Text that came without deltas has not been through the sieve.
        unsieved = self._outbox.sieve and is_message(fields) and (self._outbox.kept_back or not item.pieces)
        if item.paused or unsieved:
            item.paused = self._holding = True
        else:
            self._writer.close(item)

    def _read_part(self, kind: str, event: Object) -> None:
        item = (self._output.find_message if kind.startswith(_OF_TEXT) else self._output.find)(event, {})
        if item is None and (fields := _unannounced(kind, event)):
            if self._output.has_id(text(fields.get("id"))):
                fields["id"] = new_id("msg_", 24)
            item = self._add(fields, event)
            item.announced = False
        if kind.startswith(_OF_CALLS):
            _read_arguments(item, kind, event)
        elif item is None:
            return
        elif is_message(item.fields):
            self._read_text(item, kind, event)
        elif item.index is not None and not item.closed and not _may_hold_a_call(event):
            self._outbox.visible |= is_reasoning(item.fields) and bool(event.get("delta"))
            self._writer.put_about(item, event)

    def _read_text(self, item: Item, kind: str, event: Object) -> None:
        """Parts are closed along with their item, so that all copies of the text agree."""
        part = item.part_for(kind, event)
        piece = text(event.get("delta"))
        if kind == "response.output_text.delta":
            item.pieces.setdefault(part, []).append(piece)
        item.paused = item.paused or (part >= len(item.shown) and self._outbox.kept_back > 0)
        if item.index is None or item.closed or item.paused or kind.endswith(".done"):
            return
        while part >= len(item.shown):
            self._writer.open_part(item, obj(event.get("part")) or _BLANK_PART)
        if kind == "response.output_text.delta":
            piece = event["delta"] = self._outbox.show(piece)
        if piece:
            item.shown[part].append(piece)
            self._outbox.visible = True
        elif kind.endswith(".delta") or kind == "response.content_part.added" or _may_hold_a_call(event):
            return
        event["content_index"] = part
        self._writer.put_about(item, event)

    def _read_plain(self, body: bytes) -> Reply:
        return read_plain(body)

    def _assemble(self) -> Reply | None:
        if self._final is None and self._reported is None:
            return None
        body = {**self._opening, **(self._final or {})}
        if self._reported:
            body["status"] = "failed"
            body["error"] = body.get("error") or self._reported.get("error") or without(self._reported, "type")
        final = [] if body["status"] == "failed" else as_objects(obj(self._final).get("output"), "`output`")
        body["output"] = self._output.reconcile(final)
        return read_document(Document(body, self._outbox, (self._reported,) if self._reported else ()))

    def _write_keep_alive(self) -> None:
        # Codex's idle timer counts only events that it can parse.
        self._writer.put_progress("response.in_progress", self._writer.response or {"status": "in_progress"})
        self.reply_id = self._writer.response["id"]

    def _write_rest(self, reply: Reply, document: Document) -> None:
        body, writer = document.body, self._writer
        items = body.get("output") or []
        writer.create(body)
        self.reply_id = writer.response["id"]
        rest = unwritten(
            reply,
            items,
            [item.fields for item in writer.items],
            self._outbox,
            is_text=is_message,
            is_call=is_runnable,
            text_item=lambda said: message_item(said, self.reply_id),
        )
        if self._outbox.is_later(reply):
            rest = _spliced([item.fields for item in writer.items], rest, items)
        for item in writer.items:
            if not item.closed:
                if is_message(item.fields) and not any(item.fields is kept for kept in items):
                    item.fields["content"] = [{**_BLANK_PART, "text": join(shown)} for shown in item.shown]
                writer.close(item)
        for fields in rest:
            writer.write(fields)
        kind = "response.incomplete" if body.get("status") == "incomplete" else "response.completed"
        closing = body if document.origin is self._outbox else without(body, "output_text")
        writer.put_status(kind, closing, [item.fields for item in writer.items])

    def _write_reported(self, document: Document) -> None:
        body = without(document.body, "output_text")
        error = obj(body.get("error")) or {"code": "server_error", "message": text(body.get("error"))}
        self._writer.create(body)
        for event in document.closing:
            self._writer.put({**event, "error": obj(event.get("error")) or error})
        self._writer.put_status("response.failed", {**body, "status": "failed", "error": error}, [])

    def _write_error(self, error: ErrorResponse, exchange_id: str) -> None:
        # The official SDKs raise on the nested form; other clients read the flat one.
        fields = error_object(error, exchange_id)
        self._writer.create({})
        last = self._writer.items[-1:]
        if last and last[0].closed and is_reasoning(last[0].fields):  # Codex keeps a failed reply's finished items
            self._writer.write(marker_item())
        self._writer.put(
            {"type": "error", "code": error.code, "message": error.message, "param": None, "error": fields}
        )
        self._writer.put_status("response.failed", {**self._writer.response, "status": "failed", "error": fields}, [])


def _spliced(written: list[Object], rest: list[Object], attempt: list[Object]) -> list[Object]:
    """What a later attempt adds, with a marker wherever reasoning is parted from the item that followed it."""
    said = next(filter(is_message, attempt), None)
    if said and not is_own(said):  # a client may send back no more than the id
        rest = [{**item, "id": said.get("id") or item["id"]} if is_message(item) else item for item in rest]
    spliced = [marker_item()] if written and is_reasoning(written[-1]) else []
    kept = {text(item.get("id")) for item in rest}
    parted = [item for item, after in pairwise(attempt) if is_reasoning(item) and text(after.get("id")) not in kept]
    for item in rest:
        spliced += [item, marker_item()] if item in parted else [item]
    return spliced


def _unannounced(kind: str, event: Object) -> Object | None:
    """The item that a delta implies, where a server left out `output_item.added`."""
    if kind == "response.output_text.delta":
        return {**message_item(""), "content": [], "id": event.get("item_id") or "msg_0"}
    named = {"id": event["item_id"]} if event.get("item_id") else {}
    return next(({"type": call, **named} for call, prefix in ARGUMENT_EVENTS.items() if kind.startswith(prefix)), None)


def _read_arguments(item: Item | None, kind: str, event: Object) -> None:
    if item is None or not is_runnable(item.fields):
        raise unreadable("arguments arrive for an item that is no call")
    item_type = text(item.fields.get("type"))
    if kind == f"{ARGUMENT_EVENTS.get(item_type)}.delta":
        item.pieces.setdefault(0, []).append(text(event.get("delta")))
    elif kind == f"{ARGUMENT_EVENTS.get(item_type)}.done":
        item.copies.append(text(event.get(ARGUMENT_FIELDS[item_type])))


def _may_hold_a_call(event: Object) -> bool:
    return any("call_id" in node or "item" in node or "response" in node for node in nested(event))
