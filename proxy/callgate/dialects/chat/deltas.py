"""Puts one choice's deltas together, absorbing the ways in which servers number and repeat calls."""

from callgate.core import strictjson
from callgate.core.calls import same_arguments
from callgate.core.errors import unreadable
from callgate.dialects.chat.calls import entries_of, forms_in, read_call
from callgate.dialects.documents import (
    Object,
    as_object,
    as_objects,
    content_text,
    join,
    obj,
    objects,
    text,
    without,
)
from callgate.dialects.streams import is_object, join_arguments

TEXT_KEYS = ("content", "reasoning_content", "reasoning", "reasoning_text", "refusal")
THINKING_BLOCKS = "thinking_blocks"  # LiteLLM's field; OpenRouter's is `reasoning_details`


class PartialCall:
    """One streamed call, as far as its deltas have come."""

    def __init__(self, after: "PartialCall | None" = None) -> None:
        self.after = after  # the call that had this one's index before it
        self.id = ""
        self.name = ""
        self.pieces: list[str] = []
        self._form = ""
        self._fields: Object = {}
        self._inner_fields: Object = {}

    def is_followed_by(self, call_id: str, name: str, piece: object) -> bool:
        """Whether a delta with this call's index is the start of another call."""
        if not (name and self.name):
            return False
        if call_id and self.id and call_id != self.id:
            return True
        if name == self.name:
            if self.id and self.pieces == ["{}"]:  # it only held the place
                return False
            # Where every delta repeats the name, parsing the arguments at each would take quadratic time.
            opens = piece.lstrip().startswith("{") if isinstance(piece, str) else bool(piece)
            if not (opens or (call_id and not self.id)):
                return False
        return self.looks_whole() and is_object(self._arguments())

    def is_echo(self) -> bool:
        """Whether it only repeats the call before it, as some gateways' last delta does. It would be run twice."""
        first = self.after
        if not (first and self.id and (self.id, self.name) == (first.id, first.name)):
            return False
        return same_arguments(self._arguments(), first._arguments())

    def _arguments(self) -> str:
        return join(self.pieces) if self._form == "custom" else join_arguments(self.pieces)

    def looks_whole(self) -> bool:
        return next((piece for piece in reversed(self.pieces) if piece.strip()), "").rstrip().endswith("}")

    def add(self, delta: Object, form: str, inner: Object) -> None:
        if form and self._form not in ("", form):
            raise unreadable("a call is both a function and a custom call")
        self._form = form or self._form
        self.id = self.id or text(delta.get("id"))
        if (name := text(inner.get("name"))) != self.name:
            self.name += name
        piece = inner.get("input" if form == "custom" else "arguments")
        if piece not in (None, ""):
            self.pieces.append(piece if isinstance(piece, str) else strictjson.dumps(piece))
        self._fields.update(_given(without(delta, "index", "id", "function", "custom")))
        self._inner_fields.update(_given(without(inner, "name", "arguments", "input")))

    def entry(self) -> Object:
        entry = {"id": self.id, "type": self._form, **self._fields}
        if self._form:
            key = "input" if self._form == "custom" else "arguments"
            entry[self._form] = {"name": self.name, key: self._arguments(), **self._inner_fields}
        return entry


def _given(fields: Object) -> Object:
    return {key: value for key, value in fields.items() if value not in (None, "")}


class PartialChoice:
    """One streamed choice, as far as its deltas have come."""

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
                if value and any(as_object(value, "`function_call`").values()):
                    self._legacy = self._legacy or PartialCall()
                    self._legacy.add({}, "function", value)
            elif key in TEXT_KEYS:
                self.texts.setdefault(key, []).append(content_text(value))
            elif isinstance(value, list) and isinstance(earlier := self._message_fields.setdefault(key, []), list):
                earlier += value
            else:
                self._message_fields[key] = value

    def _add_call(self, delta: Object) -> None:
        forms = [form for form in forms_in(delta) if delta[form]]
        if len(forms) > 1:
            raise unreadable("a call is both a function and a custom call")
        form = forms[0] if forms else ""
        inner = as_object(delta[form], "a call") if form else {}
        call_id, name, index = text(delta.get("id")), text(inner.get("name")), delta.get("index")
        if not isinstance(index, int | str):
            index = None
        piece = inner.get("arguments") or inner.get("input")
        call = self._call_for(index, call_id, name, piece)
        if call is None or call.is_followed_by(call_id, name, piece):
            if not (call_id or any(inner.values()) or _given(without(delta, "index", "type", "function", "custom"))):
                return
            call = PartialCall(after=call)
            self._calls.append(call)
        call.add(delta, form, inner)
        self.by_index[index] = self._by_id[call.id or "\0"] = call

    def _call_for(self, index: object, call_id: str, name: str, piece: object) -> PartialCall | None:
        """The call that a delta continues, unless it turns out to begin the next one."""
        call = self.by_index.get(index)
        if (named := self._by_id.get(call_id)) and (call or index is None or not name):
            return call if call and call.id == call_id and index is not None else named
        if call or name or call_id or not self._calls:
            return call
        last = self._calls[-1]
        return last if index is None or (piece and not last.looks_whole()) else None

    def message(self) -> Object:
        message: Object = {"role": "assistant", **{key: join(pieces) for key, pieces in self.texts.items()}}
        for key, value in self._message_fields.items():
            message[key] = _joined(value) if isinstance(value, list) else value
        if blocks := objects(message.get(THINKING_BLOCKS)):
            message[THINKING_BLOCKS] = blocks = _whole_blocks(blocks)
            if THINKING_BLOCKS in (copies := obj(message.get("provider_specific_fields"))):
                message["provider_specific_fields"] = {**copies, THINKING_BLOCKS: blocks}
        if self._calls:
            message["tool_calls"] = [call.entry() for call in self._calls if not call.is_echo()]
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


def _joined(fragments: list[object]) -> list[object]:
    """The parts of a list such as OpenRouter's `reasoning_details`, which go back whole in a re-ask."""
    runs: list[list[object]] = []
    for fragment in fragments:
        if runs and _continues(obj(runs[-1][0]), obj(fragment)):
            runs[-1].append(fragment)
        else:
            runs.append([fragment])
    return [run[0] if len(run) == 1 else _merged(objects(run)) for run in runs]


def _whole_blocks(fragments: list[Object]) -> list[Object]:
    """Joins the thinking that LiteLLM streams with no index. A signature ends a block, and may repeat its text."""
    runs: list[list[Object]] = []
    for fragment in fragments:
        last = runs[-1][-1] if runs else {}
        if "thinking" == last.get("type") == fragment.get("type") and not last.get("signature"):
            runs[-1].append(fragment)
        else:
            runs.append([fragment])
    blocks = []
    for *earlier, last in runs:
        start, end = join(text(one.get("thinking")) for one in earlier), text(last.get("thinking"))
        is_whole = not earlier or (last.get("signature") and end == start)
        blocks.append(last if is_whole else {**last, "thinking": join([start, end])})
    return blocks


def _continues(first: Object, fragment: Object) -> bool:
    """Whether a fragment goes on with a part. Encrypted parts come whole, and several may share an index."""
    same_part = "index" in fragment and all(first.get(key) == fragment.get(key) for key in ("index", "type"))
    return same_part and not (first.get("data") and fragment.get("data"))


def _merged(run: list[Object]) -> Object:
    part = dict(run[0])
    for fragment in run:
        part.update(_given(fragment))
    return part | {key: join(text(one.get(key)) for one in run) for key in ("text", "summary") if text(part.get(key))}
