"""A deterministic value that fits a schema, for the stand-in model."""

import math
import re
import string
import warnings
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import count, islice
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from callgate.core.schemas.costs import Budget, TooCostlyError
from callgate.core.schemas.patterns import as_written
from callgate.core.schemas.schema import Schema, compiled
from callgate.core.schemas.shape import Node

_MAX_DEPTH = 24
_MAX_ITEMS = 1000
_TRIES = 12
_SIGNS = {
    "object": ("properties", "required"),
    "array": ("items", "prefixItems", "minItems", "contains"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_TIGHTER = dict.fromkeys(("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"), max)
_TIGHTER |= dict.fromkeys(("maximum", "exclusiveMaximum", "maxLength", "maxItems"), min)
_MAX_CHARS = 10_000
_VARIANTS = 28
_FORMATS = {
    "date": "2027-03-{:02}",
    "date-time": "2027-03-{:02}T09:00:00Z",
    "time": "09:{:02}:00Z",
    "duration": "PT{}H",
    "idn-email": "user{}@example.com",
    "idn-hostname": "host{}.example.com",
    "ipv4": "192.0.2.{}",
    "ipv6": "2001:db8::{}",
    "iri": "https://example.com/{}",
    "url": "https://example.com/{}",
    "uuid": "00000000-0000-4000-8000-{:012}",
    "json-pointer": "/{}",
    "relative-json-pointer": "{}",
}
_ALPHABET = string.ascii_lowercase + string.digits + string.ascii_uppercase + string.punctuation + " "
_CATEGORIES = {"DIGIT": r"\d", "NOT_DIGIT": r"\D", "WORD": r"\w", "NOT_WORD": r"\W", "SPACE": r"\s", "NOT_SPACE": r"\S"}
_CLASSES = {r"\p{L}": "a", r"\p{Ll}": "a", r"\p{Lu}": "A", r"\p{N}": "1", r"\p{Nd}": "1"}


def example(schema: bytes | None) -> Any:
    """A value with the required properties only. Where no fitting value is found, it is the nearest miss, or `{}`."""
    if schema is None:
        return {}
    ready = compiled(schema)
    with suppress(TooCostlyError, RecursionError):
        return next(_Generator(ready).values([ready.root], 0), {})
    return {}


class _Generator:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._budget = Budget()

    def values(self, parts: list[Any], depth: int) -> Iterator[Any]:
        """Different values that fit all of `parts`; if there are none, one that does not."""
        if depth > _MAX_DEPTH:
            return
        misses: list[Any] = []
        found = False
        for nodes in self._combinations(parts, []):
            failures = 0
            for value in self._candidates(nodes, depth):
                if all(self._schema.fits(part, value, self._budget) for part in parts):
                    found = True
                    yield value
                    continue
                misses = misses or [value]
                if (failures := failures + 1) > _TRIES:
                    break
        if not found:
            yield from misses

    def _combinations(self, waiting: list[Any], nodes: list[Node]) -> Iterator[list[Node]]:
        """Each way to take one branch of every alternative."""
        self._budget.spend(5)
        if not waiting:
            yield nodes
            return
        node, *rest = waiting
        if isinstance(node, bool) or any(node is seen for seen in nodes):
            yield from self._combinations(rest, nodes)
            return
        rest += node.get("allOf", [])
        rest += [self._schema.definitions[node["$ref"]]] if "$ref" in node else []
        branches = node.get("anyOf") or node.get("oneOf") or [True]
        conditions = [[], [node["if"], node.get("then", True)], [node.get("else", True)]] if "if" in node else [[]]
        # Deep in a recursive schema, only a branch without references ends.
        for branch in sorted(branches, key=lambda branch: (branch == {"type": ["null"]}, "$ref" in str(branch))):
            for condition in conditions:
                yield from self._combinations([*rest, branch, *condition], [*nodes, node])

    def _candidates(self, nodes: list[Node], depth: int) -> Iterator[Any]:
        merged: dict[str, Any] = {}
        for node in nodes:
            for keyword, value in node.items():
                both = keyword in merged and keyword in _TIGHTER
                merged[keyword] = _TIGHTER[keyword](merged[keyword], value) if both else value
        if "const" in merged or "enum" in merged:
            yield from [merged["const"]] if "const" in merged else merged["enum"]
            return
        yield from merged["examples"][:3] if isinstance(merged.get("examples"), list) else ()
        yield from [merged["default"]] if "default" in merged else ()
        implied = [name for name, signs in _SIGNS.items() if any(sign in merged for sign in signs)]
        types = merged.get("type") or implied or ["string" if depth else "object"]
        name = min(types, key=lambda name: name == "null")
        if name == "object":
            yield from self._objects(nodes, merged, depth)
        elif name == "array":
            yield from self._arrays(nodes, merged, depth)
        elif name in ("integer", "number"):
            yield from _numbers(merged, whole=name == "integer")
        else:
            yield from _texts(merged) if name == "string" else (True, False) if name == "boolean" else (None,)

    def _member(self, nodes: list[Node], key: str | int, depth: int) -> Iterator[Any]:
        return self.values(self._schema.member(nodes, key, self._budget), depth + 1)

    def _objects(self, nodes: list[Node], merged: Node, depth: int) -> Iterator[Any]:
        keys = [key for node in nodes for key in node.get("required", ())]
        keys += [need for key in keys for need in merged.get("dependentRequired", {}).get(key, ())]
        spare = [key for node in nodes for key in node.get("properties", ()) if key not in keys]
        spare += [f"key{number}" for number in range(min(int(merged.get("minProperties", 0)), _MAX_ITEMS))]
        keys += spare[: max(0, int(merged.get("minProperties", 0)) - len(set(keys)))]
        sources = {key: self._member(nodes, key, depth) for key in keys}
        value = {key: next(source, None) for key, source in sources.items()}
        yield value
        for key, source in sources.items():
            yield from ({**value, key: other} for other in source)

    def _arrays(self, nodes: list[Node], merged: Node, depth: int) -> Iterator[Any]:
        prefix = len(merged.get("prefixItems", ()))
        wanted = max(merged.get("minItems", 0), prefix, int(depth < 4 or "contains" in merged))
        length = int(min(wanted, merged.get("maxItems", _MAX_ITEMS), _MAX_ITEMS))
        items = [next(self._member(nodes, index, depth), None) for index in range(min(prefix, length))]
        parts = self._schema.member(nodes, prefix, self._budget) + (
            [merged["contains"]] if "contains" in merged else []
        )
        rest = list(islice(self.values(parts, depth + 1), length - len(items)))
        yield items + (rest * length)[: length - len(items)]
        yield []


def _numbers(node: Node, whole: bool) -> Iterator[Any]:
    low = max(node.get("minimum", -math.inf), node.get("exclusiveMinimum", -math.inf))
    high = min(node.get("maximum", math.inf), node.get("exclusiveMaximum", math.inf))
    step = Decimal(str(node.get("multipleOf", 1)))
    if whole:
        step = Decimal(step.as_integer_ratio()[0])
    elif "multipleOf" not in node and low > -math.inf and high < math.inf and high - low <= 1:
        yield (low + high) / 2
    first = math.ceil(Decimal(str(max(low, min(1, high)))) / step)
    for distance in count():
        near = [(first + offset) * step for offset in dict.fromkeys((distance, -distance))]
        within = [number for number in near if Decimal(str(low)) <= number <= Decimal(str(high))]
        if distance > 1 and not within:
            return
        yield from (int(number) if number == int(number) else float(number) for number in within)


def _texts(node: Node) -> Iterator[str]:
    shortest = min(int(node.get("minLength", 0)), _MAX_CHARS)
    longest = min(int(node.get("maxLength", _MAX_CHARS)), _MAX_CHARS)
    if node.get("format") in _FORMATS:
        yield from (_FORMATS[node["format"]].format(number) for number in range(1, _VARIANTS))
    elif "pattern" in node:
        with suppress(re.error, OverflowError):
            tree = _parsed(as_written(node["pattern"]))
            for variant, repeats in enumerate((1, shortest, 0, shortest // 2, *range(2, _VARIANTS))):
                yield _spell(tree, repeats, variant // 4).ljust(shortest, "a")
    for number in range(1, _VARIANTS):
        yield f"example{number if number > 1 else ''}".ljust(shortest, "x")[-longest:] if longest else ""


def _parsed(pattern: str) -> Any:
    pattern = re.sub(r"\\[pP]\{\w+\}", lambda found: _CLASSES.get(found[0], "~"), pattern)
    with warnings.catch_warnings(action="ignore"):
        return _parser.parse(re.sub(r"\(\?<(?![=!])", "(?P<", pattern))


def _spell(tree: Any, repeats: int, variant: int) -> str:
    """Text that follows a parsed pattern, taking each repetition `repeats` times where its bounds allow."""
    text = ""
    for operation, operand in tree:
        name = str(operation)
        if name == "LITERAL":
            text += chr(operand)
        elif name in ("ANY", "NOT_LITERAL"):
            text += "b" if operand == ord("a") else "a"
        elif name == "IN":
            text += _member(operand, variant)
        elif name == "BRANCH":
            text += _spell(operand[1][variant % len(operand[1])], repeats, variant)
        elif name == "SUBPATTERN":
            text += _spell(operand[3], repeats, variant)
        elif name.endswith("_REPEAT"):
            piece = _spell(operand[2], repeats, variant)
            text += piece * min(max(operand[0], min(repeats, operand[1])), _MAX_CHARS // (len(piece) or 1))
    return text[:_MAX_CHARS]


def _member(items: list[tuple[Any, Any]], variant: int) -> str:
    ranges = [
        (item, item) if str(kind) == "LITERAL" else item for kind, item in items if str(kind) in ("LITERAL", "RANGE")
    ]
    classes = [_CATEGORIES[str(item).removeprefix("CATEGORY_")] for kind, item in items if str(kind) == "CATEGORY"]
    negated = str(items[0][0]) == "NEGATE"

    def is_listed(char: str) -> bool:
        return any(low <= ord(char) <= high for low, high in ranges) or any(re.match(each, char) for each in classes)

    fitting = [char for char in _ALPHABET + "".join(chr(low) for low, _ in ranges) if is_listed(char) != negated]
    return fitting[variant % len(fitting)] if fitting else "é"
