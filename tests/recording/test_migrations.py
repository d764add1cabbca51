import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from callgate.core.errors import UserError
from callgate.recording import schema
from callgate.recording.engines import connect
from callgate.recording.loading import chain
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from tests.recording import format_1
from tests.recording.samples import call, exchange


def add_columns(db):
    db.add_column("exchanges", "later_name text not null", "'{}; ?'")
    db.add_column("call_rows", "later_cost double precision")


def add_a_table(db):
    db.create_table("later_rows", "seq bigint not null", "position bigint not null", key="seq, position")
    db.add_column("later_rows", f"data {db.types.bytes}")
    db.create_view("later", "later_rows")
    db.run("create index exchanges_by_later_name on exchanges (later_name)")


LATER = [*schema.MIGRATIONS, add_columns, add_a_table]


def test_a_recording_of_format_1_opens_whole_and_takes_more(tmp_path):
    database = shutil.copy(format_1.PATH, tmp_path / "old.db")
    write_all(database, [again := exchange(format_1.EXCHANGES[0].request.body)])
    with open_store(database) as store:
        assert [one.exchange for one in store.exchanges()][:2] == format_1.EXCHANGES
        assert store.load(again.id).request.body == again.request.body
        assert store.trials() == [format_1.TRIAL]
        assert store.search("москве 退款") == ["0001"]
        assert store.rows("select exchange_id, tool, code from findings") == [("0001", "f", "invalid_enum")]
    with closing(connect(str(database), "read")) as engine:
        assert [turn.handover for turn in chain(engine, "response:1")[0]] == [format_1.EXCHANGES[1].handover]


def test_an_older_recording_ends_up_with_the_tables_of_a_new_one(tmp_path):
    def tables(database):
        write_all(database, [])
        with open_store(database) as store:
            found = store.rows("select name, sql from sqlite_master where name not like '%migrations%'")
        return {name: "".join((sql or "").split()) for name, sql in found}

    assert tables(shutil.copy(format_1.PATH, tmp_path / "old.db")) == tables(tmp_path / "new.db")


def test_a_reader_sees_an_older_recording_as_it_would_be_after_the_upgrade(database, monkeypatch):
    def answers(store):
        return [
            store.rows("select later_name, model from exchanges where model = ?", ["m"]),
            list(store.stream("select tool, later_cost from calls")),
            store.rows("with recursive n (a) as (select 1) select a, later_name from n, exchanges"),
            store.rows("select exchange_id, data from later"),
            store.rows("select * from exchanges join calls using (seq)"),
        ]

    write_all(database, [exchange(calls=[call()])])
    monkeypatch.setattr(schema, "MIGRATIONS", LATER)
    with open_store(database) as reader:
        before = answers(reader)
        assert before[:4] == [[("{}; ?", "m")], [("get_weather", None)], [(1, "{}; ?")], []]
        assert reader.value("select version from recording") == len(LATER) - 2
        with open_store(database, write=True) as upgraded:
            assert upgraded.value("select version from recording") == len(LATER)
            assert answers(upgraded) == before
        assert answers(reader) == before


@pytest.fixture
def released(database, monkeypatch):
    """What `callgate demo --db` recorded in the release that wrote format 1. For PostgreSQL, its rows are copied."""
    fixture = Path(__file__).with_name("released_demo.db")
    if not database.startswith("postgres"):
        return str(shutil.copy(fixture, database))
    with monkeypatch.context() as patch, closing(sqlite3.connect(f"{fixture.as_uri()}?immutable=1", uri=True)) as old:
        patch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:1])
        with closing(connect(database, "create")) as engine, engine.writing(wait_s=5):
            engine.rows("delete from recording")
            tables = (
                "recording exchanges attempt_rows call_rows finding_rows result_rows fault_rows documents pieces links"
            )
            for table in tables.split():
                engine.insert(table, old.execute(f"select * from {table}").fetchall())
    return database


def test_every_command_opens_a_released_recording_and_only_a_writer_upgrades_it(released, callgate_here, monkeypatch):
    def outputs():
        exported = callgate_here("log", "export", "--db", released)
        first = json.loads(exported.splitlines()[0])["id"]
        commands = ["log ls", "log summary", "log failures", f"log inspect {first}", "log search Oslo"]
        commands += ["log compare demo demo", "policy init", "policy test payments"]
        return [exported, *(callgate_here(*one.split(), "--db", released, statuses=(0, 1)) for one in commands)]

    def version():
        with open_store(released) as store:
            return store.value("select version from recording")

    monkeypatch.setattr(schema, "MIGRATIONS", LATER)
    before = outputs()
    assert version() == 1
    assert all(words in before[0] for words in ("Oslo", "ACC-1001", "invalid_enum", "rate_limit"))
    assert "rate_limit" in callgate_here("chaos", "report", "--db", released)  # it stores its verdicts
    callgate_here("log", "prune", "--run", "none", "--db", released)
    assert version() == len(LATER)
    assert outputs() == before


def test_a_migration_that_fails_changes_nothing(database, monkeypatch):
    write_all(database, [written := exchange()])
    monkeypatch.setattr(schema, "MIGRATIONS", [*LATER, lambda db: db.run("not sql")])
    with pytest.raises(UserError):
        write_all(database, [])
    monkeypatch.undo()
    with open_store(database) as store:
        assert store.load(written.id).reply == written.reply
    monkeypatch.setattr(schema, "MIGRATIONS", LATER)
    write_all(database, [])


def test_a_newer_recording_is_refused(database, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", LATER)
        write_all(database, [])
    for access in ("read", "create"):
        with pytest.raises(UserError, match=r"written by a newer callgate .*upgrade callgate"):
            connect(database, access)
