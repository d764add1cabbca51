"""Writes JSON values as YAML that `parsing.py`, and any other reader, takes for the same values."""

import re
from typing import Any

import yaml

from callgate.core import strictjson

# It starts with a letter, so it is no number, date or comment. The emitter quotes what else needs it.
_PLAIN = re.compile(r"[^\W\d_].*")
_WIDTH = 1 << 30  # a folded line is hard to search


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    style: str | None = None if _PLAIN.fullmatch(text) else "|" if "\n" in text else "'"
    is_printable = text.replace("\n", "").isprintable()
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style if is_printable else '"')


_Dumper.add_representer(str, _text)


def as_yaml(value: object) -> bytes:
    value = strictjson.well_formed_value(value)
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_WIDTH).encode()
