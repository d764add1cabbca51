"""What the validator will spend, worked out beforehand, because it cannot be interrupted.

The rates were measured on the worst inputs found, so ordinary input costs far less than is charged.
"""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from callgate.core.strictjson import dumps

# How many of the validator's own checks make one step.
CHECKS_PER_STEP = 50
# Text of this length counts as one more value.
CHARS_PER_VALUE = 200

# Look-arounds and back-references leave the linear-time engine.
_BACKTRACKS = re.compile(r"\(\?(?:<?[=!]|>|P=)|\\[1-9k]")
_BACKTRACKING_STEPS = 25
_COUNT = re.compile(r"(\d{1,9}),?\}")
_UNBOUNDED = re.compile(r"[*+|]|,\}")
# Comparing with a list or an object allocates, and the validator frees nothing until it is done.
_CONTAINER_CHECKS = 50


def backtracks(pattern: str) -> bool:
    return _BACKTRACKS.search(pattern) is not None


@lru_cache(maxsize=1024)
def _width(pattern: str) -> int:
    """At most how many places in the pattern a match may have reached at once."""
    counts = [int(count) or 1 for count in _COUNT.findall(pattern)]
    if pattern.startswith("^") and "){" not in pattern and not _UNBOUNDED.search(pattern):
        counts = []
    return 1 + len(pattern) // 10 + min(math.prod(counts) if "){" in pattern else sum(counts), 100_000)


def pattern_steps(pattern: str, text: str) -> int:
    steps = 1 + len(text) * _width(pattern) // CHECKS_PER_STEP
    return steps + _BACKTRACKING_STEPS + len(text) ** 2 // 1000 if backtracks(pattern) else steps


def option_checks(node: Mapping[str, Any]) -> int:
    """For comparing one value with `enum` or `const`. Strings are looked up, and the rest are tried in turn."""
    options = node.get("enum") or [node.get("const", "")]
    if all(isinstance(option, str) for option in options):
        return 0
    return sum(_CONTAINER_CHECKS + len(dumps(each)) if isinstance(each, dict | list) else 1 for each in options)


def most_checks(node: Mapping[str, Any]) -> int:
    """At most what one part of a schema spends on one value."""
    patterns = [*node.get("patternProperties", ()), *([node["pattern"]] if "pattern" in node else [])]
    return 1 + option_checks(node) + CHARS_PER_VALUE * sum(map(_width, patterns))
