"""The agent loop: asks the model, runs its calls on the case's tools, and goes on until it answers."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct

from callgate.bench.cases import CallBatch, LocalisedCase, OfferedTool, PlayedTurn, Toolbox, Transcript
from callgate.bench.endpoint import BlockedError, Endpoint, EndpointError
from callgate.bench.results import Ending
from callgate.bench.upstream import split_thinking
from callgate.core import strictjson
from callgate.core.history import Message
from callgate.core.replies import Reply
from callgate.dialects.chat import CHAT
from callgate.dialects.portable import function_entry


class ChatHistory:
    """The agent's side of a conversation, as the Chat Completions request that it would send next."""

    def __init__(self, model: str, localised: LocalisedCase, temperature: float | None, max_tokens: int | None) -> None:
        self.messages: list[Any] = list(localised.request.get("messages", ()))
        self.tools = [_tool_json(tool) for tool in localised.tools] or localised.request.get("tools", [])
        settings = {"model": model, "tools": self.tools or None, "temperature": temperature, "max_tokens": max_tokens}
        self._settings = {**localised.request, **{key: value for key, value in settings.items() if value is not None}}

    def body(self) -> bytes:
        return strictjson.encode({**self._settings, "messages": self.messages})

    def say(self, messages: Iterable[Message]) -> None:
        self.messages += [{"role": message.role, "content": message.text} for message in messages]

    def add_results(self, reply: Reply, results: Sequence[str]) -> None:
        """Adds a reply, with its reasoning and signatures, and a result for each call. A re-ask has the same form."""
        self.messages = strictjson.loads_lenient(CHAT.reask(self.body(), reply, results))["messages"]

    def add_last(self, reply: Reply) -> None:
        """Adds a reply that gets no results. Thinking models want its reasoning back on later turns too."""
        written = strictjson.loads_lenient(CHAT.write_reply(CHAT.revise(reply, reply.calls), False))
        message = {key: value for key, value in written["choices"][0]["message"].items() if value not in (None, [])}
        self.messages.append({"content": "", **message, "role": "assistant"})


def _tool_json(tool: OfferedTool) -> Any:
    return function_entry(tool.name, tool.description, strictjson.loads_fast(tool.parameters))


class AgentRun(Struct, frozen=True):
    """What the agent did in one trial, and how that ended."""

    transcript: Transcript
    ending: Ending = "finished"
    reason: str = ""  # why it ended early


class _StepLimitError(Exception):
    """The model went on calling tools past `--max-steps`."""


_ENDINGS: dict[type[Exception], Ending] = {
    BlockedError: "blocked",
    EndpointError: "endpoint_error",
    _StepLimitError: "step_limit",
}


async def play(localised: LocalisedCase, history: ChatHistory, endpoint: Endpoint, max_steps: int) -> AgentRun:
    toolbox = localised.toolbox() if localised.toolbox else None
    played: list[PlayedTurn] = []
    for messages in localised.turns:
        history.say(messages)
        steps: list[CallBatch] = []
        try:
            answer = await _play_turn(steps, toolbox, history, endpoint, max_steps)
        except (BlockedError, EndpointError, _StepLimitError) as error:
            return AgentRun((*played, PlayedTurn(tuple(steps))), _ENDINGS[type(error)], str(error))
        played.append(PlayedTurn(tuple(steps), answer))
    return AgentRun(tuple(played))


async def _play_turn(
    steps: list[CallBatch], toolbox: Toolbox | None, history: ChatHistory, endpoint: Endpoint, max_steps: int
) -> str:
    """Returns the answer that ends the turn. It adds to `steps` as it goes, so that they outlast an error."""
    for _ in range(max_steps):
        reply = await endpoint.ask(history.body())
        calls = tuple(call for call in reply.calls if call.choice == 0)
        if not (calls and toolbox):
            history.add_last(reply)
            steps += [CallBatch(calls)] if calls else []
            return split_thinking(reply.text)[1].strip()
        results = tuple(toolbox.run(call.name, call.arguments) for call in calls)
        steps.append(CallBatch(calls, results))
        history.add_results(reply, results + ("",) * (len(reply.calls) - len(calls)))
    raise _StepLimitError(f"still calling tools after {max_steps} replies to one message")
