"""The stretch of a recording that one answer is about."""

from collections.abc import Iterator
from copy import copy

from msgspec.structs import replace

from callgate.recording.engines.interface import Params, Row
from callgate.recording.queries.filters import Filter, Sql, condition, given, joined
from callgate.recording.store import Store

# SQLite groups by sorting. This many rows sort within the processor's cache, in two thirds of the time a row.
_STEP = 3000


class Scope:
    """Its ends are fixed when it is made, so its figures agree with each other while the proxy goes on writing."""

    def __init__(self, store: Store, where: Filter) -> None:
        self.store, self.where = store, where
        plain = Filter(
            agent=where.agent,
            trace=where.trace,
            user=where.user,
            run=where.run,
            model=where.model,
            since=where.since,
            until=where.until,
            conversation_id=where.conversation_id,
        )
        test = condition(store, plain)
        ends = f"select min(seq), max(seq) from exchanges e where {test.text}"
        if not test.params:  # asked for one at a time, each end is a look-up
            ends = "select (select min(seq) from exchanges), (select max(seq) from exchanges)"
        [(first, last)] = store.rows(ends, test.params)
        self._first, self._last = first or 1, last or 0

    @property
    def size(self) -> int:
        """It has no more exchanges than this."""
        return self._last - self._first + 1

    def on(self, store: Store) -> "Scope":
        """The same stretch, through another connection."""
        other = copy(self)
        other.store = store
        return other

    def rows(
        self, sql: str, params: Params = (), *, of: str = "", by_tool: bool = False, few: bool = False
    ) -> list[Row]:
        """`{}` stands for the condition on `exchanges e`, and `params` come before it.

        With `of`, `{from}` stands for that table, as `c`, with its exchanges. With `by_tool`, a filter's tool
        chooses that table's rows and not their whole exchanges. `few` says that the query itself leaves few rows.
        """
        whole = self._filled(sql, of, by_tool, few, (self._first, self._last))
        return self.store.rows(whole.text, [*params, *whole.params])

    def in_steps(self, sql: str, *, of: str = "", by_tool: bool = False) -> Iterator[Row]:
        """The same, for grouping most of a table. A group may come once in each step."""
        for low in range(self._first, self._last + 1, _STEP):
            step = self._filled(sql, of, by_tool, False, (low, min(low + _STEP - 1, self._last)))
            yield from self.store.rows(step.text, step.params)

    def _filled(self, sql: str, table: str, by_tool: bool, few: bool, window: tuple[int, int]) -> Sql:
        where = self.where
        tests = given({"c.tool = ?": where.tool}) if by_tool else []
        if by_tool and not (where.verdict or where.code or where.failed_results):
            where = replace(where, tool=None)
        if table:
            # To SQLite, a cross join says which table to start from. It has no statistics to find that out.
            sql = sql.replace("{from}", f"from {table} c cross join exchanges e")
            tests.append(Sql("e.seq = c.seq and c.seq between ? and ?", window))
        return joined("and", [*tests, condition(self.store, where, window, probing=few)]).within(sql)
