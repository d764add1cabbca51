"""A value that looks as if it belonged to the enum, and does not."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from callgate.chaos.faults.interface import ModelKind
from callgate.chaos.faults.model.edits import Edit, Path, violate


def _propose(path: Path, value: Any) -> Iterator[Edit]:
    if isinstance(value, str):
        yield path, f"extra_{value}"
    elif not isinstance(value, dict | list):
        yield from ((path, "unlisted"), (path, 9999))


KIND = ModelKind(
    name="invented_enum",
    summary="an enum argument gets a value outside its list",
    corrupt=partial(violate, code="invalid_enum", propose=_propose),
    needs="a call to a tool with an enum parameter",
)
