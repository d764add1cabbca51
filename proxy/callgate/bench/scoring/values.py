"""Compares arguments with what a case expects: JSON values, any of which may be a matcher such as `{$one_of: […]}`."""

from collections.abc import Mapping, Sequence
from typing import Any

from callgate.bench.languages import folded
from callgate.bench.scoring import phrases
from callgate.bench.tools.definition import MockTool, Spelling
from callgate.core.strictjson import quote

MATCHERS = ("$text", "$one_of", "$between", "$optional")


def matcher(expected: Any) -> tuple[str, Any]:
    """A matcher's name and operand. A plain value has no name."""
    if isinstance(expected, dict) and len(expected) == 1 and (name := next(iter(expected))) in MATCHERS:
        return name, expected[name]
    return "", expected


def example(expected: Any) -> Any:
    """One value that fits."""
    match matcher(expected):
        case "$text", phrase:
            return phrases.example(phrase)
        case "$one_of" | "$between", [first, *_]:
            return example(first)
        case "$optional", inner:
            return example(inner)
        case _, dict():
            return {key: example(item) for key, item in expected.items()}
        case _, list():
            return [example(item) for item in expected]
    return expected


def difference(expected: Mapping[str, Any], arguments: Mapping[str, Any], tool: MockTool) -> str | None:
    """The first thing wrong with arguments that already fit the tool's schema."""
    judged = {name: value for name, value in arguments.items() if name in expected or name not in tool.free}
    return _object_difference(expected, judged, tool.schema, tool.spellings)


def fits(expected: Any, value: Any, schema: Any = None, spelling: Spelling | None = None) -> bool:
    schema = schema if isinstance(schema, Mapping) else {}
    match matcher(expected):
        case "$text", phrase:
            return isinstance(value, str) and bool(value.strip()) and not phrases.lacking(phrase, value)
        case "$one_of", options:
            return any(fits(option, value, schema, spelling) for option in options)
        case "$between", [low, high]:
            return _is_number(value) and bool(low <= value <= high)
        case "$optional", inner:
            return fits(inner, value, schema, spelling)
    if spelling and type(expected) is type(value):
        return spelling(example(expected)) == spelling(value)
    if isinstance(expected, dict):
        return isinstance(value, dict) and not _object_difference(expected, value, schema, {})
    if isinstance(expected, list):
        return isinstance(value, list) and _list_fits(expected, value, schema)
    if isinstance(expected, str):
        return isinstance(value, str) and folded(expected) == folded(value)
    return _is_number(expected) == _is_number(value) and bool(expected == value)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _object_difference(
    expected: Mapping[str, Any], value: Mapping[str, Any], schema: Mapping[str, Any], spellings: Mapping[str, Spelling]
) -> str | None:
    for name in {**expected, **value}:
        inner = (schema.get("properties") or {}).get(name)
        defaults = [inner["default"]] if isinstance(inner, Mapping) and "default" in inner else []
        if name not in expected:
            if value[name] not in (None, "", []) and not any(fits(default, value[name]) for default in defaults):
                return f"/{name} is {quote(value[name])}, which was not asked for"
        elif name not in value:
            if matcher(expected[name])[0] != "$optional" and not any(fits(expected[name], each) for each in defaults):
                return f"/{name} is missing; expected {_described(expected[name])}"
        elif not fits(expected[name], value[name], inner, spellings.get(name)):
            return f"/{name} is {quote(value[name])}; expected {_described(expected[name])}"
    return None


def _list_fits(expected: Sequence[Any], values: Sequence[Any], schema: Mapping[str, Any]) -> bool:
    if len(expected) != len(values):
        return False
    if not schema.get("uniqueItems"):
        return all(fits(one, other, schema.get("items")) for one, other in zip(expected, values, strict=True))
    options = [[at for at, value in enumerate(values) if fits(one, value, schema.get("items"))] for one in expected]
    return len(paired(options)) == len(expected)


def paired(options: Sequence[Sequence[int]]) -> dict[int, int]:
    """Gives as many rows as possible one of their options each, no option twice. Earlier options are preferred."""
    holders: dict[int, int] = {}

    def place(row: int, tried: set[int]) -> bool:
        for option in sorted(options[row], key=lambda option: option in holders):
            if option not in tried:
                tried.add(option)
                if option not in holders or place(holders[option], tried):
                    holders[option] = row
                    return True
        return False

    for row in range(len(options)):
        place(row, set())
    return {row: option for option, row in holders.items()}


def _described(expected: Any) -> str:
    match matcher(expected):
        case "$text", phrase:
            return " and ".join(f"text with {quote(key)}" for key in phrases.keys(phrase)) or "some text"
        case "$one_of", options:
            return " or ".join(map(_described, options))
        case "$between", [low, high]:
            return f"{low} to {high}"
    return quote(example(expected))
