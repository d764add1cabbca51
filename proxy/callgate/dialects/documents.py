"""Reading and writing the JSON of replies. What does not have the expected shape is unreadable, never guessed at."""

import json
import re
import secrets
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import msgspec
from msgspec import Struct, structs

from callgate.core import strictjson
from callgate.core.calls import Call, Tool
from callgate.core.errors import ErrorResponse, ExchangeError, unreadable
from callgate.core.replies import Reply

Object: TypeAlias = dict[str, Any]
_ILLEGAL_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")


class Document(Struct, frozen=True):
    """A reply's JSON in its plain form, however it arrived. It is what `Reply.native` holds."""

    body: Object
    origin: object = None  # marks the stream that it was assembled from
    closing: tuple[Object, ...] = ()  # that stream's last events, where the plain form has no place for them


def document_of(reply: Reply) -> Document:
    assert isinstance(reply.native, Document), "the reply was neither read nor composed by a dialect"
    return reply.native


class Verbatim:
    """Arguments that a dialect carries as an object, kept as their text so that no digit changes."""

    def __init__(self, text: str) -> None:
        self.text = text

    def value(self) -> Any:
        try:
            return strictjson.loads(self.text)
        except strictjson.MalformedError:
            return self.text


def _embed(verbatim: Verbatim) -> Any:
    return verbatim.text if isinstance(verbatim.value(), str) else msgspec.Raw(verbatim.text.strip().encode())


_ENCODER = msgspec.json.Encoder(enc_hook=_embed)


def write(value: object) -> bytes:
    try:
        return _ENCODER.encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, separators=(",", ":"), default=Verbatim.value).encode()


def read(data: bytes) -> Object:
    try:
        value = strictjson.loads_lenient(data)
    except strictjson.MalformedError as error:
        raise unreadable(str(error)) from None
    if isinstance(value, list) and value and (reported := obj(value[0]).get("error")):  # Gemini's form
        raise unreadable(f"it reports an error: {error_text(reported)}")
    return as_object(value, "it")


def as_object(value: object, what: str) -> Object:
    if type(value) is dict:
        return value
    if isinstance(value, strictjson.Ambiguous):
        # Parsers differ on which value of a repeated key counts.
        for key, given in value.pairs:
            if given != value[key]:
                raise unreadable(f"{what} gives the key {strictjson.quote(key)} twice")
        return value
    raise unreadable(f"{what} is not a JSON object")


def as_objects(value: object, what: str) -> list[Object]:
    if not value:
        return []
    if not isinstance(value, list):
        raise unreadable(f"{what} is not a list")
    for item in value:
        if type(item) is not dict:
            as_object(item, f"an entry of {what}")
    return value.copy()


# For the parts that cannot carry a call, a wrong shape reads as nothing.


def obj(value: object) -> Object:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[Object]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def count(value: object) -> int:
    return value if type(value) is int and 0 <= value < 2**40 else 0


def content_text(content: object) -> str:
    """The text of a `content` that is a string or a list of parts."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        texts = (part if isinstance(part, str) else text(obj(part).get("text")) for part in content)
        return "\n".join(filter(None, texts))
    return strictjson.dumps(content) if isinstance(content, dict) else ""


def join(pieces: Iterable[str]) -> str:
    """Deltas as one text. A surrogate pair may have been split over two of them."""
    whole = "".join(pieces)
    return whole if whole.isascii() else whole.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def arguments_text(value: object) -> str:
    """Arguments as JSON text, whether they came as text, as an object, empty or null."""
    if isinstance(value, Verbatim):
        value = value.text
    if not isinstance(value, str):
        return "{}" if value is None else strictjson.dumps(value)
    return "{}" if value.strip(" \t\r\n") in ("", "null") else value


def replayable(calls: Iterable[Call], offered: Mapping[str, Tool]) -> list[Call]:
    """Calls for a turn that goes back upstream, where arguments must be an object and a made-up name must be legal."""
    known = {name for tool in offered.values() for name in (tool.name, tool.namespace)}

    def legal(name: str) -> str:
        return name if name in known else _ILLEGAL_IN_A_NAME.sub("_", name)[:64]

    return [
        structs.replace(
            call,
            name=legal(call.name) or "unnamed",
            namespace=legal(call.namespace),
            arguments=call.arguments if isinstance(Verbatim(call.arguments).value(), dict) else "{}",
        )
        for call in calls
    ]


def new_id(prefix: str = "", length: int = 9) -> str:
    """Nine letters and digits is the only form of call id that Mistral accepts."""
    return prefix + "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(length))


def give_ids(holders: Sequence[Object], key: str) -> bool:
    """Gives each call an id of its own, and says whether any lacked one."""
    seen: set[str] = set()
    changed = False
    for holder in holders:
        if not text(holder.get(key)) or holder[key] in seen:
            holder[key], changed = new_id(), True
        seen.add(holder[key])
    return changed


def without(value: Object, *keys: str) -> Object:
    rest = value.copy()
    for key in keys:
        rest.pop(key, None)
    return rest


def nested(value: object) -> Iterator[Object]:
    """Every object in a value, at any depth."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending.extend(item.values())
        elif isinstance(item, list):
            pending.extend(item)


def read_error(data: bytes) -> Object:
    """The data of an event that is named `error`, which may be bare words or nothing."""
    try:
        return read(data)
    except ExchangeError:
        return {"error": {"message": error_text(data.decode(errors="replace") or "the stream reported an error")}}


def error_text(error: object) -> str:
    return strictjson.cut(text(obj(error).get("message")) or text(error) or strictjson.dumps(error), 1000)


def error_as_object(error: object) -> Object:
    """An upstream's error for an event. Some are bare words, which not every client takes for an error."""
    return obj(error) or {"message": error_text(error)}


def error_object(error: ErrorResponse, exchange_id: str) -> Object:
    fields: Object = {"type": error.type, "code": error.code, "message": error.message}
    if exchange_id:
        fields["exchange_id"] = exchange_id
    if error.findings:
        fields["findings"] = [
            {"tool": tool, "code": finding.code, "path": finding.path, "message": finding.message}
            for tool, finding in error.findings
        ]
    return fields


class ReplySummary(Struct, frozen=True):
    """What a reader of the recording needs from a reply, and the guard does not."""

    entries: Sequence[Object]  # the reply as a client puts it into its history
    stop_reason: str  # in the provider's words
    refusal: str = ""  # the model's words, where the dialect keeps them apart from its text


def runnable(calls: Iterable[Call]) -> list[Call]:
    """The calls that are the client's to run."""
    return [call for call in calls if call.kind != "hosted"]
