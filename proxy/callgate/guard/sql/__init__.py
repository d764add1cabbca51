"""Reads SQL with sqlglot. Importing it takes a fifth of a second, so only a policy that uses `sql` does."""

from callgate.guard.sql.parsing import DIALECTS, UnreadableError
from callgate.guard.sql.reading import Query, Table, read

__all__ = ["ARGUMENTS", "DIALECTS", "Query", "Table", "UnreadableError", "read"]

# Where tools usually take a query. A custom tool's text is its `input`.
ARGUMENTS = ("query", "sql", "input")
