"""The recording in one SQLite file: how it is opened, made and migrated, locked, searched and purged."""

import os
import secrets
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from callgate.core.errors import UserError
from callgate.recording import migrating, schema
from callgate.recording.engines.interface import Access, BusyError, Params, Row, StoreError

if TYPE_CHECKING:
    from sqlite_utils import Database

# SQLite's own busy handler backs off to 100 ms, in which a busy neighbour takes the lock again and again.
_LOCK_POLL_S = 0.003
_READ_WAIT_MS = 5000
_QUICK_REWRITE_BYTES = 128 << 20
_PURGE_WAIT_S = 30.0
# Each keeps the write lock for some tens of milliseconds.
_UNINDEXED_PER_STEP = 500
_PAGES_PER_STEP = 500
_APPLICATION_ID = int.from_bytes(b"clgt")
_OPEN_WAIT_S = 5.0
_TYPES = migrating.EngineTypes(
    key="integer primary key",
    bytes="blob",
    name="text",
    clustered="without rowid",
    replace_view="",
    search_index=(
        # No text, positions or sizes are kept. `words.indexable` has dealt with whatever is not ASCII.
        "create virtual table search using fts5(words, content='', detail=none, columnsize=0, tokenize=ascii)",
        "insert into search (search, rank) values ('automerge', 12)",
    ),
)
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

# Without an adapter, `sqlite3` looks for one in three places for each such value, which doubles the cost of a row.
sqlite3.register_adapter(bytes, bytes)
sqlite3.register_adapter(type(None), {None: None}.get)


class Sqlite:
    matching = "select rowid as seq from search where search match ?"

    def __init__(self, path: str, access: Access) -> None:
        self.label = path
        self._path = Path(os.path.expanduser(path)).absolute()  # `Path.expanduser` raises for an unknown user
        self._db = _open_file(self._path, path, access)
        version = self._db.execute("pragma user_version").fetchone()[0]
        self._adapt = migrating.query_adapter(schema.MIGRATIONS, version, _TYPES, "main")
        self._inode = self._path.stat().st_ino

    def rows(self, sql: str, params: Params = ()) -> list[Row]:
        try:
            return self._db.execute(self._adapt(sql), params).fetchall()
        except sqlite3.Error as error:
            raise _blamed(error, self.label) from None

    blobs = rows

    def stream(self, sql: str, params: Params = ()) -> Iterator[Row]:
        try:
            cursor = self._db.execute(self._adapt(sql), params)
            while rows := cursor.fetchmany(1000):
                yield from rows
        except sqlite3.Error as error:
            raise _blamed(error, self.label) from None

    def run_many(self, sql: str, rows: Sequence[Params]) -> None:
        try:
            self._db.executemany(sql, rows)
        except sqlite3.Error as error:
            raise _blamed(error, self.label) from None

    def insert(self, table: str, rows: Sequence[Params]) -> None:
        if rows:
            self.run_many(f"insert into {table} values ({','.join('?' * len(rows[0]))})", rows)

    @contextmanager
    def writing(self, *, wait_s: float, durable: bool = False) -> Iterator[None]:
        self._check_still_there()
        self.rows(f"pragma synchronous = {'full' if durable else 'normal'}")
        self._lock(wait_s)
        try:
            yield
            self.rows("commit")
        finally:
            if self._db.in_transaction:
                self.rows("rollback")

    def _check_still_there(self) -> None:
        """SQLite would go on writing to a file that has no name any more."""
        with suppress(OSError):
            if self._path.stat().st_ino == self._inode:
                return
        self.rows("pragma wal_checkpoint(truncate)")  # so that a file which was only moved is complete
        raise StoreError(f"{self.label}: the file was moved or deleted")

    def _lock(self, wait_s: float) -> None:
        deadline = time.monotonic() + wait_s
        self.rows("pragma busy_timeout = 0")
        try:
            while True:
                try:
                    self.rows("begin immediate")
                    return
                except BusyError:
                    if time.monotonic() >= deadline:
                        raise
                    time.sleep(_LOCK_POLL_S)
        finally:
            self.rows(f"pragma busy_timeout = {_READ_WAIT_MS}")

    def index(self, texts: Sequence[tuple[int, str]]) -> None:
        self.run_many("insert into search (rowid, words) values (?, ?)", texts)

    def search_query(self, terms: Sequence[tuple[str, bool]]) -> str:
        return " ".join(f'"{term}"' + "*" * is_prefix for term, is_prefix in terms)

    def purge(self) -> Iterator[None]:
        yield from self._unindex()
        # A deletion is only a marker, which names the word, until all of the index has been merged into one segment.
        pages = -_PAGES_PER_STEP
        while self._changes_of("insert into search (search, rank) values ('merge', ?)", pages) > 1:
            pages = _PAGES_PER_STEP
            yield
        yield from self._empty_log()

    def _unindex(self) -> Iterator[None]:
        """The index keeps no text, and forgets a row only if told its words, so those are read from the index."""
        self.rows("create virtual table if not exists temp.entries using fts5vocab(main, search, instance)")
        self.rows("drop table if exists temp.gone")
        self.rows(
            "create temp table gone as select doc, min(term) as word, group_concat(term, ' ') as words"
            " from temp.entries where doc not in (select seq from exchanges) group by doc"
        )
        for start in range(0, self.rows("select count(*) from temp.gone")[0][0], _UNINDEXED_PER_STEP):
            self._changes_of(
                "insert into search (search, rowid, words)"
                " select 'delete', doc, words from temp.gone where rowid > ? and rowid <= ?"
                # Another prune may have got there first, and deleting a row twice spoils the index's totals.
                " and exists (select 1 from search"
                " where search match printf('\"%s\"', word) and search.rowid = doc)",
                start,
                start + _UNINDEXED_PER_STEP,
            )
            yield
        self.rows("drop table temp.gone")

    def _changes_of(self, sql: str, *params: object) -> int:
        with self.writing(wait_s=_PURGE_WAIT_S):
            before = self._db.total_changes
            self.rows(sql, params)
            return self._db.total_changes - before

    def _empty_log(self) -> Iterator[None]:
        """Writers wait while this waits for readers, so it tries often and briefly."""
        deadline = time.monotonic() + _PURGE_WAIT_S
        self.rows("pragma busy_timeout = 50")
        while self.rows("pragma wal_checkpoint(truncate)")[0][0]:
            if time.monotonic() > deadline:
                raise BusyError(f"{self.label}: a long read keeps deleted text in the -wal file; prune again after it")
            yield
        self.rows(f"pragma busy_timeout = {_READ_WAIT_MS}")

    def rewrite(self) -> None:
        """`secure_delete` misses the copies that a row left behind when it was moved between pages."""
        self.rows("vacuum")
        for _ in self._empty_log():
            time.sleep(0.01)

    def is_quick_to_rewrite(self) -> bool:
        [(size_bytes,)] = self.rows("select page_count * page_size from pragma_page_count, pragma_page_size")
        return bool(size_bytes <= _QUICK_REWRITE_BYTES)

    def is_alone(self) -> bool:
        """In WAL mode every connection holds a shared lock for as long as it is open."""
        self.rows("pragma locking_mode = exclusive")
        try:
            with suppress(BusyError), self.writing(wait_s=0):
                return True
            return False
        finally:
            self.rows("pragma locking_mode = normal")
            self.rows("select 1 from recording")  # which lets go of the exclusive lock

    def flush_deleted(self) -> None:
        self.rows("pragma busy_timeout = 100")
        with suppress(StoreError):
            self.rows("pragma wal_checkpoint(truncate)")
        self.rows(f"pragma busy_timeout = {_READ_WAIT_MS}")

    def secret(self) -> bytes:
        """Kept beside the database, so that a copy of the database does not allow guessing redacted values."""
        path = self._path.with_name(self._path.name + ".key")
        try:
            if not path.exists():
                with self.writing(wait_s=1.0):
                    if not path.exists():
                        _write_whole(path, secrets.token_hex(32))
            return path.read_bytes().strip()
        except OSError as error:
            raise StoreError(f"{path}: {error.strerror}") from None

    def old_secret(self) -> bytes:
        with suppress(OSError):
            return self._path.with_name(self._path.name + ".key").read_bytes().strip()
        return b""

    def close(self) -> None:
        self._db.close()


def _write_whole(path: Path, text: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=path.name, delete=False) as file:
        try:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
            os.replace(file.name, path)
        finally:
            Path(file.name).unlink(missing_ok=True)


def _blamed(error: sqlite3.Error, label: str) -> Exception:
    """A `StoreError` if the database is at fault, else the error as it is."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in _BUSY:
        return BusyError(f"{label}: locked by another program")
    return StoreError(f"{label}: {_BROKEN[code]}") if code in _BROKEN else error


def _open_file(path: Path, label: str, access: Access) -> sqlite3.Connection:
    _check_path(path, label, access)
    deadline = time.monotonic() + _OPEN_WAIT_S
    while True:
        try:
            return _connect(path, label, access)
        except sqlite3.Error as error:
            problem = _blamed(error, label)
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
    # `mode=ro` would leave -wal and -shm files behind. So would a reader that may not write, if it could make them
    # at all, and they would lock the owner out. While there is no -wal file, nobody is writing.
    may_write = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    frozen = access == "read" and not may_write and not Path(f"{path}-wal").exists()
    uri = f"{path.as_uri()}?{'immutable=1' if frozen else 'mode=rw'}"
    db = sqlite3.connect(uri, uri=True, timeout=_OPEN_WAIT_S, isolation_level=None, check_same_thread=False)
    try:
        version = _version(db, label)
        migrating.check_version(label, version, len(schema.MIGRATIONS), may_create=access == "create")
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
        if version < len(schema.MIGRATIONS):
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
    for version in range(1, len(schema.MIGRATIONS) + 1):
        migrations(name=f"format_{version}")(partial(_apply, version))  # type: ignore[type-var]
    db.execute("begin immediate")
    migrations.apply(Database(db, execute_plugins=False))
    db.execute("commit")


def _apply(version: int, db: "Database") -> None:
    migrating.apply_last(schema.MIGRATIONS[:version], _TYPES, lambda sql, params: db.execute(sql, params).fetchall())
    db.execute(f"pragma application_id = {_APPLICATION_ID}")
    db.execute(f"pragma user_version = {version}")
