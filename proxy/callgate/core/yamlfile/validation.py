"""Validates a file's data against a JSON Schema, and says what is wrong in plain words, with the likely fix."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError

from callgate.core.strictjson import cut, quote
from callgate.core.text import BOUNDS, did_you_mean

_MAX_ERRORS = 50
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+|([,_ ][0-9,_ .]+))?")
_UNQUOTE = "; remove the quotes"
_TYPES = {
    "object": "a mapping (`key: value`)",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "`true` or `false`",
    "null": "null",
}
_BOOLEANS = dict.fromkeys(("yes", "y", "on", "true"), "true") | dict.fromkeys(("no", "n", "off", "false"), "false")


def first_error(data: Any, schema: Mapping[str, Any]) -> tuple[tuple[str | int, ...], str] | None:
    """The place and the words of the error most worth fixing first."""
    errors = [_specific(error) for error in islice(Draft202012Validator(schema).iter_errors(data), _MAX_ERRORS)]
    if not errors:
        return None
    # A file from a newer release explains its unknown keys, and a misspelt key explains a missing one.
    error = min(errors, key=lambda error: (list(error.absolute_path) != ["version"], not _unknown_keys(error)))
    where = list(error.absolute_path)
    if unknown := _unknown_keys(error):
        return (*where, unknown[0]), _unknown_key(unknown[0], error, schema)
    return tuple(where), f"{_subject(where)} {_predicate(error)}"


def _is_mismatch(error: ValidationError) -> bool:
    return error.validator == "type" and not error.relative_path


def _specific(error: ValidationError) -> ValidationError:
    """Of alternatives, the one that the value's type shows to be meant."""
    wrong_type = {inner.relative_schema_path[0] for inner in error.context if _is_mismatch(inner)}
    meant = [inner for inner in error.context if inner.relative_schema_path[0] not in wrong_type]
    if not meant:
        return error
    return _specific(max(meant, key=lambda inner: (len(inner.absolute_path), bool(_unknown_keys(inner)))))


def _unknown_keys(error: Any) -> list[str]:
    if error.validator != "additionalProperties":
        return []
    return [key for key in error.instance if key not in error.schema.get("properties", {})]


def _unknown_key(key: str, error: Any, root: Mapping[str, Any]) -> str:
    known = list(error.schema.get("properties", {}))
    if ":" in key:
        hint = "; put a space after the colon"
    elif error.instance[key] is None and " " in key:
        hint = "; inside `{…}`, put text that holds a comma in quotes"
    elif key in _all_keys(root):
        hint = f" here; check its indentation (keys here: {', '.join(known)})"
    else:
        hint = did_you_mean(key, known) or f"; known keys: {', '.join(known)}"
    return f"unknown key `{cut(key)}`{hint}"


def _all_keys(schema: Any) -> Iterator[str]:
    if isinstance(schema, Mapping):
        yield from schema.get("properties", ())
    if isinstance(schema, Mapping | list):
        for inner in schema.values() if isinstance(schema, Mapping) else schema:
            yield from _all_keys(inner)


def _subject(where: list[str | int]) -> str:
    if not where:
        return "the file"
    if isinstance(where[-1], int):
        return f"item {where[-1] + 1} of {_subject(where[:-1])}"
    return f"`{cut(where[-1])}`"


def _predicate(error: Any) -> str:
    keyword, wanted, value = error.validator, error.validator_value, error.instance
    if keyword == "type":
        return _wrong_type(value, [wanted])
    if error.context:
        return _wrong_type(value, [inner.validator_value for inner in error.context if _is_mismatch(inner)])
    if keyword in ("enum", "const"):
        words = [item if isinstance(item, str) else quote(item) for item in (wanted if keyword == "enum" else [wanted])]
        hint = _UNQUOTE if value in words else did_you_mean(value, words) if isinstance(value, str) else ""
        return f"is {quote(value)}; allowed: {', '.join(words)}{hint}"
    if keyword == "required":
        return f"needs the key `{next(key for key in wanted if key not in value)}`"
    if keyword in BOUNDS:
        return f"is {quote(value)}, but {BOUNDS[keyword].format(wanted)}"
    return f"is not valid: {cut(error.message)}"


def _wrong_type(value: Any, wanted: list[str | list[str]]) -> str:
    types = [name for names in wanted for name in ([names] if isinstance(names, str) else names)]
    must = f"must be {' or '.join(dict.fromkeys(_TYPES[name] for name in types))}"
    if value is None:
        return f"has no value, but {must}; check the indentation of what follows it"
    hint = ""
    if "boolean" in types and str(value).lower() in _BOOLEANS:
        hint = f"; write `{_BOOLEANS[str(value).lower()]}`"
    elif {"integer", "number"} & set(types) and isinstance(value, str) and (number := _NUMBER.fullmatch(value)):
        hint = "; write it like 1000 or 0.5" if number[1] else _UNQUOTE
    elif "array" in types and not isinstance(value, dict):
        hint = f"; write `[{quote(value)}]`"
    elif "array" in types:
        hint = "; start each item with `- `"
    elif "string" in types and not isinstance(value, list):
        hint = "; put it in quotes"
    return f"is {cut(quote(value), 60)}, but {must}{hint}"
