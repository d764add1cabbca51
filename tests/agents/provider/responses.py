"""A turn as a response."""

import json

from tests.agents.provider import responses_events
from tests.agents.provider.turns import new_id

_USAGE = {
    "input_tokens": 9,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 4,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 13,
}
stream = responses_events.stream


def reply(request, turn):
    return {
        "id": new_id("resp"),
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "error": None,
        "incomplete_details": None,
        "model": request["model"],
        "output": _output(turn),
        "parallel_tool_calls": True,
        "previous_response_id": request.get("previous_response_id"),
        "tool_choice": "auto",
        "tools": [],
        "usage": _USAGE,
    }


def _output(turn):
    output = [_call_item(call) for call in turn.calls]
    if turn.text:
        content = [{"type": "output_text", "text": turn.text, "annotations": [], "logprobs": []}]
        said = {"type": "message", "role": "assistant", "status": "completed", "content": content}
        output.insert(0, {"id": new_id("msg"), **said})
    if turn.reasoning:
        summary = [{"type": "summary_text", "text": turn.reasoning}]
        output.insert(
            0, {"id": new_id("rs"), "type": "reasoning", "summary": summary, "encrypted_content": new_id("sealed")}
        )
    return output


def _call_item(call):
    if isinstance(call, tuple):
        call = {"type": "function_call", "name": call[0], "arguments": json.dumps(call[1])}
    if call["type"] == "mcp_approval_request":
        return {"id": new_id("mcpr"), **call}
    return {"id": new_id("fc"), "call_id": new_id("call"), "status": "completed", **call}
