"""Reads what `callgate log export` wrote, of this release or an earlier one, back into exchanges.

Only what replay needs is read: the bodies, and how each attempt ended.
"""

import base64
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from callgate.core.errors import UserError
from callgate.core.exchanges import Attempt, Exchange, Failure, Injection, NewResult, PolicyStamp
from callgate.core.http import HttpRequest
from callgate.core.text import decoded, printable
from callgate.recording.loading import Recorded

_SQLITE = b"SQLite format 3"
# Between exchanges: line ends, or the brackets and commas of an array, as `jq -s` writes one.
_GAP = re.compile(r"[\s\ufeff,\[\]]*")
_ADVICE = "replay takes a database, or the JSON Lines of `callgate log export` with no --as or --format"


class _Message(Struct):
    body: str | None
    body_base64: str = ""
    query: str = ""
    headers: list[tuple[str, str]] = []


class _Attempt(Struct):
    status: int | None
    reply: str | None
    reply_base64: str = ""
    request: str | None = None
    request_base64: str = ""
    headers: list[tuple[str, str]] = []
    failure: Failure | None = None
    injected: bool = False


class _Line(Struct):
    id: str
    method: str
    path: str
    request: _Message
    attempts: list[_Attempt]
    reply: _Message
    started_at: float = 0.0
    dialect: str | None = None
    status: int = 200
    turn: int = 0
    kept: str = "full"
    error: Failure | None = None
    results: tuple[NewResult, ...] = ()
    faults: tuple[Injection, ...] = ()


def is_export(target: str) -> bool:
    """Whether this names a file that is no database."""
    try:
        with Path(target).expanduser().open("rb") as file:
            return file.read(len(_SQLITE)) != _SQLITE
    except (OSError, ValueError, RuntimeError):
        return False  # opening it as a database says what is wrong


def read_export(path: Path) -> list[Recorded]:
    """Reads an export's exchanges, oldest first. `seq` is the place in the file, which may join several exports."""
    found: dict[str, Recorded] = {}
    for place, (line, value) in enumerate(_values(path)):
        try:
            given = msgspec.convert(value, _Line, strict=False)
            found.setdefault(given.id, Recorded(_exchange(given), place, given.turn, given.kept))
        except ValueError as error:
            raise _error(path, line, f"this is not an exported exchange ({error}); {_ADVICE}") from None
    return sorted(found.values(), key=lambda recorded: recorded.exchange.started_at)


def _values(path: Path) -> Iterator[tuple[int, Any]]:
    """Each JSON object with its line. A formatter may have spread one over many."""
    text, decoder = decoded(path.read_bytes()), json.JSONDecoder()
    line, start, end = 1, 0, 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        if text[start] != "{":
            raise _error(path, line, f"this is not an exported exchange; {_ADVICE}")
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is too deep or too long").removesuffix(" at")
            raise _error(path, line, f"this exchange is not valid JSON ({cause}); export it again") from None
        yield line, value


def _error(path: Path, line: int, message: str) -> UserError:
    return UserError(printable(f"{path}:{line}: {message}"))


def _bytes(text: str | None, encoded: str) -> bytes:
    return base64.b64decode(encoded) if text is None else text.encode()


def _exchange(line: _Line) -> Exchange:
    asked = line.request
    attempts = tuple(
        Attempt(
            number,
            _bytes(one.request, one.request_base64) or None,
            one.status,
            one.headers,
            _bytes(one.reply, one.reply_base64),
            failure=one.failure,
            injected=one.injected,
        )
        for number, one in enumerate(line.attempts, 1)
    )
    return Exchange(
        line.id,
        line.started_at,
        HttpRequest(line.method, line.path, asked.query, asked.headers, _bytes(asked.body, asked.body_base64)),
        line.dialect,
        PolicyStamp("", ""),
        line.status,
        0.0,
        attempts=attempts,
        reply=_bytes(line.reply.body, line.reply.body_base64),
        failure=line.error,
        results=line.results,
        injections=line.faults,
    )
