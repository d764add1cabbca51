"""Mistakes in a registered schema. JSON Schema ignores unknown keywords, so `maximun` would allow all."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, TypeAlias

from callgate.core.schemas.normalising import KEYWORDS, SCHEMA_KEYWORDS, SCHEMA_MAP_KEYWORDS
from callgate.core.schemas.validators import FORMATS

Mistake: TypeAlias = tuple[tuple[str | int, ...], str]

_NOTES = {"title", "description", "deprecated", "readOnly", "writeOnly", "example", "discriminator", "propertyOrdering"}
_NOTES |= {"$schema", "$id", "$anchor", "$dynamicAnchor", "$comment", "contentEncoding", "contentMediaType"}
_KNOWN = sorted(KEYWORDS | _NOTES)


def schema_mistake(schema: Any) -> Mistake | None:
    return next(_mistakes(schema, ()), None)


def _mistakes(node: Any, where: tuple[str | int, ...]) -> Iterator[Mistake]:
    if isinstance(node, list):
        for index, inner in enumerate(node):
            yield from _mistakes(inner, (*where, index))
    if not isinstance(node, dict):
        return
    for keyword, value in node.items():
        place = (*where, keyword)
        if keyword not in _KNOWN and not keyword.startswith("x-"):
            close = get_close_matches(keyword, _KNOWN, n=1, cutoff=0.75)
            hint = f"did you mean `{close[0]}`?" if close else "arguments go under `properties`"
            yield place, f"unknown schema keyword `{keyword}`; {hint}"
        elif value is None and keyword not in ("const", "default"):
            yield place, f"`{keyword}` has no value; check the indentation of what follows it, or put it in quotes"
        elif keyword == "format" and isinstance(value, str) and value not in FORMATS:
            for close_name in get_close_matches(value, FORMATS, n=1, cutoff=0.8):
                yield place, f"unknown format `{value}`; did you mean `{close_name}`?"
        elif keyword in SCHEMA_KEYWORDS:
            yield from _mistakes(value, place)
        elif keyword in SCHEMA_MAP_KEYWORDS and isinstance(value, dict):
            for name, inner in value.items():
                yield from _mistakes(inner, (*place, name))
