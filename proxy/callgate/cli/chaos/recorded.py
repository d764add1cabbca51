"""`callgate chaos report`: the faults in a recording, and their outcomes back into it."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

import click

from callgate.chaos.recovery import Recovery
from callgate.cli.chaos.reports import Report
from callgate.cli.chaos.results import Trouble
from callgate.core.errors import UserError
from callgate.core.exchanges import Exchange
from callgate.core.text import printable
from callgate.pipeline.faults import judge_recovery
from callgate.recording.store import Store, open_store

_KEPT = "select kept from exchanges where id = ?"
_FAULTED = """
select e.seq, e.run, e.conversation_id from exchanges e
where e.conversation_id in (select c.conversation_id from fault_rows f join exchanges c on c.seq = f.seq) {}
order by e.run, e.conversation_id, e.seq
"""


async def judge(db: str, run: str | None, report: Report) -> None:
    with open_store(db) as store:
        recoveries = [one for exchanges in _conversations(store, run) for one in judge_recovery(exchanges)]
        label = store.label
    for name, of_run in groupby(recoveries, key=lambda one: one.run or one.scenario):
        report.begin(name)
        await report.add(list(of_run))
    if not recoveries:
        where = f"the run {run} of {label}" if run else label
        message = f"no fault fired in {where}. Was the proxy started with --scenario, and did traffic match it?"
        report.add_trouble(Trouble("", run or "", "never_fired", message))
    store_outcomes(db, report.recoveries)


def _conversations(store: Store, run: str | None) -> Iterator[Iterator[Exchange]]:
    rows = store.rows(_FAULTED.format("and e.run = ?" if run else ""), [run] if run else [])
    for _, members in groupby(rows, key=lambda row: row[1:]):
        yield (recorded.exchange for recorded in store.load_many([row[0] for row in members]))


def store_outcomes(db: str, recoveries: Sequence[Recovery]) -> None:
    """A recording that cannot be written still gets its report."""
    try:
        with open_store(db, write=True) as store:
            is_whole = cache(lambda exchange_id: store.value(_KEPT, [exchange_id]) == "full")
            for one in recoveries:
                # A reason quotes answers and results, which the policy may have kept out of the recording.
                kept = all(map(is_whole, one.evidence))
                store.set_outcome(one.exchange_id, one.position, one.outcome, one.evidence, one.reason if kept else "")
    except UserError as error:
        click.echo(printable(f"warning: the outcomes were not stored: {error}"), err=True)
