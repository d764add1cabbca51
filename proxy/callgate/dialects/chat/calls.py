"""The three forms of a call in a chat message: a function, a custom tool, and the legacy `function_call`."""

from callgate.core import strictjson
from callgate.core.calls import Call
from callgate.core.errors import unreadable
from callgate.dialects.documents import Object, Verbatim, arguments_text, as_object, as_objects, nested, obj, text

CALL_KEYS = ("tool_calls", "function_call")
_CONTAINERS = frozenset({dict, strictjson.Ambiguous, list})
LEGACY = "legacy"  # marks, among a message's entries, the one that stands for its `function_call`


def entries_of(message: Object) -> list[tuple[str, Object]]:
    """A message's calls, each with its form. A legacy call is wrapped so that it reads like the others."""
    listed = as_objects(message.get("tool_calls"), "`tool_calls`")
    entries = list(zip(map(_form, listed), listed, strict=True))
    if (legacy := message.get("function_call")) and any(as_object(legacy, "`function_call`").values()):
        entries.append((LEGACY, {"function": legacy}))
    return entries


def forms_in(entry: Object) -> list[str]:
    """Which of `function` and `custom` an entry or a delta has. Servers written in Go send the other one, empty."""
    if entry.get("custom") is None:
        return [] if entry.get("function") is None else ["function"]
    if entry.get("function") is None:
        return ["custom"]
    forms = ["function", "custom"]
    filled = [form for form in forms if entry[form] and any(as_object(entry[form], "a call").values())]
    return filled or [form for form in forms if form == entry.get("type")]


def _form(entry: Object) -> str:
    forms = forms_in(entry)
    declared = entry.get("type")
    if len(forms) > 1 or (forms and declared in ("function", "custom") and declared != forms[0]):
        raise unreadable("a call is both a function and a custom call")
    if not forms and declared in (None, "", "function", "custom"):
        raise unreadable("a call has no `function`")
    return forms[0] if forms else "unknown"


def read_call(form: str, entry: Object, truncated: bool = False, choice: int = 0, slot: int | None = None) -> Call:
    call_id = text(entry.get("id"))
    if form == "unknown":
        return Call(call_id, text(entry.get("type")), strictjson.dumps(entry), "unknown", "", truncated, choice, slot)
    inner = as_object(entry["custom" if form == "custom" else "function"], "a call")
    name = text(inner.get("name"))
    if form == "custom":
        arguments = strictjson.dumps({"input": inner.get("input") or ""})
        return Call(call_id, name, arguments, "custom", "", truncated, choice, slot)
    return Call(call_id, name, arguments_text(inner.get("arguments")), "function", "", truncated, choice, slot)


def write_call(call: Call, entry: Object) -> Object:
    """The entry with the call's values. Whatever else it holds, such as Gemini's signature, stays."""
    if call.kind == "unknown":
        return entry
    form = "custom" if call.kind == "custom" else "function"
    inner = {**obj(entry.get(form)), "name": call.name}
    if form == "custom":
        inner["input"] = obj(Verbatim(call.arguments).value()).get("input", "")
    else:
        inner["arguments"] = call.arguments
    return {**entry, "id": call.id, "type": entry.get("type") or form, form: inner}


def signs_a_call(detail: object) -> bool:
    """Whether an entry of OpenRouter's `reasoning_details` is Gemini's signature, whose `id` is its call's."""
    fields = obj(detail)
    is_geminis = text(fields.get("format") or "google").startswith("google")
    return fields.get("type") == "reasoning.encrypted" and bool(text(fields.get("id"))) and is_geminis


def strip_calls(fields: Object) -> None:
    """Takes out calls that stand where no call belongs, since some client might still pick them up."""
    if _CONTAINERS.isdisjoint(map(type, fields.values())):
        return
    for node in nested(fields):
        for key in CALL_KEYS:
            if type(node.get(key)) in _CONTAINERS:
                del node[key]
