"""The recording in one SQLite file."""

import os
import secrets
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from callgate.recording.engines.interface import Access, BusyError, Params, Row, StoreError
from callgate.recording.engines.sqlite_file import blamed, open_file

# SQLite's own busy handler backs off to 100 ms, in which a busy neighbour takes the lock again and again.
_LOCK_POLL_S = 0.003
_READ_WAIT_MS = 5000
_SCOUR_WAIT_S = 30.0
# Each keeps the write lock for some tens of milliseconds.
_UNINDEXED_PER_STEP = 500
_PAGES_PER_STEP = 500


class Sqlite:
    matching = "select rowid as seq from search where search match ?"

    def __init__(self, path: str, access: Access) -> None:
        self.label = path
        self._path = Path(os.path.expanduser(path)).absolute()  # `Path.expanduser` raises for an unknown user
        self._db = open_file(self._path, path, access)
        self._inode = self._path.stat().st_ino

    def rows(self, sql: str, params: Params = ()) -> list[Row]:
        try:
            return self._db.execute(sql, params).fetchall()
        except sqlite3.Error as error:
            raise blamed(error, self.label) from None

    def stream(self, sql: str, params: Params = ()) -> Iterator[Row]:
        try:
            cursor = self._db.execute(sql, params)
            while rows := cursor.fetchmany(1000):
                yield from rows
        except sqlite3.Error as error:
            raise blamed(error, self.label) from None

    def run_many(self, sql: str, rows: Sequence[Params]) -> None:
        try:
            self._db.executemany(sql, rows)
        except sqlite3.Error as error:
            raise blamed(error, self.label) from None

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

    def scour(self) -> Iterator[None]:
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
        with self.writing(wait_s=_SCOUR_WAIT_S):
            before = self._db.total_changes
            self.rows(sql, params)
            return self._db.total_changes - before

    def _empty_log(self) -> Iterator[None]:
        """Writers wait while this waits for readers, so it tries often and briefly."""
        deadline = time.monotonic() + _SCOUR_WAIT_S
        self.rows("pragma busy_timeout = 50")
        while self.rows("pragma wal_checkpoint(truncate)")[0][0]:
            if time.monotonic() > deadline:
                raise BusyError(f"{self.label}: a long read keeps deleted text in the -wal file; prune again after it")
            yield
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
