"""Parses PowerShell and cmd as far as their words, pipes and parentheses, which is enough to see what they delete."""

import re

from callgate.core.schemas import Budget
from callgate.guard.shell.syntax import (
    MAX_NESTING,
    Assignment,
    Node,
    Part,
    PipedCommands,
    Quoted,
    Simple,
    Substitution,
    TooDeepError,
    Variable,
    Word,
)

_POWERSHELL = re.compile(
    r"""(?P<blank>[ \t\r,]+|`\r?\n|<\#.*?(?:\#>|\Z)|(?<!\S)\#[^\n]*|(?:[\d*]?>>?(?:&\d|[ ]?[^\s;|)}]*)))
    |@['"]\r?\n(?P<document>.*?)(?:\n['"]@|\Z)|'(?P<single>[^']*)'?|"(?P<double>(?:[^"`]|`.)*+)"?
    |(?P<open>[$@]?\()|(?P<close>\))|(?P<bare>(?:\$\{[\w:]+\}|`.|\$(?!\()|[^\s,;|&(){}'"`$>])++)
    |(?P<pipe>\|(?!\|))|(?P<end>\|\||.)""",
    re.VERBOSE | re.DOTALL,
)
_CMD = re.compile(
    r"""(?P<blank>[ \t\r,@]+|\^\r?\n|\d?>>?(?:&\d|[ ]?[^\s&|)]*))|"(?P<double>[^"\n]*)"?
    |(?P<bare>[^\s,|&()">]+)|(?P<pipe>\|(?!\|))|(?P<end>\|\||.)""",
    re.VERBOSE | re.DOTALL,
)
_POWERSHELL_VARIABLE = re.compile(r"\$\{?(?:env:)?(\w+)\}?", re.IGNORECASE)
_CMD_VARIABLE = re.compile(r"%(\w+)%")
_CMDLET = r"(?:Get|Set|New|Remove|Test|Write|Select|Where|ForEach|Invoke|Start|Stop|Copy|Move|Join|Out)-[A-Z]\w+"
_SIGNS = re.compile(rf"\b{_CMDLET}|\$env:|\A\s*(?i:rd|rmdir|del|cmd|powershell|pwsh)\b")
_OWN_WORDS = re.compile(
    r"(?:remove-item|ri|rd|del|erase|set-location|get-childitem|gci|get-content|iex|invoke-expression)\s"
    r"|rmdir\s.*/s\b|rm\s(?:.*\s)?-rec|cmd(?:\.exe)?\s+/[^/]|(?:rm|rmdir|cd|cat|type)(?=\s).*\s(?:[a-z]:|\.\.|~)\\",
    re.IGNORECASE,
)


def resembles(script: str) -> bool:
    """Whether a script that is not valid bash was written for Windows."""
    return bool(_SIGNS.search(script))


def owns(command: str) -> bool:
    """Whether one command exists only on Windows, so that its backslashes are no escapes."""
    return bool(_OWN_WORDS.match(command))


def parse(text: str, budget: Budget, cmd: bool = False) -> list[Node]:
    budget.spend(len(text) // 20)
    variable = _CMD_VARIABLE if cmd else _POWERSHELL_VARIABLE
    levels = [_Statements()]
    for token in (_CMD if cmd else _POWERSHELL).finditer(text):
        budget.spend(4)
        level, kind = levels[-1], token.lastgroup or "end"
        if kind in ("single", "document"):
            level.parts.append(Quoted(token[kind]))
        elif kind in ("bare", "double"):
            for index, piece in enumerate(variable.split(token[kind])):
                level.parts.append(Variable(piece.upper(), quoted=True) if index % 2 else Quoted(piece))
        elif kind == "open":
            if len(levels) > MAX_NESTING:
                raise TooDeepError
            levels.append(_Statements())
        elif kind == "close" and len(levels) > 1:
            levels[-2].parts.append(Substitution(level.finish(), quoted=True))
            levels.pop()
        else:
            level.end(kind)
    return [node for level in levels for node in level.finish()]


class _Statements:
    """Collects the parts of words, the words of commands and the commands of pipelines."""

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self._words: list[Word] = []
        self._stages: list[Node] = []
        self._body: list[Node] = []

    def end(self, token: str) -> None:
        if self.parts:
            self._words.append(tuple(part for part in self.parts if part != Quoted("")) or (Quoted(""),))
            self.parts = []
        if token != "blank" and self._words:
            self._stages.append(_command(self._words))
            self._words = []
        if token not in ("blank", "pipe") and self._stages:
            self._body.append(PipedCommands(self._stages) if len(self._stages) > 1 else self._stages[0])
            self._stages = []

    def finish(self) -> list[Node]:
        self.end("end")
        return self._body


def _command(words: list[Word]) -> Simple:
    match words:
        case [(Variable(name),), (Quoted("="),), value]:
            return Simple([], [Assignment(name, [value])])
        case [(Variable(name),), (Quoted("="),), *command]:
            return Simple([], [Assignment(name, [(Substitution([Simple(command)], quoted=True),)])])
        case [(Quoted("if"),), (Quoted("exist"),), _, *command]:
            return Simple(command)
    return Simple(words)
