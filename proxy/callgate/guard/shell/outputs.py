"""What a command prints, where its words tell. That is how `echo … | sh` and `rm -r "$(mktemp -d)"` are followed."""

import base64
import posixpath
import re
from collections.abc import Mapping

from callgate.guard.shell import find
from callgate.guard.shell.commands import Command
from callgate.guard.shell.paths import DOWNLOAD, FOUND, UNKNOWN, is_everything
from callgate.guard.shell.syntax import check_length

# The text of a file that the script did not write. Running it is like running that file, which is not judged.
FILE_TEXT = UNKNOWN + "…file"

_DOWNLOADERS = frozenset(
    {"curl", "wget", "http", "https", "xh", "iwr", "irm", "invoke-webrequest", "invoke-restmethod"}
)
_PASS_LINES = frozenset({"tee", "sort", "uniq", "head", "tail", "tac", "envsubst"})
_PICK_LINES = frozenset({"grep", "egrep", "rg", "where-object", "where", "?"})
_CONVERSION = re.compile(r"%[-\d.]*[sbqd]")


def printed(command: Command, files: Mapping[str, str]) -> str | None:
    """What a command prints, or None if that is unknown. `files` has the text of those that the script wrote."""
    program, operands, stdin = command.program, command.operands, command.stdin
    if program in _DOWNLOADERS or (program == "new-object" and "webclient" in " ".join(operands).lower()):
        return DOWNLOAD
    match program:
        case "echo" | "write-output":
            args = command.args
            flagged = bool(args) and args[0] in ("-n", "-e", "-ne", "-en", "-E")
            return " ".join(args[flagged:]).replace("\\n", "\n" if flagged else "\\n") + "\n"
        case "printf" if operands:
            return _formatted(operands[0], operands[1:])
        case "cat":
            texts = [stdin if path == "-" else files.get(command.resolve(path), FILE_TEXT) for path in operands or "-"]
            check_length(sum(len(text or "") for text in texts[1:]))
            return None if None in texts else "".join(text or "" for text in texts)
        case "pwd" | "get-location":
            return command.cwd
        case "git" if command.has("--show-toplevel"):
            return command.project.root
        case "mktemp":
            folders = command.given("-p", "--tmpdir")
            template = operands[0] if operands else "tmp.X"
            return posixpath.join(
                folders[0] if folders else "/tmp" if command.flags - {"-d"} or not operands else "", template
            )
        case "dirname" if operands and UNKNOWN not in operands[0]:
            return posixpath.dirname(operands[0].rstrip("/")) or "."
        case "realpath" | "readlink" | "resolve-path" if operands:
            return command.resolve(operands[-1])
        case "join-path":
            return "/".join(operands)
        case "which" | "command" if operands:
            return operands[0]
        case "date" | "seq":
            return "0"
        case "find" | "gfind":
            actions = find.actions(command.args)
            return "\n".join(path for action in actions if action.name == "-print" for path in action.paths) or None
        case "ls":
            return "\n".join(path if "*" in path or command.has("-d") else "*" for path in operands or ["*"])
        case "get-childitem" | "gci" | "dir":
            return _listed(command)
    if stdin is None:
        return None
    if program in _PASS_LINES or DOWNLOAD in stdin:
        return stdin
    if program in _PICK_LINES:
        picks = not command.has("-v", "--invert-match")
        return "\n".join(line[:-1] + FOUND if picks and line.endswith("*") else line for line in stdin.split("\n"))
    if program == "base64" and command.has("-d", "-D", "--decode"):
        try:
            return base64.b64decode(stdin).decode()
        except ValueError:
            return None
    return None


def downloaded(command: Command) -> list[str]:
    """The files that it saves from the network."""
    if command.program not in ("curl", "wget"):
        return []
    saves = command.program == "wget" or command.has("-O", "--remote-name")
    named = command.given("--output", "--output-document", "-O" if command.program == "wget" else "-o")
    return named or [url.partition("?")[0].rpartition("/")[2] for url in command.operands if saves]


def _formatted(template: str, values: list[str]) -> str | None:
    pieces = _CONVERSION.split(template.replace("\\n", "\n").replace("\\0", "\n"))
    if len(pieces) == 1:
        return pieces[0]
    check_length(len(template) * (len(values) // len(pieces)))
    rest, text = list(reversed(values)), ""
    while True:
        text += pieces[0] + "".join((rest.pop() if rest else "") + piece for piece in pieces[1:])
        if not rest:
            return text


def _listed(command: Command) -> str:
    folder, name = ".", "*"
    for before, word in zip(["", *command.args], command.args, strict=False):
        if before.lower() in ("-filter", "-include"):
            name = word if is_everything(word) else f"{FOUND}/{word}"
        elif not word.startswith("-") and before.lower() not in ("-exclude", "-erroraction", "-depth") and name == "*":
            folder = word
    return f"{folder}/{name}"
