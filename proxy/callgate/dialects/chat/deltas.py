"""Puts one choice's deltas together, absorbing the ways in which servers number and repeat calls."""

from callgate.core import strictjson
from callgate.core.errors import unreadable
from callgate.dialects.chat.calls import entries_of, read_call
from callgate.dialects.documents import (
    Object,
    Verbatim,
    as_object,
    as_objects,
    content_text,
    join,
    obj,
    same_arguments,
    text,
    without,
)

TEXT_KEYS = ("content", "reasoning_content", "reasoning", "refusal")


class PartialCall:
    def __init__(self) -> None:
        self.id = ""
        self.name = ""
        self.pieces: list[str] = []
        self._form = ""
        self._fields: Object = {}
        self._inner_fields: Object = {}

    def is_followed_by(self, call_id: str, name: str) -> bool:
        """Whether a delta with this call's index is the start of another call."""
        if not (name and self.name):
            return False
        if call_id and self.id and call_id != self.id:
            return True
        return self._looks_whole() and isinstance(Verbatim(join(self.pieces)).value(), dict)

    def _looks_whole(self) -> bool:
        return next((piece for piece in reversed(self.pieces) if piece.strip()), "").rstrip().endswith("}")

    def add(self, delta: Object, form: str, inner: Object) -> None:
        if form and self._form not in ("", form):
            raise unreadable("a call is both a function and a custom call")
        self._form = form or self._form
        self.id = self.id or text(delta.get("id"))
        if (name := text(inner.get("name"))) != self.name:
            self.name += name
        piece = inner.get("input" if form == "custom" else "arguments")
        if piece is not None:
            self.pieces.append(piece if isinstance(piece, str) else strictjson.dumps(piece))
        self._fields.update(_given(without(delta, "index", "id", "function", "custom")))
        self._inner_fields.update(_given(without(inner, "name", "arguments", "input")))

    def entry(self) -> Object:
        entry = {"id": self.id, "type": self._form, **self._fields}
        if self._form:
            key = "input" if self._form == "custom" else "arguments"
            entry[self._form] = {"name": self.name, key: join(self.pieces), **self._inner_fields}
        return entry


def _given(fields: Object) -> Object:
    return {key: value for key, value in fields.items() if value not in (None, "")}


class PartialChoice:
    def __init__(self) -> None:
        self.content: list[str] = []
        self.texts = {"content": self.content}
        self.by_index: dict[object, PartialCall] = {}  # the index is only a key: servers start it anywhere
        self.finish_reason: object = None
        self.fields: Object = {}  # of the choice, beside its delta
        self.whole_message: Object = {}  # some servers repeat the message so far in each chunk
        self._message_fields: Object = {}
        self._calls: list[PartialCall] = []
        self._by_id: dict[str, PartialCall] = {}
        self._legacy: PartialCall | None = None

    def add(self, delta: Object) -> None:
        for key, value in delta.items():
            if value is None or key == "role":
                continue
            if key == "tool_calls":
                for entry in as_objects(value, "`tool_calls`"):
                    self._add_call(entry)
            elif key == "function_call":
                if any(as_object(value, "`function_call`").values()):
                    self._legacy = self._legacy or PartialCall()
                    self._legacy.add({}, "function", value)
            elif key in TEXT_KEYS:
                self.texts.setdefault(key, []).append(content_text(value))
            elif isinstance(value, list) and isinstance(earlier := self._message_fields.setdefault(key, []), list):
                _extend(earlier, value)
            else:
                self._message_fields[key] = value

    def _add_call(self, delta: Object) -> None:
        if delta.get("function") and delta.get("custom"):
            raise unreadable("a call is both a function and a custom call")
        form = next((form for form in ("function", "custom") if delta.get(form)), "")
        inner = as_object(delta[form], "a call") if form else {}
        call_id, name, index = text(delta.get("id")), text(inner.get("name")), delta.get("index")
        if not isinstance(index, int | str):
            index = None
        call = self.by_index.get(index)
        if (named := self._by_id.get(call_id)) and (index is None or (call and call.id != call_id)):
            call = named
        elif call is None and not (name or call_id) and self._calls and index is None:
            call = self._calls[-1]
        says_more = inner.get("arguments") or inner.get("input") or (call and (call_id or call.id) != call.id)
        if call is None or ((says_more or name != call.name) and call.is_followed_by(call_id, name)):
            if not (call_id or any(inner.values()) or _given(without(delta, "index", "type", "function", "custom"))):
                return
            call = PartialCall()
            self._calls.append(call)
        call.add(delta, form, inner)
        self.by_index[index] = self._by_id[call.id or "\0"] = call

    def message(self) -> Object:
        message: Object = {"role": "assistant", **{key: join(pieces) for key, pieces in self.texts.items()}}
        message.update(self._message_fields)
        if self._calls:
            message["tool_calls"] = [call.entry() for call in self._calls]
        if self._legacy:
            message["function_call"] = self._legacy.entry()["function"]
        self._reconcile(message)
        if not message["content"] and entries_of(message):
            message["content"] = None
        return message

    def _reconcile(self, message: Object) -> None:
        copies = [read_call(*entry) for entry in entries_of(self.whole_message)]
        if not copies:
            return
        calls = [read_call(*entry) for entry in entries_of(message)]
        if not calls:
            message.update({key: self.whole_message.get(key) for key in ("tool_calls", "function_call")})
        elif len(calls) != len(copies) or any(
            call.name != copy.name or not same_arguments(call.arguments, copy.arguments)
            for call, copy in zip(calls, copies, strict=True)
        ):
            raise unreadable("its copies of a call disagree")


def _extend(parts: list[object], more: list[object]) -> None:
    """Joins the fragments of a list such as OpenRouter's `reasoning_details`, which go back whole in a re-ask."""
    for part in more:
        last, new = obj(parts[-1] if parts else None), obj(part)
        if "index" in new and all(last.get(key) == new.get(key) for key in ("index", "type")):
            joined: Object = {
                key: text(last.get(key)) + text(new.get(key)) for key in ("text", "summary") if key in last
            }
            parts[-1] = {**last, **_given(new), **joined}
        else:
            parts.append(part)
