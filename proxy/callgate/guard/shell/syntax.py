"""A parsed script. It keeps what decides which commands run with which words, and drops the conditions."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import tree_sitter
from msgspec import Struct

from callgate.core.schemas import Budget

# Scripts that people write nest less than ten deep. Each level takes several of Python's 1,000 frames.
MAX_NESTING = 40
_MAX_MADE_CHARS = 1_000_000
# A lexer can read the same text again and again, so it gets the text in chunks and pays for each.
_CHUNK_BYTES = 256
_STEPS_PER_CHUNK = 10
# The parser reports its progress once in a hundred operations.
_STEPS_PER_REPORT = 100


class UnreadableScriptError(Exception):
    """A script whose commands cannot be listed. The message says why."""

    def __init__(self, reason: str, commands: "Sequence[Node]" = ()) -> None:
        super().__init__(reason)
        self.commands = commands  # those that were read, though not how they nest


class LimitError(UnreadableScriptError):
    """A script that may well be valid, so it must never be taken for other text."""


class TooDeepError(LimitError):
    def __init__(self) -> None:
        super().__init__(f"it nests more than {MAX_NESTING} deep")


def check_length(chars: int) -> None:
    """Refuses to make a text this long. A short script can repeat another a million times."""
    if chars > _MAX_MADE_CHARS:
        raise LimitError("it expands to too much text")


class Quoted(Struct):
    """Text in quotes or after a backslash."""

    text: str


class Variable(Struct):
    """`$NAME`, or `${NAME:-operand}` and the like."""

    name: str
    quoted: bool = False
    operator: str = ""
    operand: "Word" = ()


class Substitution(Struct):
    """`$(body)`, or with `as_file` `<(body)`."""

    body: "list[Node]"
    quoted: bool = False
    as_file: bool = False


class Arithmetic(Struct):
    inner: "Word"


Part: TypeAlias = str | Quoted | Variable | Substitution | Arithmetic
Word: TypeAlias = tuple[Part, ...]


class Redirect(Struct):
    operator: str
    descriptor: str
    target: Word  # of a here-document: its text


class Assignment(Struct):
    name: str
    values: list[Word]  # several for an array
    appends: bool = False


class Simple(Struct):
    """One program or builtin with its words."""

    words: list[Word]
    assignments: list[Assignment] = []
    redirects: list[Redirect] = []
    source: str = ""


class PipedCommands(Struct):
    stages: "list[Node]"


class Block(Struct):
    """Commands that run together. A `branch` may not run at all, and a `subshell` keeps its changes to itself."""

    kind: Literal["group", "branch", "subshell"]
    body: "list[Node]"
    redirects: list[Redirect] = []


class Loop(Struct):
    name: str
    words: list[Word]
    body: "list[Node]"


class FunctionDefinition(Struct):
    name: str
    body: "Node"


class Test(Struct):
    """Words that are expanded and not run, as in `[[ … ]]`, `(( … ))` and the patterns of `case`."""

    words: list[Word]


Node: TypeAlias = Simple | PipedCommands | Block | Loop | FunctionDefinition | Test


def parse_tree(language: tree_sitter.Language, source: bytes, budget: Budget) -> tree_sitter.Node | None:
    """Runs a grammar within the budget. The first syntax error gives None, since recovering takes quadratic time."""
    steps = 0

    def read(offset: int, point: object) -> bytes:
        nonlocal steps
        steps += _STEPS_PER_CHUNK
        return source[offset : offset + _CHUNK_BYTES] if steps <= budget.steps else b""

    def should_stop(offset: int, has_error: bool) -> bool:
        nonlocal steps
        steps += _STEPS_PER_REPORT
        return has_error or steps > budget.steps

    try:
        tree = tree_sitter.Parser(language).parse(read, progress_callback=should_stop)
    except ValueError:
        tree = None
    budget.spend(steps)
    return None if tree is None or tree.root_node.has_error else tree.root_node
