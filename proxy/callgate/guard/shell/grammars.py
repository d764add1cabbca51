"""Runs a tree-sitter grammar within the work budget."""

from tree_sitter import Language, Node, Parser

from callgate.core.schemas import Budget

# A lexer can read the same text again and again, so it gets the text in chunks and pays for each.
_CHUNK_BYTES = 256
_STEPS_PER_CHUNK = 10
# The parser reports its progress once in a hundred operations.
_STEPS_PER_REPORT = 100


def parse(language: Language, source: bytes, budget: Budget) -> Node | None:
    """The tree's root, or None for a syntax error. It stops at the first, since recovering takes quadratic time."""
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
        tree = Parser(language).parse(read, progress_callback=should_stop)
    except ValueError:
        tree = None
    budget.spend(steps)
    return None if tree is None or tree.root_node.has_error else tree.root_node
