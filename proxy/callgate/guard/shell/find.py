"""Reads the expression of a `find`: which files reach each of its actions."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from callgate.guard.shell.paths import FOUND, is_everything
from callgate.guard.shell.syntax import check_length

_BY_NAME = frozenset({"-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename", "-regex", "-iregex"})
_BY_PROPERTY = ("-empty", "-size", "-newer", "-mtime", "-mmin", "-atime", "-amin", "-ctime", "-cmin", "-inum", "-xtype")
_RUNNING = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_BEFORE_FOLDERS = frozenset({"-H", "-L", "-P", "-E", "-x", "-O1", "-O2", "-O3", "--"})
_MAX_PATHS = 50


class Action(Struct):
    name: str  # `-delete`, `-exec` or `-print`
    paths: list[str]  # `FOLDER/*` where no test narrows the search, else below `FOLDER/FOUND`
    words: Sequence[str] = ()


def actions(args: Sequence[str]) -> Iterator[Action]:
    at = 0
    while at < len(args) and args[at] in _BEFORE_FOLDERS:
        at += 1
    first = at
    while at < len(args) and not args[at].startswith(("-", "(", "!")):
        at += 1
    folders = args[first:at] or ["."]
    # For each open parenthesis: the names that its finished alternatives pick, and those picked before it.
    groups: list[tuple[list[str], list[str]]] = [([], ["*"])]
    names, negated, acted = ["*"], False, False

    made_chars = 0

    def paths(picked: list[str]) -> list[str]:
        nonlocal made_chars
        picked = picked[: 1 + _MAX_PATHS // len(folders)]
        made_chars += sum(len(folder) + len(name) + 10 for name in picked for folder in folders)
        check_length(made_chars)
        return [f"{folder}/{name}" for name in picked for folder in folders]

    while at < len(args):
        word, value = args[at], args[at + 1] if at + 1 < len(args) else ""
        at += 1
        if word in _BY_NAME:
            at += 1
            name = value.rpartition("/")[2]
            if not negated and not is_everything(value.removeprefix("./")):
                names = [name if name == ".git" else f"{FOUND}/{name}"]
        elif word.startswith(_BY_PROPERTY) or (word, value) == ("-type", "l"):
            names = [FOUND] if names == ["*"] else names
        elif word == "(":
            groups.append(([], names))
        elif word in ("-o", "-or", ","):
            groups[-1][0].extend(names)
            names = groups[-1][1]
        elif word == ")" and len(groups) > 1:
            names = _widest_first(groups.pop()[0] + names)
        elif word == "-prune" and value in ("-o", "-or"):
            names = []
        elif word in _RUNNING:
            start = at
            while at < len(args) and args[at] != ";" and (args[at - 1], args[at]) != ("{}", "+"):
                at += 1
            acted = True
            yield Action("-exec", paths(names), args[start:at])
        elif word in ("-delete", "-print", "-print0"):
            acted = True
            yield Action(word.removesuffix("0"), paths(names))
        negated = word in ("!", "-not") or (negated and len(groups) > 1 and word != ")")
    if not acted:
        yield Action("-print", paths(_widest_first(groups[0][0] + names)))


def _widest_first(names: list[str]) -> list[str]:
    return sorted(dict.fromkeys(names), key=lambda name: name.startswith(FOUND))[:_MAX_PATHS]
