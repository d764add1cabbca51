"""Reads a recording, on either engine, while proxies go on writing it."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

from callgate.core.approvals import Approval, Status
from callgate.core.errors import UserError
from callgate.core.exchanges import Exchange, PastTurn, Trial
from callgate.core.strictjson import dumps
from callgate.core.text import printable
from callgate.recording import rollups, users, words
from callgate.recording.approvals import table as approvals
from callgate.recording.columns import AnyOf, all_of, listed, storable
from callgate.recording.engines import connect
from callgate.recording.engines.interface import Engine, Params, Row
from callgate.recording.figures import Aggregate
from callgate.recording.loading import Loader, Recorded, chain
from callgate.recording.pruning import Pruned, prune

__all__ = ["Pruned", "Recorded", "Store", "open_store"]

_WRITE_WAIT_S = 10.0


def open_store(target: str, *, write: bool = False) -> "Store":
    """`target` is a file's path or a `postgresql://` URL. The recording must exist; to write is to upgrade it."""
    return Store(connect(str(target), "write" if write else "read"))


def _bound(params: Params) -> Params:
    return [storable(one) if isinstance(one, str) else int(one) if isinstance(one, bool) else one for one in params]


class Store:
    """An open recording, for one thread at a time. SQL takes `?` for its parameters, and `schema.py` has the tables."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._users = users.Finder(engine)
        self.label = engine.label

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.close()

    def rows(self, sql: str, params: Params = ()) -> list[Row]:
        return self._engine.rows(sql, _bound(params))

    def value(self, sql: str, params: Params = ()) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.rows(sql, params)), None)

    def stream(self, sql: str, params: Params = ()) -> Iterator[Row]:
        """Like `rows`, in bounded memory."""
        return self._engine.stream(sql, _bound(params))

    def rollup_heads(self) -> dict[int, rollups.Head]:
        return rollups.heads(self._engine)

    def rolled_up(self, aggregate: Aggregate, blocks: Sequence[int], *, by_slot: bool = False) -> dict[int, list[Row]]:
        return rollups.read(self._engine, aggregate, blocks, by_slot=by_slot)

    def load(self, exchange_id: str) -> Exchange:
        return self.recorded(exchange_id).exchange

    def recorded(self, exchange_id: str) -> Recorded:
        seqs = [seq for (seq,) in self.rows("select seq from exchanges where id = ?", [exchange_id])]
        for found in self.load_many(seqs):
            return found
        raise UserError(f"{self.label}: no exchange has the id {printable(exchange_id)}")

    def load_many(self, seqs: Sequence[int]) -> Iterator[Recorded]:
        """Whole exchanges, one at a time, in the order given."""
        return Loader(self._engine).load(list(seqs))

    def exchanges(
        self,
        *,
        agent: AnyOf[str] = None,
        run: AnyOf[str] = None,
        conversation_id: str | None = None,
        with_faults: bool = False,
    ) -> Iterator[Recorded]:
        """Whole exchanges in the order in which they started. Memory holds their numbers and a few bodies."""
        tests, params = all_of({"agent = ?": agent, "run = ?": run, "conversation_id = ?": conversation_id})
        where = (tests or "true") + " and seq in (select seq from fault_rows)" * with_faults
        found = self.stream(f"select seq from exchanges where {where} order by started_at, seq", params)
        return self.load_many([seq for (seq,) in found])

    def turns_before(self, recorded: Recorded, parent: str) -> list[PastTurn]:
        """The stateful turns that led to an exchange, oldest first, as far back as they are known."""
        started_at = self.value("select started_at from exchanges where seq = ?", [recorded.seq]) or 0.0
        return chain(self._engine, parent, recorded.exchange.agent, (started_at, recorded.seq))[0]

    def trials(self, run: str | None = None) -> list[Trial]:
        rows = self.rows(
            "select run, conversation_id, suite, case_id, level, number, language, model, temperature, guard, passed,"
            f" reason from trials {'' if run is None else 'where run = ?'} order by recorded_at, case_id, number",
            [] if run is None else [run],
        )
        return [_trial(row) for row in rows]

    def matching(self, text: str) -> tuple[str, list[str]]:
        """A query, with its parameters, for the `seq` of exchanges whose new text has all of these words."""
        if terms := words.terms(storable(text)):
            return self._engine.matching, [self._engine.search_query(terms)]
        return "select seq from exchanges where false", []

    def of_users(self, end_users: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        """A condition on `exchanges e`, with its parameters: a request of its conversation named one of these."""
        naming, params = self._users.naming(end_users)
        return users.in_their_conversations(naming), params

    def count_unsearchable_users(self) -> int:
        return self._users.count_unsearchable()

    def search(self, text: str, limit: int = 50) -> list[str]:
        """Exchanges' ids, the last recorded first."""
        matching, params = self.matching(text)
        sql = f"select e.id from ({matching}) m join exchanges e on e.seq = m.seq order by m.seq desc limit ?"
        return [found for (found,) in self.rows(sql, [*params, limit])]

    def set_outcome(
        self, exchange_id: str, position: int, outcome: str, evidence: Sequence[str] = (), reason: str = ""
    ) -> None:
        """Says how the fault at this place in `Exchange.injections` ended. The evidence is exchanges' ids."""
        with self._engine.writing(wait_s=_WRITE_WAIT_S):
            self.rows(
                "update fault_rows set outcome = ?, reason = ?, evidence = ?"
                " where seq = (select seq from exchanges where id = ?) and position = ?",
                [outcome, reason, dumps(list(evidence)), exchange_id, position],
            )

    def answer(self, approval_id: str, status: Status, *, by: str = "", reason: str = "") -> tuple[Approval, bool]:
        """Answers an approval if it is pending. Gives it as it then stands, and whether this answer was the one."""
        return approvals.answer(self._engine, approval_id, status, by, reason)

    def prune(
        self,
        *,
        before: float | None = None,
        agent: AnyOf[str] = None,
        run: AnyOf[str] = None,
        conversation_id: AnyOf[str] = None,
        user: AnyOf[str] = None,
    ) -> Pruned:
        """Deletes what meets all of the conditions given, of which there must be one. `before` is a Unix time."""
        naming = self._users.naming(listed(user)) if listed(user) else None
        return prune(self._engine, before=before, agent=agent, run=run, conversation_id=conversation_id, naming=naming)

    def rewrite(self, *, at_any_size: bool = False) -> bool:
        """Writes the tables afresh, so that no page keeps a deleted row's bytes, and says whether it did.

        That locks them, so a large recording is left as it is while another program has it open.
        """
        if not (at_any_size or self._engine.is_quick_to_rewrite() or self._engine.is_alone()):
            return False
        self._engine.rewrite()
        return True


def _trial(row: Row) -> Trial:
    run, conversation_id, suite, case, level, number, language, model, temperature, guard, passed, reason = row
    passed = None if passed is None else bool(passed)
    return Trial(
        run, conversation_id, suite, case, level, number, language, model, temperature, bool(guard), passed, reason
    )
