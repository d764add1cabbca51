"""Output items: which are calls, under what name each meets the policy, and how it is answered."""

from collections.abc import Sequence

from callgate.core import strictjson
from callgate.core.calls import Call, CallKind
from callgate.dialects.documents import (
    Object,
    Verbatim,
    arguments_text,
    content_text,
    new_id,
    obj,
    objects,
    text,
    without,
)

# Run by the client, with the fields from which clients take what to do. Each goes by its type less `_call`.
_ACTIONS = {
    "shell_call": ("action",),
    "local_shell_call": ("action",),
    "apply_patch_call": ("operation", "operations"),
    "computer_call": ("action", "actions"),
}
# Run by the provider, unless the item says `execution: client`.
_HOSTED = (
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
    "clock_call",
    "tool_search_call",
    "video_metadata_call",
    "video_read_call",
    "program",
    "multi_agent_call",
    *("x_search_call", "code_execution_call", "view_image_call", "view_x_video_call"),  # xAI
    *("web_extractor_call", "web_search_image_call", "image_search_call"),  # Alibaba
    *("search_results", "fetch_url_results", "finance_results", "people_search_results"),  # Perplexity
    "sandbox_results",
    *("openrouter:web_search", "openrouter:web_fetch", "openrouter:datetime", "openrouter:image_generation"),
)
_INERT = (
    "message",
    "reasoning",
    "reasoning_deadline",
    "current_time_reminder",
    "compaction",
    "configuration_update",
    "additional_tools",
    "mcp_list_tools",
    "mcp_approval_response",
    "tool_search_output",
    "program_output",
    "agent_message",
)
_BOOKKEEPING = ("type", "id", "call_id", "status", "execution", "caller", "created_by", "agent")
_OUTPUTS = ("result", "results", "output", "outputs", "contents")  # of a hosted call
# A computer call can only be answered with a picture. This one is a blank pixel.
_NO_SCREENSHOT = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)


def call_kind(item: Object) -> CallKind | None:
    kind = text(item.get("type"))
    if kind in _INERT or kind.endswith("_call_output"):
        return None
    if kind == "function_call":
        return "function"
    if kind == "custom_tool_call":
        return "custom"
    # A shell call in a hosted container counts as the client's too: clients run it whatever `environment` says.
    if kind in _ACTIONS or kind == "mcp_approval_request":
        return "builtin"
    if kind in _HOSTED:
        return "builtin" if item.get("execution") == "client" else "hosted"
    return "unknown"


def is_runnable(item: Object) -> bool:
    return call_kind(item) not in (None, "hosted")


def needs_result(item: Object) -> bool:
    """Whether the provider expects a result for an item. One of an unknown kind needs one if it has a call id."""
    return is_runnable(item) and (call_kind(item) != "unknown" or "call_id" in item)


def abandoned_programs(items: Sequence[Object]) -> list[Object]:
    """The programs that have neither a call nor an output among these items. The provider refuses them."""
    named = {text(obj(item.get("caller")).get("caller_id")) for item in items}
    named |= {text(item.get("call_id")) for item in items if item.get("type") == "program_output"}
    return [item for item in items if item.get("type") == "program" and text(item.get("call_id")) not in named]


def read_call(item: Object, kind: CallKind, truncated: bool = False, slot: int | None = None) -> Call:
    item_type = text(item.get("type"))
    name, namespace = item_type.removesuffix("_call"), ""
    if kind in ("function", "custom"):
        name, namespace = text(item.get("name")), text(item.get("namespace"))
    elif item_type.startswith("mcp_"):
        name, namespace = text(item.get("name")), text(item.get("server_label"))
    truncated = kind != "hosted" and (truncated or item.get("status") == "incomplete")
    call_id = text(item.get("call_id") or item.get("id"))
    return Call(call_id, name, _arguments(item, kind), kind, namespace, truncated, slot=slot)


def _arguments(item: Object, kind: CallKind) -> str:
    """What the client will run, as JSON. The item's type says where that stands, whatever other keys it has."""
    item_type = text(item.get("type"))
    if kind == "custom":
        return strictjson.dumps({"input": item.get("input") or ""})
    if item_type in ("function_call", "mcp_approval_request", "mcp_call", "tool_search_call"):
        return arguments_text(item.get("arguments"))
    keys = _ACTIONS.get(item_type) or without(item, *_BOOKKEEPING, *(_OUTPUTS if kind == "hosted" else ()))
    fields = {key: item[key] for key in keys if item.get(key) is not None}
    if kind != "unknown" and list(fields) == ["arguments"]:
        return arguments_text(fields["arguments"])
    if item_type in _ACTIONS and item_type != "computer_call" and list(fields) == [_ACTIONS[item_type][0]]:
        return strictjson.dumps(fields.popitem()[1] or {})
    return strictjson.dumps(fields)


def write_call(call: Call, item: Object) -> Object:
    if call.kind not in ("function", "custom"):
        return item
    if not item:
        kind, prefix = ("function_call", "fc_") if call.kind == "function" else ("custom_tool_call", "ctc_")
        item = {"type": kind, "id": new_id(prefix, 24), "status": "completed"}
    if call.namespace:
        item = {**item, "namespace": call.namespace}
    if call.kind == "custom":
        return {
            **item,
            "call_id": call.id,
            "name": call.name,
            "input": obj(Verbatim(call.arguments).value()).get("input"),
        }
    return {**item, "call_id": call.id, "name": call.name, "arguments": call.arguments}


def failed_result(item: Object, note: str) -> Object:
    """The input item that tells the provider that this call was not run."""
    kind, call_id = text(item.get("type")), item.get("call_id")
    if kind == "mcp_approval_request":
        return {
            "type": "mcp_approval_response",
            "approval_request_id": item.get("id"),
            "approve": False,
            "reason": note,
        }
    if kind == "tool_search_call":
        return {"type": "tool_search_output", "call_id": call_id, "execution": "client", "tools": []}
    result = {"type": f"{kind}_output", "call_id": call_id}
    if item.get("caller"):
        result["caller"] = item["caller"]
    if kind == "local_shell_call":
        result["id"] = call_id
    return with_output(result, note, failed=True)


def with_output(result: Object, said: str, failed: bool) -> Object:
    kind = result.get("type")
    if kind == "computer_call_output":
        return {**result, "output": {"type": "computer_screenshot", "image_url": _NO_SCREENSHOT}}
    if kind == "shell_call_output":
        streams = {"stdout": "", "stderr": said} if failed else {"stdout": said, "stderr": ""}
        return {**result, "output": [{**streams, "outcome": {"type": "exit", "exit_code": int(failed)}}]}
    if kind == "apply_patch_call_output":
        return {**result, "status": "failed" if failed else "completed", "output": said}
    return {**result, "output": said}


def read_output(result: Object) -> tuple[str, bool]:
    """A result's text, and whether the item itself says that the call failed."""
    kind, output = result.get("type"), result.get("output")
    if kind == "mcp_approval_response":
        return text(result.get("reason")), not result.get("approve")
    if kind == "shell_call_output":
        runs = objects(output)
        said = "\n".join(filter(None, (text(run.get(key)) for run in runs for key in ("stdout", "stderr"))))
        return said, any(obj(run.get("outcome")).get("exit_code") != 0 for run in runs)
    return "" if kind == "computer_call_output" else content_text(output), result.get("status") == "failed"
