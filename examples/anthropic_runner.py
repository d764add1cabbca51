"""The `anthropic` package's tool runner. It keeps the history in a thread that the provider holds."""

import helpdesk
from anthropic import Anthropic, beta_tool

options = helpdesk.set_up("messages")
client = Anthropic()
tools = [beta_tool(tool) for tool in helpdesk.TOOLS.values()]
thread = client.beta.messages.thread(model=options.model, max_tokens=1024, system=helpdesk.INSTRUCTIONS, tools=tools)


def answer(prompt: str) -> None:
    thread.append({"role": "user", "content": prompt})
    for reply in thread.tool_runner(stream=options.stream, max_iterations=helpdesk.MAX_STEPS):
        texts = reply.text_stream if options.stream else (block.text for block in reply.content if block.type == "text")
        for text in texts:
            helpdesk.show(text)


helpdesk.converse(answer, options.prompts)
