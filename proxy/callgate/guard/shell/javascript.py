"""Reads the shell calls out of the JavaScript that Codex runs, as in `await tools.exec_command({cmd: "ls"})`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

import tree_sitter
import tree_sitter_javascript
from tree_sitter import Node

from callgate.core.schemas import Budget
from callgate.core.strictjson import well_formed
from callgate.guard.shell.paths import UNKNOWN
from callgate.guard.shell.syntax import MAX_NESTING, UnreadableScriptError, parse_tree

_JAVASCRIPT = tree_sitter.Language(tree_sitter_javascript.language())
# The tools that run commands, with the property that holds the command.
_SHELL_TOOLS = {"exec_command": "cmd", "shell_command": "command", "shell": "command", "write_stdin": "chars"}
# Through these a script can reach a tool without naming it.
_INDIRECT = frozenset({"tools", "eval", "Function", "globalThis"})
# Where a name is only read. Anywhere else it may get another value.
_READS = ("arguments", "pair", "object", "array", "template_substitution", "binary_expression")
_JOIN_PARTS = frozenset({"string", "template_string", "template_substitution", "parenthesized_expression"})
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "\n": "", "\r\n": ""}
_ESCAPE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|u\{(10[0-9a-f]{4}|[0-9a-f]{1,5})\}|(\r\n|.))", re.I | re.S)


class _ComputedError(UnreadableScriptError):
    def __init__(self) -> None:
        super().__init__("the script computes it")


def shell_calls(source: str, budget: Budget) -> Iterator[Mapping[str, object]]:
    """The arguments of each call. After those that can be read, it raises `UnreadableScriptError` if any cannot."""
    script = _Script(well_formed(source).encode(), budget)
    computed = script.indirect
    for key, argument in script.calls:
        try:
            yield from script.arguments(key, argument)
        except _ComputedError:
            computed = True
    if computed:
        raise _ComputedError


class _Script:
    """Knows literals, and names that are bound once: by `const`, or to each item of a list by `for` or `map`."""

    def __init__(self, source: bytes, budget: Budget) -> None:
        if not (root := parse_tree(_JAVASCRIPT, source, budget)):
            raise UnreadableScriptError("it is not valid JavaScript")
        self.calls: list[tuple[str, Node]] = []
        self.indirect = False
        self._source, self._budget = source, budget
        self._constants: dict[str, Node] = {}
        # By name: the list that it runs through, and its place in each item if that is taken apart.
        self._items: dict[str, tuple[Node, int | None]] = {}
        self._bindings: Counter[str] = Counter()
        self._uses: Counter[str] = Counter()
        waiting = [(root, root, root)]
        while waiting:
            node, parent, grandparent = waiting.pop()
            budget.spend(3)
            if "identifier" in node.type and node.type != "property_identifier":
                self._note(node, parent, grandparent)
            elif node.type == "call_expression":
                self._note_map(node)
            elif node.type == "for_in_statement" and self._text(_field(node, "operator")) == "of":
                self._note_loop(_field(node, "left"), _field(node, "right"))
            waiting += [(child, node, parent) for child in reversed(node.named_children)]

    def _text(self, node: Node | None) -> str:
        return self._source[node.start_byte : node.end_byte].decode() if node else ""

    def _note(self, node: Node, parent: Node, grandparent: Node) -> None:
        name = self._text(node)
        self._budget.spend(5)
        looked_into = parent.type == "subscript_expression" or self._text(_field(parent, "property")) == "length"
        self._uses[name] += not looked_into or grandparent.type not in _READS
        if name == "tools" and parent.type == "member_expression":
            if key := _SHELL_TOOLS.get(tool := self._text(_field(parent, "property"))):
                given = _field(grandparent, "arguments") if grandparent.type == "call_expression" else None
                if given and given.named_child_count:
                    self.calls.append((key, given.named_children[0]))
                else:
                    self.indirect = True
            self.indirect |= "\\" in tool
        elif name in _INDIRECT or "\\" in name:
            self.indirect = True
        elif parent.type not in (*_READS, "member_expression", "subscript_expression"):
            is_value = parent.type != "pair_pattern" and node in (_field(parent, "right"), _field(parent, "value"))
            self._bindings[name] += not is_value
            if node == _field(parent, "name") and (value := _field(parent, "value")):
                self._constants[name] = value

    def _note_map(self, call: Node) -> None:
        method, given = _field(call, "function"), _field(call, "arguments")
        if given and given.named_child_count and self._text(_field(method, "property")) in ("map", "forEach"):
            function = given.named_children[0]
            listed = _field(function, "parameters")
            first = listed.named_children[0] if listed and listed.named_child_count else _field(function, "parameter")
            self._note_loop(first, _field(method, "object"))

    def _note_loop(self, target: Node | None, items: Node | None) -> None:
        if target and items and target.type == "identifier":
            self._items[self._text(target)] = (items, None)
        elif target and items and target.type == "array_pattern":
            self._items |= {self._text(each): (items, place) for place, each in _by_place(target).items()}

    def arguments(self, key: str, argument: Node) -> Iterator[Mapping[str, object]]:
        for given in self._meanings(argument, 0):
            if given.type != "object":
                raise _ComputedError
            properties = {}
            for each in _parts(given):
                name = each if each.type == "shorthand_property_identifier" else _field(each, "key")
                if not name or name.type == "computed_property_name":
                    raise _ComputedError
                properties[_unescaped(self._text(name).strip("'\""))] = _field(each, "value") or each
            try:
                folders = self._texts(properties["workdir"], 0) if "workdir" in properties else [""]
            except _ComputedError:
                folders = [UNKNOWN + "workdir"]
            for command in self._commands(properties[key]) if key in properties else ():
                yield from ({key: command, "workdir": folder} for folder in folders)

    def _commands(self, node: Node) -> list[str] | list[list[str]]:
        if node.type != "array":
            return self._texts(node, 0)
        words = [self._texts(each, 0) for each in _parts(node)]
        if any(len(each) != 1 for each in words):
            raise _ComputedError
        return [[each[0] for each in words]]

    def _meanings(self, node: Node, depth: int) -> list[Node]:
        """The expressions that a name may stand for."""
        self._budget.spend(5)
        if depth > MAX_NESTING:
            raise _ComputedError
        if not node.type.endswith("identifier"):
            return [node]
        name = self._text(node)
        if self._bindings[name] != 1:
            raise _ComputedError
        if name in self._constants:
            meanings = self._meanings(self._constants[name], depth + 1)
        elif name in self._items:
            items, place = self._items[name]
            meanings = self._members(self._meanings(items, depth + 1), None, depth + 1)
            meanings = meanings if place is None else self._members(meanings, place, depth + 1)
        else:
            raise _ComputedError
        # Any further use of a list or an object may change it.
        if self._uses[name] > 2 and any(each.type in ("array", "object") for each in meanings):
            raise _ComputedError
        return meanings

    def _members(self, lists: list[Node], place: int | None, depth: int) -> list[Node]:
        """What the lists hold: all of it, or what is at one place."""
        members = []
        for each in lists:
            self._budget.spend(each.child_count)
            items = _by_place(each)
            if each.type != "array" or any(item.type == "spread_element" for item in items.values()):
                raise _ComputedError
            members += [item for at, item in items.items() if place in (None, at)]
        return [meaning for member in members for meaning in self._meanings(member, depth)]

    def _texts(self, node: Node, depth: int) -> list[str]:
        return [text for meaning in self._meanings(node, depth) for text in self._literal(meaning, depth + 1)]

    def _literal(self, node: Node, depth: int) -> list[str]:
        kind, function = node.type, _field(node, "function")
        if kind in ("string_fragment", "escape_sequence", "number"):
            return [_unescaped(self._text(node))]
        if function and (given := _field(node, "arguments")):
            if self._text(function) == "String.raw" and given.type == "template_string":
                return self._joined(_parts(given), depth, raw=True)
            items, glue = _field(function, "object"), _parts(given)
            if items and items.type == "array" and self._text(_field(function, "property")) == "join" and glue:
                return self._joined([each for item in _parts(items) for each in (glue[0], item)][1:], depth)
        if kind in _JOIN_PARTS or (kind == "binary_expression" and self._text(_field(node, "operator")) == "+"):
            return self._joined(_parts(node), depth)
        raise _ComputedError

    def _joined(self, parts: list[Node], depth: int, raw: bool = False) -> list[str]:
        texts = [""]
        for part in parts:
            endings = [self._text(part)] if raw and part.type != "template_substitution" else self._texts(part, depth)
            self._budget.spend(len(texts) * sum(1 + (len(texts[0]) // 50 + len(each)) // 50 for each in endings))
            texts = [text + ending for text in texts for ending in endings]
        return texts


def _field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def _parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _by_place(array: Node) -> dict[int, Node]:
    items, place = {}, 0
    for child in array.children:
        place += child.type == ","
        if child.is_named and child.type != "comment":
            items[place] = child
    return items


def _unescaped(text: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        digits = escape[1] or escape[2] or escape[3]
        return chr(int(digits, 16)) if digits else _ESCAPES.get(escape[4], escape[4])

    return _ESCAPE.sub(meaning, text)
