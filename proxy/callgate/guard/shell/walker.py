"""Follows a script as a shell would, and lists every command that could run. All branches count as taken."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from callgate.core.schemas import Budget
from callgate.guard.shell import bash, inline, outputs, windows, wrappers
from callgate.guard.shell.commands import Command, read_command
from callgate.guard.shell.expansion import NEXT_ITEM, Expander
from callgate.guard.shell.paths import DOWNLOAD, REMOTE, UNKNOWN, Project
from callgate.guard.shell.syntax import (
    MAX_NESTING,
    Block,
    FunctionDefinition,
    Loop,
    Node,
    PipedCommands,
    Redirect,
    Simple,
    Substitution,
    TooDeepError,
)
from callgate.guard.shell.wrappers import Invocation

_INHERITED = {
    **dict.fromkeys(("HOME", "USERPROFILE"), "~"),
    **dict.fromkeys(("TMPDIR", "TMP", "TEMP", "RUNNER_TEMP"), "/tmp"),
    **dict.fromkeys(("$", "!", "?", "#", "RANDOM"), "0"),
    **dict.fromkeys(("0", "BASH_SOURCE"), "./script"),
    "SHELL": "sh",
    "TRUE": "$true",
    "FALSE": "$false",
}
_CHANGE_FOLDER = frozenset({"cd", "pushd", "chdir", "set-location", "sl", "push-location"})
_LOADERS = (("export",), ("env",), ("eval",))
_ONE_VARIABLE = re.compile(rf"\s*{UNKNOWN}[\w@*]+\s*")
# A loop's body is followed once for each of its words, this often at most, and only while half the budget is left.
_MAX_ROUNDS = 32
_STEPS_PER_COMMAND = 15


class _Shell(Struct):
    """What a subshell gets a copy of."""

    project: Project
    variables: dict[str, str]  # PWD is the working folder
    folders: tuple[str, ...] = ()  # of `pushd`

    @property
    def cwd(self) -> str:
        return self.variables.get("PWD", UNKNOWN + "PWD")


class _Streams(Struct):
    stdin: str | None  # None if it is not known
    inputs: list[str] = []
    outputs: list[str] = []
    stdout: str | None = None  # the file that gets it
    appends: bool = False


class Walker:
    """Follows the scripts of one call, and collects their `commands`."""

    def __init__(self, project: Project, budget: Budget) -> None:
        self.commands: list[Command] = []
        self._project, self._budget = project, budget
        self._plenty = budget.steps // 2
        self._files: dict[str, str] = {}  # the text of those that the script writes
        self._functions: dict[str, Node] = {}
        self._uncalled: set[str] = set()
        self._calling: set[str] = set()
        self._exported = {*_INHERITED, "PWD"}
        self._depth, self._rounds, self._loading = 0, 1, False

    def follow(self, start: Invocation) -> None:
        """Adds to `commands`. After an `UnreadableScriptError` that holds the commands found so far."""
        self._depth, self._rounds, self._loading = 0, 1, False
        shell = _Shell(self._project, {**_INHERITED, "PWD": self._project.root})
        self._inner(start, shell, _Streams(""), None)
        # An agent's shell may live on, and its next call may use them.
        while self._uncalled:
            self._call(min(self._uncalled), None, shell, None)

    # Syntax

    def _sequence(self, body: Iterable[Node], shell: _Shell, stdin: str | None) -> str | None:
        """Like each of these methods, it gives what is printed, or None if that is not known."""
        self._descend()
        printed = [self._node(node, shell, stdin) for node in body]
        self._depth -= 1
        if None in printed:
            return DOWNLOAD if DOWNLOAD in printed else None
        return "".join(filter(None, printed))

    def _descend(self) -> None:
        self._budget.spend(3)
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise TooDeepError

    def _node(self, node: Node, shell: _Shell, stdin: str | None) -> str | None:
        if isinstance(node, Simple):
            return self._simple(node, shell, stdin)
        if isinstance(node, PipedCommands):
            for stage in node.stages:
                stdin = self._node(stage, self._copy(shell), stdin)
            return stdin
        if isinstance(node, Block):
            return self._block(node, shell, stdin)
        if isinstance(node, Loop):
            self._loop(node, shell, stdin)
            return None
        if isinstance(node, FunctionDefinition):
            self._functions[node.name] = node.body
            self._uncalled.add(node.name)
        else:
            self._expander(shell, stdin).arguments(node.words)
        return ""

    def _block(self, block: Block, shell: _Shell, stdin: str | None) -> str | None:
        streams = self._streams(block.redirects, shell, stdin)
        if streams.outputs:
            self._run([":"], shell, streams)
        before = self._copy(shell)
        printed = self._sequence(block.body, before if block.kind == "subshell" else shell, streams.stdin)
        if block.kind == "branch":
            self._budget.spend(len(before.variables) // 10)
            for name, value in before.variables.items():
                if shell.variables.get(name) != value and not name.endswith("PWD"):
                    shell.variables[name] = self._either(value, shell.variables.get(name), name, shell)
        return self._deliver(printed, shell, streams)

    def _either(self, one: str, other: str | None, name: str, shell: _Shell) -> str:
        """The value of a variable that has one of two. It is known only if both would be safe to delete."""
        project = shell.project
        safe = all(each and project.place(project.resolve(each, shell.cwd)) == "inside" for each in (one, other))
        return other if safe and other else UNKNOWN + name

    def _loop(self, loop: Loop, shell: _Shell, stdin: str | None) -> None:
        values = list(dict.fromkeys(self._expander(shell, stdin).arguments(loop.words))) or [UNKNOWN + loop.name]
        if self._rounds * len(values) > _MAX_ROUNDS or self._budget.steps < self._plenty:
            self._budget.spend(10 * len(values))
            merged = [self._either(value, values[0], loop.name, shell) for value in values]
            values = [max(merged, key=lambda value: value.startswith(UNKNOWN))]
        self._rounds *= len(values)
        for value in values:
            shell.variables[loop.name] = value
            self._sequence(loop.body, shell, stdin)
        self._rounds //= len(values)

    def _simple(self, simple: Simple, shell: _Shell, stdin: str | None) -> str | None:
        if windows.owns(simple.source):
            # Bash's reading follows as well, for the substitutions that it would run.
            self._expander(shell, stdin).arguments(simple.words)
            return self._sequence(windows.parse(simple.source, self._budget), shell, stdin)
        expander, loading = self._expander(shell, stdin), self._loading
        self._loading = loading or (bool(simple.words) and simple.words[0] in _LOADERS)
        words = expander.arguments(simple.words)
        declares = not words or words[0] in ("export", "local", "declare", "readonly", "typeset")
        target = shell if declares or not simple.assignments else self._copy(shell)
        for each in simple.assignments:
            value = NEXT_ITEM.join(map(expander.text, each.values))
            target.variables[each.name] = UNKNOWN + each.name if each.appends else value
            if not declares or words[:1] == ["export"]:
                self._exported.add(each.name)
        self._loading = loading
        streams = self._streams(simple.redirects, shell, stdin)
        if not words and not simple.redirects:
            return ""
        keeps_changes = words[:1] in (["read"], ["cd"])
        return self._deliver(self._run(words or ["cat"], shell if keeps_changes else target, streams), shell, streams)

    def _expander(self, shell: _Shell, stdin: str | None) -> Expander:
        def substitute(substitution: Substitution) -> str:
            printed = self._sequence(substitution.body, self._copy(shell), stdin)
            text = UNKNOWN + "…" if printed is None else printed.rstrip("\n")
            if not substitution.as_file:
                return text
            path = f"/dev/fd/{len(self._files) + 10}"
            self._files[path] = text
            return path

        return Expander(shell.variables, substitute, self._budget)

    def _copy(self, shell: _Shell) -> _Shell:
        self._budget.spend(1 + len(shell.variables) // 50)
        return _Shell(shell.project, shell.variables.copy(), shell.folders)

    # Files

    def _streams(self, redirects: Sequence[Redirect], shell: _Shell, stdin: str | None) -> _Streams:
        streams = _Streams(stdin)
        for redirect in redirects:
            self._budget.spend(10)
            target = self._expander(shell, stdin).text(redirect.target)
            if redirect.operator.startswith("<<"):
                streams.stdin = target
            elif redirect.operator == "<":
                streams.inputs.append(target)
                streams.stdin = self._files.get(self._resolve(target, shell), outputs.FILE_TEXT)
            elif not redirect.operator.endswith("&"):
                streams.outputs.append(target)
                if redirect.descriptor in ("", "1"):
                    streams.stdout, streams.appends = target, redirect.operator.endswith(">>")
        return streams

    def _deliver(self, printed: str | None, shell: _Shell, streams: _Streams) -> str | None:
        if streams.stdout is None:
            return printed
        self._write(self._resolve(streams.stdout, shell), printed, streams.appends)
        return ""

    def _write(self, path: str, text: str | None, appends: bool = False) -> None:
        self._files[path] = (self._files.get(path, "") if appends else "") + (text or "")
        self._budget.spend(len(self._files[path]) // 1000)

    def _resolve(self, path: str, shell: _Shell) -> str:
        self._budget.spend(3 + (len(path) + len(shell.cwd)) // 20)
        return shell.project.resolve(path, shell.cwd)

    # Commands

    def _run(self, words: Sequence[str], shell: _Shell, streams: _Streams) -> str | None:
        size = sum(map(len, words)) + len(streams.stdin or "")
        self._budget.spend(_STEPS_PER_COMMAND + 2 * len(words) + size // 50)
        if words[0] in self._functions and words[0] not in self._calling:
            return self._call(words[0], words[1:], shell, streams.stdin)
        command = read_command(words, shell.cwd, shell.project)
        command.stdin, command.inputs, command.outputs = streams.stdin, streams.inputs, streams.outputs
        command.loaded = self._loading
        self.commands.append(command)
        if words[0].startswith(DOWNLOAD):
            command.runs = "download"
        if self._builtin(command, shell):
            return ""
        self._budget.spend(len(command.operands) * (len(shell.cwd) // 50))
        printed = outputs.printed(command, self._files)
        self._budget.spend(len(printed or "") // 50)
        for path in outputs.downloaded(command):
            self._write(self._resolve(path, shell), DOWNLOAD)
        for path in command.operands if command.program == "tee" else ():
            self._write(self._resolve(path, shell), streams.stdin, command.has("-a"))
        for inner in self._started_by(command, words, shell):
            printed = self._inner(inner, shell, streams, command) or printed
        return printed

    def _started_by(self, command: Command, words: Sequence[str], shell: _Shell) -> Iterable[Invocation]:
        if "/" in words[0] and (text := self._files.get(self._resolve(words[0], shell))):
            first_line = text.partition("\n")[0]
            if text == DOWNLOAD and not words[0].endswith(".sh"):
                # A program that was downloaded is installed software, which nobody reads.
                return ()
            is_shell = not first_line.startswith("#!") or re.search(r"sh\b", first_line)
            return [Invocation(words, "bash" if is_shell else "code", text)]
        return wrappers.inner(command)

    def _builtin(self, command: Command, shell: _Shell) -> bool:
        """Makes the change that a builtin makes to its shell, if the command is one."""
        program, operands, variables = command.program, command.operands, shell.variables
        if program in _CHANGE_FOLDER:
            folder = next((word for word in operands if word.lower() != "/d"), "~")
            shell.folders += (shell.cwd,) if program.startswith("push") else ()
            self._budget.spend(len(shell.folders) // 50)
            folder = variables.get("OLDPWD", UNKNOWN + "OLDPWD") if folder == "-" else folder
            variables["OLDPWD"], variables["PWD"] = shell.cwd, self._resolve(folder, shell)
        elif program in ("popd", "pop-location"):
            variables["PWD"] = shell.folders[-1] if shell.folders else UNKNOWN + "PWD"
            shell.folders = shell.folders[:-1]
        elif program in ("read", "mapfile", "readarray"):
            lines = (command.stdin or "").splitlines()
            for name in operands:
                known = len(operands) == 1 and lines
                merged = [self._either(line, lines[0], name, shell) for line in lines[1:_MAX_ROUNDS]] if known else []
                self._budget.spend(20 * len(merged))
                sure = known and len(lines) <= _MAX_ROUNDS and UNKNOWN + name not in merged
                variables[name] = lines[0] if sure else UNKNOWN + name
        elif program == "unset":
            variables.update(dict.fromkeys(operands, ""))
        elif program == "export":
            self._exported.update(operands)
        elif program == "shift" and "@" in variables:
            _set_arguments(shell, variables["@"].split(NEXT_ITEM)[1:] if not operands else None)
            self._budget.spend(len(variables.get("@", "")) // 10)
        else:
            return False
        return True

    def _call(self, name: str, args: Sequence[str] | None, shell: _Shell, stdin: str | None) -> str | None:
        self._uncalled.discard(name)
        self._budget.spend(10 + len(self._uncalled) // 20)
        self._calling.add(name)
        outer = shell.variables.get("@")
        _set_arguments(shell, args)
        printed = self._sequence([self._functions[name]], shell, stdin)
        _set_arguments(shell, None if outer is None else outer.split(NEXT_ITEM))
        self._calling.discard(name)
        return printed

    def _inner(self, inner: Invocation, shell: _Shell, streams: _Streams, parent: Command | None) -> str | None:
        self._descend()
        if not inner.same_shell:
            shell = self._child(inner, shell)
        if inner.language:
            printed = self._script(inner, shell, streams.stdin, parent)
        else:
            printed = self._run(inner.words, shell, _Streams(streams.stdin, streams.inputs)) if inner.words else ""
        self._depth -= 1
        return printed

    def _child(self, inner: Invocation, shell: _Shell) -> _Shell:
        """The shell of another process, which has only the exported variables."""
        self._budget.spend(5 + len(shell.variables) // 10)
        if inner.remote:
            child = _Shell(Project(), {**_INHERITED, "PWD": REMOTE})
        else:
            child = _Shell(shell.project, {k: v for k, v in shell.variables.items() if k in self._exported})
        for name, _, value in (setting.partition("=") for setting in inner.environment):
            child.variables[name] = value
            self._exported.add(name)
        if inner.folder:
            child.variables["PWD"] = self._resolve(inner.folder, child)
        if inner.language and inner.words:
            child.variables["0"] = inner.words[0]
            _set_arguments(child, inner.words[1:])
        return child

    def _script(self, inner: Invocation, shell: _Shell, stdin: str | None, parent: Command | None) -> str | None:
        text = inner.text
        if inner.file is not None:
            text = self._files.get(self._resolve(inner.file, shell), "")
        elif text is None:
            text, stdin = stdin, ""
        if parent and text and text.lstrip().startswith(DOWNLOAD):
            parent.runs = "download"
        elif inner.language == "code":
            for call in inline.commands_in(text or "", self._budget):
                self._inner(call, shell, _Streams(""), None)
        elif parent and (text is None or _ONE_VARIABLE.fullmatch(text)):
            parent.runs = "computed"
        else:
            return self._text(text or "", inner, shell, stdin)
        return None

    def _text(self, text: str, inner: Invocation, shell: _Shell, stdin: str | None) -> str | None:
        if inner.language != "bash":
            return self._sequence(windows.parse(text, self._budget, cmd=inner.language == "cmd"), shell, stdin)
        body, error = bash.parse_leniently(text, self._budget)
        if error and windows.resembles(text):
            body, error = [*windows.parse(text, self._budget), Block("subshell", body)], None
        printed = self._sequence(body, shell, stdin)
        if error and not inner.may_be_other_text:
            raise error
        return printed


def _set_arguments(shell: _Shell, args: Sequence[str] | None) -> None:
    """Sets `$1` and the rest. None makes them unknown."""
    for name in "123456789@*":
        shell.variables.pop(name, None)
    if args is not None:
        shell.variables |= dict(zip("123456789", [*args[:9], *[""] * 9], strict=False))
        shell.variables["@"] = shell.variables["*"] = NEXT_ITEM.join(args)
