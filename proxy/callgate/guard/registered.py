"""Finds errors in a policy's own schemas. JSON Schema ignores unknown keywords, so `maximun` would allow all."""

from collections.abc import Iterator
from typing import Any

from callgate.core import schemas, strictjson
from callgate.core.schemas.normalising import KEYWORDS, SCHEMA_KEYWORDS, SCHEMA_MAP_KEYWORDS
from callgate.core.schemas.shape import members
from callgate.core.schemas.validators import FORMATS
from callgate.core.text import did_you_mean
from callgate.core.yamlfile import Diagnostic, Location

_NOTES = {"title", "description", "deprecated", "readOnly", "writeOnly", "example", "discriminator", "propertyOrdering"}
_NOTES |= {"$schema", "$id", "$anchor", "$dynamicAnchor", "$comment", "contentEncoding", "contentMediaType"}
_KNOWN = sorted(KEYWORDS | _NOTES)
# JSON Schema also ignores a bound on a value of another type.
_BOUNDS = {
    **dict.fromkeys(
        ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), ("number", "integer")
    ),
    **dict.fromkeys(("minLength", "maxLength", "pattern"), ("string",)),
    **dict.fromkeys(("minItems", "maxItems"), ("array",)),
}
_TYPES = ("object", "array", "string", "number", "integer", "boolean")


def schema_error(schema: Any) -> Diagnostic | None:
    return next(_errors(schema, ()), None)


def locate_doubt(doubt: str, node: Any) -> Location:
    """The innermost keyword that raises this doubt on its own, so that the message can name its line."""
    for key, value in members(node):
        inner = locate_doubt(doubt, value)
        if inner or (key in KEYWORDS and schemas.compiled(strictjson.encode({key: value})).doubt == doubt):
            return key, *inner
    return ()


def _errors(node: Any, where: Location) -> Iterator[Diagnostic]:
    if isinstance(node, list):
        for index, inner in enumerate(node):
            yield from _errors(inner, (*where, index))
    if not isinstance(node, dict):
        return
    for keyword, value in node.items():
        place = (*where, keyword)
        if keyword not in _KNOWN and not keyword.startswith("x-"):
            hint = did_you_mean(keyword, _KNOWN, cutoff=0.75) or "; arguments go under `properties`"
            yield place, f"unknown schema keyword `{keyword}`{hint}"
        elif value is None and keyword not in ("const", "default"):
            yield place, f"`{keyword}` has no value; check the indentation of what follows it, or put it in quotes"
        elif reason := _why_ineffective(node, keyword, where):
            yield place, f"`{keyword}` has no effect here, since {reason}"
        elif keyword == "format" and isinstance(value, str) and value not in FORMATS:
            if hint := did_you_mean(value, FORMATS, cutoff=0.8):
                yield place, f"unknown format `{value}`{hint}"
        elif keyword in SCHEMA_KEYWORDS:
            yield from _errors(value, place)
        elif keyword in SCHEMA_MAP_KEYWORDS and isinstance(value, dict):
            if keyword == "properties" and value.get("additionalProperties") is False:
                yield (*place, "additionalProperties"), "`additionalProperties` goes beside `properties`, not under it"
            for name, inner in value.items():
                yield from _errors(inner, (*place, name))


def _why_ineffective(node: dict[str, Any], keyword: str, where: Location) -> str | None:
    value, kind = node[keyword], node.get("type", None if where else "object")
    if keyword in _BOUNDS and kind in _TYPES and kind not in _BOUNDS[keyword]:
        return f"it bounds the type `{_BOUNDS[keyword][0]}`, and this is of the type `{kind}`"
    if keyword in ("then", "else") and "if" not in node:
        return "there is no `if` beside it"
    if keyword.startswith("exclusive") and value is True and keyword.removeprefix("exclusive").lower() not in node:
        return "it names no bound; give it a number"
    return None
