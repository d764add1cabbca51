"""Reads bash's words: quotes, escapes, variables and where a substitution starts."""

import codecs
import re
from abc import ABC, abstractmethod
from typing import Self

from callgate.core.schemas import Budget
from callgate.guard.shell.syntax import (
    MAX_NESTING,
    Arithmetic,
    LimitError,
    Node,
    Part,
    Quoted,
    Substitution,
    TooDeepError,
    UnreadableScriptError,
    Variable,
    Word,
)

_EXPANSIONS = r"""\$(?P<name>[A-Za-z_][A-Za-z0-9_]*|[0-9@*\#?$!-])|(?P<arithmetic>\$(?=\(\())|(?P<command>\$\()
    |\$\{(?P<braced>[\#!]?(?:\w+|[@*\#?$!-]))(?:\[[@*0]\])?(?P<operator>:?[-=?+]|%|)|`(?P<backticks>(?:[^`\\]|\\.)*+)`"""
_QUOTES = r"""\\(?P<escaped>.?)|'(?P<quoted>[^']*+)'|\$'(?P<ansi>(?:[^'\\]|\\.)*+)'|(?P<double>\$?")"""
_DOLLAR = r"\$(?!\{[\s|])"


def _pieces(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join((_EXPANSIONS, *alternatives)), re.VERBOSE | re.DOTALL)


# What text is made of in a word, an extended glob's parentheses, `${…}`, double quotes and a here-document.
_IN_WORD = _pieces(
    _QUOTES, rf"""(?P<file>[<>]\()|(?P<plain>[^ \t\n;&|<>()'"`$\\]+|{_DOLLAR})|(?<=[?*+@!])(?P<glob>\()"""
)
_IN_GLOB = _pieces(_QUOTES, rf"""(?P<plain>[^()'"`$\\]+|{_DOLLAR})|(?P<glob>\()""")
_IN_BRACES = _pieces(_QUOTES, rf"""(?P<plain>[^}}'"`$\\]+|{_DOLLAR})""")
_IN_QUOTES = _pieces(rf"""\\(?P<escaped>[$`"\\\n])|(?P<quoted>[^"`$\\]+|\\|{_DOLLAR})""")
_IN_DOCUMENT = _pieces(r"\\(?P<escaped>[$`\\\n])|(?P<quoted>[^`$\\]+|[$\\])")
_ANSI_ESCAPE = re.compile(r"""\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[0-3]?[0-7]{1,2}|[abfnrtv\\'"])""")
_PARENTHESIS = re.compile(r"[()]")


class WordReader(ABC):
    """A cursor in a script, which reads one word at a time."""

    def __init__(self, text: str, budget: Budget, depth: int = 0) -> None:
        budget.spend(2 + len(text) // 100)
        self.text, self.budget, self.depth = text, budget, depth
        self.at = 0

    @abstractmethod
    def script(self, closer: str = "") -> list[Node]:
        """The commands from here to the `)` that closes a substitution, or to the end."""

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self.budget.spend(1)
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def expect(self, closer: str) -> None:
        if not self.text.startswith(closer, self.at):
            raise self.stuck(closer)
        self.at += len(closer)

    def stuck(self, wanted: str = "a word") -> UnreadableScriptError:
        char = self.text[self.at : self.at + 1]
        if char in ("'", "`") or wanted == '"':
            return UnreadableScriptError("a quote is not closed")
        return UnreadableScriptError(f"`{char}` is out of place" if char.strip() else f"{wanted} is missing")

    def word(self, pieces: re.Pattern[str] = _IN_WORD, closer: str = "") -> Word:
        """Reads a word, which is empty if none starts here."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise TooDeepError
        parts: list[Part] = []
        while piece := self.take(pieces):
            parts += self._parts(piece, quoted=pieces is _IN_QUOTES or pieces is _IN_DOCUMENT)
        self.expect(closer)
        self.depth -= 1
        return tuple(parts)

    def _parts(self, piece: re.Match[str], quoted: bool) -> Word:
        self.budget.spend(2)
        kind = piece.lastgroup or "plain"
        text = piece[kind]
        match kind:
            case "plain":
                return (text,)
            case "quoted":
                return (Quoted(text),)
            case "escaped":
                return () if text == "\n" else (Quoted(text),)
            case "ansi":
                self.budget.spend(text.count("\\"))
                return (Quoted(_ANSI_ESCAPE.sub(lambda escape: codecs.decode(escape[0], "unicode_escape"), text)),)
            case "double":
                return self.word(_IN_QUOTES, '"') or (Quoted(""),)
            case "glob":
                return ("(", *self.word(_IN_GLOB, ")"), ")")
            case "name":
                return (Variable(text, quoted),)
            case "operator":
                return (Variable(piece["braced"], quoted, text, self.word(_IN_BRACES, "}")),)
            case "backticks":
                return (Substitution(self._backticks(text, quoted), quoted),)
            case "arithmetic":
                if arithmetic := self.arithmetic():
                    return (arithmetic,)
                self.at += 1
        return (Substitution(self.script(")"), quoted, as_file=kind == "file"),)

    def arithmetic(self) -> Arithmetic | None:
        """Reads `((…))`, unless the parentheses turn out to be two subshells'."""
        depth = 0
        for bracket in _PARENTHESIS.finditer(self.text, self.at + 1) if self.text.startswith("((", self.at) else ():
            self.budget.spend(1)
            depth += 1 if bracket[0] == "(" else -1
            if not depth:
                if not self.text.startswith("))", bracket.start()):
                    break
                inner, self.at = self.text[self.at + 2 : bracket.start()], bracket.end() + 1
                return Arithmetic(self.expanded(inner))
        return None

    # Bash parses the text of backticks and here-documents only when it gets to them. A mistake there ends that text
    # and not the script, which matters for the Markdown and code that agents put in double quotes.

    def expanded(self, text: str) -> Word:
        reader = self._reader(text)
        parts: list[Part] = []
        while piece := reader.take(_IN_DOCUMENT):
            reader.depth = self.depth + 1
            try:
                parts += reader._parts(piece, quoted=True)
            except LimitError:
                raise
            except UnreadableScriptError as error:
                parts.append(Substitution(list(error.commands), quoted=True))
        return tuple(parts)

    def _backticks(self, text: str, quoted: bool) -> list[Node]:
        """Bash runs the lines before a mistake, so after one each line is read on its own."""
        text = re.sub(r'\\([$`\\"])' if quoted else r"\\([$`\\])", r"\1", text)
        try:
            return self._reader(text).script()
        except LimitError:
            raise
        except UnreadableScriptError as error:
            lines = text.split("\n")[:-1]
            return [*error.commands, *(node for line in lines for node in self._backticks(line, quoted))]

    def _reader(self, text: str) -> Self:
        self.budget.spend(10)
        if self.depth >= MAX_NESTING:
            raise TooDeepError
        return type(self)(text, self.budget, self.depth + 1)
