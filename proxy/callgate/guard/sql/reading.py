"""What a query does: its kinds of statement, the tables that it names and the functions that could do anything."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import TypeAlias

from msgspec import Struct, field
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from callgate.core.schemas import Budget
from callgate.core.strictjson import quote
from callgate.guard.sql.parsing import UnreadableQueryError, parse

_KINDS: Mapping[type[exp.Expr], str] = {
    exp.Insert: "insert",
    exp.MultitableInserts: "insert",
    exp.Update: "update",
    exp.Delete: "delete",
    exp.Merge: "merge",
    exp.Create: "create",
    exp.Into: "create",
    exp.Alter: "alter",
    exp.Drop: "drop",
    exp.TruncateTable: "truncate",
    exp.Grant: "grant",
    exp.Revoke: "revoke",
    exp.Copy: "copy",
    exp.Export: "copy",
    exp.Comment: "comment",
    exp.Analyze: "analyze",
    exp.Describe: "describe",
    exp.Show: "show",
    exp.Set: "set",
    exp.Use: "use",
    exp.Pragma: "pragma",
    exp.Transaction: "begin",
    exp.Commit: "commit",
    exp.Rollback: "rollback",
}
_QUERIES = (exp.Query, exp.Values, exp.Pivot, exp.Summarize)
_EXPLAIN_OPTIONS = re.compile(r"(?:\s*(?:\([\w\s,]*\)|(?:analy[sz]e|verbose|query\s+plan)\b))*", re.IGNORECASE)

# The parser knows these, but they read files, change a sequence or name a table in a string.
_REACHING: Mapping[type[exp.Expr], str] = {
    exp.ReadCSV: "read_csv",
    exp.ReadParquet: "read_parquet",
    exp.NextValueFor: "nextval",
    exp.DynamicIdentifier: "identifier",
}
# The parser has no class for these everyday built-ins, which only compute a value.
_EVERYDAY = re.compile(
    r"now|age|datetime|time|julianday|unixepoch|timezone|make_(date|time|timestamp|interval)|getutcdate|sysdate|"
    r"date_(add|sub|format|part)|timediff|time_to_sec|weekday|yearweek|unix_timestamp|"
    r"total|printf|typeof|cardinality|field|find_in_set|octet_length|row|every|pg_size_pretty|"
    r"(row|array)_to_json|to_jsonb?|jsonb?_(agg|array|array_elements(_text)?|array_length|build_array|build_object|"
    r"each(_text)?|object_agg|object_keys|typeof|unquote|length|valid)"
)
# T-SQL needs no semicolon, so `SELECT 1 DELETE FROM t` is two statements, and to the parser an alias.
_STARTS_TSQL = frozenset({"commit", "delete", "exec", "execute", "kill", "reconfigure", "rollback", "shutdown", "use"})
_TSQL = ("tsql", "fabric")
_ALIAS_IS_TARGET = (*_TSQL, "mysql")
_ALWAYS_RECURSIVE = (*_TSQL, "sqlite", "oracle")

# The common table expressions in sight: for each WITH, the place of each name and how many are defined so far.
_Scope: TypeAlias = tuple[tuple[Mapping[str, int], int], ...]


class TableName(Struct, frozen=True):
    parts: tuple[str, ...]  # in lower case, but for a part whose quotes make its case matter
    exact: tuple[bool, ...]

    def __str__(self) -> str:
        return ".".join(self.parts)

    def matches(self, pattern: str) -> bool:
        """Whether a glob covers it, part by part, so neither `orders` nor `*` covers `billing.orders`."""
        globs = pattern.split(".")
        return len(globs) == len(self.parts) and all(
            fnmatchcase(part, glob if exact else glob.lower())
            for part, exact, glob in zip(self.parts, self.exact, globs, strict=True)
        )


class Query(Struct):
    statements: list[str] = field(default_factory=list)
    tables: list[TableName] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)  # that the parser does not know, in lower case
    every_row: list[str] = field(default_factory=list)  # `update` or `delete`, for each that no column narrows


def read(text: str, dialect: str, budget: Budget) -> Query:
    """Reads a query, or raises `UnreadableQueryError`. An empty `dialect` reads what most databases share."""
    reader = _Reader(dialect, budget)
    reader.script(text)
    return reader.query


class _Reader:
    def __init__(self, dialect: str, budget: Budget) -> None:
        self._name = dialect
        self._dialect = Dialect.get_or_raise(dialect)
        self._budget = budget
        self.query = Query()

    def script(self, text: str) -> None:
        for tree in parse(text, self._dialect, self._budget):
            if isinstance(tree, exp.Command):
                self._command(tree.name.lower(), tree.text("expression"))
                continue
            if isinstance(tree, _QUERIES):
                self.query.statements.append("select")
            elif type(tree) not in _KINDS:
                raise UnreadableQueryError("it is no statement that callgate knows")
            self._walk(tree)

    def _command(self, word: str, rest: str) -> None:
        """The parser leaves these as text."""
        if word not in ("explain", "show") or (word == "explain" and rest.lstrip().lower().startswith(word)):
            raise UnreadableQueryError(f"callgate cannot read {quote(word.upper())} statements of this form")
        self.query.statements.append(word)
        if word == "explain":
            self.script(_EXPLAIN_OPTIONS.sub("", rest, count=1))

    def _walk(self, tree: exp.Expr) -> None:
        pending: list[tuple[exp.Expr, _Scope]] = [(tree, ())]
        while pending:
            node, scope = pending.pop()
            if isinstance(node, exp.Hint | exp.Lock):
                continue
            if isinstance(definitions := node.args.get("with_"), exp.With):
                names = {self._key(cte.args["alias"].this): at for at, cte in enumerate(definitions.expressions)}
                pending += self._definitions(definitions, names, scope)
                scope = (*scope, (names, len(definitions.expressions)))
            self._note(node, scope)
            pending += ((child, scope) for child in node.iter_expressions(reverse=True) if child is not definitions)

    def _definitions(
        self, definitions: exp.With, names: Mapping[str, int], scope: _Scope
    ) -> Iterator[tuple[exp.Expr, _Scope]]:
        """A definition sees those before it, and itself only in the recursive half of a union."""
        recursive = definitions.recursive or self._name in _ALWAYS_RECURSIVE
        for at, cte in enumerate(definitions.expressions):
            body = cte.this
            if recursive and isinstance(body, exp.Union) and not body.args.get("with_"):
                for child in body.iter_expressions():
                    yield child, (*scope, (names, at + (child is body.expression)))
            else:
                yield body, (*scope, (names, at))

    def _note(self, node: exp.Expr, scope: _Scope) -> None:
        query = self.query
        if isinstance(node, exp.Command):
            raise UnreadableQueryError(f"callgate cannot read its {quote(node.name.upper())} part")
        if isinstance(node, exp.Alias | exp.TableAlias) and self._name in ("", *_TSQL):
            alias = node.args.get("alias") or node.this
            if isinstance(alias, exp.Identifier) and not alias.quoted and alias.name.lower() in _STARTS_TSQL:
                raise UnreadableQueryError(f"{quote(alias.name)} may start another statement")
        query.statements += _kinds(node)
        if isinstance(node, exp.Update | exp.Delete) and not isinstance(node.parent, exp.When):
            where = node.args.get("where")
            if not (where and where.find(exp.Column)):
                query.every_row.append(_KINDS[type(node)])
        if function := _unknown_function(node):
            query.functions.append(function)
        elif (parts := _table_parts(node)) and not self._is_local(node, parts, scope):
            exact = tuple(map(self._case_matters, parts))
            names = (part.name if keep else part.name.lower() for part, keep in zip(parts, exact, strict=True))
            query.tables.append(TableName(tuple(names), exact))

    def _is_local(self, node: exp.Expr, parts: list[exp.Expr], scope: _Scope) -> bool:
        """Whether a name is no table, but something that the statement defines."""
        if len(parts) > 1:
            return False
        name, statement = self._key(parts[0]), node.parent
        if isinstance(statement, exp.From | exp.Join | exp.In) or node.arg_key == "using":
            if name == "dual" and self._name in ("oracle", "mysql"):
                return True
            return any(names.get(name, defined) < defined for names, defined in scope)
        if isinstance(statement, exp.Update | exp.Delete) and self._name in _ALIAS_IS_TARGET and not node.alias:
            sources = statement.walk(prune=lambda each: isinstance(each, exp.Query | exp.Where | exp.With))
            return any(isinstance(each, exp.Table) and each.alias == parts[0].name for each in sources)
        return False

    def _key(self, name: exp.Expr) -> str:
        return self._dialect.normalize_identifier(name.copy()).name

    def _case_matters(self, name: exp.Expr) -> bool:
        return bool(name.args.get("quoted")) and self._key(name) != self._key(exp.to_identifier(name.name, False))


def _kinds(node: exp.Expr) -> Iterator[str]:
    """The kinds of statement that a node is. One that replaces or overwrites is two."""
    if isinstance(node, exp.Describe) and not isinstance(node.this, exp.Table):
        yield "explain"
    elif type(node) in _KINDS and not isinstance(node.parent, exp.When):
        yield _KINDS[type(node)]
    if isinstance(node, exp.Insert):
        conflict = node.args.get("conflict")
        if node.args.get("alternative") == "REPLACE" or (conflict and conflict.expressions):
            yield "update"
        if node.args.get("overwrite"):
            yield "truncate"
    elif isinstance(node, exp.Create) and node.args.get("replace") and node.kind != "VIEW":
        yield "drop"


def _unknown_function(node: exp.Expr) -> str:
    if type(node) in _REACHING:
        return _REACHING[type(node)]
    if isinstance(node, exp.TableFromRows) and not isinstance(node.this, exp.Func):
        return "table"
    if not isinstance(node, exp.Func):
        return ""
    parent, schema = node.parent, []
    if isinstance(parent, exp.Dot) and node is parent.expression:
        schema = [each.name for each in parent.this.find_all(exp.Identifier, bfs=False)]
    elif isinstance(parent, exp.Table) and node is parent.this:
        schema = [each for each in (parent.catalog, parent.db) if each]
    anonymous = isinstance(node, exp.Anonymous | exp.AnonymousAggFunc)
    if not schema and (not anonymous or _EVERYDAY.fullmatch(node.name.lower())):
        return ""
    return ".".join([*schema, node.name if anonymous else node.sql_name()]).lower()


def _table_parts(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, exp.Table):
        return [] if isinstance(node.this, exp.Func) else list(node.parts)
    if isinstance(node, exp.Column) and node.arg_key == "field":  # SQLite's and ClickHouse's `x IN table`
        return list(node.parts)
    if isinstance(node, exp.Show) and (target := node.args.get("target")) and not isinstance(target, exp.Table):
        return [part for part in (node.args.get("db"), target) if part]
    return []
