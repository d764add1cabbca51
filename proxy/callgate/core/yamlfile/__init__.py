"""The YAML and JSON files that users write, checked against a JSON Schema, with errors that name a line.

PyYAML and jsonschema are imported on first use, so a proxy that is given no file never loads them.
"""

import codecs
import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from msgspec import Struct

from callgate.core.errors import UserError
from callgate.core.text import printable
from callgate.core.yamlfile import slips

# Room for a suite of thousands of cases, while a log or a database given by mistake is refused unread.
MAX_FILE_BYTES = 8 * 1024 * 1024

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class YamlFile(Struct, frozen=True):
    path: Path
    text: str
    data: Any  # JSON values only

    def line(self, where: Sequence[str | int]) -> int:
        """The line of the value at `where`, or of its nearest ancestor that the file has."""
        from callgate.core.yamlfile.parsing import line_of

        return line_of(self.text, where)

    def error(self, where: Sequence[str | int], message: str) -> UserError:
        return _error(self.path, self.line(where), message)


def load(path: Path, schema: Mapping[str, Any]) -> YamlFile:
    """Raises `UserError` unless the file fits `schema`. A file of comments alone reads as `{}`."""
    from callgate.core.yamlfile.complaints import complaint
    from callgate.core.yamlfile.parsing import ParseError, parse

    text = _read(path)
    try:
        data = parse(text)
    except ParseError as error:
        line, message = error.line, error.message
    else:
        document = YamlFile(path, text, {} if data is None else data)
        if wrong := complaint(document.data, schema):
            line, message = document.line(wrong[0]), wrong[1]
        elif not text.strip():  # as a failed `command > file` leaves it; taken as a policy it would protect nothing
            line, message = 1, "the file is empty; to ask for the defaults, write `version: 1`"
        else:
            return document
    raise _error(path, *(slips.lookalike(text, line) or (line, message)))


@cache
def published_schema(area: str, name: str) -> Mapping[str, Any]:
    """The package's `AREA/NAME.schema.json`."""
    schema: Mapping[str, Any] = json.loads((files("callgate") / area / f"{name}.schema.json").read_bytes())
    return schema


def _error(path: Path, line: int, message: str) -> UserError:
    return UserError(printable(f"{path}:{line}: {message}"))


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise UserError(printable(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}")) from None
    if len(data) > MAX_FILE_BYTES:
        raise UserError(printable(f"{path}: the file is larger than {MAX_FILE_BYTES >> 20} MiB"))
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError as error:
        raise _error(path, data.count(b"\n", 0, error.start) + 1, "this is not UTF-8; save the file as UTF-8") from None
    # End-of-file marks of old editors and the padding that a crash leaves are not content.
    return text.lstrip("\ufeff").rstrip("\x00\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows by the zero half of its first character.
    if data[:1] == b"\0" and data[1:2] != b"\0":
        return "utf-16-be"
    return "utf-16-le" if data[1:2] == b"\0" else "utf-8"
