"""A client's schema as a private, plain copy: known keywords only, and every reference as `#/$defs/N`.

A part that cannot be used is left out and named as a doubt, so that the rest still finds what it can.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeAlias

import jsonschema_rs

from callgate.core.schemas import patterns, validators
from callgate.core.schemas.costs import backtracks, most_checks
from callgate.core.schemas.nonstandard import COUNTS, DECLARED_FORMATS, REWRITES, Keywords
from callgate.core.strictjson import dumps, quote

# The library's resolver for the place of a reference. None is the schema's root.
Scope: TypeAlias = jsonschema_rs.Resolver | None

# Counted with references expanded. The largest tool schemas in public use have a few thousand parts.
MAX_PARTS = 20_000
MAX_PATTERNS = 500
MAX_PATTERN_CHARS = 5_000
# For compiling one pattern, and all those of a client's schema. `\p{L}{1,255}` just fits.
MAX_PATTERN_STEPS = 140_000

_BASE_URI = "json-schema:///"
# The resolver copies what it finds, so a target counts as one more part for each so many characters.
_CHARS_PER_PART = 500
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
    "enum": lambda options: isinstance(options, list),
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


class UnusableSchemaError(Exception):
    """No part of the schema can be used. The message says why, as a clause."""


class _CostlyPatternError(LookupError):
    pass


class Normalised:
    """The copy (`root` and `definitions`), and what was counted while making it.

    The patterns of a `trusted` schema may cost any number of steps together.
    """

    def __init__(self, source: Any, *, trusted: bool = False) -> None:
        self.definitions: dict[str, Any] = {}  # by reference
        self.doubts: list[str] = []
        self.keywords: set[str] = set()
        self.patterns: dict[str, int] = {}  # as the validator gets them, with the steps of compiling each
        self.pattern_steps = 0  # those, and the steps of trying the patterns
        self.parts = 0  # with references expanded, as far as they do not recur
        self.checks = 0  # at most, for one value; counted likewise
        self.objects = 0  # parts that declare properties
        self.recursive = False
        self._source = source
        self._trusted = trusted
        self._spellings: dict[str, str] = {}
        self._external: set[str] = set()
        self._references: dict[object, str] = {}  # by what decides the target
        self._sizes: dict[str, tuple[int, int]] = {}  # parts and checks
        self.property_names: set[str] = set()
        self.formats: set[str] = set()  # of what may be text
        self.root = self._schema(source, None, is_target=True)
        self.backtracks = any(map(backtracks, self.patterns))
        if self.doubts and self.keywords & _NOT_MONOTONE:
            raise UnusableSchemaError(self.doubts[0])

    def standalone(self, node: Any) -> Any:
        if not self.definitions or isinstance(node, bool):
            return node
        return {**node, "$defs": {ref.rpartition("/")[2]: target for ref, target in self.definitions.items()}}

    def pattern_costs(self, node: Any) -> list[int]:
        """The steps of compiling each pattern that this part reaches."""
        found: set[str] = set()
        waiting, followed = [node] if self.patterns else [], set()
        while waiting:
            if isinstance(node := waiting.pop(), dict):
                found.update(node.get("patternProperties", ()), [node["pattern"]] if "pattern" in node else ())
                waiting += _subschemas(node)
                if "$ref" in node and node["$ref"] not in followed:
                    followed.add(node["$ref"])
                    waiting.append(self.definitions[node["$ref"]])
        return [self.patterns[pattern] for pattern in found]

    def _count(self, parts: int) -> None:
        self.parts += parts
        if self.parts > MAX_PARTS:
            raise UnusableSchemaError(f"it has more than {MAX_PARTS:,} parts once its references are expanded")

    def _schema(self, source: Any, scope: Scope, *, is_target: bool = False) -> Any:
        self._count(1)
        if isinstance(source, bool):
            return source
        if not isinstance(source, dict):
            self.doubts.append(f"{quote(source)} stands where a schema should")
            return True
        # The scope of a reference's target already has the target's own `$id`.
        if not is_target and isinstance(source.get("$id"), str) and not source["$id"].startswith("#"):
            with suppress(LookupError):
                scope = self._resolve("$ref", source["$id"], scope)[1]
        given = dict(source)
        for rewrite in REWRITES:
            rewrite(given)
        if len(references := [keyword for keyword in given if keyword in _REFERENCES]) > 1:
            others = [{keyword: given.pop(keyword)} for keyword in references[1:]]
            given["allOf"] = [*others, {"allOf": given["allOf"]}] if "allOf" in given else others
        node: Keywords = {}
        for keyword, value in given.items():
            try:
                self._keyword(node, keyword, value, scope)
            except _CostlyPatternError:
                self.doubts.append(f"its `{keyword}` of {quote(value)} would take too long to compile")
            except LookupError:
                self.doubts.append(f"its `{keyword}` of {quote(value)} cannot be used")
        self.keywords.update(node)
        self.property_names.update(node.get("properties", ()))
        if "format" in node and "string" in node.get("type", ["string"]):
            self.formats.add(node["format"])
        self.checks += most_checks(node)
        self.objects += "properties" in node
        return node

    def _keyword(self, node: Keywords, keyword: str, value: Any, scope: Scope) -> None:
        if keyword in _PLAIN and _PLAIN[keyword](value):
            node[keyword] = value
        elif keyword in _ONE:
            node[keyword] = self._schema(value, scope)
        elif keyword in _LIST and isinstance(value, list) and value:
            node[keyword] = [self._schema(inner, scope) for inner in value]
        elif keyword in _MAP and isinstance(value, dict):
            self.keywords.add(keyword)
            name = self._pattern if keyword == "patternProperties" else str
            node[keyword] = {name(key): self._schema(inner, scope) for key, inner in value.items()}
        elif keyword in _REFERENCES and isinstance(value, str):
            node["$ref"] = self._reference(keyword, value, scope)
        elif keyword == "required" and _is_names(value):
            node[keyword] = list(dict.fromkeys(value))
        elif keyword == "pattern" and isinstance(value, str):
            node[keyword] = self._pattern(value)
        elif keyword in (*_PLAIN, *_LIST, *_MAP, *_REFERENCES, "required", "pattern"):
            raise LookupError

    def _pattern(self, written: str) -> str:
        if written in self._spellings:
            return self._spellings[written]
        if len(self._spellings) >= MAX_PATTERNS:
            raise UnusableSchemaError(f"it has more than {MAX_PATTERNS} patterns")
        valid = self._valid_spelling(patterns.without_posix_classes(written))
        for spelling in dict.fromkeys((patterns.widened(valid), valid)):
            if self._afford(steps := validators.pattern_cost(spelling)):
                self.patterns[spelling] = steps
                return self._spellings.setdefault(written, spelling)
        raise _CostlyPatternError

    def _valid_spelling(self, pattern: str) -> str:
        if len(pattern) <= MAX_PATTERN_CHARS:
            for spelling in dict.fromkeys((pattern, patterns.portable(pattern))):
                short = patterns.without_counts(spelling)
                if not self._afford(patterns.compile_steps(short)):
                    raise _CostlyPatternError
                if validators.compiles(short):
                    return spelling
        raise LookupError

    def _afford(self, steps: int) -> bool:
        if steps + (0 if self._trusted else self.pattern_steps) > MAX_PATTERN_STEPS:
            return False
        self.pattern_steps += steps
        return True

    def _reference(self, keyword: str, ref: str, scope: Scope) -> str:
        # A dynamic reference goes to the outermost anchor on the way here, so one target may need several copies.
        way = tuple(dict.fromkeys(reversed(scope.dynamic_scope))) if scope and self._is_dynamic else ()
        key = (keyword, ref, (scope or self._root_scope).base_uri, way)
        if known := self._references.get(key):
            self.recursive |= known not in self._sizes
            parts, checks = self._sizes.get(known, (0, 0))
            self._count(parts)
            self.checks += checks
            return known
        target, scope = self._resolve(keyword, ref, scope)
        name = self._references[key] = f"#/$defs/{len(self._references)}"
        parts, checks = self.parts, self.checks
        self.definitions[name] = self._schema(target, scope, is_target=True)
        # Within a cycle, expanding has no end; the budget of each check bounds that work instead.
        self._sizes[name] = (1, 1) if self.recursive else (self.parts - parts, self.checks - checks)
        return name

    def _resolve(self, keyword: str, ref: str, scope: Scope) -> tuple[Any, Scope]:
        """The target and its scope. Only the schema itself and the library's own meta-schemas are searched."""
        scope = scope or self._root_scope
        try:
            found = scope.lookup_dynamic_ref(ref) if keyword == "$dynamicRef" else scope.lookup(ref)
            # The library's resolver does not offer draft 2019-09's forerunner of `$dynamicRef`.
            if keyword == "$recursiveRef" and _is_recursive_anchor(found):
                found = [found, *filter(_is_recursive_anchor, map(scope.lookup, scope.dynamic_scope))][-1]
            target, scope = found.contents, found.resolver
        except (jsonschema_rs.ReferencingError, ValueError):
            target, scope = self._from_root(ref), None
        if scope and scope.base_uri in self._external:
            raise LookupError
        self._count(len(dumps(target)) // _CHARS_PER_PART)
        return target, scope

    def _from_root(self, ref: str) -> Any:
        """Generators write `#/$defs/a` for the root's definitions under any `$id`, even one that is no URI."""
        if ref == "#" or ref.startswith("#/"):
            with suppress(jsonschema_rs.ReferencingError, ValueError):
                return self._opaque_scope.lookup(f"#/schema{ref[1:]}").contents
        raise LookupError

    @cached_property
    def _root_scope(self) -> jsonschema_rs.Resolver:
        try:
            return self._scope_of(self._source)
        except (jsonschema_rs.ReferencingError, ValueError):
            return self._scope_of({})

    @cached_property
    def _opaque_scope(self) -> jsonschema_rs.Resolver:
        return self._scope_of({"schema": self._source})

    @cached_property
    def _is_dynamic(self) -> bool:
        return any(anchor in dumps(self._source) for anchor in ("$dynamicAnchor", "$recursiveAnchor"))

    def _scope_of(self, document: Any) -> jsonschema_rs.Resolver:
        def stand_in(uri: str) -> dict[str, Any]:
            self._external.add(uri)
            return {}

        # Only the older drafts name an anchor with `$id`.
        draft = jsonschema_rs.Draft7 if '"$id":"#' in dumps(document).replace('"$id":"#/', "") else None
        # Without a retriever of ours, the library would fetch addresses and read files.
        registry = jsonschema_rs.Registry([(_BASE_URI, document)], draft, stand_in)
        return registry.resolver(_BASE_URI).lookup("#").resolver


def _is_recursive_anchor(found: jsonschema_rs.Resolved) -> bool:
    return isinstance(found.contents, dict) and found.contents.get("$recursiveAnchor") is True


def _subschemas(node: Keywords) -> Iterator[Any]:
    for keyword, value in node.items():
        yield from (
            [value] if keyword in _ONE else value if keyword in _LIST else value.values() if keyword in _MAP else ()
        )


def tidy(node: Any) -> Any:
    """A normalised schema as a person would write it, without what constrains nothing."""
    if isinstance(node, list):
        return [tidy(inner) for inner in node]
    if not isinstance(node, dict):
        return node
    plain = {keyword: value for keyword, value in node.items() if keyword not in ("default", "examples")}
    plain |= {keyword: tidy(node[keyword]) for keyword in node.keys() & SCHEMA_KEYWORDS}
    for keyword in node.keys() & SCHEMA_MAP_KEYWORDS:
        plain[keyword] = {name: tidy(inner) for name, inner in node[keyword].items()}
    if "pattern" in node:
        plain["pattern"] = patterns.as_written(node["pattern"])
    if "patternProperties" in node:
        plain["patternProperties"] = {
            patterns.as_written(key): each for key, each in plain["patternProperties"].items()
        }
    if len(node.get("type", ())) == 1:
        plain["type"] = node["type"][0]
    if plain.pop("format", None) in validators.FORMATS:
        plain["format"] = DECLARED_FORMATS.get(node["format"], node["format"])
    return plain
