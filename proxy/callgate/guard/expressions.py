"""CEL expressions over JSON values. The library is imported when the first one is compiled."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any, Literal, TypeAlias

from callgate.core import strictjson
from callgate.core.cache import remembered
from callgate.core.failures import as_json

Scope: TypeAlias = Literal["rule", "name", "result"]  # a named expression is part of a rule, and may give any type
Functions: TypeAlias = Mapping[str, Callable[[Any], Any]]

_INT64 = 2**63
_MAY_TROUBLE_CEL = re.compile(r"\\u(?:0000|[dD])|[\ud800-\udfff]|[0-9]{19}")
_ARITHMETIC = {"_+_": operator.add, "_-_": operator.sub, "_*_": operator.mul, "_/_": operator.truediv}
_COMPARISONS = ("_<_", "_<=_", "_>_", "_>=_")
_STATUS = re.compile(r"^[A-Z_]+: (ERROR: <input>:[-\d]+:[-\d]+: )?| \(in container ''\)| \[[A-Z_]+\]$")
_STRING = "|".join(rf"[rR]{q}[\s\S]*?{q}|{q}(?:[^\\]|\\[\s\S])*?{q}" for q in ('"' * 3, "'" * 3, '"', "'"))
_COMMENT = re.compile(rf"{_STRING}|(//.*)")
# The pattern of `x.matches("…")` or `matches(x, "…")`, where it is made of literals alone.
_LITERAL = rf"(?>{_STRING})"
_PATTERN = re.compile(
    rf"{_STRING}|//.*|\bmatches\s*\((?:(?<!\.matches\()(?:[^,()]|\([^()]*\))+,)?\s*({_LITERAL}(?:\s*\+\s*{_LITERAL})*)\s*\)"
)
_NAME = re.compile(rf"{_STRING}|//.*|(?<![\w.?])([A-Za-z_]\w*)\b(?!\s*\()|(?<!\.)\?([A-Za-z_]\w*)\b")
_TAKEN = re.compile(
    "args|tool|now|commands|user_messages|results?|calls|history|cel|optional|strings|true|false|null|in|as|break|const"
    "|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while"
    "|int|uint|double|bool|string|bytes|list|map|type|dyn"
)
_TOO_MANY_NAMES = "it is nested more than 32 levels deep, counting one for each named expression that it needs"
# The library binds a function when its environment is made, so those that need the call in hand find it here.
_FUNCTIONS: ContextVar[Functions] = ContextVar("functions")
_MEMBER = r"""(?:\s*\.\??\s*(\w+)\b(?!\s*\()|\s*\[\??\s*["']([^"'\\]+)["']\s*\])?"""


class ExpressionError(Exception):
    """An expression cannot be used. The message says why."""


class Expression:
    """A compiled CEL condition, and the variables that it reads."""

    def __init__(self, source: str, scope: Scope, named: Mapping[str, str] | None = None) -> None:
        """Raises `ExpressionError` for bad syntax, an unknown name, a bad pattern or a result of another type."""
        self.source = source
        if any("&&" in comment or "||" in comment for comment in _COMMENT.findall(source)):
            raise ExpressionError("a `//` comment hides part of it; under `>-` all lines are one, so use `|-`")
        source = _with_named(source, named or {})
        try:
            gives = _environment(scope, checking=True).compile(source).return_type().name()
            self._program = _environment(scope, checking=False).compile(source, disable_check=True)
        except (RuntimeError, TypeError) as error:
            is_deep = source != self.source and "recursion limit" in str(error)
            raise ExpressionError(_TOO_MANY_NAMES if is_deep else _plain(error)) from None
        if gives not in ("BOOL", "DYN") and scope != "name":
            raise ExpressionError(f"it gives a {gives.lower()}, not true or false")
        for literal in filter(None, _PATTERN.findall(source)):
            # The library compiles a pattern only when a call reaches it.
            outcome = _environment(scope, checking=False).compile(f'"".matches({literal})', disable_check=True).eval()
            if outcome.type().name() == "ERROR":
                raise ExpressionError(f"{_plain(outcome.value())}; patterns are RE2, which has no look-around")
        # Tools by name or glob, and arguments by name. An empty one stands for any other use of the variable.
        self.reads_results = _members("results", source)
        self.reads_calls = _members("calls", source)
        self.reads_fates = _members("history", source)
        self.reads_arguments = _members("args", source)
        self.reads_commands = bool(_members("commands", source))
        self.reads_user = "user_messages" in source
        self.reads_origins = any(re.findall(rf"{_STRING}|//.*|(?<![\w.])(origin)\s*\(", source))
        reads_tools = self.reads_results or self.reads_calls or self.reads_fates
        self.reads_history = bool(reads_tools or self.reads_user or self.reads_origins)

    @property
    def tools_named(self) -> list[str]:
        return [name for name in dict.fromkeys(self.reads_results + self.reads_calls + self.reads_fates) if name]

    def evaluate(self, variables: Mapping[str, object], functions: Functions | None = None) -> bool | str:
        """Gives true, false, or why it is neither. `functions` stand behind `origin` and `parsed`."""
        token = _FUNCTIONS.set(functions or {"parsed": lambda value: as_data(value)[0]})
        try:
            outcome = self._program.eval(data=variables)
            value = outcome.value()
        except RuntimeError as error:
            return _plain(error)
        finally:
            _FUNCTIONS.reset(token)
        if isinstance(value, bool):
            return value
        return _plain(value) if outcome.type().name() == "ERROR" else "it gave neither true nor false"


def check_name(name: str) -> None:
    """Raises `ExpressionError` unless an expression may have this name."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ExpressionError(f"`{name}` cannot be written in a rule; use letters, digits and `_`")
    if _TAKEN.fullmatch(name):
        raise ExpressionError(f"`{name}` already means something in a rule; choose another name")


def _with_named(source: str, named: Mapping[str, str]) -> str:
    """Binds the named expressions that a source uses, and those that they use. Each comes after those that it uses."""
    for name in reversed(list(named)):
        if any(name in found for found in _NAME.findall(source)):
            source = f"cel.bind({name}, {named[name]}\n, {source}\n)"
    return source


def _members(variable: str, source: str) -> tuple[str, ...]:
    uses = re.findall(rf"{_STRING}|//.*|(?<![\w.])({variable})\b{_MEMBER}", source)
    return tuple(dict.fromkeys(by_field or by_index for is_use, by_field, by_index in uses if is_use))


def for_cel(value: Any) -> Any:
    """A JSON value as the CEL library can take it."""
    return strictjson.map_scalars(value, _scalar_for_cel)


def for_cel_from(text: str, value: Any) -> Any:
    """The same for a value that was read from this JSON. Most need no change, and so no copy."""
    return for_cel(value) if _MAY_TROUBLE_CEL.search(text) else value


def _scalar_for_cel(value: Any) -> Any:
    """A scalar without NUL, at which the library ends a string, and without integers past 64 bits."""
    if isinstance(value, str):
        return strictjson.well_formed(value).replace("\0", "\ufffd")
    if isinstance(value, int) and not -_INT64 <= value < _INT64:
        return float(value) if value.bit_length() < 1000 else math.inf if value > 0 else -math.inf
    return value


def parsed_result(text: str) -> Any:
    """A result or a call's arguments for CEL: as data if it is JSON or a value as Python prints it, else as text."""
    spelled = as_json(text)
    try:
        return for_cel_from(spelled, strictjson.loads(spelled))
    except strictjson.MalformedError:
        return for_cel(text)


def as_data(value: Any) -> tuple[Any, int]:
    """`parsed(VALUE)`, and the steps that it costs: a text as the data that it spells, and any other value as it is."""
    return _as_data(value) if isinstance(value, str) else (value, 0)


@remembered
def _as_data(text: str) -> tuple[Any, int]:
    from callgate.guard import results

    reading = results.read(text)
    return for_cel(results.as_data(reading)), reading.steps


def _in_hand(name: str, value: Any) -> Any:
    return _FUNCTIONS.get()[name](value)


def _plain(error: object) -> str:
    return strictjson.cut(_STATUS.sub("", str(error).partition("\n")[0]))


def _time(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _sum(numbers: list[Any]) -> float:
    if not all(type(number) in (int, float) for number in numbers):
        raise TypeError("sum() takes a list of numbers")
    return math.fsum(numbers)


@cache
def _environment(scope: Scope, checking: bool) -> Any:
    """CEL's variables and functions. JSON has one kind of number and CEL two, so mixed arithmetic is added.

    Mixed comparisons already run; only the type checker, which sees to names at load, has to be told of them.
    """
    from cel_expr_python import cel  # type: ignore[import-untyped]
    from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings  # type: ignore[import-untyped]

    types = cel.Type
    mixed = {"int_double": [types.INT, types.DOUBLE], "double_int": [types.DOUBLE, types.INT]}

    def function(name: str, gives: Any, takes: Mapping[str, list[Any]], run: Any, member: bool = False) -> Any:
        overloads = [
            cel.Overload(f"{name}{key}", gives, each, is_member=member, impl=run) for key, each in takes.items()
        ]
        return cel.FunctionDecl(name, overloads)

    functions = [function(name, types.DYN, mixed, run) for name, run in _ARITHMETIC.items()]
    functions.append(function("sum", types.DYN, {"_list": [types.LIST]}, _sum, member=True))
    functions.append(function("time", types.TIMESTAMP, {"_string": [types.STRING]}, _time))
    functions.append(function("parsed", types.DYN, {"_dyn": [types.DYN]}, partial(_in_hand, "parsed")))
    if scope != "result":
        functions.append(function("origin", types.STRING, {"_dyn": [types.DYN]}, partial(_in_hand, "origin")))
    functions += [function(name, types.BOOL, mixed, operator.eq) for name in _COMPARISONS] if checking else []
    rule = {
        "args": types.Map(types.STRING, types.DYN),
        "tool": types.STRING,
        "now": types.TIMESTAMP,
        "commands": types.List(types.DYN),
        "user_messages": types.List(types.STRING),
        "results": types.Map(types.STRING, types.List(types.DYN)),
        "calls": types.Map(types.STRING, types.List(types.DYN)),
        "history": types.Map(types.STRING, types.List(types.DYN)),
    }
    extensions = [ext_bindings.ExtBindings(), ext_optional.ExtOptional(), ext_strings.ExtStrings()]
    return cel.NewEnv(
        variables=rule if scope != "result" else {"result": types.DYN},
        extensions=[*extensions, cel.CelExtension("callgate", functions)],
    )
