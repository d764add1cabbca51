"""Takes the scripts out of a call's arguments, in the shapes that agents and providers use, and follows them."""

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from callgate.core.schemas import Budget, TooCostlyError
from callgate.guard.shell.commands import Command
from callgate.guard.shell.paths import Project
from callgate.guard.shell.syntax import UnreadableScriptError
from callgate.guard.shell.walker import Walker
from callgate.guard.shell.wrappers import Invocation, Language

_COMMAND_KEYS = ("command", "cmd", "commands")
# Free text for a custom tool, what is typed into a running program, and a notebook's cell.
_OTHER_KEYS = ("input", "chars", "code")
_FOLDER_KEYS = ("workdir", "cwd", "working_directory", "dir_path", "directory")
_NOTEBOOK_COMMAND = re.compile(r"^[ \t]*+(?:!|%sx |%system |%(?=rm |cd |cat ))(.+)", re.MULTILINE)


class ParsedCommands(Struct, frozen=True):
    """What one call would run."""

    commands: list[Command]
    unreadable: str = ""  # why there may be more


def read_call(tool: str, arguments: object, argument: str | None, project: Project, budget: Budget) -> ParsedCommands:
    """Lists a call's commands, from `argument` if the policy names one. An unreadable part hides no other."""
    walker, unreadable = Walker(project, budget), ""
    try:
        for script in _scripts(tool.rpartition(".")[2].lower(), arguments, argument, budget):
            try:
                walker.follow(script)
            except UnreadableScriptError as error:
                unreadable = str(error)
    except (UnreadableScriptError, TooCostlyError) as error:
        unreadable = str(error)
    return ParsedCommands(walker.commands, unreadable)


def _scripts(tool: str, arguments: object, argument: str | None, budget: Budget) -> Iterator[Invocation]:
    if not isinstance(arguments, Mapping):
        raise UnreadableScriptError("the arguments are no object")
    wanted = (argument,) if argument else _COMMAND_KEYS
    keys = [key for key in wanted if arguments.get(key) is not None]
    keys = keys or [key for key in _OTHER_KEYS if not argument and key in arguments]
    if (
        not keys
        and tool != "write_stdin"
        and any(value and isinstance(value, str | list | dict) for value in arguments.values())
    ):
        raise UnreadableScriptError(f"there is no argument `{wanted[0]}`")
    folder = next((value for key in _FOLDER_KEYS if isinstance(value := arguments.get(key), str) and value), None)
    settings = arguments.get("env")
    environment = [f"{name}={value}" for name, value in settings.items()] if isinstance(settings, Mapping) else []
    language: Language = "powershell" if tool == "powershell" else "bash"
    for key in keys:
        given = arguments[key]
        typed = key == "chars" or arguments.get("is_input") in (True, "true")
        for each in given if key == "commands" and isinstance(given, list) else [given]:
            budget.spend(10)
            if isinstance(each, Mapping):
                yield from _scripts(tool, {"cwd": folder, **each}, None, budget)
            elif not isinstance(each, str | list):
                raise UnreadableScriptError(f"`{key}` is neither text nor a list")
            elif (words := _words(each, arguments.get("args"))) and len(words) > 1:
                yield Invocation(words, folder=folder, environment=environment)
                if " " in words[0]:
                    yield Invocation((), language, " ".join(words), None, folder, environment, may_be_other_text=True)
            elif words and key == "input" and tool == "exec":
                from callgate.guard.shell import javascript

                for call in javascript.shell_calls(words[0], budget):
                    yield from _scripts("", call, None, budget)
            elif words and key == "code" and not argument:
                yield from _cell(words[0])
            elif words:
                yield Invocation((), language, words[0], None, folder, environment, may_be_other_text=typed)


def _words(command: str | list[object], args: object) -> list[str]:
    words = [*([command] if isinstance(command, str) else command), *(args if isinstance(args, list) else ())]
    if any(isinstance(word, list | dict) for word in words):
        raise UnreadableScriptError("a list holds more than words")
    return list(map(str, words))


def _cell(code: str) -> Iterator[Invocation]:
    first, _, rest = code.lstrip().partition("\n")
    if first.startswith(("%%bash", "%%sh")):
        yield Invocation(language="bash", text=rest)
    else:
        yield Invocation(language="code", text=code)
        yield from (
            Invocation(language="bash", text=line, may_be_other_text=True) for line in _NOTEBOOK_COMMAND.findall(code)
        )
