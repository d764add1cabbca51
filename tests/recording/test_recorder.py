import asyncio
import os
import signal
import sqlite3
import stat
import time
from contextlib import asynccontextmanager, closing

import pytest
from msgspec.structs import replace

from callgate.core.errors import UserError
from callgate.core.exchanges import Handover
from callgate.recording import recorder as recorder_module
from callgate.recording import wire
from callgate.recording.recorder import Recorder
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from tests.recording.samples import POLICY, assistant, exchange, talk, user


@asynccontextmanager
async def recording(database, **options):
    lost, states = [], []
    recorder = await Recorder.open(
        database, on_lost=lost.append, on_state=lambda up, reason: states.append((up, reason)), **options
    )
    recorder.losses, recorder.states = lost, states
    try:
        yield recorder
    finally:
        await recorder.close()


def ids_in(database):
    with open_store(database) as store:
        return [one for (one,) in store.rows("select id from exchanges order by seq")]


async def until(holds, wait_s=20):
    deadline = time.monotonic() + wait_s
    while not holds():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.02)


def test_records_land_by_themselves_and_closing_drains_the_rest(database):
    first, *rest = talk(30, words=300)

    async def play():
        async with recording(database) as recorder:
            await recorder.record(first)
            await until(lambda: ids_in(database) == [first.id])
            for one in rest:
                await recorder.record(one)
        assert recorder.losses == recorder.states == []
        await recorder.record(exchange())
        assert recorder.losses == [1]

    asyncio.run(play())
    with open_store(database) as store:
        assert [one.exchange.request for one in store.exchanges()] == [one.request for one in (first, *rest)]


def test_a_committed_exchange_is_there_at_once_and_its_final_form_replaces_it(database):
    draft = exchange("pay", "paid")

    async def play():
        async with recording(database) as recorder:
            assert await recorder.commit(replace(draft, reply=b"", status=0))
            assert ids_in(database) == [draft.id]
            await recorder.record(draft)
            await recorder.record(exchange([user("pay"), assistant("paid"), user("thanks")]))
            await recorder.flush()

    asyncio.run(play())
    with open_store(database) as store:
        assert store.load(draft.id).reply == draft.reply
        assert store.rows("select count(*), count(distinct conversation_id), min(status) from exchanges") == [
            (2, 1, 200)
        ]
        assert store.value("select count(*) from attempts") == 2


def test_recall_sees_what_was_just_recorded_here_or_by_another_replica(database):
    first = exchange("one", dialect="responses", handover=Handover("a", None))
    branch = exchange("other", dialect="responses", handover=Handover("x", "a"))
    second = exchange("two", dialect="responses", handover=Handover("b", "a", "accepted", b"[]"))

    async def play():
        async with recording(database) as here, recording(database) as there:
            for one in (first, branch):
                await here.record(one)
            assert [turn.request for turn in await here.recall("a")] == [first.request.body]
            await there.record(second)
            turns = await here.recall("b")
            assert [(turn.handover, turn.reply, turn.intact) for turn in turns] == [
                (first.handover, first.reply, True),
                (second.handover, second.reply, True),
            ]
            assert await here.recall("unknown") == []

    asyncio.run(play())


def test_recall_follows_a_providers_conversation_and_says_what_is_not_intact(tmp_path):
    private = replace(POLICY, record="metadata")
    turns = [
        exchange(f"turn {n}", dialect="responses", handover=Handover("c", "c" if n else None), policy=policy)
        for n, policy in enumerate([POLICY, private, POLICY])
    ]

    async def play():
        async with recording(tmp_path / "x.db") as recorder:
            for one in turns:
                await recorder.record(one)
            return await recorder.recall("c")

    assert [(turn.request, turn.intact) for turn in asyncio.run(play())] == [
        (turns[0].request.body, True),
        (b"", False),
        (turns[2].request.body, True),
    ]


def test_several_recorders_start_at_once_on_an_empty_database(database):
    async def one(number):
        async with recording(database) as recorder:
            for written in talk(10, run=f"run-{number}"):
                await recorder.record(written)
                await asyncio.sleep(0.03)
        return recorder.losses

    async def play():
        return await asyncio.gather(*map(one, range(3)))

    assert asyncio.run(play()) == [[], [], []]
    with open_store(database) as store:
        assert store.rows("select count(*), count(distinct conversation_id) from exchanges") == [(30, 3)]
        assert len({recorded.exchange.request.body for recorded in store.exchanges()}) == 10


def test_a_full_queue_slows_recording_and_drops_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder_module, "QUEUE_BYTES", 10_000)
    database, big = tmp_path / "x.db", exchange("x" * 20_000)

    async def play():
        async with recording(database) as recorder:
            os.kill(recorder.writer_pid, signal.SIGSTOP)
            waiting = asyncio.create_task(recorder.record(big))
            await asyncio.sleep(0.2)
            assert not waiting.done()
            waiting.cancel()
            os.kill(recorder.writer_pid, signal.SIGCONT)

    asyncio.run(play())
    assert ids_in(database) == [big.id]


def test_a_killed_writer_is_replaced_and_takes_nothing_with_it(tmp_path):
    database, written = tmp_path / "x.db", list(talk(5))

    async def play():
        async with recording(database) as recorder:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGSTOP):
                os.kill(recorder.writer_pid, number)
            for one in written:
                await recorder.record(one)
            await asyncio.sleep(0.15)
            assert recorder.states == []
            os.kill(recorder.writer_pid, signal.SIGKILL)
            await until(lambda: len(recorder.states) == 2)
            assert recorder.states == [(False, "the recording's writer stopped"), (True, "")]
            assert recorder.losses == []

    asyncio.run(play())
    assert ids_in(database) == [one.id for one in written]


def test_a_writer_that_hangs_stops_holding_up_requests_and_is_replaced(tmp_path, monkeypatch):
    for name, value in {"QUEUE_BYTES": 1, "_SILENCE_S": 0.3, "_STUCK_S": 1.5}.items():
        monkeypatch.setattr(recorder_module, name, value)
    database, held = tmp_path / "x.db", exchange()

    async def play():
        async with recording(database) as recorder:
            os.kill(recorder.writer_pid, signal.SIGSTOP)
            await recorder.record(held)
            assert not recorder.up
            await recorder.record(exchange())
            assert recorder.losses == [1]
            await until(lambda: recorder.up)

    asyncio.run(play())
    assert ids_in(database) == [held.id]


def test_a_busy_writer_is_no_outage_until_it_is_stuck(tmp_path, monkeypatch):
    for name, value in {"_SILENCE_S": 2.5, "_STUCK_S": 4.0, "_DEATHS": 1}.items():
        monkeypatch.setattr(recorder_module, name, value)
    endless = exchange("ab " + "a" * 60, policy=replace(POLICY, redact=("(a+)+b",)))

    async def play():
        async with recording(tmp_path / "x.db") as recorder:
            await recorder.record(endless)
        return recorder

    recorder = asyncio.run(play())
    assert recorder.states[0] == (False, "the recording's writer stopped")
    assert recorder.lost == 1


def test_a_commit_overtakes_a_backlog_and_others_do_not_wait_for_bulk(database, monkeypatch):
    monkeypatch.setattr(recorder_module, "QUEUE_BYTES", 100_000)
    bulk, paid = exchange("x " * wire.BULK_BYTES), exchange("pay", "paid", duration_ms=2.0)

    async def play():
        async with recording(database) as recorder:
            held, channel = [], recorder._process.channel
            with monkeypatch.context() as patch:  # as if the writer had not got to these yet
                patch.setattr(channel, "send", lambda *message: held.append(message))
                waiting = asyncio.create_task(recorder.record(bulk))
                await until(lambda: held)
                assert await recorder.commit(replace(paid, status=0, duration_ms=1.0))
                assert ids_in(database) == [paid.id]
                await recorder.record(paid)
                assert not waiting.done()
            for message in held:
                channel.send(*message)
            await waiting

    asyncio.run(play())
    with open_store(database) as store:
        assert store.rows("select id, status from exchanges order by seq") == [(paid.id, 200), (bulk.id, 200)]


def test_an_early_form_that_comes_late_does_not_replace_the_final_one(database):
    final = exchange(status=422, duration_ms=2.0)
    for one in (final, replace(final, status=0, duration_ms=1.0)):
        write_all(database, [one])
    with open_store(database) as store:
        assert store.load(final.id).status == 422


def test_a_brief_lock_is_no_outage(tmp_path):
    database = tmp_path / "x.db"

    async def play():
        async with recording(database) as recorder:
            with closing(sqlite3.connect(database, isolation_level=None)) as other:
                other.execute("begin immediate")
                asyncio.get_running_loop().call_later(0.7, other.rollback)
                assert await recorder.commit(exchange())
            assert recorder.states == []

    asyncio.run(play())


def test_a_database_that_is_moved_away_stays_whole_and_a_new_one_is_begun(tmp_path):
    database, moved = tmp_path / "x.db", tmp_path / "moved.db"
    first, second = talk(2)

    async def play():
        async with recording(database) as recorder:
            assert await recorder.commit(first)
            database.rename(moved)
            assert await recorder.commit(second)

    asyncio.run(play())
    assert ids_in(moved) == [first.id]
    with open_store(database) as store:
        assert store.load(second.id).request.body == second.request.body


def test_the_files_are_private(tmp_path):
    async def play():
        async with recording(tmp_path / "x.db") as recorder:
            await recorder.commit(exchange(policy=replace(POLICY, redact=("hello",))))
            return {file.name: stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()}

    assert asyncio.run(play()) == dict.fromkeys(["x.db", "x.db-wal", "x.db-shm", "x.db.key"], 0o600)


def test_old_exchanges_are_pruned_in_the_background(database):
    old, new = exchange("old", started_at=time.time() - 7200), exchange("new")
    write_all(database, [old, new])

    async def play():
        async with recording(database, keep_s=3600):
            await until(lambda: ids_in(database) == [new.id])

    asyncio.run(play())


def test_a_database_that_will_not_do_is_refused_in_one_line(tmp_path):
    with pytest.raises(UserError, match=r"^\S+x\.db: cannot be created: there is no folder \S+missing$"):
        asyncio.run(Recorder.open(tmp_path / "missing" / "x.db"))
