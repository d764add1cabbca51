"""A Messages stream: blocks flow until the first call, and the rest is written once it has been judged.

The client gets dense block indexes, an `event:` line on every event, and a stop reason that matches the blocks.
"""

from callgate.core.calls import same_arguments
from callgate.core.errors import ErrorResponse, unreadable
from callgate.core.markup import Sieve
from callgate.core.replies import Reply
from callgate.dialects.documents import (
    Document,
    Object,
    Verbatim,
    arguments_text,
    as_object,
    as_objects,
    error_as_object,
    error_object,
    join,
    nested,
    obj,
    objects,
    text,
    without,
)
from callgate.dialects.items import unwritten
from callgate.dialects.messages.blocks import call_kind, is_runnable, read_call
from callgate.dialects.messages.reply import CUT_OFF, is_text, read_document, read_plain, stop_reason, text_block
from callgate.dialects.sse import read_event, write_event
from callgate.dialects.streams import Stream, join_arguments
from callgate.dialects.usage import read_usage, updated

_PROSE_DELTAS = {"text_delta": "text", "thinking_delta": "thinking"}


class _Block:
    """One streamed content block, and how much of it the client has."""

    def __init__(self, start: Object, index: int | None) -> None:
        self.fields = dict(start)
        self.index = index  # as the client knows it; None while it is held
        self.open = True  # for the client
        self.incomplete = False
        self.shown_chars = 0
        self._pieces: dict[str, list[str]] = {}
        self._citations: list[object] = []

    def takes(self, kind: str) -> bool:
        """Whether a delta of text or of thinking belongs in this block."""
        own = self.fields.get("type")
        return self.open and (own == kind or own not in ("text", "thinking", "tool_use"))

    def add(self, delta: Object) -> None:
        for key, value in delta.items():
            if key == "citation":
                self._citations.append(value)
            elif key == "partial_json" and isinstance(value, dict):
                self._pieces.setdefault(key, []).append(arguments_text(value))
            elif key != "type" and isinstance(value, str):
                self._pieces.setdefault(key, []).append(value)

    def settle(self) -> Object:
        """The whole block."""
        fields, pieces = self.fields, self._pieces
        if (streamed := join_arguments(pieces.pop("partial_json", ()))).strip():
            if fields.get("input") and not same_arguments(arguments_text(fields["input"]), streamed):
                raise unreadable("its copies of a call disagree")
            fields["input"] = Verbatim(arguments_text(streamed))
        for key in pieces.keys() - ({"name", "id", "input"} if call_kind(fields) else set()):
            fields[key] = join([text(fields.get(key)), *pieces[key]])
        if self._citations:
            fields["citations"] = [*objects(fields.get("citations")), *self._citations]
        pieces.clear()
        self._citations.clear()
        return fields


class MessagesStream(Stream):
    def __init__(self, sieve: Sieve | None = None) -> None:
        super().__init__(sieve)
        self._message: Object | None = None
        self._blocks: list[_Block] = []
        self._by_index: dict[object, _Block] = {}
        self._next_index = 0
        self._holding = False
        self._waiting: list[_Block] = []  # hosted calls and results, held until each call has its result
        self._unanswered: set[str] = set()  # the ids of those calls that have none yet
        self._closing: Object = {}
        self._reported: Object | None = None

    def _read(self, blocks: list[bytes]) -> None:
        for block in blocks:
            if not self.over and (event := read_event(block)):
                self._read_event(event["type"], event)

    def _read_event(self, kind: str, event: Object) -> None:
        if not kind.startswith("content_block"):
            self._counted = updated(self._counted, read_usage(event, obj(event.get("message"))))
        if kind == "error":
            self._reported, self.over = {"type": "error", "error": event.get("error") or without(event, "type")}, True
        elif kind == "message_start":
            self._start_message(event)
        elif kind == "ping":
            if self._outbox.open:
                self._put(event)
        elif self._message is None:
            raise unreadable("its stream does not begin with `message_start`")
        elif kind == "content_block_delta":
            self._add(event)
        elif kind == "content_block_start":
            self._start_block(event)
        elif kind == "content_block_stop":
            if block := self._block_for(event):
                self._stop(block, event)
        elif kind == "message_delta":
            self._add_closing(self._message, event)
        elif kind == "message_stop":
            self.over = True
        elif not any("input" in node or "partial_json" in node for node in nested(event)):
            self._put(event)

    def _start_message(self, event: Object) -> None:
        message = as_object(event.get("message"), "`message`")
        if self._message is not None:
            if self._blocks or message.get("content"):
                raise unreadable("its stream starts a second message")
            return  # a gateway's opening event, and then its provider's
        self._message = message
        self.reply_id = text(self._message.get("id"))
        self._put({**event, "message": {**self._message, "content": []}})
        for index, block in enumerate(as_objects(self._message.get("content"), "`content`")):
            self._start_block({"type": "content_block_start", "index": index, "content_block": block})
            self._stop(self._blocks[-1], {"type": "content_block_stop"})

    def _start_block(self, event: Object) -> None:
        start = as_object(event.get("content_block"), "`content_block`")
        # A fallback model takes over from a block that was left incomplete.
        if self._blocks and self._blocks[-1].incomplete:
            dropped = self._blocks.pop()
            if self._waiting and self._waiting[-1] is dropped:
                self._unanswered.discard(text(self._waiting.pop().fields.get("id")))
        waits = call_kind(start) == "hosted" or bool(self._waiting and "tool_use_id" in start)
        self._holding |= is_runnable(start) or self._outbox.kept_back > 0 or bool(self._waiting and not waits)
        block = _Block(start, None if self._holding or waits else self._next_index)
        if waits:
            self._waiting.append(block)
            if "tool_use_id" in start:
                self._unanswered.discard(text(start["tool_use_id"]))
            else:
                self._unanswered.add(text(start.get("id")))
        self._blocks.append(block)
        self._by_index[repr(event.get("index"))] = block
        if block.index is None:
            return
        self._next_index += 1
        opening = text(start.get("text")) if is_text(start) else ""
        self._put({**event, "index": block.index, "content_block": {**start, "text": ""} if opening else start})
        if opening:
            self._show(block, {"type": "content_block_delta", "delta": {"type": "text_delta", "text": opening}})

    def _block_for(self, event: Object) -> _Block | None:
        index = event.get("index")
        return self._blocks[-1] if index is None and self._blocks else self._by_index.get(repr(index))

    def _implied_block(self, kind: str) -> _Block:
        """A block for text or thinking that a gateway sends under another block's index, or with no start."""
        if not (self._blocks and self._blocks[-1].takes(kind)):
            self._start_block({"type": "content_block_start", "index": kind, "content_block": {"type": kind, kind: ""}})
        return self._blocks[-1]

    def _add(self, event: Object) -> None:
        block, delta = self._block_for(event), as_object(event.get("delta"), "`delta`")
        if (kind := _PROSE_DELTAS.get(text(delta.get("type")))) and not (block and block.takes(kind)):
            if not delta.get(kind):
                return
            block = self._implied_block(kind)
        if block is None:
            raise unreadable("a delta belongs to no block")
        if "partial_json" in delta and call_kind(block.fields) is None:
            if delta["partial_json"]:
                raise unreadable("arguments arrive for a block that is no call")
            return
        block.add(delta)
        if block.index is not None and block.open:
            self._show(block, event)

    def _show(self, block: _Block, event: Object) -> None:
        delta = event["delta"]
        if (piece := text(delta.get("text"))) and is_text(block.fields):
            if not (shown := self._outbox.show(piece)):
                return
            delta["text"] = shown
            block.shown_chars += len(shown)
        elif delta.get("thinking"):
            self._outbox.visible = True
        event["index"] = block.index
        self._put(event)

    def _stop(self, block: _Block, event: Object) -> None:
        block.incomplete = bool(event.get("incomplete"))
        if self._waiting and block is self._waiting[-1] and not (self._holding or block.incomplete):
            self._release_hosted()
        if block.index is None or not block.open or (is_text(block.fields) and self._outbox.kept_back):
            return
        block.open = False
        self._put({**event, "index": block.index})
        self._next_index -= block.incomplete

    def _release_hosted(self) -> None:
        """Until its result has come, a hosted call may be one that is still to run, and that the policy stops."""
        if not self._unanswered:
            for block in self._waiting:
                block.index, block.open = self._next_index, False
                self._write_block(block.settle())
            self._waiting = []

    def _add_closing(self, message: Object, event: Object) -> None:
        delta = without(obj(event.get("delta")), "content")
        if message.get("stop_reason") in CUT_OFF or not delta.get("stop_reason"):
            delta.pop("stop_reason", None)
        usage = {key: value for key, value in obj(event.get("usage")).items() if value is not None}
        message.update(delta, usage={**obj(message.get("usage")), **usage})
        self._closing = {**self._closing, **event, "delta": {**obj(self._closing.get("delta")), **delta}}

    def _read_plain(self, body: bytes) -> Reply:
        return read_plain(body)

    def _assemble(self) -> Reply | None:
        message = self._message or {}
        if not (
            self._reported or (self._message and (self.over or obj(self._closing.get("delta")).get("stop_reason")))
        ):
            return None
        kept = [block for block in self._blocks if not (block.incomplete and call_kind(block.fields) == "hosted")]
        body = {**message, "content": [block.settle() for block in kept], **(self._reported or {})}
        if any(block.incomplete and block.index is None for block in self._blocks):
            body["stop_reason"] = message.get("stop_reason") if message.get("stop_reason") in CUT_OFF else "max_tokens"
        return read_document(Document(body, self._outbox, (self._closing,)))

    def _put(self, event: Object) -> None:
        self._outbox.events.append(write_event(event))

    def _write_keep_alive(self) -> None:
        self._put({"type": "ping"})

    def _write_rest(self, reply: Reply, document: Document) -> None:
        body = document.body
        blocks, usage = body.get("content") or [], {"output_tokens": 0, **obj(body.get("usage"))}
        if self._message is None:
            self.reply_id = reply.id
            opening: Object = {**body, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 0}}
            self._put({"type": "message_start", "message": opening})
        written = [block for block in self._blocks if block.index is not None]
        for block in written:
            if block.open:
                self._close(block, whole=any(block.fields is kept for kept in blocks))
        for fields in unwritten(
            reply,
            blocks,
            [block.fields for block in written],
            self._outbox,
            is_text=is_text,
            is_call=is_runnable,
            text_item=text_block,
        ):
            self._write_block(fields)
        given = body.get("stop_reason")
        closing = document.closing[0] if document.closing else {}
        delta = {"stop_sequence": body.get("stop_sequence"), **obj(closing.get("delta"))}
        if body.get("container"):
            delta["container"] = body["container"]
        delta["stop_reason"] = given if given in CUT_OFF else stop_reason(blocks, given)
        self._put({**closing, "type": "message_delta", "delta": delta, "usage": usage})
        self._put({"type": "message_stop"})

    def _close(self, block: _Block, whole: bool) -> None:
        if whole and is_text(block.fields) and self._outbox.kept_back:
            self._put_delta(block.index, "text_delta", "text", text(block.fields.get("text"))[block.shown_chars :])
        self._put({"type": "content_block_stop", "index": block.index})

    def _write_block(self, fields: Object) -> None:
        """Clients take text, thinking and input from deltas alone."""
        index, kind = self._next_index, call_kind(fields)
        self._next_index += 1
        deltas: list[tuple[str, str, str]] = []
        start = dict(fields)
        if kind in ("function", "hosted"):
            start["input"] = {}
            deltas.append(("input_json_delta", "partial_json", read_call(fields, kind).arguments))
        elif kind is None:
            for key in ("text", "thinking", "signature"):
                if fields.get("type") in ("text", "thinking") and key in fields:
                    start[key] = ""
                    deltas.append((f"{key}_delta", key, text(fields[key])))
        self._put({"type": "content_block_start", "index": index, "content_block": start})
        for delta in deltas:
            self._put_delta(index, *delta)
        self._put({"type": "content_block_stop", "index": index})

    def _put_delta(self, index: int | None, kind: str, key: str, piece: str) -> None:
        if piece:
            self._put({"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}})

    def _write_reported(self, document: Document) -> None:
        self._put({"type": "error", "error": error_as_object(document.body["error"])})

    def _write_error(self, error: ErrorResponse, exchange_id: str) -> None:
        self._put({"type": "error", "error": error_object(error, exchange_id)})
