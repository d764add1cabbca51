"""A tool loop on the `openai` package, over Chat Completions."""

import json
from argparse import Namespace

import helpdesk
from openai import OpenAI
from pydantic import TypeAdapter

TOOLS = [
    {
        "type": "function",
        "function": {"name": name, "description": tool.__doc__, "parameters": TypeAdapter(tool).json_schema()},
    }
    for name, tool in helpdesk.TOOLS.items()
]


def run(client: OpenAI, options: Namespace) -> None:
    messages = [{"role": "system", "content": helpdesk.INSTRUCTIONS}]

    def ask():
        request = {"model": options.model, "messages": messages, "tools": TOOLS}
        if not options.stream:
            message = client.chat.completions.create(**request).choices[0].message
            helpdesk.show(message.content)
            return message
        with client.chat.completions.stream(**request) as stream:
            for event in stream:
                if event.type == "content.delta":
                    helpdesk.show(event.delta)
            return stream.get_final_completion().choices[0].message

    def answer(prompt: str) -> None:
        messages.append({"role": "user", "content": prompt})
        for _ in range(helpdesk.MAX_STEPS):
            message = ask()
            messages.append(message.model_dump(exclude_none=True))
            if not message.tool_calls:
                return
            for call in message.tool_calls:
                result = helpdesk.TOOLS[call.function.name](**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        raise RuntimeError("too many steps")

    helpdesk.converse(answer, options.prompts)


if __name__ == "__main__":
    options = helpdesk.set_up("chat")
    run(OpenAI(), options)
