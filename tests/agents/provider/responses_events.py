"""A response as the events of a stream."""

from tests.agents.provider.turns import halves, named_event

_STREAMED_FIELDS = {
    "function_call": ("response.function_call_arguments", "arguments"),
    "custom_tool_call": ("response.custom_tool_call_input", "input"),
}


def stream(reply):
    for number, (kind, fields) in enumerate(_events(reply)):
        yield named_event(kind, sequence_number=number, **fields)


def _events(reply):
    opening = {"response": {**reply, "status": "in_progress", "output": [], "usage": None}}
    yield "response.created", opening
    yield "response.in_progress", opening
    for index, item in enumerate(reply["output"]):
        emptied = {key: type(item[key])() for key in ("content", "summary", "arguments", "input") if key in item}
        started = item if item["type"] == "mcp_approval_request" else {**item, **emptied, "status": "in_progress"}
        yield "response.output_item.added", {"output_index": index, "item": started}
        for kind, fields in _inside(item):
            yield kind, {"output_index": index, "item_id": item["id"], **fields}
        yield "response.output_item.done", {"output_index": index, "item": item}
    yield "response.completed", {"response": reply}


def _inside(item):
    if item["type"] == "message":
        yield from _part("content_part", "output_text", item["content"][0], content_index=0, logprobs=[])
    elif item["type"] == "reasoning":
        yield from _part("reasoning_summary_part", "reasoning_summary_text", item["summary"][0], summary_index=0)
    elif item["type"] in _STREAMED_FIELDS:
        kind, field = _STREAMED_FIELDS[item["type"]]
        yield from ((f"{kind}.delta", {"delta": piece}) for piece in halves(item[field]))
        yield f"{kind}.done", {field: item[field], "name": item["name"]}


def _part(part_kind, text_kind, part, **where):
    yield f"response.{part_kind}.added", {**where, "part": {**part, "text": ""}}
    yield from ((f"response.{text_kind}.delta", {**where, "delta": piece}) for piece in halves(part["text"]))
    yield f"response.{text_kind}.done", {**where, "text": part["text"]}
    yield f"response.{part_kind}.done", {**where, "part": part}
