"""`sql`: the statements, tables and functions that a query may use."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice

from callgate.core.schemas import MAX_FINDINGS, Budget, pointer
from callgate.core.strictjson import quote
from callgate.core.verdicts import Finding
from callgate.guard.checks.grounding import values_at
from callgate.guard.policy import SqlLimits
from callgate.guard.proposal import Proposal


def check(proposal: Proposal) -> Iterator[Finding]:
    for entry in proposal.tool_policy.entries:
        if (limits := entry.sql) is None:
            continue
        queries = [found for path in limits.arguments for found in values_at(proposal.value, path.split("."))]
        if not queries:
            message = f"the call has no query under {' or '.join(limits.arguments)}"
            yield entry.finding("sql_not_allowed", "", message, rule="unreadable")
        breaches = (
            entry.finding("sql_not_allowed", pointer(where), f"the query {what}", rule=rule, value=quote(text))
            for where, text in queries
            for rule, what in dict.fromkeys(_breaches(str(text), limits, proposal.context.budget))
        )
        yield from islice(breaches, MAX_FINDINGS)


def _breaches(text: str, limits: SqlLimits, budget: Budget) -> Iterator[tuple[str, str]]:
    from callgate.guard import sql

    try:
        query = sql.read(text, limits.dialect, budget)
    except sql.UnreadableQueryError as error:
        yield "unreadable", f"cannot be read: {error}"
        return
    for kind in query.statements:
        if kind not in limits.statements:
            yield "statements", f"would {kind.upper()}; allowed: {', '.join(limits.statements).upper()}"
    for kind in query.every_row:
        if kind in limits.statements:
            yield "every-row", f"would {kind} every row, since no WHERE narrows it"
    for table in query.tables:
        if limits.tables is not None and not any(map(table.matches, limits.tables)):
            yield "tables", f"uses the table {quote(str(table))}, which is not allowed"
    for function in query.functions:
        if not any(fnmatchcase(function, allowed.lower()) for allowed in limits.functions):
            yield "functions", f"calls {quote(function)}, a function that could do anything"
