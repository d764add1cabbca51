"""Rewrites a stored exchange as its policy's `redact` and `record` demand, by the privacy class of each field."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

from msgspec.structs import replace

from callgate.recording.privacy.bodies import censor_body
from callgate.recording.privacy.censor import Censor
from callgate.recording.records import CLASSES, Privacy, Record, StoredExchange, StoredFinding

_PAST_NAME = re.compile(r"[^\w.:/-].*", re.DOTALL)
_ARGUMENT = re.compile(r"/[A-Za-z_]\w*(?=/|\Z)")

_NOT_PLAIN = {
    kind: [(name, privacy) for name, privacy in classes.items() if privacy is not Privacy.PLAIN]
    for kind, classes in CLASSES.items()
}

_Rules: TypeAlias = dict[Privacy, Callable[[Any], Any]]


@lru_cache(maxsize=1024)
def is_harmless_name(name: str, patterns: tuple[str, ...]) -> bool:
    """Whether `redact` would leave a name as it is, so that the log and the metrics may show it."""
    return Censor(patterns, b"").text(name) == name


def tool_name_only(text: str) -> str:
    """A tool's name without the arguments that a confused model wrote into it."""
    return _PAST_NAME.sub("…", text)


def censored(exchange: StoredExchange, censor: Censor, *, metadata_only: bool = False) -> StoredExchange:
    bodies: list[tuple[bytes, bytes]] = []

    def body_once(body: bytes) -> bytes:
        """The client's reply is usually the last attempt's."""
        if not (bodies and bodies[-1][0] == body):
            bodies.append((body, censor_body(body, censor)))
        return bodies[-1][1]

    rules: _Rules = {
        Privacy.LABEL: censor.text,
        Privacy.HEADERS: lambda headers: [(name, censor.text(value)) for name, value in headers],
        Privacy.TOOL: censor.text,
        Privacy.ARGUMENT_PATH: censor.text,
        Privacy.CONTENT: censor.text,
        Privacy.JSON_CONTENT: censor.text,
        Privacy.QUOTATION: censor.quotation,
        Privacy.BODY: body_once,
        Privacy.REQUEST_BODY: lambda _: b"",
    }
    if metadata_only:
        rules |= {
            Privacy.TOOL: lambda name: censor.text(tool_name_only(name)),
            Privacy.CONTENT: lambda _: "",
            Privacy.JSON_CONTENT: lambda _: "{}",
            Privacy.QUOTATION: lambda _: "",
            Privacy.BODY: lambda _: b"",
        }

    def rewritten(value: Any) -> Any:
        if not isinstance(value, Record):
            return tuple(map(rewritten, value))
        if metadata_only and isinstance(value, StoredFinding):
            value = replace(value, path=_declared_argument(value))
        changes = {
            name: rules[privacy](held) if privacy else rewritten(held)
            for name, privacy in _NOT_PLAIN[type(value)]
            if (held := getattr(value, name))
        }
        return replace(value, **changes)

    result: StoredExchange = rewritten(exchange)
    return result


def _declared_argument(finding: StoredFinding) -> str:
    """A key that the model made up is content, and so may be any key inside an argument."""
    found = _ARGUMENT.match(finding.path)
    is_invented = finding.code == "undeclared_argument" and finding.path.count("/") == 1
    return found[0] if found and not is_invented else ""
