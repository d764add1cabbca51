"""Reads how a request is set up, apart from its history: the system prompt, the tools and the end user."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from msgspec import Struct

from callgate.core import strictjson
from callgate.dialects.documents import Object, obj, objects, text, write
from callgate.dialects.histories import end_user_of
from callgate.dialects.layout import Layout, PartKind

_STATEFUL = ("previous_response_id", "conversation", "thread")


class RequestPart(Protocol):
    """A part of a request, as `Layout.cuts` divides it."""

    @property
    def raw(self) -> bytes: ...

    @property
    def kind(self) -> PartKind: ...


class InlinePart(Struct, frozen=True):
    """A value that was too short to be cut out of its frame."""

    raw: bytes
    kind: PartKind


class RequestSetup(Struct, frozen=True):
    """What a request's frames say. The prompt and the tools stay parts, so that known ones need not be read."""

    end_users: tuple[str, ...] = ()  # a request may name one person by a different id in each field
    system: RequestPart | None = None
    tools: RequestPart | None = None
    is_stateful: bool = False  # what it leaves out may be held by the provider


def is_value(part: RequestPart) -> bool:
    """Whether a part is the whole value of one large field."""
    return part.kind in ("system", "prompt") or (part.kind == "frame" and part.raw.startswith(b"["))


def read_setup(parts: Sequence[RequestPart]) -> RequestSetup:
    """Reads the setup from all of a request's parts but its entries. Large values are not parsed."""
    values = {f"\0{place}": part for place, part in enumerate(parts) if is_value(part)}
    outline = b"".join(b'"\\u0000%d"' % place if is_value(part) else part.raw for place, part in enumerate(parts))
    fields = obj(_parsed(outline))

    def part_of(value: object, kind: PartKind) -> RequestPart | None:
        return (values.get(text(value)) or InlinePart(write(value), kind)) if value else None

    ids = (fields.get("safety_identifier"), fields.get("user"), obj(fields.get("metadata")).get("user_id"))
    return RequestSetup(
        tuple(dict.fromkeys(filter(None, map(end_user_of, ids)))),
        part_of(fields.get("system") or fields.get("instructions"), "system"),
        part_of(fields.get("tools") or fields.get("functions"), "frame"),
        any(map(fields.get, _STATEFUL)),
    )


def may_name_end_user(body: bytes) -> bool:
    return b'"user' in body or b'"safety_identifier"' in body


def prompt_text(parts: Sequence[RequestPart], layout: Layout) -> str:
    return "\n".join(filter(None, (layout.read(part.raw, part.kind).text for part in parts)))


def tools_by_name(part: RequestPart | None) -> dict[str, Object]:
    """The definitions without what changes no tool: their order, and where the prompt cache ends."""
    found = {}
    for tool in objects(_parsed(part.raw)) if part else ():
        inner = obj(tool.get(text(tool.get("type")))) or tool
        name = text(inner.get("name") or tool.get("server_label") or tool.get("type"))
        found[name] = {key: value for key, value in inner.items() if key != "cache_control"}
    return dict(sorted(found.items()))


def tools_text(part: RequestPart | None) -> str:
    return json.dumps(tools_by_name(part), sort_keys=True, default=str)


def _parsed(data: bytes) -> object:
    with suppress(ValueError, RecursionError):
        return strictjson.loads_lenient(data)
    return None
