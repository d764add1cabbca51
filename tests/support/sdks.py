"""What the official SDKs make of a reply's bytes."""

import json
from contextlib import suppress
from functools import cache

import anthropic
import httpx2
import openai

_ASKING = {"model": "m", "messages": [{"role": "user", "content": "Go."}]}
_answer = []


@cache
def _clients():
    def settings():
        transport = httpx2.MockTransport(lambda request: httpx2.Response(200, **_answer[0]))
        return {"base_url": "http://127.0.0.1", "api_key": "k", "http_client": httpx2.Client(transport=transport)}

    return openai.OpenAI(**settings()), anthropic.Anthropic(**settings())


def _serve(body, stream):
    _answer[:] = [{"content": body, "headers": {"content-type": "text/event-stream" if stream else "application/json"}}]
    return _clients()


def final(dialect, body, stream=True):
    """The SDK's finished reply, through its stream helper if `stream`. Raises as the SDK does."""
    of_openai, of_anthropic = _serve(body, stream)
    if dialect == "chat":
        if not stream:
            return of_openai.chat.completions.create(**_ASKING)
        with of_openai.chat.completions.stream(**_ASKING) as helper:
            return helper.until_done().current_completion_snapshot
    if dialect == "responses":
        if not stream:
            return of_openai.responses.create(model="m", input="Go.")
        with of_openai.responses.stream(model="m", input="Go.") as helper:
            return helper.get_final_response()
    if not stream:
        return of_anthropic.beta.messages.create(**_ASKING, max_tokens=9)
    with of_anthropic.beta.messages.stream(**_ASKING, max_tokens=9) as helper:
        return helper.get_final_message()


def raw_events(dialect, body):
    """Every event that the SDK yields before it stops or raises."""
    of_openai, of_anthropic = _serve(body, stream=True)
    start = {
        "chat": lambda: of_openai.chat.completions.create(**_ASKING, stream=True),
        "responses": lambda: of_openai.responses.create(model="m", input="Go.", stream=True),
        "messages": lambda: of_anthropic.messages.create(**_ASKING, max_tokens=9, stream=True),
    }[dialect]
    events = []
    with suppress(Exception):
        events.extend(start())
    return events


def _parsed(arguments):
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        return arguments


def _list(holder, name):
    value = getattr(holder, name, None)
    return value if isinstance(value, list) else []


def calls_in(reply):
    """`(name, arguments)` for each call in a finished reply of any dialect."""
    holders = []
    for choice in _list(reply, "choices"):
        message = getattr(choice, "message", None)
        holders += [getattr(call, "function", None) for call in _list(message, "tool_calls")]
        holders.append(getattr(message, "function_call", None))
    items = [*_list(reply, "output"), *_list(reply, "content")]
    holders += [item for item in items if getattr(item, "type", None) in ("function_call", "tool_use")]
    return [_call(holder) for holder in holders if getattr(holder, "name", None)]


def _call(holder):
    return holder.name, _parsed(
        getattr(holder, "input" if getattr(holder, "type", None) == "tool_use" else "arguments")
    )


def calls_in_events(events):
    """The calls that a client which runs each as soon as it looks whole would run."""
    holders, calls = [], []
    for event in events:
        for choice in _list(event, "choices"):
            holders += [getattr(call, "function", None) for call in _list(getattr(choice, "delta", None), "tool_calls")]
        if (
            getattr(event, "type", None) == "response.output_item.done"
            and getattr(event.item, "type", "") == "function_call"
        ):
            holders.append(event.item)
        for whole in (event, getattr(event, "response", None), getattr(event, "message", None)):
            calls += calls_in(whole)
    return calls + [_call(holder) for holder in holders if getattr(holder, "name", None)]


def text_in(reply):
    if choices := _list(reply, "choices"):
        return choices[0].message.content or ""
    if hasattr(reply, "output"):
        return reply.output_text
    return "".join(block.text for block in reply.content if block.type == "text")
