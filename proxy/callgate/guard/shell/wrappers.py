"""What a command runs in its turn: the command behind `sudo`, the script of `sh -c`, the command of `xargs`."""

import base64
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.guard.shell import find
from callgate.guard.shell.commands import Command, is_flag, read_flag
from callgate.guard.shell.paths import UNKNOWN
from callgate.guard.shell.syntax import check_length

# `code` is any other language, in which only calls with literal arguments are looked for.
Language: TypeAlias = Literal["bash", "powershell", "cmd", "code"]


class Invocation(Struct, frozen=True):
    """A command or a script that another command starts. A script is given as text, as a file, or on `stdin`."""

    words: Sequence[str] = ()  # the command, or a script's `$0`, `$1` and so on
    language: Language | None = None  # set for a script
    text: str | None = None
    file: str | None = None
    folder: str | None = None
    environment: Sequence[str] = ()  # as NAME=VALUE
    remote: bool = False
    same_shell: bool = False
    may_be_other_text: bool = False  # if it is not valid bash, it was meant for another program


class _Wrapper(Struct, frozen=True):
    """A program that takes options, then `operands` words of its own, then a command."""

    values: str = ""  # the options that take a value
    operands: int = 0
    folder: str = ""  # the options that name a working folder
    script: str = ""  # the options that give a script in place of the command
    joins: bool = False  # it hands the command's words to a shell as one script
    remote: bool = False


_PACKAGES = _Wrapper("-p --package --from --with --spec --python -w --workspace --filter -F", script="-c --call")
_CONTAINER = _Wrapper("-e --env --env-file -u --user -w --workdir -v --volume -p --name --index", 1, remote=True)
_WRAPPERS = {
    name: wrapper
    for names, wrapper in {
        "sudo,doas,pkexec,run0": _Wrapper("-u --user -g --group -h -p -C -R -T -U -r -t", folder="-D --chdir"),
        "env": _Wrapper("-u --unset -P", folder="-C --chdir", script="-S --split-string"),
        "command,builtin,nohup,setsid,busybox,toybox,unbuffer,chronic,caffeinate,noglob,rtk,rtk proxy": _Wrapper(),
        "fakeroot,proxychains,torsocks,winpty,cross-env,shx,corepack,call,xvfb-run,systemd-run": _Wrapper(),
        "exec": _Wrapper("-a"),
        "time": _Wrapper("-f --format -o --output"),
        "nice,ionice": _Wrapper("-n --adjustment -c"),
        "stdbuf": _Wrapper("-i -o -e"),
        "strace,ltrace": _Wrapper("-e -o -p -s"),
        "sshpass": _Wrapper("-p -f"),
        "timeout,gtimeout": _Wrapper("-s --signal -k --kill-after", 1),
        "taskset,chrt,chroot,gosu,su-exec,direnv exec,aws-vault exec": _Wrapper(operands=1),
        "flock": _Wrapper("-w --timeout -E", 1, script="-c --command"),
        "watch": _Wrapper("-n --interval", joins=True),
        "npx,pnpx,bunx,uvx,npm exec,npm x,pipx run,uv tool run,bun x,pnpm dlx,pnpm exec,yarn dlx,yarn exec": _PACKAGES,
        "pnpm,yarn,bun,pnpm run,yarn run,bun run": _Wrapper("--filter -F", folder="-C --dir --cwd"),
        "yarn workspace": _Wrapper(operands=1),
        "uv run": _Wrapper("--with --python -p --project --extra --group --package --env-file", folder="--directory"),
        "poetry run,pipenv run,pdm run,hatch run,rye run,pixi run,bundle exec,composer exec,mise exec": _Wrapper(),
        "conda run,mamba run,micromamba run": _Wrapper("-n --name -p --prefix", folder="--cwd"),
        "dotenv,dotenv run,dotenvx run,env-cmd": _Wrapper("-e -f -v"),
        "doppler run,op run,infisical run,railway run,sail": _Wrapper("-p -c -s --service -e --environment --env"),
        "git submodule foreach": _Wrapper(joins=True),
        "git bisect run": _Wrapper(),
        "wsl": _Wrapper("-d --distribution -u --user", folder="--cd", joins=True),
        "ssh": _Wrapper("-b -c -D -E -e -F -i -J -L -l -m -O -o -p -R -S -W", 1, joins=True, remote=True),
        "docker exec,podman exec,docker container exec,docker compose exec,docker compose run": _CONTAINER,
        "docker-compose exec,docker-compose run": _CONTAINER,
        "kubectl exec,oc exec": _Wrapper("-n --namespace -c --container --context", 1, remote=True),
        "heroku run": _Wrapper("-a --app", joins=True, remote=True),
    }.items()
    for name in names.split(",")
}
_PREFIXES = {" ".join(name.split()[:length]) for name in _WRAPPERS for length in (1, 2, 3)}
# The options with values that may stand before a wrapper's subcommand.
_GLOBAL_VALUES = frozenset(
    {"-f", "--file", "-p", "--project-name", "--env-file", "--profile", "-n", "--namespace", "--context", "-H", "-C"}
    | {"--filter", "-F", "--dir", "--cwd", "--prefix", "--directory"}
)
SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "mksh", "ash", "fish", "csh", "tcsh"})
# The options that give each interpreter its code.
_INTERPRETERS = {
    "python": "-c",
    "node": "-e -p --eval --print",
    "nodejs": "-e -p --eval --print",
    "tsx": "-e --eval",
    "ts-node": "-e --eval",
    "ruby": "-e",
    "perl": "-e -E",
    "php": "-r",
    "lua": "-e",
}
_XARGS_VALUES = frozenset(
    {"-I", "-J", "-n", "-P", "-L", "-s", "-d", "-E", "-a", "-j", "-N", "-S"}
    | {"--max-args", "--max-procs", "--delimiter", "--arg-file", "--jobs"}
)
_STDIN = ("-", "/dev/stdin", "/dev/fd/0")
_SETTING = re.compile(r"[A-Za-z_]\w*=")
_BACKTICKS = re.compile(r"`([^`]*)`")
_PLACEHOLDER = re.compile(r"\{\d?[./]{0,2}\}")


def inner(command: Command) -> Iterator[Invocation]:
    program, args = command.program, command.args
    if program in _PREFIXES and not (program == "command" and args and args[0] in ("-v", "-V")):
        yield from _wrapped(command)
    if program in SHELLS:
        yield from _shell(args)
    elif program in _INTERPRETERS:
        yield from _interpreter(program, args)
    elif program in ("xargs", "gxargs", "parallel"):
        yield from _for_each_input(command)
    elif program in ("find", "gfind"):
        for action in find.actions(args):
            for path in action.paths if action.words else ():
                yield Invocation(_filled(action.words, "{}", path))
    elif program == "git":
        yield from _git(command)
    elif program in ("eval", "trap"):
        words = args[1:] if args and args[0] == "--" else args
        yield Invocation(language="bash", text=" ".join(words if program == "eval" else words[:1]), same_shell=True)
    elif program in ("source", ".") and args:
        yield Invocation(language="bash", file=None if args[0] in _STDIN else args[0], same_shell=True)
    elif program in ("su", "runuser", "script"):
        yield from (Invocation(language="bash", text=text) for text in command.given("-c", "--command"))
        if command.has("-u"):
            yield Invocation(command.operands)
        elif program == "su" and not command.has("-c", "--command"):
            yield Invocation(language="bash")
    elif program == "tmux":
        yield from (Invocation(language="bash", text=text, may_be_other_text=True) for text in command.operands[1:])
    elif program in ("awk", "gawk", "mawk") and command.operands:
        yield Invocation(language="code", text=command.operands[0])
    elif program in ("powershell", "pwsh", "cmd", "iex", "invoke-expression"):
        yield from _windows(program, args)


def _options(args: Sequence[str], at: int, take_values: str | frozenset[str]) -> tuple[dict[str, str], int]:
    """The options from `at` up to the first operand, and where that is."""
    take_values = frozenset(take_values.split()) if isinstance(take_values, str) else take_values
    options: dict[str, str] = {}
    while at < len(args) and is_flag(args[at]):
        if args[at] == "--":
            return options, at + 1
        flags, value, at = read_flag(args, at, take_values)
        options |= dict.fromkeys(flags, "")
        options[flags[-1]] = value or ""
    return options, at


def _chosen(options: dict[str, str], names: str) -> str | None:
    return next((options[name] for name in names.split() if name in options), None)


def _wrapped(command: Command) -> Iterator[Invocation]:
    name, args, at = command.program, command.args, 0
    while (word := _options(args, at, _GLOBAL_VALUES)[1]) < len(args) and f"{name} {args[word]}" in _PREFIXES:
        name, at = f"{name} {args[word]}", word + 1
    if not (wrapper := _WRAPPERS.get(name)):
        return
    take_values = f"{wrapper.values} {wrapper.folder} {wrapper.script}"
    options, at = _options(args, at, take_values)
    if wrapper.operands:
        later, at = _options(args, at + wrapper.operands, take_values)
        options |= later
    first = at
    while at < len(args) and (args[at] == "-" or _SETTING.match(args[at])):
        at += 1
    words, settings, folder = args[at:], args[first:at], _chosen(options, wrapper.folder)
    if (script := _chosen(options, wrapper.script)) is not None:
        yield Invocation((), "bash", f"{script} {shlex.join(words)}", folder=folder, environment=settings)
    elif words and wrapper.joins:
        text = shlex.join(words) if name == "wsl" and len(words) > 1 else " ".join(words)
        yield Invocation((), "bash", text, folder=folder, environment=settings, remote=wrapper.remote)
    elif words:
        same_shell = name in ("command", "builtin")
        yield Invocation(words, folder=folder, environment=settings, remote=wrapper.remote, same_shell=same_shell)
    elif name == "ssh" or (name == "sudo" and _chosen(options, "-s -i") is not None):
        yield Invocation(language="bash", remote=wrapper.remote)


def _shell(args: Sequence[str]) -> Iterator[Invocation]:
    unsigned = ["-o" if word in ("+o", "+O") else "-x" if word in ("+x", "+e", "+u") else word for word in args]
    options, at = _options(unsigned, 0, "-o -O --rcfile --init-file")
    rest = args[at:]
    if "-n" in options or "--version" in options:
        return
    if "-c" in options:
        yield Invocation(rest[1:], "bash", rest[0] if rest else "")
    elif "-s" in options or not rest or rest[0] in _STDIN:
        yield Invocation(["sh", *rest], "bash")
    else:
        yield Invocation(rest, "bash", file=rest[0])


def _interpreter(program: str, args: Sequence[str]) -> Iterator[Invocation]:
    gives_code = _INTERPRETERS[program]
    if program == "python" and "-m" in args and all(map(is_flag, args[: args.index("-m")])):
        yield Invocation(args[args.index("-m") + 1 :])
        return
    options, at = _options(args, 0, f"{gives_code} -m -W -X -r --require --import")
    if (code := _chosen(options, gives_code)) is not None:
        yield Invocation(language="code", text=code)
        for text in _BACKTICKS.findall(code) if program in ("ruby", "perl", "php") else ():
            yield Invocation(language="bash", text=text, may_be_other_text=True)
    elif "-m" in options:
        yield Invocation([options["-m"], *args[at:]])
    elif at >= len(args) or args[at] in _STDIN:
        yield Invocation(language="code")
    else:
        yield Invocation(language="code", file=args[at])
        # As `python manage.py flush` is `manage.py flush`.
        yield Invocation([args[at].rpartition("/")[2], *args[at + 1 :]])


def _for_each_input(command: Command) -> Iterator[Invocation]:
    options, at = _options(command.args, 0, _XARGS_VALUES)
    words, parallel = list(command.args[at:]), command.program == "parallel"
    mark = _chosen(options, "-I -J") or _chosen(options, "--replace -i")
    if not command.stdin or _chosen(options, "-a --arg-file"):
        items = [UNKNOWN + "input"]
    else:
        items = command.stdin.splitlines() if parallel or mark is not None else command.stdin.split()
    if parallel and ":::" in words:
        words, items = words[: words.index(":::")], [w for w in words[words.index(":::") :] if w != ":::"]
    if parallel:
        template = " ".join(words) if len(words) == 1 else shlex.join(words)
        for item in items:
            (filled,) = _filled([_PLACEHOLDER.sub("{}", template)], "{}", item)
            yield Invocation(
                (), "bash", filled if filled != template else f"{template} {shlex.quote(item) if words else item}"
            )
    elif mark is not None:
        yield from (Invocation(_filled(words, mark or "{}", item)) for item in items)
    elif words:
        yield Invocation(words + items)


def _filled(words: Sequence[str], mark: str, item: str) -> list[str]:
    check_length(sum(word.count(mark) for word in words) * len(item))
    return [word.replace(mark, item) for word in words]


def _git(command: Command) -> Iterator[Invocation]:
    yield from (Invocation(language="bash", text=text) for text in command.given("-x", "--exec"))
    for setting in command.given("-c") if command.operands else ():
        name, _, meaning = setting.partition("=")
        if name.lower() == f"alias.{command.operands[0].lower()}":
            rest = shlex.join(command.args[command.args.index(command.operands[0]) + 1 :])
            yield Invocation(
                language="bash", text=f"{meaning[1:] if meaning.startswith('!') else 'git ' + meaning} {rest}"
            )


def _windows(program: str, args: Sequence[str]) -> Iterator[Invocation]:
    if program in ("iex", "invoke-expression"):
        yield Invocation(language="powershell", text=" ".join(args) or None)
        return
    for at, word in enumerate(word.lower() for word in args):
        rest = args[at + 1 :]
        if program == "cmd":
            if word.lstrip("/") in ("c", "k"):
                quoted = [*rest[:1], *(f'"{each}"' if " " in each else each for each in rest[1:])]
                yield Invocation(language="cmd", text=" ".join(quoted))
                return
        elif len(word) > 1 and rest and ("-encodedcommand".startswith(word) or word == "-ec"):
            try:
                yield Invocation(language="powershell", text=base64.b64decode(rest[0]).decode("utf-16-le"))
            except ValueError:
                yield Invocation(language="powershell", text=UNKNOWN + "input")
            return
        elif len(word) > 1 and "-command".startswith(word):
            yield Invocation(language="powershell", text=None if list(rest) == ["-"] else " ".join(rest))
            return
    if program != "cmd":
        yield Invocation(language="powershell", text=" ".join(args[_options(args, 0, "-ExecutionPolicy")[1] :]) or None)
