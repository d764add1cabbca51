"""One command that would run, with its arguments sorted into flags and operands as its program would sort them."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from callgate.guard.shell.paths import Project

# The options that take a value, for programs where a value could pass for an operand or for more flags.
# A subcommand's entry replaces its program's.
_TAKE_VALUES = {
    name: frozenset(options.split())
    for names, options in {
        "git": "-C -c --git-dir --work-tree --namespace --config-env",
        "git branch": "-u --set-upstream-to --sort --format",
        "git checkout": "-b -B --orphan --conflict",
        "git clean": "-e --exclude",
        "git push": "-o --push-option --repo --receive-pack",
        "git rebase": "-x --exec",
        "git restore": "-s --source",
        "git stash": "-m --message",
        "git switch": "-c -C --create --force-create --orphan",
        "docker,podman,nerdctl,docker-compose,podman-compose": "-H --host --context --file -p --project-name --profile",
        "kubectl,oc,helm": "-n --namespace --context --kube-context --kubeconfig -l --selector -o --output",
        "grep,egrep,fgrep,zgrep": "-e --regexp -f --file -m -A -B -C --include --exclude --exclude-dir",
        "rg,ag": "-e --regexp -f --file -m -A -B -C -g --glob --iglob -t --type -T",
        "sed": "-e --expression -f --file",
        "awk,gawk,mawk": "-F -v -f",
        "curl": "-o --output -X --request -H --header -d --data --data-binary -F --form -T --upload-file -u -A -w -m",
        "wget": "-O --output-document -o -P --directory-prefix --header --post-file",
        "rsync": "-e --rsh --exclude --include --filter --exclude-from",
        "scp": "-i -P -o -F -J",
        "tar": "--exclude",
        "zip": "-x",
        "callgate,callgate.cli": "--db --by --reason",
        "tmux": "-t -s -n -c -L -S",
        "prisma": "--shadow-database-url",
        "sqlcmd": "-Q -q",
        "mongo,mongosh": "--eval",
        "psql": "-c --command",
        "mysql,mariadb": "-e --execute",
        "mktemp": "-p --suffix",
        "read": "-d -p -n -N -t -u",
        "shred": "-n -s",
        "su,runuser": "-c --command -s --shell -g -u",
        "script": "-c --command",
    }.items()
    for name in names.split(",")
}
_DECORATION = re.compile(r"(?<=.)(?:\.(?:exe|cmd|bat)|@[\w.^~-]*)$")
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*|py")
_SWITCHED_OFF = ("false", "none", "0", "$false")


class Command(Struct):
    """A program with its arguments, and where it would run."""

    program: str  # in lower case, without its folder, `.exe` or version
    args: Sequence[str]
    cwd: str
    project: Project
    flags: set[str]  # `-rf` gives `-rf`, `-r` and `-f`; an option with a value gives `--mode=x` and `--mode`
    values: Mapping[str, list[str]]  # by option
    operands: list[str]
    after_flag: list[int]  # the operands that may be the value of an option that is not known to take one
    stdin: str | None = None  # None if it is not known
    inputs: Sequence[str] = ()  # redirected files
    outputs: Sequence[str] = ()
    runs: Literal["download", "computed"] | None = None  # code that it runs, which is not in the script
    loaded: bool = False  # its output only goes into the environment, as in `export $(cat .env)`

    def has(self, *flags: str) -> bool:
        return not self.flags.isdisjoint(flags)

    def given(self, *options: str) -> list[str]:
        return [value for option in options for value in self.values.get(option, ())]

    def resolve(self, path: str) -> str:
        return self.project.resolve(path, self.cwd)

    def described(self) -> dict[str, object]:
        """The command as a policy's rules see it."""
        shown = self.project.shown
        lists = {"args": self.args, "flags": sorted(self.flags), "operands": self.operands, "writes": self.outputs}
        words = {name: list(map(shown, each)) for name, each in lists.items()}
        return {"program": shown(self.program), "cwd": shown(self.cwd), **words}


def program_name(word: str) -> str:
    name = _DECORATION.sub("", word[-200:].replace("\\", "/").rpartition("/")[2].lower())
    return "mkfs" if name.startswith("mkfs.") else "python" if _PYTHON.fullmatch(name) else name


def read_command(words: Sequence[str], cwd: str, project: Project) -> Command:
    """Sorts words into a program, flags and operands. Flags count wherever they stand, up to a `--`."""
    program, args = program_name(words[0]), words[1:]
    values: dict[str, list[str]] = {}
    command = Command(program, args, cwd, project, set(), values, [], [])
    take_values = _TAKE_VALUES.get(program, frozenset())
    at, after_flag = 0, False
    while at < len(args):
        word = args[at]
        if word == "--":
            if rest := args[at + 1 :]:
                command.flags.add(word)
                command.operands += rest
            break
        if is_flag(word):
            flags, value, at = read_flag(args, at, take_values)
            command.flags.update(flags)
            if value is not None:
                values.setdefault(flags[-1], []).append(value)
                command.flags.add(f"{flags[-1]}={value}")
            after_flag = value is None and program != "git"
            continue
        if after_flag:
            command.after_flag.append(len(command.operands))
        if not command.operands:
            take_values = _TAKE_VALUES.get(f"{program} {word}", take_values)
        command.operands.append(word)
        at, after_flag = at + 1, False
    return command


def is_flag(word: str) -> bool:
    return len(word) > 1 and word[0] == "-"


def read_flag(args: Sequence[str], at: int, take_values: frozenset[str]) -> tuple[list[str], str | None, int]:
    """The flags in one word, the value of the last of them, and where the next word is."""
    word, following = args[at], args[at + 1] if at + 1 < len(args) else None
    if word in take_values:
        return [word], following, at + 2
    if word.startswith("--"):
        name, equals, value = word.partition("=")
        if not equals or value.lower() in _SWITCHED_OFF:
            return [word], None, at + 1
        return [word, name], value, at + 1
    flags = [word]
    for index, letter in enumerate(word[1:20], start=2):
        if not letter.isalnum():
            break
        flags.append("-" + letter)
        if flags[-1] in take_values:
            return (flags, word[index:], at + 1) if word[index:] else (flags, following, at + 2)
    return flags, None, at + 1
