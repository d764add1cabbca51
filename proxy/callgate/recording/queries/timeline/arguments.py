"""The arguments that a screen points out: those that a broken rule read, and those that repair changed."""

from collections.abc import Iterator
from itertools import islice

from callgate.core import strictjson
from callgate.core.schemas.messages import pointer
from callgate.core.verdicts import Finding, Ruling

_MAX_CHANGES = 50
_ABSENT = object()


def read_by(finding: Finding, ruling: Ruling) -> list[str]:
    """Each argument that the rule names, with its value."""
    given = _parsed(ruling.final.arguments)
    if not isinstance(given, dict):
        return list(finding.reads)
    values = {pointer([name]): value for name, value in given.items()}
    return [f"{path} is {_written(values.get(path, _ABSENT))}" for path in finding.reads]


def repairs(ruling: Ruling) -> dict[str, str]:
    """By JSON Pointer, each value that repair changed, as it was and as it became."""
    before, after = _parsed(ruling.call.arguments), _parsed(ruling.final.arguments)
    return dict(islice(_changes(before, after, []), _MAX_CHANGES)) if isinstance(before, dict) else {}


def _changes(old: object, new: object, path: list[str | int]) -> Iterator[tuple[str, str]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _changes(old.get(key, _ABSENT), new.get(key, _ABSENT), [*path, key])
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, (one, other) in enumerate(zip(old, new, strict=True)):
            yield from _changes(one, other, [*path, at])
    elif type(old) is not type(new) or old != new:
        yield pointer(path), f"{_written(old)} -> {_written(new)}"


def _parsed(arguments: str) -> object:
    try:
        return strictjson.loads(arguments)
    except strictjson.MalformedError:
        return _ABSENT


def _written(value: object) -> str:
    return "missing" if value is _ABSENT else strictjson.cut(strictjson.dumps(value))
