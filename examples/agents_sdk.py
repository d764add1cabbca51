"""An agent on the OpenAI Agents SDK."""

import asyncio

import helpdesk
from agents import Agent, OpenAIProvider, RunConfig, Runner, function_tool
from openai import AsyncOpenAI

options = helpdesk.set_up("responses", "chat")
tools = [function_tool(tool) for tool in helpdesk.TOOLS.values()]
agent = Agent(name="Help desk", model=options.model, instructions=helpdesk.INSTRUCTIONS, tools=tools)
provider = OpenAIProvider(openai_client=AsyncOpenAI(), use_responses=options.api == "responses")
config = RunConfig(model_provider=provider, tracing_disabled=True)
history = []


async def answer(prompt: str) -> None:
    items = [*history, {"role": "user", "content": prompt}]
    if options.stream:
        result = Runner.run_streamed(agent, items, run_config=config, max_turns=helpdesk.MAX_STEPS)
        async for event in result.stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                helpdesk.show(event.data.delta)
    else:
        result = await Runner.run(agent, items, run_config=config, max_turns=helpdesk.MAX_STEPS)
        helpdesk.show(result.final_output)
    history[:] = result.to_input_list()


with asyncio.Runner() as loop:
    helpdesk.converse(lambda prompt: loop.run(answer(prompt)), options.prompts)
