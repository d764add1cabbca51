"""How jsonschema-rs is set up: offline, with formats asserted and regular expressions bounded."""

import re
from collections.abc import Callable, Collection
from datetime import date
from functools import cache
from typing import Any

import jsonschema_rs

from callgate.core.schemas import patterns
from callgate.core.schemas.costs import Budget, Compiled, TooCostlyError, pattern_steps
from callgate.core.strictjson import well_formed_value

# What a compiled pattern holds: so much for each step of compiling it, and the states that matching adds.
_BYTES_PER_STEP = 140
_STATES_BYTES = 64 * 1024
_PATTERNS = jsonschema_rs.FancyRegexOptions(backtrack_limit=20_000, size_limit=32 * 2**20, dfa_size_limit=_STATES_BYTES)
_SMALL_PATTERNS = jsonschema_rs.FancyRegexOptions(size_limit=16 * 1024)
_SMALL_STEPS = 5000
_SHORT_CHARS = 60

_TIME = re.compile(
    r"([01]\d|2[0-3]):[0-5]\d(:([0-5]\d|60)([.,]\d+)?)?([Zz]|[+-]([01]\d|2[0-3])(:?[0-5]\d)?)?", re.ASCII
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d[Tt ]", re.ASCII)
_DURATION = re.compile(
    r"[-+]?P(?!\Z)(NY)?(NM)?(NW)?(ND)?(T(?!\Z)(NH)?(NM)?(NS)?)?".replace("N", r"[0-9]++([.,][0-9]++)?")
)
_UUID = re.compile(r"(urn:uuid:|(\{))?[0-9a-f]{8}(-?)([0-9a-f]{4}\3){3}[0-9a-f]{12}(?(2)\})", re.ASCII | re.IGNORECASE)
_HOSTNAME = re.compile(r"(?=.{1,254}\Z)(?:(?!-)[\w-]{1,63}(?<!-)(?:\.|\Z))+", re.ASCII)
_URL = re.compile(r"([^:/?#]+://[^/?#]*)[/?#][^\x00-\x1f\x7f]*")


def _fullmatch(pattern: re.Pattern[str]) -> Callable[[str], bool]:
    return lambda text: pattern.fullmatch(text) is not None


def _is_date_time(text: str) -> bool:
    try:
        date.fromisoformat(text[:10])
    except ValueError:
        return False
    return _DATE.match(text) is not None and _TIME.fullmatch(text, 11) is not None


@cache
def _standard(name: str) -> jsonschema_rs.Validator:
    return jsonschema_rs.Draft202012Validator({"format": name}, validate_formats=True)


def _is_email(text: str) -> bool:
    """The library's test without `Name <address>`, in which a rule and a mail server could see different addresses."""
    return not text.rstrip().endswith(">") and _standard("idn-email").is_valid(text)


def _is_hostname(text: str) -> bool:
    """The library's test, widened to `--` and `_`, which real hosts have."""
    return _HOSTNAME.fullmatch(text) is not None or _standard("idn-hostname").is_valid(text)


def _is_uri(text: str) -> bool:
    """The library's test, but a space, a `|` or a bracket may follow the host, since URL parsers encode them."""
    url = _URL.fullmatch(text)
    return bool(_standard("iri").is_valid(url[1] if url else text))


def _is_uri_reference(text: str) -> bool:
    return _is_uri(text) or _standard("iri-reference").is_valid(re.sub(r"[ |\[\]]", "%20", text))


def _is_ipv6(text: str) -> bool:
    """The library's test, but an address may name its zone, as in `fe80::1%eth0`."""
    return _standard("ipv6").is_valid(re.sub(r"%[\w.-]{1,64}\Z", "", text))


# Each takes what pydantic or zod takes, where that is more than the standard and has only one meaning.
_FORMATS: dict[str, Callable[[str], bool]] = {
    "time": _fullmatch(_TIME),
    "date-time": _is_date_time,
    "duration": _fullmatch(_DURATION),
    "uuid": _fullmatch(_UUID),
    "idn-email": _is_email,
    "idn-hostname": _is_hostname,
    "iri": _is_uri,
    "iri-reference": _is_uri_reference,
    "ipv6": _is_ipv6,
    "regex": lambda _: True,  # only the tool knows which dialect it reads
}
FORMATS = jsonschema_rs.known_formats(jsonschema_rs.Draft202012)


class Validator(Compiled):
    """The library's validator for a normalised schema. `pattern_costs` has the steps of each pattern that it compiles.

    Raises `ValueError` for a schema that it cannot use.
    """

    def __init__(self, schema: Any, text_bytes: int, pattern_costs: Collection[int]) -> None:
        self.native = jsonschema_rs.Draft202012Validator(
            schema, formats=_FORMATS, validate_formats=True, offline=True, pattern_options=_PATTERNS
        )
        self.compile_steps = 50 + text_bytes // 50 + sum(pattern_costs)
        self.size_bytes = 4096 + 4 * text_bytes + sum(_STATES_BYTES + _BYTES_PER_STEP * each for each in pattern_costs)

    def accepts(self, value: Any) -> bool:
        try:
            return self.native.is_valid(value)
        except ValueError:  # a lone surrogate
            return self.native.is_valid(well_formed_value(value))


def compiles(pattern: str, options: jsonschema_rs.FancyRegexOptions = _PATTERNS) -> bool:
    try:
        jsonschema_rs.Draft202012Validator({"pattern": pattern}, offline=True, pattern_options=options)
    except ValueError:
        return False
    return True


def pattern_cost(pattern: str) -> int:
    """The steps of compiling it. The library has a short cut for the likes of `^.{1,65535}$`, which a try shows."""
    steps = patterns.compile_steps(pattern)
    is_short = len(pattern) <= _SHORT_CHARS and "(" not in pattern
    return _SMALL_STEPS if steps > _SMALL_STEPS and is_short and compiles(pattern, _SMALL_PATTERNS) else steps


def matches(pattern: str, text: str, budget: Budget) -> bool:
    """Whether a text matches. Raises `TooCostlyError` if the engine gives up, which the library takes for no match."""
    budget.spend(pattern_steps(pattern, text))
    validator = budget.compile(pattern, lambda: Validator({"pattern": pattern}, 0, [pattern_cost(pattern)]))
    try:
        validator.native.validate(well_formed_value(text))
    except jsonschema_rs.ValidationError as error:
        if "error" in error.kind.as_dict():
            raise TooCostlyError from None
        return False
    return True
