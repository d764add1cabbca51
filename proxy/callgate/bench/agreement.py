"""How a model's calls differ from those that were recorded in the same turn."""

from collections.abc import Iterator, Sequence
from typing import Any

from callgate.bench.cases import Agreement
from callgate.bench.scoring.values import paired
from callgate.core import strictjson
from callgate.core.calls import Call
from callgate.core.purposes.words import singular, words_in
from callgate.core.requests import Request
from callgate.core.strictjson import cut, quote
from callgate.dialects.documents import obj

# No two models write these alike. A command, a query or a file's content is not among them.
_PROSE = frozenset(
    {"body", "comment", "description", "explanation", "justification", "message", "note", "rationale", "reason"}
    | {"reasoning", "subject", "summary", "text", "thought", "title"}
)
_MAX_DIFFERENCES = 20
_MAX_DEPTH = 50
_MAX_PAIRED = 50  # of more calls than this, each is compared with the one in its place


def is_free_text(name: str, value: object, schema: Any = None) -> bool:
    """Whether a recorded argument is prose, by its name and its spaces."""
    is_prose = isinstance(value, str) and (len(value.split()) > 1 or not value.isascii())
    is_named_so = any(_PROSE & singular(word) for word in words_in(name)[-1:])
    return is_prose and is_named_so and "enum" not in obj(schema)


def compare(recorded: Sequence[Call], made: Sequence[Call], request: Request) -> tuple[Agreement, tuple[str, ...]]:
    """The agreement and each difference, free text last. The order of parallel calls does not count."""
    names = [sorted(call.full_name for call in calls) for calls in (recorded, made)]
    if names[0] != names[1]:
        before, now = (cut(", ".join(each)) for each in names)
        return "other_tools", (f"{f'called {now}' if made else 'made no call'}; recorded {before or 'no call'}",)
    found = sorted((each for old, new in _pairs(recorded, made, request) for each in _of_call(old, new, request)))
    agreement: Agreement = "same" if not found else "reworded" if found[0][0] else "other_arguments"
    return agreement, tuple(said for _, said in found[:_MAX_DIFFERENCES])


def _pairs(recorded: Sequence[Call], made: Sequence[Call], request: Request) -> Iterator[tuple[Call, Call]]:
    """Calls that agree go together, and the rest by their tool and their order."""

    def options(old: Call) -> list[int]:
        found = {at: list(_of_call(old, new, request)) for at, new in enumerate(made) if new.full_name == old.full_name}
        return sorted((at for at in found if all(is_prose for is_prose, _ in found[at])), key=lambda at: len(found[at]))

    met: dict[int, int] = {}
    if len(made) <= _MAX_PAIRED:
        met = paired([options(old) for old in recorded])
    yield from ((recorded[row], made[at]) for row, at in met.items())
    olds = sorted((call for row, call in enumerate(recorded) if row not in met), key=lambda call: call.full_name)
    news = sorted((call for at, call in enumerate(made) if at not in met.values()), key=lambda call: call.full_name)
    yield from zip(olds, news, strict=True)


def _of_call(old: Call, new: Call, request: Request) -> Iterator[tuple[bool, str]]:
    """Each difference, after whether it is one of free text."""
    tool = request.tool_for(old)
    schema = strictjson.loads_fast(tool.schema) if tool and tool.schema else None
    for is_prose, said in _differences("", _parsed(old), _parsed(new), schema):
        yield is_prose, f"{cut(old.full_name)}: {said}"


def _parsed(call: Call) -> Any:
    try:
        return strictjson.loads(call.arguments, _MAX_DEPTH)
    except strictjson.MalformedError:
        return call.arguments


def _differences(path: str, old: Any, new: Any, schema: Any) -> Iterator[tuple[bool, str]]:
    """An argument that is left out or null counts as its schema's default."""
    old, new = (obj(schema).get("default") if each is None else each for each in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        properties = obj(obj(schema).get("properties"))
        for key in {**old, **new}:
            yield from _differences(f"{path}/{cut(key, 60)}", old.get(key), new.get(key), properties.get(key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(f"{path}/{place}", *pair, obj(schema).get("items"))
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        is_prose = isinstance(new, str) and bool(new.strip()) and is_free_text(path.rpartition("/")[2], old, schema)
        before, now = ("missing" if each is None else quote(each) for each in (old, new))
        yield is_prose, f"{path or 'its input'} is {now}; recorded {before}"
