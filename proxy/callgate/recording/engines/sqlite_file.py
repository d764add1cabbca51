"""Opens a SQLite file as a recording: makes it, migrates it, or says why it will not do."""

import os
import sqlite3
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from callgate.core.errors import UserError
from callgate.recording import schema
from callgate.recording.engines.interface import Access, BusyError, StoreError

if TYPE_CHECKING:
    from sqlite_utils import Database

_APPLICATION_ID = int.from_bytes(b"clgt")
_OPEN_WAIT_S = 5.0
_WORDS = {
    "key": "integer primary key",
    "bytes": "blob",
    "name": "text",
    "clustered": "without rowid",
    # No text, positions or sizes are kept. `words.indexable` has dealt with whatever is not ASCII.
    "search": "create virtual table search using fts5(words, content='', detail=none, columnsize=0, tokenize=ascii);"
    " insert into search (search, rank) values ('automerge', 12)",
}
_BUSY = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL}
_BROKEN = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk is full or failing",
    sqlite3.SQLITE_READONLY: "cannot be written; check the permissions of the file and its folder",
    sqlite3.SQLITE_PERM: "permission denied",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check the permissions of the file and its folder",
    sqlite3.SQLITE_CORRUPT: "the file is damaged or cut short",
    sqlite3.SQLITE_NOTADB: "is not a SQLite database",
}


def blamed(error: sqlite3.Error, label: str) -> Exception:
    """A `StoreError` if the database is at fault, else the error as it is."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in _BUSY:
        return BusyError(f"{label}: locked by another program")
    return StoreError(f"{label}: {_BROKEN[code]}") if code in _BROKEN else error


def open_file(path: Path, label: str, access: Access) -> sqlite3.Connection:
    _check_path(path, label, access)
    deadline = time.monotonic() + _OPEN_WAIT_S
    while True:
        try:
            return _connect(path, label, access)
        except sqlite3.Error as error:
            problem = blamed(error, label)
            # A change of journal mode does not wait for its lock, so neighbours that start at once collide.
            if not isinstance(problem, BusyError) or time.monotonic() > deadline:
                raise (problem if isinstance(problem, StoreError) else StoreError(f"{label}: {error}")) from None
            time.sleep(0.02)


def _check_path(path: Path, label: str, access: Access) -> None:
    if label in ("", ":memory:"):
        raise UserError("the database needs a file's path, such as callgate.db")
    try:
        if path.is_dir():
            raise UserError(f"{label}: is a folder; name a file in it, such as {Path(label) / 'callgate.db'}")
        if path.exists():
            if not os.access(path, os.R_OK if access == "read" else os.R_OK | os.W_OK):
                raise StoreError(f"{label}: cannot be {'read' if access == 'read' else 'written'}: permission denied")
        elif access != "create":
            raise UserError(f"{label}: no such database; name it with --db, or record one with `callgate serve`")
        elif not path.parent.is_dir():
            raise StoreError(f"{label}: cannot be created: there is no folder {path.parent}")
        else:
            # SQLite gives the -wal and -shm files the same mode.
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError as error:
        raise StoreError(f"{label}: cannot be opened: {error.strerror}") from None


def _connect(path: Path, label: str, access: Access) -> sqlite3.Connection:
    # `mode=ro` would leave -wal and -shm files behind. Where they cannot be made, nobody is writing either.
    frozen = access == "read" and not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    uri = f"{path.as_uri()}?{'immutable=1' if frozen else 'mode=rw'}"
    db = sqlite3.connect(uri, uri=True, timeout=_OPEN_WAIT_S, isolation_level=None, check_same_thread=False)
    try:
        version = _version(db, label)
        schema.check_version(label, version, may_migrate=access == "create")
        if access == "read":
            db.execute("pragma query_only = on")
            return db
        if version == 0:
            with suppress(PermissionError):
                path.chmod(0o600)
            db.execute("pragma auto_vacuum = full")
        db.execute("pragma journal_mode = wal")
        db.execute("pragma secure_delete = on")
        db.execute("pragma cache_size = -4000")
        db.execute("pragma wal_autocheckpoint = 4000")
        db.execute("pragma journal_size_limit = 33554432")
        if version < schema.VERSION:
            _migrate(db)
    except BaseException:
        db.close()
        raise
    return db


def _version(db: sqlite3.Connection, label: str) -> int:
    application, version, tables = db.execute(
        "select *, (select count(*) from sqlite_master) from pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != _APPLICATION_ID and (application or tables):
        raise UserError(f"{label}: is another program's database, not a callgate recording; choose another file")
    return int(version) if tables else 0


def _migrate(db: sqlite3.Connection) -> None:
    # Imported here because it costs a tenth of a second and 10 MB, and most starts have nothing to migrate.
    from sqlite_utils import Database, Migrations

    migrations = Migrations("callgate")
    for version in range(1, schema.VERSION + 1):
        migrations(name=f"format_{version}")(partial(_apply, version))  # type: ignore[type-var]
    db.execute("begin immediate")
    migrations.apply(Database(db, execute_plugins=False))
    db.execute("commit")


def _apply(version: int, db: "Database") -> None:
    for statement in schema.statements(version, _WORDS):
        db.execute(statement)
    db.execute(f"pragma application_id = {_APPLICATION_ID}")
    db.execute(f"pragma user_version = {version}")
