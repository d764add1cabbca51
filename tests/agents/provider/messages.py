"""A turn as an Anthropic message."""

import json

from tests.agents.provider.turns import halves, named_event, new_id


def reply(request, turn):
    content = []
    if turn.reasoning:
        content.append({"type": "thinking", "thinking": turn.reasoning, "signature": new_id("sig")})
    if turn.text:
        content.append({"type": "text", "text": turn.text})
    for name, arguments in turn.calls:
        content.append({"type": "tool_use", "id": new_id("toolu"), "name": name, "input": arguments})
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": content,
        "stop_reason": "tool_use" if turn.calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 9, "output_tokens": 4},
    }


def stream(whole):
    yield named_event("message_start", message={**whole, "content": [], "stop_reason": None})
    yield named_event("ping")
    for index, block in enumerate(whole["content"]):
        emptied = {key: type(block[key])() for key in ("text", "thinking", "signature", "input") if key in block}
        yield named_event("content_block_start", index=index, content_block={**block, **emptied})
        for delta in _deltas(block):
            yield named_event("content_block_delta", index=index, delta=delta)
        yield named_event("content_block_stop", index=index)
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield named_event("message_delta", delta=ending, usage={"output_tokens": 4})
    yield named_event("message_stop")


def _deltas(block):
    kind = block["type"]
    if kind == "tool_use":
        return [{"type": "input_json_delta", "partial_json": piece} for piece in halves(json.dumps(block["input"]))]
    deltas = [{"type": f"{kind}_delta", kind: piece} for piece in halves(block[kind])]
    return deltas + ([{"type": "signature_delta", "signature": block["signature"]}] if kind == "thinking" else [])
