"""An agent on LangChain. It prefers OPENAI_API_BASE to OPENAI_BASE_URL."""

import helpdesk
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain.messages import AIMessageChunk
from langgraph.checkpoint.memory import InMemorySaver

MODELS = {
    "chat": {"model_provider": "openai"},
    "responses": {"model_provider": "openai", "use_responses_api": True},
    "messages": {"model_provider": "anthropic"},
}

options = helpdesk.set_up(*MODELS)
agent = create_agent(
    init_chat_model(options.model, **MODELS[options.api]),
    [*helpdesk.TOOLS.values()],
    system_prompt=helpdesk.INSTRUCTIONS,
    checkpointer=InMemorySaver(),
)
config = {"configurable": {"thread_id": "help desk"}, "recursion_limit": 2 * helpdesk.MAX_STEPS}


def answer(prompt: str) -> None:
    turn = {"messages": [{"role": "user", "content": prompt}]}
    if options.stream:
        for message, _ in agent.stream(turn, config, stream_mode="messages"):
            if isinstance(message, AIMessageChunk):
                helpdesk.show(message.text)
    else:
        helpdesk.show(agent.invoke(turn, config)["messages"][-1].text)


helpdesk.converse(answer, options.prompts)
