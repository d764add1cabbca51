"""Tools' names, and the globs that a policy matches them with."""

import re
from collections.abc import Iterable
from fnmatch import translate
from functools import lru_cache

from callgate.core.calls import Call, Tool

# The namespace in which OpenAI's models see their tools, and which they sometimes write out.
MODEL_PREFIX = "functions."
# Lists, regular expressions, stray quotes and SQL's `%`, which as globs would match no tool. `crm.*` is a namespace.
_NOT_A_GLOB = re.compile(r"""[,|^$\\{()%"'`“”‘’«»]|^\s|\s$|(?:^|[_-])\.\*|[.\]]\+|\[[^\]]*$""")


class Glob:
    """A pattern for tools' names, with `*` and `?`. It ignores letter case."""

    __slots__ = ("_pattern", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self._pattern = _compiled(text)

    def matches(self, names: Iterable[str]) -> bool:
        return any(map(self._pattern.match, map(str.casefold, map(str.strip, names))))


@lru_cache(1024)
def _compiled(glob: str) -> re.Pattern[str]:
    return re.compile(translate(glob.casefold()))


def is_glob(text: str) -> bool:
    return bool(text) and text.isprintable() and not _NOT_A_GLOB.search(text)


def names_of(call: Call, tool: Tool | None = None) -> tuple[str, ...]:
    """Every name by which a client might take the call."""
    if not call.namespace and "." not in call.name and (tool is None or not tool.namespace):
        return (call.name,)
    names = [call.name, call.full_name, call.name.removeprefix(MODEL_PREFIX)]
    if tool and tool.name != "*":
        names += [tool.name, tool.full_name]
    return tuple(dict.fromkeys(names))
