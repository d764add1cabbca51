"""A client's schema as a private, plain copy: known keywords only, and every reference as `#/$defs/N`.

A part that cannot be used is left out and named as a doubt, so that the rest still finds what it can.
"""

from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from callgate.core.schemas.costs import backtracks, most_checks
from callgate.core.schemas.habits import COUNTS, DECLARED_FORMATS, HABITS, Keywords, portable_pattern
from callgate.core.schemas.validators import is_pattern
from callgate.core.strictjson import quote

# Counted with references expanded. The largest tool schemas in public use have a few thousand parts.
MAX_PARTS = 20_000
MAX_PATTERNS = 500
MAX_PATTERN_CHARS = 5_000

_TYPES = {"object", "array", "string", "integer", "number", "boolean", "null"}
_ONE = {"items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"}
_ONE |= {"unevaluatedItems", "unevaluatedProperties"}
_LIST = {"allOf", "anyOf", "oneOf", "prefixItems"}
_MAP = {"properties", "patternProperties", "dependentSchemas"}
_REFERENCES = {"$ref", "$dynamicRef", "$recursiveRef"}
# Under these, leaving a part out could refuse a value that fits.
_NOT_MONOTONE = {"not", "if", "oneOf", "maxContains", "patternProperties", "unevaluatedProperties", "unevaluatedItems"}


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


_PLAIN: dict[str, Callable[[Any], bool]] = {
    "type": lambda names: bool(names) and _TYPES.issuperset(names),
    "enum": lambda options: isinstance(options, list) and bool(options),
    "format": lambda name: isinstance(name, str),
    "uniqueItems": lambda flag: isinstance(flag, bool),
    "multipleOf": lambda step: _is_number(step) and step > 0,
    "dependentRequired": lambda needs: isinstance(needs, dict) and all(map(_is_names, needs.values())),
    **dict.fromkeys(("const", "default", "examples"), lambda _: True),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _is_number),
    **dict.fromkeys((*COUNTS, "minContains", "maxContains"), lambda n: _is_number(n) and n >= 0 and n == int(n)),
}

# As a schema's author may write them.
SCHEMA_KEYWORDS = _ONE | _LIST | {"additionalItems"}
SCHEMA_MAP_KEYWORDS = _MAP | {"$defs", "definitions", "dependencies"}
KEYWORDS = {*SCHEMA_KEYWORDS, *SCHEMA_MAP_KEYWORDS, *_PLAIN, *_REFERENCES, "required", "pattern", "nullable"}


class UnusableError(Exception):
    """Says why, as a clause."""


class Normalised:
    def __init__(self, source: Any) -> None:
        self.definitions: dict[str, Any] = {}  # by reference
        self.doubts: list[str] = []
        self.keywords: set[str] = set()
        self.patterns: set[str] = set()
        self.parts = 0  # with references expanded, as far as they do not recur
        self.checks = 0  # at most, for one value; counted likewise
        self.objects = 0  # parts that declare properties
        self.recursive = False
        self._source = source
        self._references: dict[int, str] = {}  # by the target's identity
        self._sizes: dict[str, tuple[int, int]] = {}  # parts and checks
        self.property_names: set[str] = set()
        self.formats: set[str] = set()  # of what may be text
        self._named: dict[str, Any] | None = None
        self.root = self._schema(source, source)
        self.backtracks = any(map(backtracks, self.patterns))
        if self.doubts and self.keywords & _NOT_MONOTONE:
            raise UnusableError(self.doubts[0])

    def standalone(self, node: Any) -> Any:
        if not self.definitions or isinstance(node, bool):
            return node
        return {**node, "$defs": {ref.rpartition("/")[2]: target for ref, target in self.definitions.items()}}

    def _count(self, parts: int) -> None:
        self.parts += parts
        if self.parts > MAX_PARTS:
            raise UnusableError(f"it has more than {MAX_PARTS:,} parts once its references are expanded")

    def _schema(self, source: Any, base: Any) -> Any:
        self._count(1)
        if isinstance(source, bool):
            return source
        if not isinstance(source, dict):
            self.doubts.append(f"{quote(source)} stands where a schema should")
            return True
        if isinstance(source.get("$id"), str) and not source["$id"].startswith("#"):
            base = source
        given = dict(source)
        for habit in HABITS:
            habit(given)
        node: Keywords = {}
        for keyword, value in given.items():
            try:
                self._keyword(node, keyword, value, base)
            except LookupError:
                self.doubts.append(f"its `{keyword}` of {quote(value)} cannot be used")
        self.keywords.update(node)
        self.property_names.update(node.get("properties", ()))
        if "format" in node and "string" in node.get("type", ["string"]):
            self.formats.add(node["format"])
        self.checks += most_checks(node)
        self.objects += "properties" in node
        return node

    def _keyword(self, node: Keywords, keyword: str, value: Any, base: Any) -> None:
        if keyword in _PLAIN and _PLAIN[keyword](value):
            node[keyword] = value
        elif keyword in _ONE:
            node[keyword] = self._schema(value, base)
        elif keyword in _LIST and isinstance(value, list) and value:
            node[keyword] = [self._schema(inner, base) for inner in value]
        elif keyword in _MAP and isinstance(value, dict):
            self.keywords.add(keyword)
            name = self._pattern if keyword == "patternProperties" else str
            node[keyword] = {name(key): self._schema(inner, base) for key, inner in value.items()}
        elif keyword in _REFERENCES and isinstance(value, str):
            node["$ref"] = self._reference(value, base)
        elif keyword == "required" and _is_names(value):
            node[keyword] = list(dict.fromkeys(value))
        elif keyword == "pattern" and isinstance(value, str):
            node[keyword] = self._pattern(value)
        elif keyword in (*_PLAIN, *_LIST, *_MAP, *_REFERENCES, "required", "pattern"):
            raise LookupError

    def _pattern(self, pattern: str) -> str:
        if pattern in self.patterns:
            return pattern
        if len(self.patterns) >= MAX_PATTERNS:
            raise UnusableError(f"it has more than {MAX_PATTERNS} patterns")
        if len(pattern) <= MAX_PATTERN_CHARS:
            for spelling in (pattern, portable_pattern(pattern)):
                if is_pattern(spelling):
                    self.patterns.add(spelling)
                    return spelling
        raise LookupError

    def _reference(self, ref: str, base: Any) -> str:
        target, base = self._target(ref, base)
        if known := self._references.get(id(target)):
            self.recursive |= known not in self._sizes
            parts, checks = self._sizes.get(known, (0, 0))
            self._count(parts)
            self.checks += checks
            return known
        name = self._references[id(target)] = f"#/$defs/{len(self._references)}"
        parts, checks = self.parts, self.checks
        self.definitions[name] = self._schema(target, base)
        # Within a cycle, expanding has no end; the budget of each check bounds that work instead.
        self._sizes[name] = (1, 1) if self.recursive else (self.parts - parts, self.checks - checks)
        return name

    def _target(self, ref: str, base: Any) -> tuple[Any, Any]:
        """Looks only inside the schema itself, never at a file or the network."""
        resource, _, fragment = ref.partition("#")
        if resource:
            base = self._by_name(resource)
        if fragment and not fragment.startswith("/"):
            return self._by_name(f"#{fragment}"), base
        try:
            return _follow(base, fragment), base
        except LookupError:
            return _follow(self._source, fragment), self._source

    def _by_name(self, name: str) -> Any:
        if self._named is None:
            self._named = dict(_names(self._source))
        return self._named[name]


def tidy(node: Any) -> Any:
    """A normalised schema as a person would write it."""
    if isinstance(node, list):
        return [tidy(inner) for inner in node]
    if not isinstance(node, dict):
        return node
    plain = {keyword: value for keyword, value in node.items() if keyword not in ("default", "examples")}
    plain |= {keyword: tidy(node[keyword]) for keyword in node.keys() & SCHEMA_KEYWORDS}
    for keyword in node.keys() & SCHEMA_MAP_KEYWORDS:
        plain[keyword] = {name: tidy(inner) for name, inner in node[keyword].items()}
    if len(node.get("type", ())) == 1:
        plain["type"] = node["type"][0]
    if node.get("format") in DECLARED_FORMATS:
        plain["format"] = DECLARED_FORMATS[node["format"]]
    return plain


def _follow(node: Any, pointer: str) -> Any:
    for step in unquote(pointer).split("/")[1:]:
        if isinstance(node, list) and step.isdecimal():
            node = node[int(step)]
        elif isinstance(node, dict):
            node = node[step.replace("~1", "/").replace("~0", "~")]
        else:
            raise LookupError
    return node


def _names(node: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict):
        for keyword, prefix in (("$id", ""), ("$anchor", "#"), ("$dynamicAnchor", "#")):
            if isinstance(node.get(keyword), str):
                yield prefix + node[keyword].removesuffix("#"), node
    if isinstance(node, dict | list):
        for inner in node.values() if isinstance(node, dict) else node:
            yield from _names(inner)
