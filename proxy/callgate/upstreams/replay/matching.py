"""How a live request is matched with a recorded one: by its route and body, not its headers, keys or JSON layout.

A recording keeps neither redacted values nor their patterns, so a redaction mark fits any text. Equal values got equal
marks, so what a live request has in a mark's place can be put back into the reply.
"""

import json
import re
from contextlib import suppress
from hashlib import sha256
from typing import Any
from urllib.parse import parse_qsl

from msgspec import Struct
from msgspec.structs import replace

from callgate.core import strictjson
from callgate.core.calls import canonical_arguments
from callgate.core.http import HttpRequest, header
from callgate.recording.privacy import credentials
from callgate.recording.privacy.censor import Censor

_VERSION = re.compile(r"^(/v1)+(?=/)", re.IGNORECASE)
_BOUNDARY = re.compile(r'multipart/.*boundary="?([^";]+)', re.IGNORECASE)
_MARK = re.compile(r"(\[redacted:[0-9a-f]{16}\])")
_START = "[redacted:"


class RequestContent(Struct, frozen=True):
    """The parts of a request that decide its answer."""

    route: str
    body: Any  # its JSON, or its text if it is not JSON


def _plain(request: HttpRequest) -> HttpRequest:
    """The request without what varies by chance: a leading /v1, and an upload's boundary."""
    boundary = _BOUNDARY.match(header(request.headers, "content-type") or "")
    body = request.body.replace(boundary[1].encode(errors="replace"), b"boundary") if boundary else request.body
    return replace(request, path=_VERSION.sub("", request.path), body=body)


def key_of(request: HttpRequest) -> bytes:
    """A digest that requests share if they differ only in headers, credentials, key order or how JSON is spelt."""
    request = _plain(request)
    found: list[str] = []
    credentials.from_headers(request.headers, found)
    query = sorted(parse_qsl(credentials.from_query(request.query, found), keep_blank_values=True))
    body = credentials.from_body(Censor((), b"", found).without_secrets(request.body), [])
    with suppress(strictjson.MalformedError, RecursionError):
        body = canonical_arguments(json.dumps(strictjson.loads_fast(body))).encode()
    return sha256(json.dumps([request.method, request.path, query]).encode() + body).digest()


def content_of(request: HttpRequest) -> RequestContent:
    request = _plain(request)
    pairs = sorted(parse_qsl(credentials.from_query(request.query, []), keep_blank_values=True))
    query = "&".join(f"{name}={value}" for name, value in pairs)
    route, body = f"{request.method} {request.path}{'?' * bool(query)}{query}", credentials.from_body(request.body, [])
    try:
        return RequestContent(route, strictjson.loads_fast(body))
    except strictjson.MalformedError:
        return RequestContent(route, body.decode(errors="replace"))


def has_marks(request: HttpRequest) -> bool:
    return _START.encode() in request.body or _START in request.path + request.query


def values_in(recorded: RequestContent, live: RequestContent) -> dict[str, str] | None:
    """What the live request has in each mark's place, or None if the two differ in more than that."""
    values: dict[str, str] = {}
    return values if fits([recorded.route, recorded.body], [live.route, live.body], values) else None


def fits(recorded: Any, live: Any, values: dict[str, str]) -> bool:
    if isinstance(recorded, dict) and isinstance(live, dict):
        return recorded.keys() == live.keys() and all(fits(recorded[key], live[key], values) for key in recorded)
    if isinstance(recorded, list) and isinstance(live, list):
        return len(recorded) == len(live) and all(fits(*pair, values) for pair in zip(recorded, live, strict=True))
    if isinstance(recorded, str) and _START in recorded and isinstance(live, str | int | float):
        return recorded == live or _text_fits(recorded, str(live), values) or _json_fits(recorded, live, values)
    return bool(recorded == live) and isinstance(recorded, bool) == isinstance(live, bool)


def _text_fits(recorded: str, live: str, values: dict[str, str]) -> bool:
    first, *rest = _MARK.split(recorded)
    if not live.startswith(first):
        return False
    at, found = len(first), dict(values)
    for place in range(0, len(rest), 2):
        mark, after = rest[place : place + 2]
        if mark in found:
            end = at + len(found[mark])
        else:
            end = len(live) - len(after) if place + 2 == len(rest) else live.find(after, at + 1)
        if end <= at or not live.startswith(found.setdefault(mark, live[at:end]) + after, at):
            return False
        at = end + len(after)
    if at == len(live):
        values.update(found)
    return at == len(live)


def _json_fits(recorded: str, live: Any, values: dict[str, str]) -> bool:
    """Arguments and results are JSON in a string, in which redaction quotes numbers and rewrites escapes."""
    try:
        return fits(json.loads(recorded), json.loads(live), values)
    except (ValueError, TypeError, RecursionError):
        return False


def with_values(body: bytes, values: dict[str, str]) -> bytes:
    """A reply with values in place of marks. One that JSON would escape stays a mark, as its nesting is unknown."""
    for mark, value in values.items():
        if value.isprintable() and not {'"', "\\"} & set(value):
            body = body.replace(mark.encode(), value.encode())
    return body
