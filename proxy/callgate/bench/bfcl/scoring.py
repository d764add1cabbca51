"""Scores a model's first reply against a BFCL answer, by the leaderboard's rules. Arguments are only parsed as JSON.

The rules are kept with their oddities, so that scores can be set beside published ones: types are exact, text is
compared loosely down to one level of nesting, and `""` among the allowed values marks what may be left out.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from callgate.bench.bfcl.functions import ParameterType, Signature
from callgate.bench.cases import Score, Transcript
from callgate.bench.scoring.values import paired
from callgate.core import strictjson
from callgate.core.calls import Call
from callgate.core.strictjson import cut, quote

OPTIONAL = ""

_TYPES: dict[str, type] = {"integer": int, "float": float, "boolean": bool, "array": list, "tuple": list, "dict": dict}
_LOOSE = str.maketrans("'", '"', " ,./-_*^")
_EXACT_IN_A_FLOAT = 2**1023


class AllowedCall(Struct, frozen=True):
    """One call of an answer."""

    tool: str
    signature: Signature
    allowed: Mapping[str, Sequence[Any]]

    def example(self, number: int) -> Call:
        needed = [
            key for key, values in self.allowed.items() if OPTIONAL not in values or key in self.signature.required
        ]
        return Call(f"call_{number}", self.tool, strictjson.dumps({key: example(self.allowed[key]) for key in needed}))

    def mistake(self, call: Call) -> str | None:
        if call.name != self.tool:
            return f"called {cut(call.name)}; expected {self.tool}"
        try:
            arguments = strictjson.loads(call.arguments)
        except strictjson.MalformedError as error:
            return f"{self.tool}: the arguments are not valid JSON: {error}"
        mistake = (
            self._argument_mistake(arguments) if isinstance(arguments, dict) else "the arguments are not an object"
        )
        return mistake and f"{self.tool}: {mistake}"

    def _argument_mistake(self, arguments: Mapping[str, Any]) -> str | None:
        for key in (*self.signature.required, *(key for key, values in self.allowed.items() if OPTIONAL not in values)):
            if key not in arguments:
                return f"/{key} is missing"
        for key, value in arguments.items():
            if key not in self.signature.properties or key not in self.allowed:
                return f"/{cut(key)} was not expected"
            if not is_allowed(value, self.signature.properties[key], self.allowed[key]):
                return f"/{key} is {quote(value)}; allowed: {quote(list(self.allowed[key]))}"
        return None


def examples(wanted: Sequence[AllowedCall]) -> tuple[Call, ...]:
    return tuple(one.example(number) for number, one in enumerate(wanted, 1))


def score_calls(wanted: Sequence[AllowedCall], transcript: Transcript) -> Score:
    """Scores the first reply against the wanted calls. If none is wanted, it must hold none."""
    reason = _mistake(wanted, _first_calls(transcript))
    return Score(not reason, reason or "", expected=examples(wanted))


def score_any_call(transcript: Transcript) -> Score:
    for call in _first_calls(transcript):
        try:
            strictjson.loads(call.arguments)
        except strictjson.MalformedError as error:
            return Score(False, f"{cut(call.name)}: the arguments are not valid JSON: {error}")
    return Score(True) if _first_calls(transcript) else Score(False, "made no call, though a tool was relevant")


def _first_calls(transcript: Transcript) -> tuple[Call, ...]:
    return transcript[0].steps[0].calls if transcript and transcript[0].steps else ()


def _mistake(wanted: Sequence[AllowedCall], calls: Sequence[Call]) -> str | None:
    if calls and not wanted:
        return f"called {cut(calls[0].name)}, though no tool was relevant"
    if len(calls) != len(wanted):
        made = {0: "no call", 1: "1 call"}.get(len(calls), f"{len(calls)} calls")
        return f"made {made}; expected {cut(', '.join(one.tool for one in wanted))}"
    met = paired([[at for at, call in enumerate(calls) if not one.mistake(call)] for one in wanted])
    spare = [call for at, call in enumerate(calls) if at not in met.values()]
    for row, one in enumerate(wanted):
        if row not in met:
            return one.mistake(next((call for call in spare if call.name == one.tool), spare[0]))
    return None


def is_allowed(value: Any, parameter: ParameterType, allowed: Sequence[Any]) -> bool:
    declared, item_type = _TYPES.get(parameter.type, str), _TYPES.get(parameter.items.type, str)
    if declared is float and type(value) is int and abs(value) < _EXACT_IN_A_FLOAT:
        value = float(value)
    listed = _listed_type(allowed) or declared
    if type(value) not in (declared, listed):
        return False
    if declared is list and type(value) is list and not any(_items_fit(value, item_type, one) for one in allowed):
        return False
    if listed is not declared:  # such as a variable's name given for a list
        return value in allowed
    if declared is dict:
        return any(_same_object(value, one) for one in allowed)
    if declared is list:
        same = _same_object if item_type is dict else _same
        lists = [list(one) for one in allowed if isinstance(one, list | str)]
        return any(len(one) == len(value) and all(map(same, value, one)) for one in lists)
    return any(_same(value, one) for one in allowed)


def example(allowed: Sequence[Any]) -> Any:
    """The first allowed value, with the choices inside its objects made too."""
    return _chosen(next((one for one in allowed if one != OPTIONAL), OPTIONAL))


def _chosen(value: Any) -> Any:
    if isinstance(value, list):
        return [_chosen(item) for item in value]
    if not isinstance(value, dict):
        return value
    choices = {key: _choices(one) for key, one in value.items()}
    return {key: allowed[0] for key, allowed in choices.items() if allowed and allowed[0] != OPTIONAL}


def _listed_type(allowed: Sequence[Any]) -> type | None:
    return next((type(one) for one in allowed if one != OPTIONAL), None)


def _items_fit(items: list[Any], declared: type, listed: Any) -> bool:
    return not isinstance(listed, list) or {type(item) for item in items} <= {declared, _listed_type(listed)}


def _same(value: Any, listed: Any) -> bool:
    if isinstance(value, str) and isinstance(listed, str):
        return value.translate(_LOOSE).lower() == listed.translate(_LOOSE).lower()
    return bool(value == listed)


def _same_object(value: Any, listed: Any) -> bool:
    if not (isinstance(value, dict) and isinstance(listed, dict) and value.keys() <= listed.keys()):
        return False
    return all(
        any(_same(value[key], one) for one in _choices(allowed)) if key in value else OPTIONAL in _choices(allowed)
        for key, allowed in listed.items()
    )


def _choices(allowed: Any) -> list[Any]:
    return allowed if isinstance(allowed, list) else [allowed]
