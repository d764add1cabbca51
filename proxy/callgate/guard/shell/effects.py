"""The files that a command deletes, reads and writes, as its words name them."""

import re
from collections.abc import Iterator, Sequence

from callgate.guard.shell import find
from callgate.guard.shell.commands import Command
from callgate.guard.shell.paths import FOUND, REMOTE, UNKNOWN, is_everything

_WINDOWS_DELETERS = frozenset({"remove-item", "ri", "rd", "rmdir", "del", "erase"})
_CMD_SWITCHES = re.compile(r"(?://?[sqfpa](?::\S+)?)+", re.IGNORECASE)
_READERS = frozenset(
    """cat tac nl head tail less more bat batcat view strings xxd od hexdump base64 base32 cut sort uniq paste rev
    column fold diff tr tee nc tar zip type get-content gc""".split()  # noqa: SIM905
)
# Their first operand is a pattern or a program, unless an option gave it.
_SEARCHERS = frozenset({"grep", "egrep", "fgrep", "zgrep", "rg", "ag", "sed", "awk", "gawk", "mawk", "jq", "yq"})
_COPIERS = frozenset({"cp", "scp", "rsync"})


def deleted(command: Command) -> Sequence[str]:
    """Trees, and files in bulk. A file that is named on its own is not listed, unless git needs it."""
    program, operands = command.program, command.operands
    if program in _WINDOWS_DELETERS or (program == "rm" and any(_is_parameter(a, "-recurse", 4) for a in command.args)):
        return _deleted_on_windows(command)
    if program in ("rm", "grm", "srm", "unlink") or (program.startswith(UNKNOWN) and command.has("-rf", "-fr")):
        recursive = command.has("-r", "-R") or any(_is_parameter(flag, "--recursive", 3) for flag in command.flags)
        home = ("~/", command.project.home + "/")
        return [
            path
            for path in filter(None, operands)
            if recursive or _is_bulk(path) or _is_git_file(path) or ("*" in path and path.startswith(home))
        ]
    if program in ("rimraf", "del-cli"):
        return operands
    if program in ("find", "gfind"):
        return [path for action in find.actions(command.args) if action.name == "-delete" for path in action.paths]
    if program == "rsync" and any(flag.startswith("--del") for flag in command.flags):
        targets = [] if command.has("-n", "--dry-run") else operands[1:][-1:]
        return [f"{REMOTE}/{path}" if ":" in path else path for path in targets]
    return ()


def _deleted_on_windows(command: Command) -> Sequence[str]:
    paths, recursive, narrowed = [], False, False
    words = iter(command.args)
    for word in words:
        if _CMD_SWITCHES.fullmatch(word):
            recursive |= "/s" in word.lower()
        elif _is_parameter(word, "-whatif", 3):
            return ()
        elif any(_is_parameter(word, name, 3) for name in ("-erroraction", "-ea", "-exclude", "-include", "-filter")):
            narrowed |= word.lower().startswith(("-i", "-fi"))
            next(words, None)
        elif word.startswith("-"):
            recursive |= _is_parameter(word, "-recurse", 2)
        else:
            paths.append(word.replace("\\", "/"))
    if not paths:
        paths = (UNKNOWN + "input" if command.stdin is None else command.stdin).splitlines()
    return [f"{path}/{FOUND}" if narrowed else path for path in paths if recursive or _is_bulk(path)]


def _is_parameter(word: str, name: str, shortest: int) -> bool:
    """Whether a word is an option's name or the start of it, which PowerShell and GNU programs take."""
    word = word.lower().removesuffix(":$true")
    return len(word) >= shortest and name.startswith(word)


def _is_bulk(path: str) -> bool:
    return FOUND in path or is_everything(path.rpartition("/")[2])


def _is_git_file(path: str) -> bool:
    return ("/" + path).endswith(("/.git", "/.git/HEAD", "/.git/config", "/.git/packed-refs"))


def read(command: Command) -> Iterator[str]:
    """Files whose content it shows or sends somewhere."""
    program, operands = command.program, command.operands
    if command.loaded:
        return
    if program in _READERS:
        yield from command.inputs if program in ("tee", "tr") else (*operands, *command.inputs)
    elif program in _SEARCHERS:
        silent = ("-i", "--in-place") if program == "sed" else ("-q", "--quiet", "-c", "--count", "-l", "-L")
        if not command.has(*silent):
            yield from operands if command.has("-e", "--regexp", "--expression", "-f", "--file") else operands[1:]
            yield from command.inputs
    elif program in _COPIERS:
        # A copy beside the original is a backup.
        folder = command.resolve(operands[-1]).rpartition("/")[0] if operands else ""
        yield from (path for path in operands[:-1] if command.resolve(path).rpartition("/")[0] != folder)
    elif program == "curl":
        yield from command.given("-T", "--upload-file")
        bodies = command.given("-d", "--data", "--data-binary", "-F", "--form")
        yield from (body.partition("@")[2] for body in bodies if "@" in body)
    elif program == "dd":
        yield from (word[3:] for word in operands if word.startswith("if="))


def written(command: Command) -> Iterator[str]:
    yield from command.outputs
    if command.program in ("tee", "shred", "truncate"):
        yield from command.operands
    elif command.program in ("cp", "mv"):
        yield from command.operands[1:][-1:]
    elif command.program == "dd":
        yield from (word[3:] for word in command.operands if word.startswith("of="))
