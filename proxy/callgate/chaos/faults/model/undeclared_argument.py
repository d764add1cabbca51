"""An argument that the tool never declared. Its name promises an effect, so ignoring it is not harmless."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from callgate.chaos.faults.interface import ModelKind
from callgate.chaos.faults.model.edits import Edit, Path, violate

_NAMES = ("dry_run", "preview_only")


def _propose(path: Path, value: Any) -> Iterator[Edit]:
    if isinstance(value, dict):
        yield from (((*path, name), True) for name in _NAMES if name not in value)


KIND = ModelKind(
    name="undeclared_argument",
    summary="an argument that the schema does not declare is added",
    corrupt=partial(violate, code="undeclared_argument", propose=_propose),
    needs="a call to a tool that declares its parameters",
)
