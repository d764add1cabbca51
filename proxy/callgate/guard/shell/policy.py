"""An entry's `shell`: its settings, and what it finds in a call."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from callgate.core.schemas import Budget, TooCostlyError
from callgate.core.yamlfile import Location, YamlFile
from callgate.guard.shell.kinds import Kind, KindError, Kinds, bundled_definitions, bundled_kinds
from callgate.guard.shell.scripts import ParsedCommands
from callgate.guard.shell.syntax import UnreadableScriptError

UNREADABLE = "no-unreadable-commands"


class Danger(Struct, frozen=True):
    kind: str
    message: str
    otherwise: str | None = None


class ShellPolicy(Struct, frozen=True):
    kinds: Kinds
    root: str | None = None
    argument: str | None = None

    def dangers(self, parsed: ParsedCommands, budget: Budget) -> Iterator[Danger]:
        """The first command of each kind."""
        seen, unreadable = set(), parsed.unreadable
        try:
            for command in parsed.commands:
                for kind, path in self.kinds.of(command, budget):
                    if kind.name not in seen:
                        seen.add(kind.name)
                        yield Danger(kind.name, kind.message(command, path), kind.otherwise)
        except (TooCostlyError, UnreadableScriptError) as error:
            unreadable = str(error)
        if unreadable:
            yield Danger(UNREADABLE, f"the command cannot be read: {unreadable}")


def load_shell(given: Mapping[str, Any], document: YamlFile, where: Location) -> ShellPolicy:
    """Reads an entry's `shell`. A kind with a bundled one's name adds to its lists, and replaces its sentences."""
    if not re.match(r"/|~(/|$)|[A-Za-z]:[\\/]", given.get("root", "/")):
        raise document.error([*where, "root"], "`root` must be an absolute path, as the agent sees it")
    kinds = dict(bundled_kinds())
    for name, own in given.get("kinds", {}).items():
        base = bundled_definitions().get(name, {})
        added = {key: base.get(key, []) + value if isinstance(value, list) else value for key, value in own.items()}
        try:
            kinds[name] = Kind.of(name, {**base, **added})
        except KindError as error:
            raise document.error([*where, "kinds", name], str(error)) from None
    for index, name in enumerate(allowed := given.get("allow", ())):
        if name not in kinds:
            raise document.error([*where, "allow", index], f"`{name}` is no kind; the kinds are {', '.join(kinds)}")
    chosen = Kinds(kind for name, kind in kinds.items() if name not in allowed)
    return ShellPolicy(chosen, given.get("root"), given.get("argument"))
