import threading
from contextlib import closing

import pytest

from callgate.core.errors import UserError
from callgate.core.exchanges import Injection, Trial
from callgate.recording import pruning, schema
from callgate.recording.engines import connect
from callgate.recording.store import Pruned, open_store
from callgate.recording.wire import write_record
from callgate.recording.writing.batch import Batch, write_all
from tests.recording.samples import call, exchange, files_of, talk, user


def bodies_in(store):
    return {one.exchange.id: one.exchange.request.body for one in store.exchanges()}


def bodies_of(written):
    return {one.id: one.request.body for one in written}


def test_prune_takes_what_meets_all_conditions_and_leaves_the_rest_whole(database):
    old, new = list(talk(40, run="a", started_at=10.0)), list(talk(20, run="a", started_at=30.0))
    other, named = exchange(run="b", started_at=10.0), exchange(conversation_id="c", started_at=40.0)
    trial = Trial("a", "c", "suite", "case", 1, 1, "en", "m", 0.0, False, True)
    write_all(database, [*old, *new, other, named, trial])
    with open_store(database, write=True) as store:
        assert store.prune(before=20.0, run="a") == Pruned(40, 0)
        assert bodies_in(store) == bodies_of([*new, other, named])
        assert store.prune(conversation_id="c") == Pruned(1, 1)
        assert store.prune(run="nothing") == Pruned(0, 0)
        with pytest.raises(UserError, match="say what to prune"):
            store.prune()


def test_pruning_everything_leaves_no_row_behind(database):
    write_all(database, [*talk(40), exchange(calls=[call()], injections=(Injection("s", "latency"),))])
    with open_store(database, write=True) as store:
        store.prune(before=float("inf"))
        for table in (*schema.EXCHANGE_TABLES, "pieces", "links"):
            assert store.value(f"select count(*) from {table}") == 0, table
        assert store.rows(*store.matching("hello")) == []


def test_pruned_text_leaves_the_files_and_the_space_is_freed(tmp_path):
    database = tmp_path / "x.db"
    batch = Batch()
    with closing(connect(str(database), "create")) as engine:
        for seed in range(30):
            private = exchange(f"qzhush{seed} asks", calls=[call('{"who":"qzhush"}')], run="gone")
            for one in [*talk(10, seed, words=600, run="gone"), private, exchange(f"stays {seed}", calls=[call()])]:
                batch.add(write_record(one))
            batch.write(engine, wait_s=1)
        before = files_of(database)
        with open_store(database, write=True) as store:
            store.prune(run="gone")
            assert len(store.search("stays")) == 30
            assert store.value("pragma integrity_check") == "ok"
        after = files_of(database)
    assert b"qzhush" in before
    assert b"zhush" not in after
    assert len(after) < 300_000 < len(before) / 5


def test_a_writer_stores_again_what_was_pruned_behind_its_back(database):
    first, again = (list(talk(20, run=run)) for run in ("gone", "stays"))
    batch = Batch()
    with closing(connect(database, "create")) as engine, open_store(database, write=True) as store:
        for written in (first, again):
            for one in written:
                batch.add(write_record(one))
            batch.write(engine, wait_s=1)
            store.prune(run="gone")
        assert bodies_in(store) == bodies_of(again)


def test_pruning_while_a_writer_reuses_the_same_messages_damages_nothing(database, monkeypatch):
    monkeypatch.setattr(pruning, "_ROWS_PER_STEP", 7)
    history = [user(f"shared {number}") for number in range(400)]
    write_all(database, [exchange(history, run="gone")])
    kept, pruned = [], threading.Event()

    def write():
        batch = Batch()
        with closing(connect(database, "create")) as engine:
            while not pruned.wait(0.005):
                kept.append(exchange(history[-1 - len(kept) * 3 :][:3]))
                batch.add(write_record(kept[-1]))
                batch.write(engine, wait_s=10)

    writer = threading.Thread(target=write)
    writer.start()
    with open_store(database, write=True) as store:
        try:
            store.prune(run="gone")
        finally:
            pruned.set()
            writer.join()
        assert len(kept) > 3
        assert bodies_in(store) == bodies_of(kept)


def test_a_prune_that_was_cut_short_is_finished_by_the_next(database, monkeypatch):
    write_all(database, [exchange("forget me", run="gone")])
    with open_store(database, write=True) as store:
        with monkeypatch.context() as patch:
            patch.setattr(pruning, "_sweep_segments", None)
            with pytest.raises(TypeError):
                store.prune(run="gone")
        assert store.value("select count(*) from pieces") > 0
        assert store.prune(run="gone") == Pruned(0, 0)
        assert store.value("select count(*) from pieces") == 0


def test_two_prunes_at_once_leave_the_search_index_sound(tmp_path):
    database = str(tmp_path / "x.db")
    write_all(database, [exchange(f"number {number}", run="gone") for number in range(1100)])
    with closing(connect(database, "write")) as slow, open_store(database, write=True) as store:
        slow.rows("delete from exchanges")
        slow.rows("update recording set unswept = 1")
        steps = slow.purge()
        next(steps)
        store.prune(run="gone")
        list(steps)
        write_all(database, [later := exchange("number")])
        assert store.search("number") == [later.id]
