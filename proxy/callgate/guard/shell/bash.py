"""Parses bash: tree-sitter's grammar reads a script's outline, and its tree becomes that of `syntax`."""

import tree_sitter
import tree_sitter_bash

from callgate.core.schemas import Budget
from callgate.guard.shell.outline import CLOSERS, Outline, Outliner, literal
from callgate.guard.shell.syntax import (
    MAX_NESTING,
    Block,
    FunctionDefinition,
    LimitError,
    Loop,
    Node,
    PipedCommands,
    Simple,
    Test,
    TooDeepError,
    UnreadableScriptError,
    Variable,
    Word,
    parse_tree,
)

_BASH = tree_sitter.Language(tree_sitter_bash.language())

# The grammar takes more than linear time over one pipeline.
_MAX_STAGES = 100
_OPENERS = frozenset({"if", "while", "for", "case", "{", "("})


def parse(text: str, budget: Budget) -> list[Node]:
    """Parses a script. Raises `UnreadableScriptError` where bash would report a syntax error."""
    budget.spend(10)
    return _Parser(text.replace("\r\n", "\n").replace("\0", ""), budget).script()


def parse_leniently(text: str, budget: Budget) -> tuple[list[Node], UnreadableScriptError | None]:
    """Parses a script. With an error it gives each line that is valid alone, since bash runs those before it."""
    try:
        return parse(text, budget), None
    except LimitError:
        raise
    except UnreadableScriptError as error:
        lines = text.split("\n") if "\n" in text else ()
        return [*error.commands, *(node for line in lines for node in parse_leniently(line, budget)[0])], error


class _Parser(Outliner):
    def build(self, outline: Outline) -> list[Node]:
        self.budget.spend(8 * len(outline))
        _check_limits(outline)
        source = " ".join(each if isinstance(each, str) else f"c{at}" for at, each in enumerate(outline))
        if not (root := parse_tree(_BASH, source.encode(), self.budget)):
            raise UnreadableScriptError("it is not valid bash", [each for each in outline if not isinstance(each, str)])
        return _Tree(outline, source).body(root, self.depth)


def _check_limits(outline: Outline) -> None:
    stages = [1]  # of the pipeline at each open level
    for token in (each for each in outline if isinstance(each, str)):
        if token in _OPENERS:
            stages.append(1)
        elif token in CLOSERS and len(stages) > 1:
            stages.pop()
        else:
            stages[-1] = stages[-1] + 1 if token == "|" else 1 if token in (";", "&", ";;") else stages[-1]
        if len(stages) > MAX_NESTING:
            raise TooDeepError
        if stages[-1] > _MAX_STAGES:
            raise LimitError(f"a pipeline has more than {_MAX_STAGES} stages")


class _Tree:
    def __init__(self, outline: Outline, source: str) -> None:
        self._outline, self._source = outline, source

    def body(self, parent: tree_sitter.Node, depth: int) -> list[Node]:
        if depth > MAX_NESTING:
            raise TooDeepError
        body: list[Node] = []
        for child in parent.children:
            if child.is_named:
                body.append(self._node(child, depth + 1))
            elif child.type == "&" and body:
                body[-1] = Block("subshell", [body[-1]])
        return body

    def _node(self, node: tree_sitter.Node, depth: int) -> Node:
        kind = node.type
        if kind == "command" or not node.child_count:
            return self._named(node)
        body = self.body(node, depth)
        match kind, body:
            case "pipeline", _:
                return PipedCommands([stage for each in body for stage in getattr(each, "stages", [each])])
            case "file_redirect", [redirects]:
                return redirects
            case "redirected_statement", [statement, Simple(redirects=redirects)]:
                # After a pipeline they belong to its last stage.
                stages = statement.stages if isinstance(statement, PipedCommands) else [statement]
                stages[-1] = Block("group", [stages[-1]], redirects)
                return statement if isinstance(statement, PipedCommands) else stages[-1]
            case "function_definition", [Simple(words=[name]), *rest]:
                return FunctionDefinition(literal(name), Block("group", rest))
            case "for_statement", [Simple(words=[name, *words]), Block(body=repeated)]:
                values: list[Word] = words[1:] if words else [(Variable("@", quoted=True),)]
                return Block("branch", [Loop(literal(name), values, repeated)])
            case "while_statement", [*condition, Block(body=repeated)]:
                return Block("branch", condition + repeated)
            case "if_statement", _:
                # Its own commands are one branch, and each `elif` or `else` is another.
                own = sum(not child.type.endswith("_clause") for child in node.named_children)
                return Block("group", [Block("branch", body[:own]), *body[own:]])
        return Block("subshell" if kind == "subshell" else "group" if kind == "compound_statement" else "branch", body)

    def _named(self, node: tree_sitter.Node) -> Simple | Test:
        name = self._source[node.start_byte : node.end_byte]
        if name[:1] != "c" or not name[1:].isdigit() or isinstance(named := self._outline[int(name[1:])], str):
            raise UnreadableScriptError("it is not valid bash")
        return named
