"""Tools, the calls that a model proposes and the results that an agent returns."""

from typing import Literal, TypeAlias

from msgspec import Struct

CallKind: TypeAlias = Literal[
    "function",  # JSON arguments written by the model: the only kind that repair may rewrite
    "custom",  # free text, presented as {"input": TEXT}
    "builtin",  # a provider-defined action that the client runs (shell, patch, computer), presented as its JSON
    "hosted",  # the provider has run it already, so it can only be recorded
    "unknown",  # an output item of a kind that the dialect does not know, which a client might run
]


def qualified(namespace: str, name: str) -> str:
    return f"{namespace}.{name}" if namespace else name


class Tool(Struct, frozen=True):
    """A tool that a request offers. The name `*` stands for every tool of its namespace."""

    name: str
    schema: bytes | None = None  # JSON Schema text as the client sent it, which is also the validators' cache key
    namespace: str = ""
    kind: CallKind = "function"

    @property
    def full_name(self) -> str:
        return qualified(self.namespace, self.name)


class Call(Struct, frozen=True):
    id: str  # the provider's; some repeat them across turns, so it is no key
    name: str
    arguments: str  # JSON text as the model wrote it, valid or not; empty or null arguments arrive as "{}"
    kind: CallKind = "function"
    namespace: str = ""
    truncated: bool = False  # the reply hit a token cap or a content filter
    choice: int = 0  # chat's `n` gives alternatives, of which an agent runs one
    slot: int | None = None  # its place among the calls that the dialect read; None if it was made later

    @property
    def full_name(self) -> str:
        return qualified(self.namespace, self.name)


class Result(Struct, frozen=True):
    call_id: str
    text: str
    is_error: bool = False  # set by the client; most failures show only in the text
