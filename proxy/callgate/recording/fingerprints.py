"""Tells whether a live request asks what a recorded one asked."""

import hashlib
import json
from contextlib import suppress
from urllib.parse import parse_qsl

from callgate.core import strictjson
from callgate.core.http import HttpRequest
from callgate.recording.privacy import credentials
from callgate.recording.privacy.censor import Censor


def fingerprint(request: HttpRequest) -> bytes:
    """The same for requests that differ only in headers, credentials, key order or the spelling of their JSON."""
    found: list[str] = []
    credentials.from_headers(request.headers, found)
    query = sorted(parse_qsl(credentials.from_query(request.query, found), keep_blank_values=True))
    censor = Censor((), b"")
    censor.learn(found)
    body = credentials.from_body(censor.without_secrets(request.body), [])
    with suppress(strictjson.MalformedError, RecursionError):
        value = json.loads(json.dumps(strictjson.loads_fast(body)), parse_float=_number)
        body = json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(json.dumps([request.method, request.path, query]).encode() + body).digest()


def _number(text: str) -> float | int:
    """Python writes a whole float as `1.0`, and JavaScript as `1`."""
    return int(number) if (number := float(text)).is_integer() else number
