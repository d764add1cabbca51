"""Writes a Responses stream: one response id, dense output indexes and sequence numbers, and every item finished."""

from itertools import accumulate, chain, repeat

from callgate.dialects.documents import Object, join, new_id, objects, text
from callgate.dialects.responses.output import ARGUMENT_EVENTS, ARGUMENT_FIELDS, Item
from callgate.dialects.responses.reply import is_message, is_reasoning
from callgate.dialects.sse import write_event
from callgate.dialects.streams import Outbox


class EventWriter:
    """Puts the client's events in the outbox, and remembers the items that they announce."""

    def __init__(self, outbox: Outbox) -> None:
        self.response: Object = {}  # as `response.created` gave it
        self.items: list[Item] = []  # that the client knows of
        self._outbox = outbox
        self._sequence = 0
        self._item_ids: set[str] = set()

    def put(self, event: Object) -> None:
        event["sequence_number"] = self._sequence
        self._sequence += 1
        self._outbox.events.append(write_event(event))

    def create(self, response: Object) -> None:
        """The first event that every client needs, unless it has been written."""
        if not self.response:
            blank = {"object": "response", "created_at": 0, "model": ""}
            unfinished: Object = {"status": "in_progress", "output": [], "usage": None, "error": None}
            self.response = {**blank, **response, **unfinished, "id": response.get("id") or new_id("resp_", 24)}
            self.response.pop("output_text", None)
            self.put({"type": "response.created", "response": self.response})

    def put_status(self, kind: str, response: Object, output: list[Object]) -> None:
        self.create(response)
        self.put({"type": kind, "response": {**response, "id": self.response["id"], "output": output}})

    def put_progress(self, kind: str, response: Object) -> None:
        """Writes a status event, or a keep-alive once there are items, which OpenAI's Node SDK would forget."""
        if self.items:
            self.put({"type": "keepalive"})
        else:
            self.put_status(kind, response, [])

    def open(self, fields: Object) -> Item:
        """Announces an item, empty of whatever clients take from deltas."""
        self.create({})
        item = Item(fields, len(self.items))
        self.items.append(item)
        self._item_ids.add(text(fields.get("id")))
        start = dict(fields)
        if field := ARGUMENT_FIELDS.get(text(fields.get("type"))):
            item.fields.setdefault("id", new_id("fc_", 24))
            start = {**item.fields, field: "", "status": "in_progress"}
        elif is_message(fields):
            start.update(content=[], status="in_progress")
        self.put({"type": "response.output_item.added", "output_index": item.index, "item": start})
        return item

    def write(self, fields: Object) -> None:
        """Writes a whole item, of which the client has seen nothing."""
        kind = text(fields.get("type"))
        if kind in ARGUMENT_FIELDS and text(fields.get("id")) in self._item_ids:
            fields = {**fields, "id": new_id("fc_", 24)}
        item = self.open(fields)
        if kind in ARGUMENT_FIELDS:
            arguments = fields[ARGUMENT_FIELDS[kind]]
            name = {"name": fields.get("name")} if kind == "function_call" else {}
            self.put_about(item, {"type": f"{ARGUMENT_EVENTS[kind]}.delta", "delta": arguments})
            self.put_about(item, {"type": f"{ARGUMENT_EVENTS[kind]}.done", ARGUMENT_FIELDS[kind]: arguments, **name})
        elif is_reasoning(fields):
            self._write_summary(item)
        self.close(item)

    def _write_summary(self, item: Item) -> None:
        for index, part in enumerate(objects(item.fields.get("summary"))):
            said, where = text(part.get("text")), {"summary_index": index}
            self.put_about(
                item, {"type": "response.reasoning_summary_part.added", **where, "part": {**part, "text": ""}}
            )
            self.put_about(item, {"type": "response.reasoning_summary_text.delta", **where, "delta": said})
            self.put_about(item, {"type": "response.reasoning_summary_text.done", **where, "text": said})
            self.put_about(item, {"type": "response.reasoning_summary_part.done", **where, "part": part})

    def put_about(self, item: Item, event: Object) -> None:
        event["output_index"] = item.index
        if "id" in item.fields:
            event["item_id"] = item.fields["id"]
        self.put(event)

    def open_part(self, item: Item, part: Object) -> None:
        emptied = {key: "" if key in ("text", "refusal") else value for key, value in part.items()}
        self.put_about(item, {"type": "response.content_part.added", "content_index": len(item.shown), "part": emptied})
        item.shown.append([])

    def close(self, item: Item) -> None:
        """Writes whatever the client still lacks of an item."""
        if is_message(item.fields):
            parts = objects(item.fields.get("content"))
            for index, (part, rest) in enumerate(zip(parts, _unshown(parts, item.shown), strict=True)):
                self._close_part(item, index, part, rest)
        self.put({"type": "response.output_item.done", "output_index": item.index, "item": item.fields})
        item.closed = True

    def _close_part(self, item: Item, index: int, part: Object, rest: str) -> None:
        while index >= len(item.shown):
            self.open_part(item, part)
        kind, key = ("refusal", "refusal") if part.get("type") == "refusal" else ("output_text", "text")
        where = {"content_index": index, **({"logprobs": []} if key == "text" else {})}
        if rest:
            self.put_about(item, {"type": f"response.{kind}.delta", **where, "delta": rest})
        self.put_about(item, {"type": f"response.{kind}.done", **where, key: _said(part)})
        self.put_about(item, {"type": "response.content_part.done", "content_index": index, "part": part})


def _said(part: Object) -> str:
    return text(part.get("refusal" if part.get("type") == "refusal" else "text"))


def _unshown(parts: list[Object], shown: list[list[str]]) -> list[str]:
    """For each part, the text that the client lacks. The deltas need not have been divided as the parts are."""
    said, had = [_said(part) for part in parts], [join(pieces) for pieces in shown]
    if "".join(said).startswith(whole := "".join(had)):
        starts = accumulate(map(len, said), initial=0)
        return [one[max(len(whole) - start, 0) :] for one, start in zip(said, starts, strict=False)]
    pairs = zip(said, chain(had, repeat("")), strict=False)
    return [one[len(start) :] if one.startswith(start) else "" for one, start in pairs]
