"""Redaction marks. A recording keeps neither the hidden values nor the patterns, so a mark fits any text.

Equal values got equal marks, so what a live request has in a mark's place can be put back into the reply.
"""

import json
import re
from typing import Any

from callgate.core.http import HttpRequest
from callgate.upstreams.replay.contents import Content

_MARK = re.compile(r"(\[redacted:[0-9a-f]{16}\])")
_START = "[redacted:"


def occur_in(request: HttpRequest) -> bool:
    return _START.encode() in request.body or _START in request.path + request.query


def values_in(recorded: Content, live: Content) -> dict[str, str] | None:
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


def filled(body: bytes, values: dict[str, str]) -> bytes:
    """A value that JSON would escape stays a mark: how often to escape it depends on where it stands."""
    for mark, value in values.items():
        if value.isprintable() and not {'"', "\\"} & set(value):
            body = body.replace(mark.encode(), value.encode())
    return body
