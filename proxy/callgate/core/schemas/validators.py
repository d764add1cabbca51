"""How jsonschema-rs is set up: offline, with formats asserted and regular expressions bounded."""

import re
from collections.abc import Callable
from datetime import date
from functools import cache, lru_cache
from typing import Any

import jsonschema_rs

from callgate.core.strictjson import well_formed

_TIME = re.compile(r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d)?", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d[Tt]", re.ASCII)
_HOSTNAME = re.compile(r"(?=.{1,253}\Z)(?:(?!-)[A-Za-z0-9-]{1,63}(?<!-)(?:\.(?!\Z)|\Z))+")
_PATTERNS = jsonschema_rs.FancyRegexOptions(backtrack_limit=20_000)


def _is_time(text: str) -> bool:
    return _TIME.fullmatch(text) is not None


def _is_date_time(text: str) -> bool:
    try:
        date.fromisoformat(text[:10])
    except ValueError:
        return False
    return _DATE.match(text) is not None and _is_time(text[11:])


@cache
def _standard(name: str) -> jsonschema_rs.Validator:
    return jsonschema_rs.Draft202012Validator({"format": name}, validate_formats=True)


def _is_email(text: str) -> bool:
    """The library also takes `Name <address>`, in which a rule and a mail server could see different addresses."""
    return not text.rstrip().endswith(">") and _standard("idn-email").is_valid(text)


def _is_hostname(text: str) -> bool:
    """The library keeps `--` for encoded labels, though real hosts have it."""
    return _HOSTNAME.fullmatch(text) is not None or _standard("idn-hostname").is_valid(text)


_FORMATS: dict[str, Callable[[str], bool]] = {
    # RFC 3339 demands a zone, but tools that take local times declare these formats too.
    "time": _is_time,
    "date-time": _is_date_time,
    "idn-email": _is_email,
    "idn-hostname": _is_hostname,
}
FORMATS = jsonschema_rs.known_formats(jsonschema_rs.Draft202012)


def build(schema: Any) -> jsonschema_rs.Validator:
    """Raises `ValueError` for a schema that it cannot use."""
    return jsonschema_rs.Draft202012Validator(
        schema, formats=_FORMATS, validate_formats=True, offline=True, pattern_options=_PATTERNS
    )


def accepts(validator: jsonschema_rs.Validator, value: Any) -> bool:
    try:
        return validator.is_valid(value)
    except ValueError:
        return validator.is_valid(scrubbed(value))


def scrubbed(value: Any) -> Any:
    """A copy without lone surrogates, on which the validator raises."""
    if isinstance(value, dict):
        return {well_formed(key): scrubbed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [scrubbed(item) for item in value]
    return well_formed(value) if isinstance(value, str) else value


@lru_cache(maxsize=128)
def _for_pattern(pattern: str) -> jsonschema_rs.Validator | None:
    try:
        return build({"pattern": pattern})
    except ValueError:
        return None


def is_pattern(pattern: str) -> bool:
    return _for_pattern(pattern) is not None


def matches(pattern: str, text: str) -> bool:
    validator = _for_pattern(pattern)
    return validator is not None and accepts(validator, text)
