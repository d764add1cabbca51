"""Content blocks: which are calls, and how a call and its result are written."""

from collections.abc import Iterable

from callgate.core import strictjson
from callgate.core.calls import Call, CallKind
from callgate.dialects.documents import Object, Verbatim, arguments_text, obj, text

_HOSTED = ("server_tool_use", "mcp_tool_use")
_INERT = (
    "text",
    "thinking",
    "redacted_thinking",
    "connector_text",
    "container_upload",
    "compaction",
    "fallback",
    "mcp_tool_listing",
    "tool_result",  # how some gateways give the result of a hosted call
)


def call_kind(block: Object) -> CallKind | None:
    kind = text(block.get("type"))
    if kind == "tool_use":
        return "function"
    if kind in _HOSTED:
        return "hosted"
    return None if kind in _INERT or kind.endswith("_tool_result") else "unknown"


def is_runnable(block: Object) -> bool:
    return call_kind(block) in ("function", "unknown")


def is_signed(block: Object) -> bool:
    """Whether it is thinking that the API takes back only after the very history that it was written for."""
    return block.get("type") == "redacted_thinking" or (
        block.get("type") == "thinking" and bool(block.get("signature"))
    )


def callers(blocks: Iterable[Object]) -> list[str]:
    """The ids of the code executions that wait for the results of these blocks' calls."""
    named = (text(obj(block.get("caller")).get("tool_id")) for block in blocks if block.get("type") == "tool_use")
    return list(dict.fromkeys(filter(None, named)))


def not_started(blocks: list[Object]) -> set[str]:
    """The ids of the hosted calls that have neither a result nor a call of their own among these blocks."""
    hosted = {text(block.get("id")) for block in blocks if block.get("type") in _HOSTED}
    return hosted and hosted - {text(block.get("tool_use_id")) for block in blocks} - set(callers(blocks))


def read_call(block: Object, kind: CallKind, truncated: bool = False, slot: int | None = None) -> Call:
    call_id, given = text(block.get("id")), block.get("input")
    if kind == "unknown":
        fields = {key: value.value() if isinstance(value, Verbatim) else value for key, value in block.items()}
        return Call(call_id, text(block.get("type")), strictjson.dumps(fields), kind, slot=slot)
    # A string where the object belongs is a value like any other, for repair to unwrap.
    arguments = strictjson.dumps(given) if given and isinstance(given, str) else arguments_text(given)
    namespace = text(block.get("server_name" if block.get("type") == "mcp_tool_use" else "toolset_name"))
    return Call(call_id, text(block.get("name")), arguments, kind, namespace, truncated and kind != "hosted", slot=slot)


def write_call(call: Call, block: Object) -> Object:
    if call.kind == "unknown" or (block and read_call(block, call.kind, call.truncated, call.slot) == call):
        return block
    return {"type": "tool_use", **block, "id": call.id, "name": call.name, "input": Verbatim(call.arguments)}


def failed_execution(execution_id: str) -> Object:
    error = {"type": "code_execution_tool_result_error", "error_code": "unavailable"}
    return {"type": "code_execution_tool_result", "tool_use_id": execution_id, "content": error}


def failed_result(call: Call, note: str) -> Object:
    toolset = {"toolset_name": call.namespace} if call.namespace else {}
    return {"type": "tool_result", "tool_use_id": call.id, "content": note, "is_error": True, **toolset}
