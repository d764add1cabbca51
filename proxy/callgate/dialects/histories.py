"""Reading a request without decoding its history, and editing one when a re-ask or a fault must."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Generic, TypeVar, overload

import msgspec
from msgspec import Raw

from callgate.core import strictjson
from callgate.core.calls import Tool
from callgate.core.errors import client_error
from callgate.core.requests import Message
from callgate.dialects.documents import Object, obj, objects, write

ABSENT = Raw(b"null")
# Agents resend one tool list every turn. A coding agent's is about 100 KB.
_CACHED_TOOL_LISTS = 64
_CACHED_TOOL_LIST_BYTES = 256 * 1024

_Envelope = TypeVar("_Envelope")


class EnvelopeReader(Generic[_Envelope]):
    """Decodes the few top-level fields that matter and skips over the rest."""

    def __init__(self, shape: type[_Envelope]) -> None:
        self._decode = msgspec.json.Decoder(shape).decode

    def __call__(self, body: bytes) -> _Envelope:
        try:
            try:
                return self._decode(body)
            except msgspec.ValidationError:
                raise
            except ValueError:  # a BOM, NaN or a lone surrogate, all of which providers accept
                return self._decode(msgspec.json.encode(_well_formed(strictjson.loads_lenient(body))))
        except RecursionError:
            raise client_error("invalid_request", "the request body is nested too deeply") from None
        except ValueError as error:
            raise client_error("invalid_request", f"the request body cannot be read: {error}") from None


def _well_formed(value: Any) -> Any:
    if isinstance(value, dict):
        return {strictjson.well_formed(key): _well_formed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_well_formed(item) for item in value]
    return strictjson.well_formed(value) if isinstance(value, str) else value


def decode(raw: bytes | Raw) -> Any:
    try:
        return strictjson.loads_fast(raw)
    except strictjson.MalformedError:
        return None


class History(Sequence[Message]):
    """Messages that are decoded when first touched."""

    def __init__(self, entries: Sequence[Raw], read: Callable[[Object], Message]) -> None:
        self._entries = entries
        self._read = read
        self._messages: list[Message | None] = [None] * len(entries)

    def __len__(self) -> int:
        return len(self._entries)

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Message]: ...
    def __getitem__(self, index: int | slice) -> Message | Sequence[Message]:
        if isinstance(index, slice):
            return [self[place] for place in range(*index.indices(len(self)))]
        message = self._messages[index]
        if message is None:
            message = self._messages[index] = self._read(obj(decode(self._entries[index])))
        return message


def system_entry(content: Raw) -> list[Raw]:
    """A system prompt that has a field of its own, as the first entry of the history."""
    return [] if content == ABSENT else [Raw(b'{"role":"system","content":%b}' % content)]


class ToolReader:
    """Reads a list of tool definitions, once for as long as an agent keeps sending it."""

    def __init__(self, read: Callable[[Object], Iterable[Tool]]) -> None:
        self._read = read
        self._cached = lru_cache(_CACHED_TOOL_LISTS)(self._from_bytes)

    def __call__(self, raw: Raw) -> Mapping[str, Tool]:
        return (self._cached if len(raw) <= _CACHED_TOOL_LIST_BYTES else self._from_bytes)(bytes(raw))

    def among(self, definitions: object) -> dict[str, Tool]:
        return {tool.full_name: tool for entry in objects(definitions) for tool in self._read(entry) if tool.name}

    def _from_bytes(self, data: bytes) -> Mapping[str, Tool]:
        return self.among(decode(data))


def schema_bytes(schema: object) -> bytes | None:
    return None if schema is None else write(schema)


def editable(body: bytes, history_key: str) -> tuple[Object, list[Any]]:
    """A request as a document, and its history as a list inside it."""
    request: Object = strictjson.loads_lenient(body)
    history = request.get(history_key) or []
    request[history_key] = [{"role": "user", "content": history}] if isinstance(history, str) else history
    return request, request[history_key]
