"""Evaluates a model's arithmetic from its syntax tree, so that nothing it writes is ever run."""

import ast
import math
import operator
from collections.abc import Callable

from callgate.bench.tools.definition import ToolError

MAX_EXPRESSION_CHARS = 300

_SIGNS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-"})
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_SYNTAX = "an expression may hold numbers, + - * / ^, brackets and sqrt()"


def evaluated(expression: str) -> float:
    try:
        return tidy(_value(ast.parse(expression.translate(_SIGNS).strip(), mode="eval").body))
    except SyntaxError:
        raise ToolError(_SYNTAX) from None
    except (ArithmeticError, ValueError):
        raise ToolError("the expression has no finite value") from None


def tidy(number: float, digits: int = 4) -> float:
    """Rounded, and without `.0`. Raises `ArithmeticError` or `ValueError` unless it is finite."""
    number = round(number, digits)
    return int(number) if number == int(number) else number


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(int() | float() as number):
            return float(number)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left), _value(right))
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(operand))
        case ast.Call(ast.Name("sqrt"), [operand], []):
            return math.sqrt(_value(operand))
    raise ToolError(_SYNTAX)
