"""The YAML and JSON files that users write, checked against a JSON Schema, with errors that name a line.

PyYAML is imported on first use, and jsonschema only to explain an error, since both slow a start.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeAlias

import jsonschema_rs
from msgspec import Struct

from callgate.core.errors import UserError
from callgate.core.text import printable

# Room for a suite of thousands of cases, while a log or a database given by mistake is refused unread.
MAX_FILE_BYTES = 8 * 1024 * 1024

# The keys and indexes that lead to a value in a file.
Location: TypeAlias = tuple[str | int, ...]
# An error or a warning: where, and what to say.
Diagnostic: TypeAlias = tuple[Location, str]


class YamlFile(Struct, frozen=True):
    """A file that has been read, and the line of each value in it."""

    path: Path
    data: Any  # JSON values only
    lines: Mapping[Location, int]
    is_value: bool = False  # a program gave the data, so `path` is only a name and there are no lines

    def line(self, where: Sequence[str | int]) -> int:
        """The line of the value at `where`, or of its nearest ancestor that the file has."""
        places = (tuple(where[:length]) for length in range(len(where), -1, -1))
        return next((self.lines[place] for place in places if place in self.lines), 1)

    def error(self, where: Sequence[str | int], message: str) -> UserError:
        if self.is_value:
            return UserError(printable(f"{self.path}{''.join(f'[{key!r}]' for key in where)}: {message}"))
        return _error(self.path, self.line(where), message)

    def pattern(self, where: Sequence[str | int], text: str, flags: int = 0) -> re.Pattern[str]:
        """Compiles a regular expression that the file has at `where`. Raises `UserError`."""
        try:
            pattern = re.compile(text, flags)
        except (re.error, OverflowError, RecursionError) as error:
            raise self.error(where, f"`{text}` is not a regular expression: {error}") from None
        if "\b" in text:
            raise self.error(where, "in double quotes `\\b` is a backspace; use single quotes")
        return pattern


def load(path: Path, schema: Mapping[str, Any]) -> YamlFile:
    """Reads a `.json` file as JSON and any other as YAML. Raises `UserError` unless it fits `schema`.

    A file of comments alone reads as `{}`.
    """
    from callgate.core.yamlfile import parsing

    content = _read(path)
    try:
        data, lines = parsing.parse_json(content) if path.suffix.lower() == ".json" else parsing.parse_yaml(content)
    except parsing.ParseError as error:
        line, message = error.line, error.message
    else:
        document = YamlFile(path, {} if data is None else data, lines)
        if not (invalid := _first_error(document.data, schema)):
            return document
        line, message = document.line(invalid[0]), invalid[1]
    raise _error(path, *(parsing.lookalike(content, line) or (line, message)))


def of_value(name: str, value: Mapping[str, Any], schema: Mapping[str, Any]) -> YamlFile:
    """A dict in the place of a file. Raises `UserError` unless it is JSON that fits `schema`."""
    try:
        document = YamlFile(Path(name), json.loads(json.dumps(dict(value), allow_nan=False)), {}, is_value=True)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name}: {error}") from None
    if invalid := _first_error(document.data, schema):
        raise document.error(*invalid)
    return document


@cache
def published_schema(area: str, name: str) -> Mapping[str, Any]:
    """The package's `AREA/NAME.schema.json`."""
    schema: Mapping[str, Any] = json.loads((files("callgate") / area / f"{name}.schema.json").read_bytes())
    return schema


def _first_error(data: Any, schema: Mapping[str, Any]) -> Diagnostic | None:
    with suppress(ValueError):  # the quick validator refuses a lone surrogate
        if jsonschema_rs.Draft202012Validator(dict(schema), offline=True).is_valid(data):
            return None
    from callgate.core.yamlfile import validation

    return validation.first_error(data, schema)


def _error(path: Path, line: int, message: str) -> UserError:
    return UserError(printable(f"{path}:{line}: {message}"))


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise UserError(printable(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}")) from None
    if len(data) > MAX_FILE_BYTES:
        raise UserError(printable(f"{path}: the file is larger than {MAX_FILE_BYTES >> 20} MiB"))
    return data
