"""Tools, the calls that a model proposes and the results that an agent returns."""

import json
from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.core import strictjson

CallKind: TypeAlias = Literal[
    "function",  # JSON arguments written by the model: the only kind that repair may rewrite
    "custom",  # free text, presented as {"input": TEXT}
    "builtin",  # a provider-defined action that the client runs (shell, patch, computer), presented as its JSON
    "hosted",  # the provider runs it; unless it is `pending` it has run, and can only be recorded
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
    description: str = ""
    hints: tuple[tuple[str, bool], ...] = ()  # MCP's annotations, such as `readOnlyHint`, where a client passes them on

    @property
    def full_name(self) -> str:
        return qualified(self.namespace, self.name)


class Call(Struct, frozen=True, gc=False):
    """One use of a tool that a model proposes."""

    id: str  # the provider's; some repeat them across turns, so it is no key
    name: str
    arguments: str  # JSON text as the model wrote it, valid or not; empty or null arguments arrive as "{}"
    kind: CallKind = "function"
    namespace: str = ""
    truncated: bool = False  # the reply hit a token cap or a content filter
    choice: int = 0  # chat's `n` gives alternatives, of which an agent runs one
    slot: int | None = None  # its place among the calls that the dialect read; None if it was made later
    pending: bool = False  # a hosted call that the provider will run when the next request brings it back

    @property
    def has_run(self) -> bool:
        return self.kind == "hosted" and not self.pending

    @property
    def full_name(self) -> str:
        return qualified(self.namespace, self.name)


class Result(Struct, frozen=True, gc=False):
    """What a tool returned."""

    call_id: str
    text: str
    is_error: bool = False  # set by the client; most failures show only in the text
    running: bool = False  # a report of progress: the call has neither succeeded nor failed yet
    attachments: tuple[str, ...] = ()  # the kind of each part that is no text: `image`, `audio` or `file`


def canonical_arguments(arguments: str) -> str:
    """One spelling for the same arguments.

    Clients write them anew, so spacing, escapes, the order of keys and `1.0` for `1` make no difference. Text that is
    not strict JSON, which readers may take differently, equals only itself.
    """
    try:
        strictjson.loads(arguments)
        return json.dumps(json.loads(arguments, parse_float=_number), sort_keys=True)
    except (ValueError, RecursionError):
        return arguments


def same_arguments(one: str, other: str) -> bool:
    return one == other or canonical_arguments(one) == canonical_arguments(other)


def _number(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number
