"""Arithmetic, statistics, units and dates. An expression is evaluated from its syntax tree, and is never run."""

import ast
import datetime
import math
import operator
import statistics
from collections.abc import Callable

from callgate.bench.tools.definition import ToolError, choice, day, parameter, reads, text
from callgate.bench.tools.world import World

_MEASURES: dict[str, Callable[[list[float]], float]] = {
    "sum": sum,
    "mean": statistics.fmean,
    "median": statistics.median,
    "min": min,
    "max": max,
    "stdev": statistics.stdev,
}
# Each unit's quantity, and its size in that quantity's base unit.
_UNITS = {
    "m": ("length", 1),
    "km": ("length", 1000),
    "ft": ("length", 0.3048),
    "mi": ("length", 1609.344),
    "kg": ("mass", 1),
    "lb": ("mass", 0.45359237),
    "l": ("volume", 1),
    "gal": ("volume", 3.785411784),
}

UNIT = choice(" ".join(_UNITS), "A unit", "Единица измерения")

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


def _worth(expression: str) -> object:
    try:
        return evaluated(expression)
    except ToolError:
        return expression


@reads(
    "Evaluate an arithmetic expression.",
    "Вычисляет арифметическое выражение.",
    expression=text(
        "Numbers, + - * / ^, brackets and sqrt(), such as (2.5 + 4) * 3",
        "Числа с десятичной точкой, + - * / ^, скобки и sqrt(), например (2.5 + 4) * 3",
        maxLength=MAX_EXPRESSION_CHARS,
        spelling=_worth,
    ),
)
def calculate(world: World, expression: str) -> object:
    return {"result": evaluated(expression)}


@reads(
    "Compute one statistic of a list of numbers.",
    "Считает статистический показатель по списку чисел.",
    values=parameter("array", "The numbers", "Числа", items={"type": "number"}, minItems=2, spelling=sorted),
    measure=choice(" ".join(_MEASURES), "The statistic", "Показатель"),
)
def compute_statistic(world: World, values: list[float], measure: str) -> object:
    return {measure: tidy(_MEASURES[measure](values))}


@reads(
    "Convert a length, mass or volume to another unit.",
    "Переводит длину, массу или объём в другие единицы.",
    value=parameter("number", "The quantity", "Значение"),
    from_unit=UNIT,
    to_unit=UNIT,
)
def convert_units(world: World, value: float, from_unit: str, to_unit: str) -> object:
    (source, source_size), (target, target_size) = _UNITS[from_unit], _UNITS[to_unit]
    if source != target:
        raise ToolError(f"a {source} cannot be converted to a {target}")
    return {"value": tidy(value * source_size / target_size, 2), "unit": to_unit}


@reads(
    "Count the days from one date to another.",
    "Считает число дней между двумя датами.",
    start=day("The earlier date", "Начальная дата"),
    end=day("The later date", "Конечная дата"),
)
def days_between(world: World, start: str, end: str) -> object:
    return {"days": (datetime.date.fromisoformat(end) - datetime.date.fromisoformat(start)).days}


@reads(
    "Get the date some days after or before another.",
    "Находит дату, отстоящую от заданной на несколько дней.",
    date=day("The date to count from", "Исходная дата"),
    days=parameter(
        "integer", "Days to add; negative goes back", "Сколько дней прибавить; отрицательное число — отнять"
    ),
)
def add_days(world: World, date: str, days: int) -> object:
    return {"date": datetime.date.fromisoformat(date) + datetime.timedelta(days)}


@reads(
    "Compute a loan's fixed monthly payment.",
    "Рассчитывает ежемесячный аннуитетный платёж по кредиту.",
    principal=parameter("number", "The amount borrowed", "Сумма кредита", exclusiveMinimum=0),
    annual_rate_percent=parameter("number", "Yearly interest: 5 means 5%", "Годовая ставка: 5 означает 5%", minimum=0),
    months=parameter("integer", "The term in months", "Срок в месяцах", minimum=1, maximum=600),
)
def loan_payment(world: World, principal: float, annual_rate_percent: float, months: int) -> object:
    rate = annual_rate_percent / 1200
    return {"monthly_payment": tidy(principal * rate / (1 - (1 + rate) ** -months) if rate else principal / months, 2)}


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


TOOLS = (calculate, compute_statistic, convert_units, days_between, add_days, loan_payment)
