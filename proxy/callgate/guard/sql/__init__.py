"""Reads SQL with sqlglot. Importing it takes a fifth of a second, so only a policy that uses `sql` does."""

from callgate.guard.sql.parsing import DIALECTS, UnreadableQueryError
from callgate.guard.sql.reading import Query, TableName, read

__all__ = ["ARGUMENTS", "DIALECTS", "Query", "TableName", "UnreadableQueryError", "read"]

# Where tools usually take a query. A custom tool's text is its `input`.
ARGUMENTS = ("query", "sql", "input")
