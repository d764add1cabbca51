"""Reduces a bash script to an outline such as `if c0 ; then c1 | c2 ; fi`, in which each name stands for some words.

tree-sitter-bash 0.25 knows how commands nest, but misreads what is between them, often without an error. It joins the
line after `a | b | c`, or one that starts with a backslash, to the line before. It splits `$a$b/$c`, overlooks
backticks in a here-document, and refuses `python <<E 2>&1 | tail`. An outline has no words, lines or here-documents.
"""

import re
from abc import abstractmethod
from typing import TypeAlias

from callgate.guard.shell.syntax import Assignment, Node, Quoted, Redirect, Simple, Test, UnreadableScriptError, Word
from callgate.guard.shell.words import WordReader

# Reserved words and operators, and what stands between them.
Outline: TypeAlias = list[str | Simple | Test]

_END = r"(?=[ \t\n;&|<>()]|\Z)"
_BLANK = re.compile(r"(?:[ \t]++|\\\n)*+(?:#[^\n]*+)?")
_RESERVED = re.compile(
    r"(?:if|then|elif|else|fi|for|select|while|until|do|done|case|esac|function|coproc|\[\[|[{}]|!(?!\()"
    rf"|time(?: +-p)?(?! +-)){_END}"
)
CLOSERS = frozenset({"fi", "done", "esac", "}", ")"})
_OPERATOR = re.compile(r";;&?|;&|&&|\|\||\|&?|&(?!>)|[;()\n]")
# The conditions are dropped, and so are the words that only modify a pipeline.
_SPELLINGS = {"\n": ";", "&&": ";", "||": ";", "|&": "|", ";&": ";;", ";;&": ";;", "select": "for", "until": "while"}
_MODIFIERS = ("!", "time", "coproc")
_REDIRECT = re.compile(r"(\d{0,4}|\{\w+\})(<<<|<<-?|&>>?|>>|>\||[<>]&|<>|[<>](?!\())")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)(\[[^\]\s]{0,200}\])?(\+?)=")
_DECLARATIONS = [(name,) for name in ("export", "local", "declare", "readonly", "typeset")]
_PLAIN_WORD = re.compile(r"""[^ \t\n;&|<>()'"`$\\]++(?=[ \t\n;&|)]|\Z)""")
_IN, _ESAC, _TEST_END = (re.compile(word + _END) for word in ("in", "esac", r"\]\]"))
_TEST_OPERATOR = re.compile(r"[&|()]|[<>](?!\()")
_PATTERN_OPERATOR = re.compile(r"[(|]")
_CLOSE = re.compile(r"\)")
# Unlike the `)` of a subshell, it ends no command.
_AFTER_PATTERNS = " )"
_PARENTHESES = re.compile(r"[ \t]*\([ \t]*\)")
_LINE = re.compile(r"([^\n]*)\n?")


class Outliner(WordReader):
    _documents: tuple[Redirect, ...] = ()  # here-documents whose text starts on the next line

    @abstractmethod
    def build(self, outline: Outline) -> list[Node]:
        """The tree of the script, or of a substitution in it."""

    def script(self, closer: str = "") -> list[Node]:
        outline: Outline = []
        outer, self._documents = self._documents, ()
        opened = 0
        while (char := self._next()) and not (char == closer and not opened):
            ended = bool(outline) and (not isinstance(outline[-1], str) or outline[-1] in CLOSERS)
            if reserved := self.take(_RESERVED):
                outline += [";"] if ended else []
                outline += self._clause(reserved[0])
            elif arithmetic := self.arithmetic():
                outline.append(Test([(arithmetic,)]))
            elif operator := self.take(_OPERATOR):
                token = _SPELLINGS.get(operator[0], operator[0])
                opened += (token == "(") - (token == ")")
                if char == "\n":
                    self._read_documents()
                if token != ";" or ended:
                    outline.append(token)
                if token == ";;":
                    outline += self._patterns()
            else:
                command = self._simple()
                if len(command.words) == 1 and self.take(_PARENTHESES):
                    outline += [command, "()"]
                elif ended and command.words:
                    raise UnreadableScriptError("a `;` is missing")
                else:
                    outline += [">", command] if ended else [command]
        self.expect(closer)
        if not closer:
            self._read_documents()
        self._documents = outer + self._documents
        return self.build(outline)

    def _next(self, across_lines: bool = False) -> str:
        """Skips blanks and a comment, and gives the character after them."""
        self.take(_BLANK)
        while across_lines and self.text.startswith("\n", self.at):
            self.at += 1
            self._read_documents()
            self.take(_BLANK)
        return self.text[self.at : self.at + 1]

    def _required_word(self) -> Word:
        self._next()
        if word := self.word():
            return word
        raise self.stuck()

    def _clause(self, reserved: str) -> Outline:
        """A reserved word, with the words after it that are no command."""
        match reserved := _SPELLINGS.get(reserved, reserved):
            case "[[":
                return [self._words_until(_TEST_END, _TEST_OPERATOR)]
            case "case":
                return ["case", self._words_until(_IN, _IN), "in", *self._patterns()]
            case "function":
                name = Simple([self._required_word()])
                self.take(_PARENTHESES)
                return [name, "()"]
            case "for":
                self._next()
                counter = self.arithmetic()
                words: list[Word] = [("",), ("in",), (counter,)] if counter else [self._required_word()]
                self._next(across_lines=True)
                return ["for", Simple(words + (self._simple().words if _IN.match(self.text, self.at) else []))]
        return [] if reserved.startswith(_MODIFIERS) else [reserved]

    def _patterns(self) -> Outline:
        self._next(across_lines=True)
        if self.take(_ESAC):
            return ["esac"]
        return [self._words_until(_CLOSE, _PATTERN_OPERATOR), _AFTER_PATTERNS]

    def _words_until(self, end: re.Pattern[str], operator: re.Pattern[str]) -> Test:
        words = []
        while not (self._next(across_lines=True) and self.take(end)):
            if not self.take(operator):
                words.append(self._required_word())
        return Test(words)

    def _simple(self) -> Simple:
        start, command = self.at, Simple([])
        words = command.words
        while (char := self._next()) not in ("", "\n", ";", "|", ")"):
            if char in "<>&{0123456789" and (redirect := self.take(_REDIRECT)):
                command.redirects.append(Redirect(redirect[2], redirect[1], self._required_word()))
                if redirect[2] in ("<<", "<<-"):
                    self.budget.spend(len(self._documents) // 50)
                    self._documents += (command.redirects[-1],)
            elif (not words or words[0] in _DECLARATIONS) and (name := self.take(_ASSIGNMENT)):
                command.assignments.append(Assignment(name[1], self._values(), appends=bool(name[2] or name[3])))
            elif plain := self.take(_PLAIN_WORD):
                words.append((plain[0],))
            elif word := self.word():
                words.append(word)
            elif self.at == start:
                raise self.stuck()
            else:
                break
        command.source = self.text[start : self.at]
        return command

    def _values(self) -> list[Word]:
        if not self.text.startswith("(", self.at):
            return [self.word()]
        self.at += 1
        return self._words_until(_CLOSE, _CLOSE).words

    def _read_documents(self) -> None:
        """Puts each waiting here-document's text in place of its delimiter. The script's end closes one too."""
        for redirect in self._documents:
            delimiter, lines = literal(redirect.target), []
            while self.at < len(self.text) and (found := self.take(_LINE)):
                line = found[1].lstrip("\t" if redirect.operator == "<<-" else "")
                if self.depth and line.startswith(delimiter + ")"):
                    self.at = found.end(1) - len(line) + len(delimiter)
                    break
                if line == delimiter:
                    break
                lines.append(line + "\n")
            expands = not any(isinstance(part, Quoted) for part in redirect.target)
            redirect.target = self.expanded("".join(lines)) if expands else (Quoted("".join(lines)),)
        self._documents = ()


def literal(word: Word) -> str:
    """A name or a delimiter, in which nothing is expanded."""
    return "".join(
        part if isinstance(part, str) else part.text if isinstance(part, Quoted) else "$" + getattr(part, "name", "")
        for part in word
    )
