"""The validator's errors as findings that name the argument, its value and what is allowed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from callgate.core.schemas.nonstandard import DECLARED_FORMATS
from callgate.core.schemas.patterns import as_written
from callgate.core.strictjson import cut, quote, well_formed
from callgate.core.text import BOUNDS
from callgate.core.verdicts import Code, Finding

Path: TypeAlias = Sequence[str | int]

MAX_FINDINGS = 20
_MAX_LIST_CHARS = 400

_TYPES = {"integer": "an integer", "object": "an object", "array": "an array", "null": "null"}
_FORMAT_HINTS = {"date": " (YYYY-MM-DD)", "date-time": " (YYYY-MM-DDThh:mm:ss)", "time": " (hh:mm:ss)"}
_DEMANDS = {
    **BOUNDS,
    "contains": "lacks an item that the schema demands",
    "oneOf": "must fit exactly one of the schema's alternatives",
    "propertyNames": "has a key that the schema does not allow",
    "falseSchema": "the schema allows no value here",
    "not": "the schema rules that out",
}


def pointer(path: Path) -> str:
    return well_formed(cut("".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)))


def listed(options: Sequence[Any]) -> str:
    shown: list[str] = []
    for option in options:
        if sum(map(len, shown)) + 2 * len(shown) > _MAX_LIST_CHARS:
            return f"{', '.join(shown)} and {len(options) - len(shown)} more"
        shown.append(quote(option))
    return ", ".join(shown)


def undeclared(path: Path, value: Any, declared: Sequence[str] = ()) -> Finding:
    known = f"; declared: {listed(declared)}" if declared else ""
    where = pointer(path)
    return Finding("undeclared_argument", where, f"{where} is not a declared argument{known}", value=quote(value))


def explain(errors: Iterable[Any]) -> Iterator[Finding]:
    for error in errors:
        name, path, facts = error.kind.name, error.instance_path, error.kind.as_dict()
        if name in ("anyOf", "oneOf") and facts.get("context") and all(facts["context"]):
            yield from _alternatives(error, facts["context"])
        elif name in ("additionalProperties", "unevaluatedProperties"):
            yield from (undeclared([*path, key], error.instance.get(key)) for key in facts["unexpected"])
        elif name == "required":
            where = pointer([*path, facts["property"]])
            yield Finding("missing_argument", where, f"{where} is required but missing")
        elif name == "pattern" and "error" in facts:
            yield Finding("cannot_check", pointer(path), f"the pattern for {pointer(path)} takes too long to match")
        else:
            yield _about(error, *_demand(name, facts))


def _demand(name: str, facts: dict[str, Any]) -> tuple[Code, str]:
    if name == "type":
        return "wrong_type", _expected(facts["types"])
    if name in ("enum", "const"):
        return "invalid_enum", f"allowed: {listed(_options(facts)) or 'no value at all'}"
    if name == "format":
        declared = DECLARED_FORMATS.get(facts["format"], facts["format"])
        return "invalid_format", f"expected a valid {declared}{_FORMAT_HINTS.get(declared, '')}"
    limit = cut(as_written(str(next(iter(facts.values()), ""))))
    return "constraint_violated", _DEMANDS.get(name, f"breaks the schema's `{name}`").format(limit)


def _about(error: Any, code: Code, demand: str) -> Finding:
    where, value = pointer(error.instance_path), quote(error.instance)
    return Finding(code, where, f"{where or 'the arguments object'} is {value}; {demand}", value=value)


def _options(facts: dict[str, Any]) -> list[Any]:
    return list(facts["options"]) if "options" in facts else [facts["expected_value"]]


def _expected(types: Iterable[str]) -> str:
    names = sorted(dict.fromkeys(types), key=lambda name: name == "null")
    return f"expected {' or '.join(_TYPES.get(name, f'a {name}') for name in names)}"


def _alternatives(error: Any, branches: list[list[Any]]) -> Iterator[Finding]:
    """Reports the alternative that the model was nearest to, or what they all have to say of one place."""
    depth = len(error.instance_path)

    def mismatches(branch: list[Any]) -> list[Any]:
        return [inner for inner in branch if inner.kind.name == "type" and len(inner.instance_path) == depth]

    def choices(branch: list[Any]) -> list[Any]:
        near = (inner for inner in branch if len(inner.instance_path) <= depth + 1)
        return [inner for inner in near if inner.kind.name in ("enum", "const")]

    meant = [branch for branch in branches if not mismatches(branch)]
    if not meant:
        types = [name for branch in branches for name in mismatches(branch)[0].kind.types]
        yield _about(error, "wrong_type", _expected(types))
        return
    tags = [choices(branch)[0] for branch in meant if choices(branch)]
    if len(tags) == len(meant) > 1 and all(tag.instance_path == tags[0].instance_path for tag in tags):
        options = [option for tag in tags for option in _options(tag.kind.as_dict())]
        yield _about(tags[0], "invalid_enum", f"allowed: {listed(options)}")
        return

    def distance(branch: list[Any]) -> tuple[int, int]:
        return sum(len(_options(tag.kind.as_dict())) == 1 for tag in choices(branch)), len(branch)

    yield from explain(min(meant, key=distance))
