"""A required argument is left out."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from callgate.chaos.faults.interface import ModelKind
from callgate.chaos.faults.model.edits import ABSENT, Edit, Path, violate


def _propose(path: Path, value: Any) -> Iterator[Edit]:
    if path and isinstance(path[-1], str) and value is not ABSENT:
        yield path, ABSENT


KIND = ModelKind(
    name="missing_argument",
    summary="a required argument is left out",
    corrupt=partial(violate, code="missing_argument", propose=_propose),
    needs="a call to a tool with a required parameter",
)
