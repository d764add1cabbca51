"""Injected faults: the conversations that met them, and how each ended."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

from callgate.chaos.recovery import Recovery
from callgate.core.exchanges import Exchange
from callgate.recording.columns import all_of
from callgate.recording.store import Store, open_store

_FAULTED = """
select e.seq, e.run, e.conversation_id from exchanges e
where e.conversation_id in (select c.conversation_id from fault_rows f join exchanges c on c.seq = f.seq) {}
order by e.run, e.conversation_id, e.seq
"""


def faulted_conversations(store: Store, runs: tuple[str, ...]) -> Iterator[Iterator[Exchange]]:
    """Each conversation in which a fault fired, whole and in order."""
    test, params = all_of({"e.run = ?": runs})
    rows = store.rows(_FAULTED.format(test and f"and {test}"), params)
    for _, members in groupby(rows, key=lambda row: row[1:]):
        yield (recorded.exchange for recorded in store.load_many([row[0] for row in members]))


def run_names(store: Store) -> list[str]:
    return [run for (run,) in store.rows("select distinct run from exchanges where run is not null")]


def store_outcomes(db: str, recoveries: Sequence[Recovery]) -> None:
    """Writes each fault's outcome beside it. Raises `UserError` if the recording cannot be written."""
    with open_store(db, write=True) as store:
        is_whole = cache(lambda one: store.value("select kept from exchanges where id = ?", [one]) == "full")
        for one in recoveries:
            # A reason quotes answers and results, which the policy may have kept out of the recording.
            reason = one.reason if all(map(is_whole, one.evidence)) else ""
            store.set_outcome(one.exchange_id, one.position, one.outcome, one.evidence, reason)
