"""Scripted models for the benchmark to measure, as answers of a `ScriptedUpstream`."""

import json

from tests.bench.solution import solve
from tests.support.upstream import Scripted

USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "completion_tokens_details": {"reasoning_tokens": 5}}
RIGHT = ("set_priority", {"ticket": 7, "priority": "high"})
INVALID = ("set_priority", {"ticket": 7, "priority": "urgent"})


def reply(*calls, text=None, finish=None, **fields):
    """A call is a name and its arguments, as a dict or raw text."""
    written = [
        {"id": f"id{at}", "type": "function", "function": {"name": name, "arguments": _text(arguments)}}
        for at, (name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": text, **({"tool_calls": written} if calls else {}), **fields}
    choice = {"index": 0, "message": message, "finish_reason": finish or ("tool_calls" if calls else "stop")}
    return {"id": "chatcmpl-1", "object": "chat.completion", "choices": [choice], "usage": USAGE}


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def error(status, message="no", **headers):
    return Scripted([json.dumps({"error": {"message": message}}).encode()], status, headers)


def last(received):
    return received.json()["messages"][-1]


def answering(first):
    """Gives `first` to the user, and then says that it is done."""
    return lambda received: first if last(received)["role"] == "user" else reply(text="Done.")


def reference(suite, language, spoil=lambda name, arguments: (name, arguments)):
    """Plays each case's reference solution, with every call passed through `spoil`."""
    scripts = [case.by_language[language] for case in suite.cases]
    by_prompt = {(script.turns[0][-1].text, len(script.tools)): script for script in scripts}

    def answer(received):
        request = received.json()
        prompt = next(message["content"] for message in request["messages"] if message["role"] == "user")
        replies = []
        for turn in solve(by_prompt[prompt, len(request["tools"])]):
            replies += [reply(*(spoil(call.name, call.arguments) for call in step.calls)) for step in turn.steps]
            replies.append(reply(text=turn.answer))
        return replies[sum(message["role"] == "assistant" for message in request["messages"])]

    return answer
