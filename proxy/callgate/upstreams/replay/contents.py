"""What of a request decides its answer: not its headers, its credentials, or how its JSON is laid out."""

import re
from typing import Any
from urllib.parse import parse_qsl

from msgspec import Struct
from msgspec.structs import replace

from callgate.core import strictjson
from callgate.core.http import HttpRequest, header
from callgate.recording.fingerprints import fingerprint
from callgate.recording.privacy import credentials

_VERSION = re.compile(r"^(/v1)+(?=/)", re.IGNORECASE)
_BOUNDARY = re.compile(r'multipart/.*boundary="?([^";]+)', re.IGNORECASE)


class Content(Struct, frozen=True):
    route: str
    body: Any  # its JSON, or its text if it is not JSON


def _plain(request: HttpRequest) -> HttpRequest:
    """An agent's base URL may or may not end in /v1, and each upload draws a new boundary."""
    boundary = _BOUNDARY.match(header(request.headers, "content-type") or "")
    body = request.body.replace(boundary[1].encode(errors="replace"), b"boundary") if boundary else request.body
    return replace(request, path=_VERSION.sub("", request.path), body=body)


def key_of(request: HttpRequest) -> bytes:
    return fingerprint(_plain(request))


def content_of(request: HttpRequest) -> Content:
    request = _plain(request)
    pairs = sorted(parse_qsl(credentials.from_query(request.query, []), keep_blank_values=True))
    query = "&".join(f"{name}={value}" for name, value in pairs)
    route, body = f"{request.method} {request.path}{'?' * bool(query)}{query}", credentials.from_body(request.body, [])
    try:
        return Content(route, strictjson.loads_fast(body))
    except strictjson.MalformedError:
        return Content(route, body.decode(errors="replace"))
