"""A first policy, written from what a survey of traffic shows. It is text, because the comments are half of it."""

import glob
import json
import re
from collections.abc import Iterator
from typing import Any

from callgate.core import schemas
from callgate.core.strictjson import well_formed
from callgate.core.text import printable
from callgate.guard.names import is_glob
from callgate.guard.registered import schema_error
from callgate.guard.rollout.traffic import Survey, ToolUsage
from callgate.guard.rollout.warnings import odd_characters

# "Nearly always": lower, and the argument is more likely one that the model is meant to make up or know.
_GROUNDED_SHARE = 0.85
_MIN_VALUES = 3
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_READING = {"get", "list", "search", "find", "read", "fetch", "lookup", "check", "describe", "show", "view", "query"}
_CHANGING = {
    *("pay", "charge", "refund", "transfer", "withdraw", "purchase", "buy", "sell", "book", "place", "issue"),
    *("cancel", "delete", "remove", "drop", "terminate", "revoke", "reset", "update", "modify", "exchange", "return"),
    *("send", "publish", "deploy", "grant", "approve", "submit"),
}
_HANDING_OVER = {"human", "agent", "agents"}
_ID_WORDS = {"id", "ids", "uuid", "sku", "skus", "iban", "account", "number", "email", "reference", "token"}
_PLAIN = re.compile(r"(?!(?:true|false|null|yes|no|on|off)$)[a-z_][a-z0-9_]*", re.IGNORECASE | re.ASCII)
_HEAD = """\
# A draft from recorded traffic. Read it through, then see what it would stop:
#   callgate policy test FILE --db DATABASE
# To run it without stopping anything, start the proxy with `--mode observe`.
version: 1

# Once every tool is listed below, `block` stops any other.
unlisted_tools: allow

# `sensitive` is a guess from the tool's name. It fails closed: no repair, no undeclared arguments, and after
# a failure no sensitive call until the user speaks. `reask` still lets the model correct its own mistakes.
# `grounded` values must have come from a prompt or a tool's result.
# `schema` pins what the agent offered. Tighten it, or delete it if the tool is still changing.
tools:"""


def draft(survey: Survey) -> str:
    entries = ("\n".join(_entry(name, seen, survey)) for name, seen in sorted(survey.tools.items()))
    return _HEAD + "\n" + "\n\n".join(entries) + "\n"


def _entry(name: str, seen: ToolUsage, survey: Survey) -> Iterator[str]:
    if len(name) > 200 or not is_glob(name):
        yield f"  # {printable(ascii(name[:200]))} cannot be written as a name; match it with a glob."
        return
    key = name if name.endswith(".*") else glob.escape(name)
    key = key.translate({ord(odd): f"[{odd}]" for odd in odd_characters(key)})
    lines = [*_sensitivity(name), *_grounding(seen, survey), *_schema(seen)]
    empty = "" if any(not line.startswith("#") for line in lines) else " {}"
    yield f"  {_flow(key)}:{empty}  # {seen.calls or 'no'} call{'' if seen.calls == 1 else 's'}"
    yield from (f"    {line}" for line in lines)


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _sensitivity(name: str) -> Iterator[str]:
    words = _words(name)
    verb = next((word for word in words if word in _READING | _CHANGING), None)
    if verb in _CHANGING and _HANDING_OVER.isdisjoint(words):
        yield from ("sensitive: true", "reask: true")


def _grounding(seen: ToolUsage, survey: Survey) -> Iterator[str]:
    chosen, doubtful = [], []
    for path, count in seen.values.items():
        if not re.fullmatch(r"[\w*-]+(\.[\w*-]+)*", path) or path.startswith("args."):
            continue
        if _ID_WORDS.isdisjoint(_words(path)[-1:]):
            continue
        # A tool that is seldom called borrows from arguments of the same name elsewhere.
        alike = [(seen, path)] if count >= 10 else list(_namesakes(path, survey))
        total, grounded = sum(each.values[at] for each, at in alike), sum(each.grounded[at] for each, at in alike)
        figure = f"{seen.grounded[path]} of {count} values were grounded"
        if total >= _MIN_VALUES and grounded >= _GROUNDED_SHARE * total and seen.grounded[path] * 2 >= count:
            chosen.append(f"  - {_flow(path)}  # {figure}")
        else:
            doubtful.append(f"# Not listed as grounded: {path}; {figure}.")
    yield from (*(["grounded:"] if chosen else []), *chosen, *doubtful)


def _namesakes(path: str, survey: Survey) -> Iterator[tuple[ToolUsage, str]]:
    def name(text: str) -> str:
        return text.removesuffix(".*").rpartition(".")[2]

    return ((seen, other) for seen in survey.tools.values() for other in seen.values if name(other) == name(path))


def _schema(seen: ToolUsage) -> Iterator[str]:
    if len(seen.schemas) > 1:
        yield "# It was offered with more than one schema, so none is pinned."
    elif seen.schemas:
        ready = schemas.compiled(next(iter(seen.schemas)))
        plain = ready.portable()
        if ready.doubt or schema_error(plain):
            yield f"# Its schema cannot be pinned. {printable(ready.doubt or '')}".rstrip()
        elif isinstance(plain, dict) and plain:
            yield from _block("schema", plain)


def _block(key: str, value: Any, indent: str = "") -> Iterator[str]:
    line = f"{indent}{_flow(key)}: {_flow(value)}"
    if not isinstance(value, dict) or len(line) <= 110:
        yield line
        return
    yield f"{indent}{_flow(key)}:"
    for name, inner in value.items():
        yield from _block(name, inner, indent + "  ")


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    # YAML has no surrogate pairs, which is how JSON would escape an emoji.
    text = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in well_formed(text))
