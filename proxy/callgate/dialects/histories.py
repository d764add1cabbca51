"""Reading the parts of a request that the dialects share, and editing one when a re-ask or a fault must."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from msgspec import Raw

from callgate.core import strictjson
from callgate.core.calls import Tool
from callgate.core.history import EntryReader, Message, Role
from callgate.dialects.documents import Object, content_text, obj, objects, text, write

_DESCRIPTION_CHARS = 500  # its start says what a tool is for
ABSENT = Raw(b"null")
# Agents resend one tool list every turn. A coding agent's is about 100 KB.
_CACHED_TOOL_LISTS = 64
_CACHED_TOOL_LIST_BYTES = 256 * 1024
_ATTACHMENTS = {
    **dict.fromkeys(("image", "image_url", "input_image", "computer_screenshot"), "image"),
    **dict.fromkeys(("audio", "input_audio"), "audio"),
    **dict.fromkeys(("file", "input_file", "document", "container_upload"), "file"),
}
_WORDED_FIELDS = {
    *("text", "title", "url", "snippet", "filename", "stdout", "stderr", "logs", "error", "error_code", "message"),
    *("content", "source", "sources", "action", "output", "outputs", "results"),
}


def decode(raw: bytes | Raw) -> Any:
    try:
        return strictjson.loads_fast(raw)
    except strictjson.MalformedError:
        return None


def entry_reader(read: Callable[[Object], Message]) -> EntryReader:
    return EntryReader(lambda entry: read(obj(decode(entry))))


def message_of(role: Role, content: object, *, attached: Iterable[str] = ()) -> Message:
    """A message whose `content` is a string or a list of parts. `attached` has the words of its documents."""
    if not isinstance(content, list):
        return Message(role, content_text(content))
    parts = tuple(filter(None, (part if isinstance(part, str) else text(obj(part).get("text")) for part in content)))
    said = "\n".join(filter(None, (*parts, *attached)))
    return Message(role, said, parts=None if parts == (said,) else parts, attachments=attachments_of(content))


def attachments_of(content: object) -> tuple[str, ...]:
    if isinstance(content, str):
        return ()
    parts = objects(content) or [obj(content)]
    return tuple(filter(None, (_ATTACHMENTS.get(text(part.get("type"))) for part in parts)))


def hosted_words(value: object) -> str:
    """The words in what a hosted tool returned, without its ids, its encrypted state and its pictures."""
    if not isinstance(value, dict | list):
        return text(value)
    if isinstance(value, dict):
        is_text = value.get("type") == "text"
        value = [item for key, item in value.items() if key in _WORDED_FIELDS or (is_text and key == "data")]
    return "\n".join(filter(None, map(hosted_words, value)))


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
        tools: dict[str, Tool] = {}
        for tool in (tool for entry in objects(definitions) for tool in self._read(entry) if tool.name):
            # A provider's tool never hides the client's own of the same name, which has the schema.
            if tool.kind in ("function", "custom") or tool.full_name not in tools:
                tools[tool.full_name] = tool
        return tools

    def _from_bytes(self, data: bytes) -> Mapping[str, Tool]:
        return self.among(decode(data))


def entries_with(words: Iterable[str], entries: Iterable[Raw], body: bytes) -> list[Object]:
    """Those entries of a history that hold one of these words, decoded. Most requests have none."""
    present = [encoded for word in words if (encoded := word.encode()) in body]
    texts = map(bytes, entries) if present else ()
    return [obj(decode(entry)) for entry in texts if any(word in entry for word in present)]


def is_json_format(given: object) -> bool:
    """Whether a request's output format is one in which the reply's text must be JSON."""
    return obj(given).get("type") in ("json_object", "json_schema")


def end_user_of(*ids: object) -> str:
    """The first of a request's fields for the end user that has a value. Some servers take a number."""
    for each in ids:
        if type(each) in (str, int) and each != "":
            return str(each)
    return ""


def function_tool(definition: Object, schema: object, namespace: str = "") -> Tool:
    hints = tuple((key, value) for key, value in obj(definition.get("annotations")).items() if type(value) is bool)
    name, description = text(definition.get("name")), text(definition.get("description"))
    return Tool(name, schema_bytes(schema), namespace, description=description[:_DESCRIPTION_CHARS], hints=hints)


def schema_bytes(schema: object) -> bytes | None:
    return None if schema is None else write(schema)


def editable(body: bytes, history_key: str) -> tuple[Object, list[Any]]:
    """A request as a document, and its history as a list inside it."""
    request: Object = strictjson.loads_lenient(body)
    history = request.get(history_key) or []
    request[history_key] = [{"role": "user", "content": history}] if isinstance(history, str) else history
    return request, request[history_key]
