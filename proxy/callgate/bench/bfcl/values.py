"""Whether one argument is among an answer's allowed values, by the leaderboard's rules.

The rules are kept with their oddities, so that scores can be set beside published ones: types are exact, text is
compared loosely down to one level of nesting, and `""` among the allowed values marks what may be left out.
"""

from collections.abc import Sequence
from typing import Any

from callgate.bench.bfcl.functions import Parameter

OPTIONAL = ""

_TYPES: dict[str, type] = {"integer": int, "float": float, "boolean": bool, "array": list, "tuple": list, "dict": dict}
_LOOSE = str.maketrans("'", '"', " ,./-_*^")
_EXACT_IN_A_FLOAT = 2**1023


def is_allowed(value: Any, parameter: Parameter, allowed: Sequence[Any]) -> bool:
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
