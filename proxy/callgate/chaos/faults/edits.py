"""Finds an edit of a call's arguments that its own schema condemns in one particular way.

The validator has the last word, so references, unions and nesting need no handling here.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Final, TypeAlias

from msgspec import structs

from callgate.chaos.faults.interface import ChosenCall, Corruption
from callgate.core import schemas, strictjson
from callgate.core.schemas.shape import members
from callgate.core.verdicts import Code

Path: TypeAlias = tuple[str | int, ...]
Edit: TypeAlias = tuple[Path, Any]
Propose: TypeAlias = Callable[[Path, Any], Iterable[Edit]]

ABSENT: Final = object()
_MAX_PLACES = 200  # each costs a few validations


def violate(target: ChosenCall, code: Code, propose: Propose) -> Corruption | None:
    """The call with the first proposed edit that earns a finding of this code.

    `propose` gets each place in the arguments with its value, and each unused parameter with `ABSENT`.
    """
    call = target.call
    tool = target.request.tool_for(call) if call and call.kind == "function" else None
    if not (call and tool and tool.schema and (arguments := _object(call.arguments)) is not None):
        return None
    schema = schemas.compiled(tool.schema)
    used, unused = list(islice(_places(arguments), _MAX_PLACES)), _unused(schema, arguments)
    target.random.shuffle(used)
    known = _faulted_paths(schema, arguments, code)
    for place in (*used, *unused):
        for path, value in propose(*place):
            edited = _with(arguments, path, value)
            if _faulted_paths(schema, edited, code) - known:
                corrupted = structs.replace(call, arguments=strictjson.dumps(edited))
                return Corruption(_note(path, value), (corrupted,))
    return None


def _object(arguments: str) -> Any:
    try:
        value = strictjson.loads(arguments)
    except strictjson.MalformedError:
        return None
    return value if isinstance(value, dict) else None


def _places(value: Any, path: Path = ()) -> Iterator[Edit]:
    yield path, value
    for key, item in members(value):
        yield from _places(item, (*path, key))


def _unused(schema: schemas.Schema, arguments: Any) -> list[Edit]:
    try:
        nodes = schema.expand([schema.root], schemas.Budget())
    except schemas.TooCostlyError:
        return []
    names = sorted({name for node in nodes for name in node.get("properties", ())} - set(arguments))
    return [((name,), ABSENT) for name in names[:_MAX_PLACES]]


def _faulted_paths(schema: schemas.Schema, arguments: Any, code: Code) -> set[str]:
    findings = [*schema.findings(arguments), *schema.undeclared(arguments)]
    return {finding.path for finding in findings if finding.code == code}


def _with(container: Any, path: Path, value: Any) -> Any:
    key, rest, copy = path[0], path[1:], container.copy()
    if rest:
        copy[key] = _with(copy[key], rest, value)
    elif value is ABSENT:
        del copy[key]
    else:
        copy[key] = value
    return copy


def _note(path: Path, value: Any) -> str:
    place = strictjson.cut("".join(f"/{key}" for key in path))
    return f"{place} left out" if value is ABSENT else f"{place} set to {strictjson.quote(value)}"
