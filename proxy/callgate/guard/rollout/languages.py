"""Finds the tools that evidently take a shell command or SQL, and what their queries used."""

import glob
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from callgate.core.calls import Tool
from callgate.core.purposes import Purpose
from callgate.core.purposes.words import first_in, words_in
from callgate.core.schemas import Budget, TooCostlyError
from callgate.core.yamlfile import published_schema
from callgate.guard.rollout.evidence import Habits

if TYPE_CHECKING:
    from callgate.guard.sql import Query

_USUAL_COMMANDS = ("command", "cmd", "commands")
_OTHER_COMMANDS = re.compile(r"script|input|code|command_?line|(?:shell|bash)_?(?:command|script)", re.IGNORECASE)
_QUERY = re.compile(r"(?:\w*_)?(?:sql|query|queries|statements?)|sql\w*|input|q", re.IGNORECASE)
_SAYS_SQL = re.compile(r"(?<![a-z])(?:my|postgre|t-?)?sql(?:ite)?(?![a-z]|[- ]like)", re.IGNORECASE)
_ENGINES = {name: name for name in ("postgres", "mysql", "sqlite", "duckdb", "bigquery", "snowflake", "clickhouse")}
_ENGINES |= {"redshift": "redshift", "mariadb": "mysql", "mssql": "tsql", "sql server": "tsql", "t-sql": "tsql"}
_TRIED_DIALECTS = ("", "postgres", "mysql", "sqlite", "tsql")


def shell_of(tool: Tool, purpose: Purpose) -> dict[str, Any] | None:
    """The entry's `shell`, if the tool takes a command."""
    name = words_in(tool.name.rpartition("__")[2])
    is_named = bool(first_in("shell", name))
    if not purpose.arguments:  # a provider's own tool, or a custom one that takes free text
        return {} if is_named and tool.schema is None else None
    for argument in purpose.arguments:
        is_told = bool(first_in("shell", words_in(f"{tool.description} {argument.description}")))
        if argument.path in _USUAL_COMMANDS and not argument.is_choice:
            if is_named or is_told or (first_in("running", name) and {*name} & {*_USUAL_COMMANDS}):
                return {}
        elif _OTHER_COMMANDS.fullmatch(argument.path) and (is_named or (is_told and argument.path.endswith("script"))):
            return {"argument": argument.path}
    return None


def sql_of(tool: Tool, purpose: Purpose, habits: Habits) -> dict[str, Any] | None:
    """The entry's `sql`, if the tool takes a query. With no query to learn from, it allows `select` of any table."""
    about = " ".join([*words_in(tool.name), tool.description, *(each.description for each in purpose.arguments)])
    about = f"{tool.name} {about}".lower()
    argument = _query_argument(tool, purpose, habits, about)
    if argument is None:
        return None
    stated = next((dialect for word, dialect in _ENGINES.items() if word in about), None)
    texts = sorted(habits.arguments[argument].queries) if argument in habits.arguments else []
    dialect, queries = stated or "", list["Query"]()
    for tried in [stated] if stated else _TRIED_DIALECTS:
        if len(queries) < len(texts) and len(readable := _read(texts, tried)) > len(queries):
            dialect, queries = tried, readable
    allowed = set(_allowed_statements())
    limits = {
        "argument": argument,
        "dialect": dialect,
        "statements": sorted({"select", *(kind for query in queries for kind in query.statements if kind in allowed)}),
        "tables": sorted({glob.escape(str(table)) for query in queries for table in query.tables} - {""}),
        "functions": sorted({glob.escape(name) for query in queries for name in query.functions} - {""}),
    }
    return {key: value for key, value in limits.items() if value}


def _query_argument(tool: Tool, purpose: Purpose, habits: Habits, about: str) -> str | None:
    for path, seen in habits.arguments.items():
        if seen.is_mostly("sql") and _QUERY.fullmatch(path):
            return path
    name = tool.name.lower()
    is_said = _SAYS_SQL.search(about) or any(word in name for word in _ENGINES)
    for path in [each.path for each in purpose.arguments] or ["input"] * (tool.kind == "custom"):
        is_belied = path in habits.arguments and not habits.arguments[path].kinds["sql"] and "sql" not in path
        if _QUERY.fullmatch(path) and ("sql" in path.lower() or is_said) and not is_belied and "search" not in name:
            return path
    return None


def _read(texts: Iterable[str], dialect: str) -> list["Query"]:
    from callgate.guard import sql

    queries = []
    for text in texts:
        with suppress(sql.UnreadableQueryError, TooCostlyError):
            queries.append(sql.read(text, dialect, Budget()))
    return queries


def _allowed_statements() -> Iterable[str]:
    entry = published_schema("guard", "policy")["$defs"]["entry"]["properties"]
    return map(str, entry["sql"]["properties"]["statements"]["items"]["enum"])
