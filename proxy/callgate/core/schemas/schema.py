"""A schema that is ready to check values, and the bounded cache of them."""

from contextlib import suppress
from itertools import islice
from threading import Lock
from typing import Any

import jsonschema_rs

from callgate.core import strictjson
from callgate.core.schemas import messages, undeclared, validators
from callgate.core.schemas.budget import Budget, TooCostlyError
from callgate.core.schemas.costs import CHECKS_PER_STEP
from callgate.core.schemas.messages import MAX_FINDINGS
from callgate.core.schemas.normalising import Normalised, UnusableError, tidy
from callgate.core.schemas.shape import Node, expand, member_schemas, rehearse
from callgate.core.verdicts import Finding

MAX_SCHEMA_BYTES = 1024 * 1024
_CACHE_BYTES = 4 * 1024 * 1024
_MIN_CACHED_BYTES = 2048
_MAX_PART_BYTES = 256 * 1024
# The validator lists every error before it gives the first, at some 10 µs each.
_EXPLAINING_STEPS = 40_000
# Each error may copy the value and a part of the schema.
_EXPLAINING_BYTES = 200_000_000
_SAMPLE_MEMBERS = 25
_SAMPLE_CHARS = 1000
# Cutting a value short changes what is true of its length and form, but none of these.
_TRUE_OF_SAMPLES = ("wrong_type", "invalid_enum", "missing_argument", "undeclared_argument")
# A schema that spends no more on a value is quick on the largest arguments.
_LIGHT_CHECKS = 100
_VAGUE = Finding("constraint_violated", "", "the arguments do not fit the schema, and are too large to say where")


class Schema:
    """One that cannot be used, wholly or in part, has a `doubt`, and accepts whatever it cannot judge."""

    def __init__(self, text: bytes) -> None:
        self._size_bytes = len(text)
        self._parts: dict[int, jsonschema_rs.Validator] = {}
        try:
            self._plain = _normalise(text)
            self._validator = validators.build(self._plain.standalone(self._plain.root))
            self.doubt = next(iter(self._plain.doubts), None)
        except (UnusableError, ValueError, RecursionError) as error:
            self._plain, self._validator = Normalised(True), validators.build(True)
            reason = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
            self.doubt = strictjson.cut(reason.partition("\n")[0])
        self.root = self._plain.root
        self.definitions = self._plain.definitions
        self.property_names = self._plain.property_names  # at any depth
        self.unknown_formats = self._plain.formats.difference(validators.FORMATS)
        self._flat_keys = self._keys_if_flat()

    def findings(self, value: Any, budget: Budget | None = None, size: int = 1) -> list[Finding]:
        """What is wrong with `value`, then any doubt. `size` is roughly how many values it holds."""
        try:
            found = self._violations(value, budget or Budget(), size)
        except (TooCostlyError, RecursionError):
            found = [Finding("cannot_check", "", "checking the arguments against the schema would take too long")]
        if self.doubt:
            found.append(Finding("cannot_check", "", f"the schema cannot be used in full: {self.doubt}"))
        return found

    def undeclared(self, value: Any, budget: Budget | None = None) -> list[Finding]:
        """Keys outside non-empty `properties`, where the schema is silent on other keys."""
        if not isinstance(value, dict) or (self._flat_keys is not None and self._flat_keys.issuperset(value)):
            return []
        found: list[Finding] = []
        try:
            search = undeclared.Search(self.definitions, self.fits, budget or Budget())
            found.extend(islice(search.within([self.root], value), MAX_FINDINGS))
        except TooCostlyError:
            found.append(Finding("cannot_check", "", "the arguments are too large to search for undeclared keys"))
        return found

    def fits(self, part: Any, value: Any, budget: Budget) -> bool:
        """Whether `value` fits one part of this schema."""
        if isinstance(part, bool):
            return part
        budget.spend(2)
        validator = self._validator if part is self.root else self._parts.get(id(part))
        if validator is None:
            budget.spend(50 + self._size_bytes // 50)
            validator = validators.build(self._plain.standalone(part))
            if len(self._parts) * self._size_bytes < _MAX_PART_BYTES:
                self._parts[id(part)] = validator
        if self._plain.backtracks or self._plain.checks > _LIGHT_CHECKS:
            rehearse(part, value, self.definitions, budget)
        return validators.accepts(validator, value)

    def portable(self) -> Any:
        """The constraints alone, as standard JSON Schema."""
        return tidy(self._plain.standalone(self.root))

    def expand(self, parts: list[Any], budget: Budget) -> list[Node]:
        return expand(parts, self.definitions, budget)

    def member(self, nodes: list[Node], key: str | int, budget: Budget) -> list[Any]:
        return member_schemas(nodes, key, budget)

    def _keys_if_flat(self) -> frozenset[str] | None:
        """The root's keys, if no other object has any declared, so that one set comparison does for a search."""
        if isinstance(self.root, bool) or not self.root.get("properties"):
            return None
        return frozenset(self.root["properties"]) if self._plain.objects == 1 else None

    def _violations(self, value: Any, budget: Budget, size: int) -> list[Finding]:
        at_most = size * self._plain.checks // CHECKS_PER_STEP
        if self._plain.backtracks or at_most > budget.steps // 4:
            rehearse(self.root, value, self.definitions, budget)
        else:
            budget.spend(at_most)
        if validators.accepts(self._validator, value):
            return []
        with suppress(TooCostlyError, RecursionError):
            return self._explained(value, budget)
        with suppress(TooCostlyError, RecursionError):
            sampled = self._explained(_sample(value), budget)
            if found := [finding for finding in sampled if finding.code in _TRUE_OF_SAMPLES]:
                return found
        if self._plain.keywords.isdisjoint({"anyOf", "oneOf"}):
            try:
                self._validator.validate(validators.scrubbed(value))
            except jsonschema_rs.ValidationError as error:
                return list(islice(messages.explain([error]), MAX_FINDINGS))
        return [_VAGUE]

    def _explained(self, value: Any, budget: Budget) -> list[Finding]:
        copied_bytes = len(strictjson.dumps(value)) + self._size_bytes
        allowance = min(_EXPLAINING_STEPS, budget.steps // 2, _EXPLAINING_BYTES // copied_bytes)
        rehearsal = Budget(allowance)
        try:
            rehearse(self.root, value, self.definitions, rehearsal)
        finally:
            budget.spend(allowance - rehearsal.steps)
        errors = self._validator.iter_errors(validators.scrubbed(value))
        return list(dict.fromkeys(islice(messages.explain(errors), MAX_FINDINGS))) or [_VAGUE]


def _normalise(text: bytes) -> Normalised:
    if len(text) > MAX_SCHEMA_BYTES:
        raise UnusableError(f"it is larger than {MAX_SCHEMA_BYTES >> 20} MiB")
    if strictjson.too_deep(text):
        raise UnusableError("it is nested too deeply")
    source = validators.scrubbed(strictjson.loads_fast(text))
    return Normalised(True if source is None else source)


def _sample(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sample(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_sample(item) for item in value[:_SAMPLE_MEMBERS]]
    return value[:_SAMPLE_CHARS] if isinstance(value, str) else value


class _Cache:
    """Bounded in bytes, since clients choose the schemas. The oldest goes first; compiling one again is cheap."""

    def __init__(self) -> None:
        self._schemas: dict[bytes, Schema] = {}
        self._size_bytes = 0
        self._lock = Lock()

    def get(self, text: bytes) -> Schema:
        if (schema := self._schemas.get(text)) is not None:
            return schema
        schema = Schema(text)
        if len(text) <= MAX_SCHEMA_BYTES:
            self._keep(text, schema)
        return schema

    def _keep(self, text: bytes, schema: Schema) -> None:
        # A policy is reloaded on another thread.
        with self._lock:
            if self._schemas.setdefault(text, schema) is schema:
                self._size_bytes += max(len(text), _MIN_CACHED_BYTES)
            while self._size_bytes > _CACHE_BYTES:
                oldest = next(iter(self._schemas))
                del self._schemas[oldest]
                self._size_bytes -= max(len(oldest), _MIN_CACHED_BYTES)


compiled = _Cache().get
