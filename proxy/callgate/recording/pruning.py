"""Deletes exchanges in short transactions, then sweeps away whatever only they used.

Segments carry no reference counts, which would cost every exchange. A sweep marks the segments that are still named
and deletes the rest. Each step raises `recording.generation`, which tells writers to forget the ids they hold.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import closing

from msgspec import Struct

from callgate.core.approvals import WAITING_STATUS
from callgate.core.errors import UserError
from callgate.recording import packing, rollups, schema, users
from callgate.recording.approvals import table as approvals
from callgate.recording.columns import AnyOf, all_of, listed, name
from callgate.recording.engines import connect
from callgate.recording.engines.interface import Engine, rows_among

_WAIT_S = 30.0
_ENDING_S = 10.0  # for a waiting exchange to end, which it never does if its proxy was killed
_ROWS_PER_STEP = 500
_ROWS_PER_READ = 5000
# Longer than a waiting writer takes to try the lock again.
_PAUSE_S = 0.01
# A sweep reads the whole recording, so a month's is swept four times a day and not every minute.
_LONGEST_PAUSE_S = 6 * 3600.0

log = logging.getLogger(__name__)


class Pruned(Struct, frozen=True):
    exchanges: int
    trials: int


def prune(
    engine: Engine,
    *,
    before: float | None = None,
    agent: AnyOf[str] = None,
    run: AnyOf[str] = None,
    conversation_id: AnyOf[str] = None,
    naming: tuple[str, tuple[str, ...]] | None = None,  # end users, from `users.Finder`
) -> Pruned:
    agents, runs, ids = (tuple(map(name, listed(wanted))) for wanted in (agent, run, conversation_id))
    where, params = all_of({"{time} < ?": before, "{agent} = ?": agents, "run = ?": runs, "conversation_id = ?": ids})
    if not (where or naming):
        raise UserError("say what to prune: an age, a run or a conversation")
    of_exchanges = where.format(time="started_at", agent="agent") or "true"
    of_trials = where.format(time="recorded_at", agent="''") or "true"
    if naming:
        exchanges, of_trials = _delete_users(engine, *naming, of_exchanges, params), f"{of_trials} and false"
    else:
        exchanges = _delete_exchanges(engine, of_exchanges, params)
    with engine.writing(wait_s=_WAIT_S):
        trials = len(engine.rows(f"delete from trials where {of_trials} returning 1", params))
        if before is not None and not naming:  # those whose exchange was lost
            lost = "asked_at < {} and not exists (select 1 from exchanges e where e.id = exchange_id)"
            approvals.delete(engine, lost, [before])
    # Counted in the database, so that a prune which was cut short is finished by the next.
    [(unswept,)] = engine.rows("select unswept from recording")
    if unswept or trials:
        for steps in (_sweep_segments(engine), _sweep_links(engine), engine.purge()):
            for _ in steps:
                time.sleep(_PAUSE_S)
        with engine.writing(wait_s=_WAIT_S):
            engine.rows("update recording set unswept = 0 where unswept = ?", [unswept])
    rollups.make_all(engine, wait_s=_WAIT_S)
    return Pruned(exchanges, trials)


def _delete_users(engine: Engine, named: str, ids: tuple[str, ...], where: str, params: tuple[object, ...]) -> int:
    """The exchanges that name the user go last, so that a prune which was cut short can still find the rest."""
    theirs = users.in_their_conversations(named)
    others = _delete_exchanges(engine, f"{where} and {theirs} and not {named}", (*params, *ids, *ids))
    return others + _delete_exchanges(engine, f"{where} and {named}", (*params, *ids))


def _delete_exchanges(engine: Engine, where: str, params: tuple[object, ...]) -> int:
    _end_waits(engine, where, params)
    [(last,)] = engine.rows("select last_seq from recording")
    sql = f"select seq from exchanges e where seq > ? and seq <= ? and {where} order by seq limit {_ROWS_PER_STEP}"
    deleted = after = 0
    while seqs := [seq for (seq,) in engine.rows(sql, [after, last, *params])]:
        with engine.writing(wait_s=_WAIT_S):
            for column in ("exchange_id", "collected_by"):
                approvals.delete(engine, f"{column} in (select id from exchanges where seq in ({{}}))", seqs)
            for table in schema.EXCHANGE_TABLES:
                rows_among(engine, f"delete from {table} where seq in ({{}})", seqs)
            rollups.forget(engine, seqs)
            engine.rows("update recording set unswept = unswept + 1")
        deleted, after = deleted + len(seqs), seqs[-1]
        time.sleep(_PAUSE_S)
    return deleted


def _end_waits(engine: Engine, where: str, params: tuple[object, ...]) -> None:
    """Ends those of the exchanges that wait for an operator. Deleted sooner, they would be recorded anew on ending."""
    sql = (
        "select w.exchange_id, w.id from approval_waiters w join approvals a on a.id = w.id"
        f" where exists (select 1 from exchanges e where e.id = a.exchange_id and {where})"
    )
    waiters: dict[str, str] = dict(engine.rows(sql, params))
    if not waiters:
        return
    with engine.writing(wait_s=_WAIT_S):
        approvals.delete(engine, "id in ({})", list(waiters.values()))
    deadline = time.monotonic() + _ENDING_S
    ended = f"select 1 from exchanges where status != {WAITING_STATUS} and id in ({{}})"
    while len(rows_among(engine, ended, waiters)) < len(waiters) and time.monotonic() < deadline:
        time.sleep(10 * _PAUSE_S)


class _Marks:
    """Which segments are named by the exchanges read so far."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._after = 0
        self._pages: dict[int, bytearray] = {}  # ids are never reused, so the live ones lie far apart in time

    def __contains__(self, segment: int) -> bool:
        page = self._pages.get(segment >> 8)
        return page is not None and bool(page[segment & 255])

    def catch_up(self) -> None:
        sql = f"select seq, requests from documents where seq > ? order by seq limit {_ROWS_PER_READ}"
        while rows := self._engine.rows(sql, [self._after]):
            self._after = rows[-1][0]
            ids = {one for _, requests in rows for ids in packing.read_requests(requests) for one in ids or ()}
            while groups := self._mark(ids):
                found = rows_among(self._engine, "select data from pieces where id in ({})", groups)
                ids = {one for (data,) in found for one in packing.read_group(data)}
            if len(rows) < _ROWS_PER_READ:
                return

    def _mark(self, ids: set[int]) -> list[int]:
        """Returns the groups that are new to it."""
        fresh = [one for one in ids if abs(one) not in self]
        for segment in map(abs, fresh):
            if segment >> 8 not in self._pages:
                self._pages[segment >> 8] = bytearray(256)
            self._pages[segment >> 8][segment & 255] = 1
        return [-one for one in fresh if one < 0]


def _sweep_segments(engine: Engine) -> Iterator[None]:
    unused = engine.rows("select id from policies except select policy_id from exchanges")
    with engine.writing(wait_s=_WAIT_S):
        sql = "delete from policies where id = ? and not exists (select 1 from exchanges where policy_id = policies.id)"
        engine.run_many(sql, unused)
        [(last,)] = engine.rows("update recording set generation = generation + 1 returning last_piece")
    marks = _Marks(engine)
    marks.catch_up()
    sql = f"select id from pieces where id > ? and id <= ? order by id limit {_ROWS_PER_STEP}"
    after = 0
    while ids := [segment for (segment,) in engine.rows(sql, [after, last])]:
        after = ids[-1]
        if all(segment in marks for segment in ids):
            continue
        marks.catch_up()
        with engine.writing(wait_s=_WAIT_S):
            marks.catch_up()
            rows_among(engine, "delete from pieces where id in ({})", [one for one in ids if one not in marks])
            engine.rows("update recording set generation = generation + 1")
        yield


def _sweep_links(engine: Engine) -> Iterator[None]:
    sql = (
        "select link, seq from links l where link >= ? and not exists (select 1 from exchanges e where e.seq = l.seq)"
        f" order by link limit {_ROWS_PER_STEP}"
    )
    start = 0
    while rows := engine.rows(sql, [start]):
        with engine.writing(wait_s=_WAIT_S):
            engine.run_many("delete from links where link = ? and seq = ?", rows)
        start = rows[-1][0]
        yield


def prune_by_age(target: str, keep_s: float) -> None:
    """Prunes for as long as the process runs. Of several writers on one recording, one takes each round."""
    pause_s = min(max(keep_s / 20, 1.0), _LONGEST_PAUSE_S)
    while True:
        try:
            with closing(connect(target, "write")) as engine:
                now = time.time()
                with engine.writing(wait_s=30.0):
                    sql = "update recording set pruned_at = ? where abs(pruned_at - ?) >= ? returning 1"
                    is_my_round = engine.rows(sql, [now, now, pause_s])
                if is_my_round:
                    prune(engine, before=now - keep_s)
        except UserError as error:
            log.warning("callgate: old exchanges were not pruned: %s", error)
        time.sleep(max(pause_s / 10, 1.0))
