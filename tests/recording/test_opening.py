import re
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from callgate.core.errors import UserError
from callgate.recording.engines import connect, describe
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from tests.postgres import PASSWORD
from tests.recording import format_1
from tests.recording.samples import exchange


def test_reading_never_makes_or_leaves_a_file(tmp_path):
    with pytest.raises(UserError, match="no such database"):
        open_store(tmp_path / "typo.db", write=True)
    write_all(database := tmp_path / "запись #1?%20.db", [exchange()])
    with open_store(database) as store:
        assert store.value("select count(*) from exchanges") == 1
    assert list(tmp_path.iterdir()) == [database]


def foreign(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("create table exchanges (currency text)")


@pytest.mark.parametrize("access", ["read", "create"])
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (foreign, "another program's database"),
        (lambda path: path.write_text("version: 1\n" * 20), "not a SQLite database"),
        (lambda path: path.write_bytes(format_1.PATH.read_bytes()[:9000]), "damaged or cut short"),
    ],
)
def test_another_kind_of_file_is_refused_and_left_as_it_was(tmp_path, make, cause, access):
    make(path := tmp_path / "x.db")
    before = path.read_bytes(), path.stat().st_mode
    with pytest.raises(UserError, match=cause):
        connect(str(path), access)
    assert (path.read_bytes(), path.stat().st_mode) == before


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (".", "is a folder"),
        ("", "needs a file's path"),
        ("mysql://me:hush@127.0.0.1/db", "a file's path or a postgresql:// URL"),
        ("host=127.0.0.1 password=hush", "as a URL"),
    ],
)
def test_a_target_that_is_no_database_is_refused(target, cause):
    with pytest.raises(UserError, match=cause) as raised:
        connect(target, "create")
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hush@db:5432/gate",
        "postgresql://me:hu@sh/hush?x@db:5432/gate?sslmode=require",
        "postgresql://me@db:5432/gate?password=hush@hush&sslmode=require",
    ],
)
def test_a_databases_name_never_holds_its_password(url):
    assert describe(url) == "postgresql://me@db:5432/gate"


def test_postgresql_errors_name_the_cause_and_never_the_password(postgres):
    empty = postgres.new_database()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        causes = {
            empty: "holds no callgate recording",
            empty.replace(PASSWORD, "hush"): "password authentication failed",
            empty.replace(PASSWORD, "hush%zz"): "not a valid PostgreSQL URL",
            empty.replace(PASSWORD, "hush@hush"): "not a valid PostgreSQL URL",
            empty.replace(PASSWORD, "hush/hush"): "not a valid PostgreSQL URL",
            empty.replace(str(postgres.port), str(unused.getsockname()[1])): "Connection refused",
            postgres.url("missing"): 'database "missing" does not exist',
        }
        for url, cause in causes.items():
            with pytest.raises(UserError, match=cause) as raised:
                open_store(url)
            assert not any(secret in str(raised.value) for secret in ("hush", PASSWORD, "\n"))


def test_another_programs_tables_in_postgresql_are_refused(postgres):
    import psycopg

    with psycopg.connect(url := postgres.new_database()) as connection:
        connection.execute("create table exchanges (currency text)")
    with pytest.raises(UserError, match="another program's tables"):
        connect(url, "create")


def test_the_docs_list_the_columns_that_there_are(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "recording.md").read_text(encoding="utf-8")
    tables = page.partition("## Tables")[2].partition("\n## ")[0]
    listed = {name: set(re.findall(r"`(\w+)`", rest)) for name, rest in re.findall(r"^\| `(\w+)` \|(.*)", tables, re.M)}
    assert len(listed) == 9
    write_all(tmp_path / "x.db", [])
    with open_store(tmp_path / "x.db") as store:
        for table, columns in listed.items():
            assert {name for (name,) in store.rows("select name from pragma_table_info(?)", [table])} == columns
