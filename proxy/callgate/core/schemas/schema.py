"""A schema that is ready to check values."""

from contextlib import suppress
from itertools import islice
from typing import Any

import jsonschema_rs

from callgate.core import strictjson
from callgate.core.schemas import messages, validators
from callgate.core.schemas.costs import CHECKS_PER_STEP, Budget, Compiled, TooCostlyError
from callgate.core.schemas.messages import MAX_FINDINGS
from callgate.core.schemas.normalising import MAX_PATTERN_STEPS, Normalised, UnusableSchemaError, tidy
from callgate.core.schemas.shape import Node, UndeclaredKeys, charge, expand, member_schemas
from callgate.core.schemas.validators import Validator
from callgate.core.verdicts import Finding

MAX_SCHEMA_BYTES = 1024 * 1024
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


class Schema(Compiled):
    """A JSON Schema, compiled from its text. It is `trusted` if the policy gave it, and not a client.

    One that cannot be used, wholly or in part, has a `doubt`, and accepts whatever it cannot judge.
    """

    def __init__(self, text: bytes, *, trusted: bool = False) -> None:
        self._text_bytes = len(text)
        self._cache_key = object()  # of its parts; it keeps nothing else alive
        try:
            self._plain = Normalised(_parsed(text), trusted=trusted)
            self._validator = self._build(self._plain.root)
            self.doubt = next(iter(self._plain.doubts), None)
            self.compile_steps = len(text) // 4 + self._plain.pattern_steps
        except (UnusableSchemaError, ValueError, RecursionError) as error:
            self._plain, self._validator = Normalised(True), Validator(True, 0, ())
            self.compile_steps = len(text) // 4 + MAX_PATTERN_STEPS  # what it may have spent before it failed
            reason = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
            self.doubt = strictjson.cut(reason.partition("\n")[0])
        self.size_bytes = self._validator.size_bytes + 8 * len(text)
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
            search = UndeclaredKeys(self.definitions, self.fits, budget or Budget())
            found.extend(islice(search.within([self.root], value), MAX_FINDINGS))
        except TooCostlyError:
            found.append(Finding("cannot_check", "", "the arguments are too large to search for undeclared keys"))
        return found

    def fits(self, part: Any, value: Any, budget: Budget) -> bool:
        """Whether `value` fits one part of this schema."""
        if isinstance(part, bool):
            return part
        budget.spend(2)
        validator = self._validator
        if part is not self.root:
            validator = budget.compile((self._cache_key, id(part)), lambda: self._build(part))
        if self._plain.backtracks or self._plain.checks > _LIGHT_CHECKS:
            charge(part, value, self.definitions, budget)
        return validator.accepts(value)

    def portable(self) -> Any:
        """The constraints alone, as standard JSON Schema."""
        return tidy(self._plain.standalone(self.root))

    def expand(self, parts: list[Any], budget: Budget) -> list[Node]:
        return expand(parts, self.definitions, budget)

    def member(self, nodes: list[Node], key: str | int, budget: Budget) -> list[Any]:
        return member_schemas(nodes, key, budget)

    def _build(self, part: Any) -> Validator:
        return Validator(self._plain.standalone(part), self._text_bytes, self._plain.pattern_costs(part))

    def _keys_if_flat(self) -> frozenset[str] | None:
        """The root's keys, if no other object has any declared, so that one set comparison does for a search."""
        if isinstance(self.root, bool) or not self.root.get("properties"):
            return None
        return frozenset(self.root["properties"]) if self._plain.objects == 1 else None

    def _violations(self, value: Any, budget: Budget, size: int) -> list[Finding]:
        at_most = size * self._plain.checks // CHECKS_PER_STEP
        if self._plain.backtracks or at_most > budget.steps // 4:
            charge(self.root, value, self.definitions, budget)
        else:
            budget.spend(at_most)
        if self._validator.accepts(value):
            return []
        with suppress(TooCostlyError, RecursionError):
            return self._explained(value, budget)
        with suppress(TooCostlyError, RecursionError):
            sampled = self._explained(_sample(value), budget)
            if found := [finding for finding in sampled if finding.code in _TRUE_OF_SAMPLES]:
                return found
        if self._plain.keywords.isdisjoint({"anyOf", "oneOf"}):
            try:
                self._validator.native.validate(strictjson.well_formed_value(value))
            except jsonschema_rs.ValidationError as error:
                return list(islice(messages.explain([error]), MAX_FINDINGS))
        return [_VAGUE]

    def _explained(self, value: Any, budget: Budget) -> list[Finding]:
        copied_bytes = len(strictjson.dumps(value)) + self._text_bytes
        allowance = min(_EXPLAINING_STEPS, budget.steps // 2, _EXPLAINING_BYTES // copied_bytes)
        trial = Budget(allowance)
        try:
            charge(self.root, value, self.definitions, trial)
        finally:
            budget.spend(allowance - trial.steps)
        errors = self._validator.native.iter_errors(strictjson.well_formed_value(value))
        return list(dict.fromkeys(islice(messages.explain(errors), MAX_FINDINGS))) or [_VAGUE]


def compiled(text: bytes, budget: Budget | None = None) -> Schema:
    """The schema for this text, from the cache if it is there. Only with a `budget` can it raise `TooCostlyError`."""
    return (budget or Budget()).compile(text, lambda: Schema(text))


def _parsed(text: bytes) -> Any:
    if len(text) > MAX_SCHEMA_BYTES:
        raise UnusableSchemaError(f"it is larger than {MAX_SCHEMA_BYTES >> 20} MiB")
    if strictjson.too_deep(text):
        raise UnusableSchemaError("it is nested too deeply")
    source = strictjson.well_formed_value(strictjson.loads_fast(text))
    return True if source is None else source


def _sample(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sample(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_sample(item) for item in value[:_SAMPLE_MEMBERS]]
    return value[:_SAMPLE_CHARS] if isinstance(value, str) else value
