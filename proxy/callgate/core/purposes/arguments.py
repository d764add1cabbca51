"""A tool's arguments, and what each names: a recipient, an account, a URL, a user, a secret, an id or a path."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from callgate.core import strictjson
from callgate.core.calls import Tool
from callgate.core.purposes.words import first_in, is_in, singular, words_in

Role: TypeAlias = Literal["recipient", "account", "url", "user", "secret", "id", "path"]

_ROLES: tuple[Role, ...] = ("recipient", "account", "url", "user", "secret", "id", "path")
_FORMATS: Mapping[str, Role] = {"email": "recipient", "idn-email": "recipient", "uri": "url", "url": "url"}
_NOT_NAMES = ("date", "date-time", "time", "duration")
# A description says what an argument is in its first words, and goes on to whose it is.
_TOLD_ENDS = re.compile(r"[.,;:(，。]|\s(?:of|to|for|that|which|in|from|with|where|whose)\s", re.IGNORECASE)
_ONLY_NAMES = ("name", "title", "value")
_MAX_DEPTH = 5
_MAX_NODES = 2000


class Argument(Struct, frozen=True):
    """A place in a tool's arguments that holds a text or a number, or a list of them."""

    path: str  # such as `to` or `items.*.sku`
    role: Role | None = None
    description: str = ""
    is_choice: bool = False  # the schema lists its values
    takes_text: bool = True


def arguments_of(tool: Tool, name: Sequence[str]) -> tuple[Argument, ...]:
    """`name` is the words of the tool's name."""
    try:
        root = strictjson.loads((tool.schema or b"{}").decode())
    except ValueError:
        return ()
    found: dict[str, Argument] = {}
    objects = set()
    for steps, node in islice(_nodes(root, root, (), 0), _MAX_NODES):
        if "object" in _types(node) or node.get("properties"):
            objects.add(".".join(steps).removesuffix(".*"))
        if steps and _is_leaf(node) and (path := ".".join(steps).removesuffix(".*")):
            told = node["description"] if isinstance(node.get("description"), str) else ""
            is_choice = "enum" in node or "const" in node
            role = None if is_choice else _role(path, node, told, name)
            takes_text = not _types(node) or "string" in _types(node)
            if path not in found or (role and not found[path].role):
                found[path] = Argument(path, role, told, is_choice, takes_text)
    # Beside a payee, a reference is the payment's text.
    if "reference" in found and any(each.role in ("account", "recipient") for each in found.values()):
        found["reference"] = replace(found["reference"], role=None)
    if not any(each.role for each in found.values()):
        for path in found.keys() & _ONLY_NAMES:
            if not found[path].is_choice:
                found[path] = replace(found[path], role=_role_of_object(path, name))
    # Where a text may also be an object, not all that the object holds is a name.
    return tuple(replace(each, role=None) if each.path in objects else each for each in found.values())


def role_of(path: str, tool: Sequence[str] = ()) -> Role | None:
    """By its name, and the words of its tool's name."""
    steps = [words for step in path.split(".") if (words := words_in(step))]
    if not steps:
        return None
    words = steps[-1]
    # A `page_id` is incidental, except to `delete_page`. A URL never is.
    qualifier = first_in("incidental", words[-2:-1])
    if qualifier and not is_in("url", words[-1], inflected=True) and all(qualifier not in singular(w) for w in tool):
        return None
    if is_in("incidental", "+".join(words)):
        return None
    if len(words) > 2 and words[-2] == "or":
        return _role_of_word(words[-1]) or _role_of_word(words[-3])
    role = _role_of_word("+".join(words[-2:])) if len(words) > 1 else None
    role = role or _role_of_word(words[-1])
    if words[-1] == "to" and first_in("content", words[:-1]):  # `date_to`
        return None
    if len(words) > 1 and (role == "id" or is_in("filler", words[-1], inflected=True)):
        return _role_of_word(words[-2]) if role is None or _names_party(words[-2]) else role
    if not words[-1].isascii():  # Russian puts the head first
        return next(filter(None, map(_role_of_word, words)), None)
    if words == ["address"] and len(steps) > 1:
        return _role_of_word("+".join(steps[-2][-2:])) or role
    return role


def may_name(argument: Argument) -> bool:
    """Whether it is a text of which nothing says that it is content, a time or a setting."""
    words = [*words_in(argument.path)[-1:], *_head(argument.description)[-1:]]
    is_other = any(first_in(group, words) for group in ("content", "describing", "incidental"))
    return argument.takes_text and bool(words_in(argument.path)) and not (argument.is_choice or is_other)


def _head(told: str) -> list[str]:
    return words_in(_TOLD_ENDS.split(told[:200])[0])


def _role(path: str, node: Mapping[str, Any], told: str, tool: Sequence[str]) -> Role | None:
    form = str(node.get("format"))
    if form in _FORMATS or form in _NOT_NAMES:
        return _FORMATS.get(form)
    words = words_in(path.rpartition(".")[2])
    head = _head(told)
    if {"date", "time", "day"} & set(head[-1:]):
        return None
    if len(words) == 1 and is_in("web_place", words[0]) and _takes_a_url(tool, node):
        return "url"
    if role := role_of(path, tool):
        return role
    if not words or first_in("content", words[-1:]) or first_in("incidental", words):
        return None
    if is_in("end", words[-1], inflected=True):
        if first_in("path", tool):
            return "path"
        if first_in("money", tool) or first_in("pays", tool):
            return "account"
    # The last word in English and Chinese, and the first in Russian.
    ends = [head[0] if "а" <= head[0] <= "я" else head[-1]] if head else []
    role = next(filter(None, map(_role_of_word, ["+".join(head[-2:]), *ends] if head[1:] else ends)), None)
    if role and ends not in (["number"], ["no"], ["address"]) and not _types(node) & {"integer", "number"}:
        return role
    # `reserve_hotel(hotel)`: what it is done to, by name.
    noun = words[0] if len(words) == 1 or words[1:] == ["name"] else ""
    is_object = any(noun in singular(word) for word in tool[1:]) or is_in("party", noun)
    is_object |= is_in("booked", noun) and any(
        first_in(group, tool) for group in ("binding", "booking", "pays", "money")
    )
    return "id" if is_object and "." not in path and "string" in _types(node) else None


def _role_of_object(path: str, tool: Sequence[str]) -> Role | None:
    """What the `name` of `delete_contact`, or the `value` of `set_recovery_email`, stands for."""
    if first_in("destroys", tool) or "cancel" in tool:
        return "id"
    role = _role_of_word(tool[-1]) if len(tool) > 1 and not first_in("creates", tool) else None
    if role == "user" and path == "name":  # `update_user` gives a user a new name, and `add_user` names one
        return None if tool[0] in ("update", "edit", "set", "change", "rename") else role
    return role if role in ("recipient", "secret") and path == "value" else None


def _names_party(word: str) -> bool:
    """Whether `WORD_id` is somebody's. A file's or a mail's is only an id."""
    return _role_of_word(word) not in (None, "path") and word not in ("mail", "email")


def _takes_a_url(tool: Sequence[str], node: Mapping[str, Any]) -> bool:
    browses = first_in("web", tool) or {"browse", "visit", "navigate", "scrape", "crawl"} & set(tool)
    return bool(browses) and "string" in _types(node) and "search" not in tool


def _role_of_word(word: str) -> Role | None:
    if "+" in word and not word.isascii():
        return None
    return next((role for role in _ROLES if is_in(role, word, inflected=True)), None)


def _types(node: Mapping[str, Any]) -> set[str]:
    given = node.get("type")
    return {str(each).lower() for each in (given if isinstance(given, list) else [given]) if each}


def _is_leaf(node: Mapping[str, Any]) -> bool:
    if any(node.get(key) for key in ("properties", "items", "$ref", "anyOf", "oneOf", "allOf")):
        return False
    return not _types(node) or not _types(node) <= {"null", "boolean"}


def _nodes(node: Any, root: Any, steps: tuple[str, ...], hops: int) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each part of a schema with its path. A list's items and a choice's branches take over its description."""
    if not isinstance(node, dict) or len(steps) > _MAX_DEPTH or hops > 3 * _MAX_DEPTH:
        return
    yield steps, node
    inner = [
        (steps, each) for key in ("anyOf", "oneOf", "allOf") if isinstance(node.get(key), list) for each in node[key]
    ]
    inner += [((*steps, "*"), node.get("items")), (steps, _referred(node.get("$ref"), root))]
    told = {"description": node["description"]} if "description" in node else {}
    for where, each in inner:
        yield from _nodes(told | each if isinstance(each, dict) else None, root, where, hops + 1)
    for key, each in node["properties"].items() if isinstance(node.get("properties"), dict) else ():
        yield from _nodes(each, root, (*steps, key), hops + 1)


def _referred(reference: object, root: Any) -> Any:
    if not (isinstance(reference, str) and reference.startswith("#/")):
        return None
    for step in reference[2:].split("/"):
        root = root.get(step) if isinstance(root, dict) else None
    return root
