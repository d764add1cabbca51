"""An agent on Pydantic AI."""

import asyncio

import helpdesk
from pydantic_ai import Agent, PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta, UsageLimits

PROVIDERS = {"responses": "openai", "chat": "openai-chat", "messages": "anthropic"}

options = helpdesk.set_up(*PROVIDERS)
agent = Agent(
    f"{PROVIDERS[options.api]}:{options.model}", instructions=helpdesk.INSTRUCTIONS, tools=[*helpdesk.TOOLS.values()]
)
history = []


async def show_text(_context, events) -> None:
    async for event in events:
        match event:
            case PartStartEvent(part=TextPart(content=text)) | PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
                helpdesk.show(text)


async def answer(prompt: str) -> None:
    result = await agent.run(
        prompt,
        message_history=history,
        event_stream_handler=show_text if options.stream else None,
        usage_limits=UsageLimits(request_limit=helpdesk.MAX_STEPS),
    )
    if not options.stream:
        helpdesk.show(result.output)
    history[:] = result.all_messages()


with asyncio.Runner() as loop:
    helpdesk.converse(lambda prompt: loop.run(answer(prompt)), options.prompts)
