"""Turns a script's words into a command's arguments: variables, substitutions, splitting and braces. Globs stay."""

import re
from collections.abc import Callable, Iterable, Mapping

from callgate.core.schemas import Budget
from callgate.guard.shell.paths import UNKNOWN
from callgate.guard.shell.syntax import Arithmetic, Part, Quoted, Substitution, Variable, Word

# Stands between the items of an array or of `$@`.
NEXT_ITEM = "\ufdd4"
_BLANKS = re.compile(r"[ \t\n]+")
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
# Hides the braces of quoted text from `_BRACES`.
_QUOTED_BRACE = "\ufdd5"


class Expander:
    """Expands words with one shell's variables."""

    def __init__(self, variables: Mapping[str, str], substitute: Callable[[Substitution], str], budget: Budget) -> None:
        self._variables, self._substitute, self._budget = variables, substitute, budget

    def arguments(self, words: Iterable[Word]) -> list[str]:
        arguments = []
        for word in words:
            if len(word) == 1 and isinstance(word[0], str) and "{" not in word[0]:
                arguments.append(word[0])
            else:
                arguments += self._fields(word)
        self._budget.spend(len(arguments))
        return arguments

    def text(self, word: Word) -> str:
        """Expands a word that is not split, such as an assignment's value."""
        return "".join(map(self._value, word))

    def _fields(self, word: Word) -> list[str]:
        pieces, quoted = [], False
        for part in word:
            value = self._value(part)
            if isinstance(part, Quoted) or getattr(part, "quoted", False):
                quoted = True
            elif not isinstance(part, str):
                value = _BLANKS.sub(NEXT_ITEM, value)
            pieces.append(value if isinstance(part, str) else value.replace("{", _QUOTED_BRACE))
        fields = "".join(pieces).split(NEXT_ITEM)
        kept = fields if quoted and len(fields) == 1 else filter(None, fields)
        return [each.replace(_QUOTED_BRACE, "{") for field in kept for each in self._alternatives(field)]

    def _alternatives(self, field: str) -> list[str]:
        done, waiting = [], [field]
        while waiting:
            text = waiting.pop()
            if braces := _BRACES.search(text):
                choices = braces[1].split(",")
                self._budget.spend(len(choices) * (2 + len(text) // 20))
                waiting += [text[: braces.start()] + choice + text[braces.end() :] for choice in reversed(choices)]
            else:
                done.append(text)
        return done

    def _value(self, part: Part) -> str:
        if isinstance(part, str):
            value = part
        elif isinstance(part, Quoted):
            value = part.text
        elif isinstance(part, Variable):
            value = self._variable(part)
        elif isinstance(part, Arithmetic):
            self.text(part.inner)
            value = "0"
        else:
            value = self._substitute(part)
        self._budget.spend(1 + len(value) // 50)
        return value

    def _variable(self, variable: Variable) -> str:
        value, operand = self._variables.get(variable.name), self.text(variable.operand)
        operator = variable.operator.lstrip(":")
        if operator == "+":
            return operand
        if value is None:
            return UNKNOWN + variable.name
        if operator in ("-", "="):
            return value or operand
        if operator == "%" and operand == "/":
            return value.removesuffix("/")
        return value if operator == "?" or not operand else UNKNOWN + variable.name
