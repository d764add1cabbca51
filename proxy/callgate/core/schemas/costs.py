"""The budget for checking one reply, and estimates of the validator's work, which cannot be interrupted once begun.

Work is counted in steps and not timed, so a verdict never depends on the machine's load. A step is about a microsecond.
The rates were measured on the worst inputs found, so ordinary input costs far less than is charged.
"""

import math
import re
from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

from callgate.core.cache import Cache
from callgate.core.schemas.patterns import as_written
from callgate.core.strictjson import dumps

DEFAULT_STEPS = 500_000
# How many of the validator's own checks make one step.
CHECKS_PER_STEP = 50
# Text of this length counts as one more value.
CHARS_PER_VALUE = 200

_COMPILE_STEPS_PER_REPLY = 300_000
# Clients choose the schemas, so what is compiled from them is kept within a limit.
_CACHE = Cache(80 * 2**20)
_COMPILED: dict[Hashable, Any] = {}

# Look-arounds and back-references leave the linear-time engine.
_BACKTRACKS = re.compile(r"\(\?(?:<?[=!]|>|P=)|\\[1-9k]")
_BACKTRACKING_STEPS = 25
_COUNT = re.compile(r"(\d{1,9}),?\}")
_UNBOUNDED = re.compile(r"[*+|]|,\}")
# Comparing with a list or an object allocates, and the validator frees nothing until it is done.
_CONTAINER_CHECKS = 50


class TooCostlyError(Exception):
    def __init__(self) -> None:
        super().__init__("checking it would take too long")


class Compiled:
    """Something that took `compile_steps` to compile, and holds `size_bytes` of memory."""

    compile_steps: int
    size_bytes: int

    def __sizeof__(self) -> int:
        return self.size_bytes


_Compiled = TypeVar("_Compiled", bound=Compiled)


class Budget:
    """The steps that are left for checking one reply. Compiling has an allowance of its own."""

    __slots__ = ("_compile_steps", "_compiled", "steps")

    def __init__(self, steps: int = DEFAULT_STEPS) -> None:
        self.steps = steps
        self._compile_steps = _COMPILE_STEPS_PER_REPLY
        self._compiled: dict[Hashable, Any] = {}

    def spend(self, steps: int) -> None:
        """Takes steps from the budget. Raises `TooCostlyError`, and spends nothing, if fewer are left."""
        if steps > self.steps:
            raise TooCostlyError
        self.steps -= steps

    def compile(self, key: Hashable, build: Callable[[], _Compiled]) -> _Compiled:
        """What `build` makes, from the cache if it is there. It is charged once either way, so no verdict depends
        on the cache. Its cost is known only afterwards, so the last one may overdraw the allowance."""
        found: _Compiled | None = self._compiled.get(key)
        if found is None:
            if self._compile_steps <= 0:
                raise TooCostlyError
            found = self._compiled[key] = _COMPILED.get(key) or _CACHE.keep(_COMPILED, key, build())
            self._compile_steps -= found.compile_steps
        return found


def backtracks(pattern: str) -> bool:
    return _BACKTRACKS.search(pattern) is not None


@lru_cache(maxsize=1024)
def _width(pattern: str) -> int:
    """At most how many places in the pattern a match may have reached at once."""
    pattern = as_written(pattern)
    counts = [int(count) or 1 for count in _COUNT.findall(pattern)]
    if pattern.startswith("^") and "){" not in pattern and not _UNBOUNDED.search(pattern):
        counts = []
    return 1 + len(pattern) // 10 + min(math.prod(counts) if "){" in pattern else sum(counts), 100_000)


def pattern_steps(pattern: str, text: str) -> int:
    steps = 1 + len(text) * _width(pattern) // CHECKS_PER_STEP
    return steps + _BACKTRACKING_STEPS + len(text) ** 2 // 1000 if backtracks(pattern) else steps


def option_checks(node: Mapping[str, Any]) -> int:
    """The checks that one value takes against `enum` or `const`. Strings are looked up, and the rest tried in turn."""
    options = node.get("enum") or [node.get("const", "")]
    if all(isinstance(option, str) for option in options):
        return 0
    return sum(_CONTAINER_CHECKS + len(dumps(each)) if isinstance(each, dict | list) else 1 for each in options)


def most_checks(node: Mapping[str, Any]) -> int:
    """At most what one part of a schema spends on one value."""
    patterns = [*node.get("patternProperties", ()), *([node["pattern"]] if "pattern" in node else [])]
    return 1 + option_checks(node) + CHARS_PER_VALUE * sum(map(_width, patterns))
