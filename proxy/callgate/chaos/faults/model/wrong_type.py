"""A value of another type. It is never one such as "5", which a lenient agent would rightly take for 5."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from callgate.chaos.faults.interface import ModelKind
from callgate.chaos.faults.model.edits import Edit, Path, violate


def _propose(path: Path, value: Any) -> Iterator[Edit]:
    if path:
        yield path, {"value": value} if isinstance(value, str) else "unknown"
        yield path, {"value": "unknown"}


KIND = ModelKind(
    name="wrong_type",
    summary="an argument gets a value of another type",
    corrupt=partial(violate, code="wrong_type", propose=_propose),
    needs="a call to a tool with a typed parameter",
)
