"""Parses SQL into sqlglot's trees, within the work budget, and refuses text that a database might read otherwise."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, Dialects
from sqlglot.errors import ParseError, TokenError
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType

from callgate.core.schemas import Budget, TooCostlyError
from callgate.core.strictjson import quote

DIALECTS = tuple(each.value for each in Dialects if each.value)

_STEPS_PER_TOKEN = 20  # to parse it, and to walk through its part of the tree
_STEPS_PER_LEXED_TOKEN = 2
# No function takes more fixed arguments, so the rest of a list of literals cannot change how it parses.
_KEPT_LITERALS = 16
_SHAPES = {
    **dict.fromkeys((TokenType.NUMBER, TokenType.STRING, TokenType.NULL, TokenType.TRUE, TokenType.FALSE), "v"),
    TokenType.COMMA: ",",
    TokenType.L_PAREN: "(",
    TokenType.R_PAREN: ")",
}
_ROW = r"\(v(?:,v)*+\)"
_LONG_LIST = re.compile(rf"(?:(?:v,){{{_KEPT_LITERALS}}}|{_ROW},)(?P<rest>(?:v,)++|(?:{_ROW},)++)")

# Databases disagree on where a string, a quoted name or a comment that holds one of these ends.
_AMBIGUOUS = re.compile(r"[\\#$\[`]|--|/\*")
_OTHER_LEXERS = ("postgres", "mysql", "sqlite")

# Its warnings quote the query, which may hold what the policy redacts.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)


class UnreadableQueryError(Exception):
    """Says why nobody can tell what the query does."""


def parse(text: str, dialect: Dialect, budget: Budget) -> list[exp.Expr]:
    """The statements in `text`. Raises `UnreadableQueryError`."""
    try:
        tokens = _tokens(text, dialect, budget)
        if any(comment.startswith(("!", "M!")) for token in tokens for comment in token.comments):
            raise UnreadableQueryError("MySQL runs what a /*! comment holds")
        if type(dialect) is Dialect and _AMBIGUOUS.search(text):
            _refuse_hidden_words(text, tokens, budget)
        parser = _budgeted(dialect.parser_class)(dialect=dialect)
        parser.budget = budget
        trees = parser.parse(list(_without_long_lists(tokens)), text)
    except ParseError as error:
        raise UnreadableQueryError(_where(error)) from None
    except TokenError:
        raise UnreadableQueryError("a string, a quoted name or a comment does not end") from None
    except (TooCostlyError, RecursionError):
        raise UnreadableQueryError("it is too long or nested too deeply") from None
    return [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]


def _tokens(text: str, dialect: Dialect, budget: Budget) -> list[Token]:
    budget.spend(len(text))
    tokens = dialect.tokenize(text)
    budget.spend(len(tokens) * _STEPS_PER_LEXED_TOKEN)
    return tokens


def _where(error: ParseError) -> str:
    first = error.errors[0] if error.errors else {}
    return (
        f"line {first['line']} has an unexpected {quote(first['highlight'])}" if first.get("line") else "it is not SQL"
    )


def _refuse_hidden_words(text: str, tokens: Sequence[Token], budget: Budget) -> None:
    """With no dialect named, what looks like a string or a comment here must not be code to a common database."""
    starts = {token.start for token in tokens}
    for name in _OTHER_LEXERS:
        with suppress(TokenError):
            for token in _tokens(text, Dialect.get_or_raise(name), budget):
                is_code = token.token_type == TokenType.SEMICOLON or text[token.start].isalpha()
                if is_code and token.start not in starts:
                    raise UnreadableQueryError("databases disagree on where its strings or comments end; set `dialect`")


def _without_long_lists(tokens: list[Token]) -> Iterator[Token]:
    """Bulk rows and long `IN` lists are most of what makes a query large, and they name nothing."""
    start = 0
    for found in _LONG_LIST.finditer("".join(_SHAPES.get(token.token_type, "x") for token in tokens)):
        yield from tokens[start : found.start("rest")]
        start = found.end()
    yield from tokens[start:]


class _BudgetedParser(Parser):
    """Pays for each token that it reads. It backtracks, and 100 characters of nested calls would take it seconds."""

    budget: Budget

    def _advance(self, times: int = 1) -> None:
        self.budget.spend(_STEPS_PER_TOKEN)
        super()._advance(times)


@cache
def _budgeted(parser: type[Parser]) -> type[_BudgetedParser]:
    return type(parser.__name__, (_BudgetedParser, parser), {})
