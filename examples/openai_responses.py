"""A tool loop on the `openai` package, over Responses. The provider holds the history."""

import json

import helpdesk
from openai import OpenAI, omit
from pydantic import TypeAdapter

options = helpdesk.set_up("responses")
client = OpenAI()
tools = [
    {"type": "function", "name": name, "description": tool.__doc__, "parameters": TypeAdapter(tool).json_schema()}
    for name, tool in helpdesk.TOOLS.items()
]
previous_id = omit
unsent = []  # kept through an error: the provider still waits for the tool results among them


def ask():
    request = {
        "model": options.model,
        "instructions": helpdesk.INSTRUCTIONS,
        "tools": tools,
        "input": unsent,
        "previous_response_id": previous_id,
    }
    if not options.stream:
        response = client.responses.create(**request)
        helpdesk.show(response.output_text)
        return response
    with client.responses.stream(**request) as stream:
        for event in stream:
            if event.type == "response.output_text.delta":
                helpdesk.show(event.delta)
        return stream.get_final_response()


def answer(prompt: str) -> None:
    global previous_id
    unsent.append({"role": "user", "content": prompt})
    for _ in range(helpdesk.MAX_STEPS):
        response = ask()
        previous_id = response.id
        unsent.clear()
        for call in response.output:
            if call.type == "function_call":
                result = helpdesk.TOOLS[call.name](**json.loads(call.arguments))
                unsent.append({"type": "function_call_output", "call_id": call.call_id, "output": result})
        if not unsent:
            return
    raise RuntimeError("too many steps")


helpdesk.converse(answer, options.prompts)
