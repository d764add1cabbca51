"""What a mock tool is, and the shorthand in which the built-in ones are written."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from msgspec import Struct

from callgate.bench.cases import OfferedTool
from callgate.bench.languages import localised
from callgate.core import strictjson

# Reduces a value to what its equivalent spellings share.
Spelling: TypeAlias = Callable[[Any], object]


class ToolError(Exception):
    """A refusal that the model reads as the tool's result."""


class MockTool(Struct, frozen=True):
    """A tool in one language."""

    offered: OfferedTool
    schema: Mapping[str, Any]
    act: Callable[..., object]  # takes the world, then the arguments by name
    read_only: bool
    spellings: Mapping[str, Spelling] = {}
    free: frozenset[str] = frozenset()  # optional arguments that a model may fill as it likes


class Parameter(Struct, frozen=True):
    schema: Mapping[str, Any]  # with descriptions in every language
    spelling: Spelling | None = None
    free: bool = False


class Definition(Struct, frozen=True):
    """A built-in tool. Its name, required arguments and defaults are those of its function."""

    act: Callable[..., object]
    description: Mapping[str, str]
    parameters: Mapping[str, Parameter]
    read_only: bool

    @property
    def name(self) -> str:
        return self.act.__name__

    def in_language(self, language: str) -> MockTool:
        declared = inspect.signature(self.act).parameters
        defaults = {name: declared[name].default for name in self.parameters}
        optional = [name for name, default in defaults.items() if default is not inspect.Parameter.empty]
        schema = localised(record(*optional, **self.parameters), language)
        for name in optional:
            if defaults[name] not in (None, "", ()):
                schema["properties"][name]["default"] = defaults[name]
        return MockTool(
            OfferedTool(self.name, self.description[language], strictjson.encode(schema)),
            schema,
            self.act,
            self.read_only,
            {name: each.spelling for name, each in self.parameters.items() if each.spelling},
            frozenset(name for name, each in self.parameters.items() if each.free),
        )


def reads(en: str, ru: str, /, **parameters: Parameter) -> Callable[[Callable[..., object]], Definition]:
    return lambda act: Definition(act, {"en": en, "ru": ru}, parameters, read_only=True)


def writes(en: str, ru: str, /, **parameters: Parameter) -> Callable[[Callable[..., object]], Definition]:
    return lambda act: Definition(act, {"en": en, "ru": ru}, parameters, read_only=False)


def record(*optional: str, **fields: Parameter) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {name: field.schema for name, field in fields.items()},
        "required": [name for name in fields if name not in optional],
        "additionalProperties": False,
    }


def parameter(
    kind: str | Mapping[str, Any],
    en: str,
    ru: str,
    *,
    spelling: Spelling | None = None,
    free: bool = False,
    **rest: Any,
) -> Parameter:
    """A tool's parameter. `kind` is a JSON type or a schema, and `rest` holds further schema keywords."""
    base = {"type": kind} if isinstance(kind, str) else kind
    return Parameter({**base, "description": {"en": en, "ru": ru}, **rest}, spelling, free)


def text(en: str, ru: str, **rest: Any) -> Parameter:
    return parameter("string", en, ru, **rest)


def choice(values: str, en: str, ru: str, **rest: Any) -> Parameter:
    return text(en, ru, enum=values.split(), **rest)


def day(en: str, ru: str) -> Parameter:
    return text(f"{en}, as YYYY-MM-DD", f"{ru} в формате ГГГГ-ММ-ДД", format="date")


def moment(en: str, ru: str) -> Parameter:
    return text(
        f"{en}: local time with no zone, such as 2026-01-31T14:30",
        f"{ru}: местное время без пояса, например 2026-01-31T14:30",
        pattern="^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}(:00)?$",
        spelling=lambda value: value[:16],
    )


def several(items: Mapping[str, Any], en: str, ru: str, **rest: Any) -> Parameter:
    """A list whose order means nothing."""
    return parameter("array", en, ru, items=items, uniqueItems=True, **rest)


ADDRESS = {"type": "string", "format": "email"}
QUERY = text("Words to look for", "Слова для поиска", minLength=1)
LIMIT = parameter("integer", "The most results to return", "Максимум результатов", minimum=1, maximum=50, free=True)
