"""A chat stream: text flows, calls and the ending are held and then written in one form.

That form is `role` once, one delta a call with indexes from 0, the finish reason, usage and `[DONE]`.
"""

from itertools import filterfalse
from typing import Literal

import msgspec
from msgspec import Raw, Struct

from callgate.core.errors import ErrorResponse, unreadable
from callgate.core.markup import Sieve
from callgate.core.replies import Reply
from callgate.dialects import documents, sse
from callgate.dialects.chat.calls import CALL_KEYS, forms_in, signs_a_call, strip_calls
from callgate.dialects.chat.deltas import TEXT_KEYS, PartialChoice
from callgate.dialects.chat.reply import finish_reason, is_cut_off, read_document, read_plain
from callgate.dialects.documents import (
    Document,
    Object,
    as_object,
    as_objects,
    content_text,
    error_as_object,
    error_object,
    obj,
    objects,
    text,
    without,
    write,
)
from callgate.dialects.histories import ABSENT
from callgate.dialects.streams import Stream
from callgate.dialects.usage import read_usage, updated

_IDENTITY = ("id", "created", "model", "system_fingerprint", "service_tier")


# Nearly every event is one more piece of text or of arguments. These shapes admit nothing else, so an event that
# decodes as one needs no further look. Any other fails to, and takes the general path.
class _Arguments(Struct, forbid_unknown_fields=True, gc=False):
    arguments: str


class _Fragment(Struct, forbid_unknown_fields=True, gc=False):
    index: int
    function: _Arguments


class _Delta(Struct, forbid_unknown_fields=True, gc=False):
    content: str | None = None
    reasoning_content: str | None = None
    tool_calls: tuple[_Fragment] | None = None
    role: None = None


class _Choice(Struct, forbid_unknown_fields=True, gc=False):
    index: Literal[0]
    delta: _Delta
    finish_reason: None = None
    native_finish_reason: None = None
    logprobs: None = None
    token_ids: None = None
    content_filter_results: Raw = ABSENT


class _Piece(Struct, gc=False):
    choices: tuple[_Choice]
    usage: None = None
    error: None = None
    message: None = None
    tool_calls: None = None
    function_call: None = None


_decode_piece = msgspec.json.Decoder(_Piece).decode


class ChatStream(Stream):
    def __init__(self, sieve: Sieve | None = None) -> None:
        super().__init__(sieve)
        self._choices: dict[int, PartialChoice] = {}
        self._written: dict[int, set[str]] = {}  # by choice: the delta fields that the client has had
        self._flowing: PartialChoice | None = None  # the first choice, once its pieces can be passed on as they are
        self._identity: Object = {}
        self._held_fields: Object = {}  # top-level fields of the chunks that were not passed on
        self._usage: object = None
        self._usage_apart = False  # in a chunk without choices, which only a client that asked for it can take
        self._reported: Object | None = None

    def _read(self, blocks: list[bytes]) -> None:
        outbox = self._outbox
        for block in blocks:
            delta, choice = None, self._flowing
            if choice and block[:6] == b"data: ":
                try:  # noqa: SIM105 - `suppress` would double the cost of an event
                    delta = _decode_piece(block[6:]).choices[0].delta
                except (ValueError, RecursionError):
                    pass
            if choice and delta and delta.content and not (delta.tool_calls or delta.reasoning_content):
                choice.content.append(delta.content)
                outbox.shown.append(delta.content)
                outbox.events.append(block)
                outbox.visible = True
            elif not (choice and delta and self._read_piece(choice, delta, block)):
                self._read_event(block)
                if self.over:
                    return

    def _read_piece(self, choice: PartialChoice, delta: _Delta, block: bytes) -> bool:
        """Takes in a piece that is reasoning alone or arguments alone, and says whether it was."""
        if delta.content or bool(delta.tool_calls) == bool(delta.reasoning_content):
            return False
        if delta.tool_calls:
            if call := choice.by_index.get(delta.tool_calls[0].index):
                call.pieces.append(delta.tool_calls[0].function.arguments)
            return call is not None
        if "reasoning_content" not in self._written[0]:
            return False
        choice.texts["reasoning_content"].append(delta.reasoning_content or "")
        self._outbox.events.append(block)
        return True

    def _read_event(self, block: bytes) -> None:
        name, data = sse.parse(block)
        if name == "ping" or not (data or name == "error"):
            return
        if data.startswith(b"[DONE]") and name != "error":
            self.over = True
            return
        chunk = documents.read_error(data) if name == "error" else documents.read(data)
        self._counted = updated(self._counted, read_usage(chunk, *objects(chunk.get("choices"))))
        if chunk.get("error") or "error" in (name, chunk.get("object"), chunk.get("type")):
            strip_calls(chunk)
            self._reported, self.over = {"error": chunk.get("error") or chunk}, True
        elif chunk.get("choices") or chunk.get("type") not in ("ping", "keepalive"):
            self._read_chunk(chunk)

    def _read_chunk(self, chunk: Object) -> None:
        choices = as_objects(chunk.pop("choices", None), "`choices`")
        strip_calls(chunk)
        if not self.reply_id:
            self._identity = {key: chunk[key] for key in _IDENTITY if key in chunk}
            self.reply_id = text(chunk.get("id"))
        if chunk.get("usage"):
            self._usage, self._usage_apart = chunk["usage"], not choices
        live = [shown for choice in choices if (shown := self._read_choice(choice))]
        ending = any(choice.finish_reason for choice in self._choices.values())
        if live or not (choices or ending or chunk.get("usage")):
            self._put({**(without(chunk, "usage") if ending else chunk), "choices": live})
            if 0 in self._written and not self._outbox.sieve:
                self._flowing = self._choices.get(0)
        else:
            self._held_fields.update((key, value) for key, value in chunk.items() if value not in (None, ""))

    def _read_choice(self, choice: Object) -> Object | None:
        """Takes in one choice of a chunk, and gives the part of it that may flow live."""
        index = choice.get("index") or 0
        if type(index) is not int or index < 0:
            raise unreadable("a choice's `index` is not a number")
        partial = self._choices.get(index) or self._choices.setdefault(index, PartialChoice())
        delta = as_object(choice.get("delta") or {}, "`delta`")
        if choice.get("message"):
            partial.whole_message = as_object(choice["message"], "`message`")
        fields, live = without(choice, "index", "delta", "message", "finish_reason"), without(delta, *CALL_KEYS, "role")
        strip_calls(fields)
        strip_calls(live)
        partial.add(delta)
        partial.finish_reason = _worse(partial.finish_reason, choice.get("finish_reason"))
        if live and any(map(delta.get, CALL_KEYS)):
            # What comes beside a call, such as a signature, belongs to it.
            live = {
                key: value for key, value in live.items() if key in TEXT_KEYS or key in self._written.get(index, ())
            }
        if details := objects(live.get("reasoning_details")):
            live["reasoning_details"] = list(filterfalse(signs_a_call, details))
        if index == 0 and live.get("content"):
            shown = self._outbox.show(content_text(live["content"]))
            live["content"] = shown if isinstance(live["content"], str) else live["content"]
        if not any(live.values()) and (partial.finish_reason or index in self._written or not delta.get("role")):
            partial.fields.update((key, value) for key, value in fields.items() if value is not None)
            return None
        self._outbox.visible |= any(map(live.get, (*TEXT_KEYS, "audio")))
        return {"index": index, "delta": self._with_role(index, live), **fields, "finish_reason": None}

    def _with_role(self, index: int, delta: Object) -> Object:
        first = index not in self._written
        self._written.setdefault(index, set()).update(key for key, value in delta.items() if value)
        return {"role": "assistant", **delta} if first else delta

    def _read_plain(self, body: bytes) -> Reply:
        return read_plain(body)

    def _assemble(self) -> Reply | None:
        partials = self._choices
        if not (self._reported or (partials and (self.over or all(one.finish_reason for one in partials.values())))):
            return None
        choices = [
            {"index": index, "message": one.message(), **one.fields, "finish_reason": one.finish_reason}
            for index, one in sorted(partials.items())
        ]
        body = {**self._held_fields, **self._identity, "object": "chat.completion", "choices": choices}
        if self._usage:
            body["usage"] = self._usage
        closing: tuple[Object, ...] = ({"choices": []},) if self._usage_apart else ()
        return read_document(Document({**body, **(self._reported or {})}, self._outbox, closing))

    def _put(self, chunk: Object) -> None:
        self._outbox.events.append(b"data: " + write(chunk))

    def _put_delta(self, index: int, delta: Object) -> None:
        choice = {"index": index, "delta": self._with_role(index, delta), "finish_reason": None}
        self._put({**self._identity, "choices": [choice]})

    def _write_keep_alive(self) -> None:
        self._outbox.events.append(b": keep-alive")

    def _write_rest(self, reply: Reply, document: Document) -> None:
        body = document.body
        own = {key: body[key] for key in _IDENTITY if key in body}
        self._identity = {**own, **(self._identity if self._written else {}), "object": "chat.completion.chunk"}
        self.reply_id = text(self._identity.get("id"))
        endings: dict[int, Object] = {index: {"finish_reason": "stop"} for index in self._written}
        for number, choice in enumerate(body.get("choices") or ()):
            # A plain reply may give two choices one index, and a client would join their calls.
            index = number if document.origin is None else choice.get("index", number)
            message = obj(choice.get("message"))
            self._write_message(reply, index, message)
            given = choice.get("finish_reason")
            reason = given if is_cut_off(given) else finish_reason(message, given)
            endings[index] = {**without(choice, "index", "message", "delta"), "finish_reason": reason}
        closing = {**without(body, "choices", "usage"), **self._identity}
        last = [{"index": index, "delta": {}, **ending} for index, ending in sorted(endings.items())]
        usage = {"usage": body["usage"]} if body.get("usage") else {}
        self._put({**closing, "choices": last, **({} if document.closing else usage)})
        for chunk in document.closing:
            self._put({**self._identity, **chunk, **usage})
        self._outbox.events.append(b"data: [DONE]")

    def _write_message(self, reply: Reply, index: int, message: Object) -> None:
        had = self._written.get(index, set())
        if self._outbox.is_later(reply):
            had = had & {*TEXT_KEYS, "reasoning_details", "thinking_blocks"}
        rest = {key: value for key, value in without(message, "role", *CALL_KEYS, *had).items() if value}
        if "reasoning_details" in had and (held := [*filter(signs_a_call, objects(message.get("reasoning_details")))]):
            rest["reasoning_details"] = held
        if index == 0:
            rest.pop("content", None)
        if rest or index not in self._written:
            self._put_delta(index, rest)
        if index == 0 and (unshown := self._outbox.unshown(reply)):
            self._put_delta(index, {"content": unshown})
        for position, entry in enumerate(message.get("tool_calls") or ()):
            kind = next(iter(forms_in(entry)), entry.get("type"))
            self._put_delta(index, {"tool_calls": [{**entry, "index": position, "type": kind}]})
        if message.get("function_call"):
            self._put_delta(index, {"function_call": message["function_call"]})

    def _write_reported(self, document: Document) -> None:
        errors = (holder.get("error") for holder in (document.body, *document.body.get("choices", ())))
        self._put({"error": error_as_object(next(filter(None, errors), "the model stopped with an error"))})

    def _write_error(self, error: ErrorResponse, exchange_id: str) -> None:
        self._put({"error": error_object(error, exchange_id)})


def _worse(earlier: object, later: object) -> object:
    """A later finish reason never takes back a cut-off or an error."""
    return earlier if earlier == "error" or is_cut_off(earlier) else later or earlier
