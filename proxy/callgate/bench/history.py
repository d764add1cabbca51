"""The agent's side of a conversation, as the Chat Completions request that it would send next."""

from collections.abc import Iterable, Sequence
from typing import Any

from callgate.bench.cases import OfferedTool
from callgate.core import strictjson
from callgate.core.replies import Reply
from callgate.core.requests import Message
from callgate.dialects.chat import CHAT


class History:
    def __init__(
        self, model: str, tools: Sequence[OfferedTool], temperature: float | None, max_tokens: int | None
    ) -> None:
        self.messages: list[Any] = []
        self.tools = [_written(tool) for tool in tools]
        settings = {"model": model, "tools": self.tools or None, "temperature": temperature, "max_tokens": max_tokens}
        self._settings = {key: value for key, value in settings.items() if value is not None}

    def body(self) -> bytes:
        return strictjson.encode({**self._settings, "messages": self.messages})

    def say(self, messages: Iterable[Message]) -> None:
        self.messages += [{"role": message.role, "content": message.text} for message in messages]

    def add_results(self, reply: Reply, results: Sequence[str]) -> None:
        """A re-ask has the same form: the turn whole, with its reasoning and signatures, and a result for each id."""
        self.messages = strictjson.loads_lenient(CHAT.reask(self.body(), reply, results))["messages"]

    def add_last(self, reply: Reply) -> None:
        """A reply that gets no results. Thinking models want its reasoning back on later turns too."""
        written = strictjson.loads_lenient(CHAT.write_reply(CHAT.revise(reply, reply.calls), False))
        message = {key: value for key, value in written["choices"][0]["message"].items() if value not in (None, [])}
        self.messages.append({"content": "", **message, "role": "assistant"})


def _written(tool: OfferedTool) -> Any:
    parameters = strictjson.loads_fast(tool.parameters)
    return {
        "type": "function",
        "function": {"name": tool.name, "description": tool.description, "parameters": parameters},
    }
