"""Upgrades an older recording, or lets a reader query it as if it had been upgraded.

A reader never writes: the file may be read-only, and an older proxy may still be recording to it. So its queries get
a `with` clause in which missing tables are empty and missing columns have their defaults.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from msgspec import Struct

from callgate.core.errors import UserError

Execute: TypeAlias = Callable[[str, Sequence[object]], list[tuple[Any, ...]]]
Migration: TypeAlias = Callable[["Migrator"], None]

_COLUMN = re.compile(r"(\w+) (double precision|\w+)")
_QUERY = re.compile(r"\s*(?:(with(?:\s+recursive)?)\s|(?=select\b))", re.IGNORECASE)


class EngineTypes(Struct, frozen=True):
    """The SQL in which the engines' tables differ."""

    key: str  # an integer primary key
    bytes: str
    name: str  # text that sorts by code point
    clustered: str  # keeps a table's rows in the order of its primary key
    replace_view: str  # starts a statement that gives a view its table's new columns; empty if that needs none
    search_index: tuple[str, ...]


class Migrator:
    """The changes that a migration can make. With no `execute`, it only works out what tables they would give."""

    def __init__(self, types: EngineTypes) -> None:
        self.types = types
        self.execute: Execute | None = None
        self.tables: dict[str, dict[str, str]] = {}  # each column's value in a row that is older than the column
        self.views: dict[str, str] = {}  # by their tables

    def run(self, sql: str, params: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        """One statement whose effect readers can do without, such as making an index or filling a new column."""
        return self.execute(sql, params) if self.execute else []

    def create_table(self, table: str, *columns: str, key: str = "") -> None:
        """Adds a table. `key` lists the columns of a primary key that is not a single integer."""
        self.tables[table] = dict(_default(column, "null") for column in columns)
        ending = f", primary key ({key})) {self.types.clustered}" if key else ")"
        self.run(f"create table {table} ({', '.join(columns)}{ending}")

    def add_column(self, table: str, column: str, default: str = "null") -> None:
        """The column comes last in the table's rows. `default` is the SQL literal that existing rows get."""
        self.tables[table].update([_default(column, default)])
        self.run(f"alter table {table} add column {column} default {default}")
        if table in self.views and self.types.replace_view:
            self.run(f"{self.types.replace_view} {self.views[table]} as {_view_of(table)}")

    def create_view(self, view: str, table: str) -> None:
        """A table's public form, which adds `exchange_id` to its rows."""
        self.views[table] = view
        self.run(f"create view {view} as {_view_of(table)}")


def _default(column: str, literal: str) -> tuple[str, str]:
    [(name, sql_type), *_] = _COLUMN.findall(column)
    return name, f"cast({literal} as {sql_type})"


def _view_of(table: str) -> str:
    return f"select e.id as exchange_id, r.* from {table} r join exchanges e on e.seq = r.seq"


def _after(migrations: Sequence[Migration], types: EngineTypes) -> Migrator:
    db = Migrator(types)
    for migration in migrations:
        migration(db)
    return db


def apply_last(migrations: Sequence[Migration], types: EngineTypes, execute: Execute) -> None:
    """Gives the last of these migrations to a database that has had the others, in the caller's transaction."""
    db = _after(migrations[:-1], types)
    db.execute = execute
    migrations[-1](db)
    db.run(f"update recording set version = {len(migrations)}")


def query_adapter(
    migrations: Sequence[Migration], version: int, types: EngineTypes, namespace: str
) -> Callable[[str], str]:
    """A function that makes a query of the newest format run on a recording of format `version`."""
    if version >= len(migrations):
        return str
    old, new = _after(migrations[:version], types), _after(migrations, types)
    missing = {}
    for table, columns in new.tables.items():
        present = old.tables.get(table, {})
        if columns != present:
            values = ", ".join(name if name in present else f"{value} as {name}" for name, value in columns.items())
            missing[table] = f"select {values} " + (f"from {namespace}.{table}" if present else "where false")
    missing |= {
        view: _view_of(table) for table, view in new.views.items() if table in missing or table not in old.views
    }
    clause = ", ".join(f"{name} as not materialized ({query})" for name, query in missing.items())

    def adapt(sql: str) -> str:
        if not (clause and (start := _QUERY.match(sql))):
            return sql
        return f"{start[1]} {clause}, {sql[start.end() :]}" if start[1] else f"with {clause} {sql}"

    return adapt


def check_version(label: str, version: int, newest: int, *, may_create: bool) -> None:
    if version > newest:
        raise UserError(
            f"{label}: written by a newer callgate (format {version}; this one reads up to {newest}); upgrade callgate"
        )
    if version == 0 and not may_create:
        raise UserError(f"{label}: holds no callgate recording; `callgate serve` makes one")
