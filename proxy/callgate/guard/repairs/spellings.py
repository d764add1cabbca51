"""Other ways to read a string. Each gives at most one reading, and none is a guess."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from callgate.core import strictjson
from callgate.core.schemas import Node

# JSON's own grammar: "007", "1,000" and "+1" may be codes or another locale's numbers.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,2})?")
_MIDNIGHT = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})[Tt ]00:00(:00(\.0+)?)?([Zz]|[+-][0-9]{2}:[0-9]{2})?")


def number(text: str, nodes: Sequence[Node]) -> Iterator[Any]:
    if _NUMBER.fullmatch(text):
        exact = Decimal(text)
        if exact == int(exact):
            yield int(exact)
        elif Decimal(repr(float(text))) == exact:
            yield float(text)


def boolean(text: str, nodes: Sequence[Node]) -> Iterator[Any]:
    if text.lower() in ("true", "false"):
        yield text.lower() == "true"


def encoded_container(text: str, nodes: Sequence[Node]) -> Iterator[Any]:
    if text.lstrip().startswith(("[", "{")):
        with suppress(strictjson.MalformedError):
            yield strictjson.loads(text)


def enum_case(text: str, nodes: Sequence[Node]) -> Iterator[Any]:
    options = (option for node in nodes for option in (*node.get("enum", ()), node.get("const")))
    alike = {option for option in options if isinstance(option, str) and option.lower() == text.lower()}
    if len(alike) == 1:
        yield from alike


def midnight(text: str, nodes: Sequence[Node]) -> Iterator[Any]:
    if (found := _MIDNIGHT.fullmatch(text)) and any(node.get("format") == "date" for node in nodes):
        yield found[1]


SPELLINGS: tuple[Callable[[str, Sequence[Node]], Iterator[Any]], ...] = (
    enum_case,
    number,
    boolean,
    encoded_container,
    midnight,
)
