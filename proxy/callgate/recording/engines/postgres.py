"""The recording in PostgreSQL, which replicas can share.

Writers take turns, as they do on SQLite, by locking the one row of `recording`. So `seq` rises in the order of
commits, and neither storing content once nor pruning it needs a second design.
"""

import itertools
import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict

from callgate.core.errors import UserError
from callgate.recording import migrating, schema, words
from callgate.recording.engines.interface import Access, BusyError, Params, Row, StoreError

_TYPES = migrating.EngineTypes(
    key="bigint primary key",
    bytes="bytea",
    name='text collate "C"',
    clustered="",
    replace_view="create or replace view",
    search_index=(
        "create table search (seq bigint primary key, words tsvector not null)",
        "create index search_by_words on search using gin (words)",
    ),
)
# A URL's own parameters win. Without these, a server that vanishes holds a connection for many minutes.
_DEFAULTS = {
    "application_name": "callgate",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
_PRUNED_TABLES = (
    *schema.EXCHANGE_TABLES,
    "approvals",
    "approval_holds",
    "trials",
    "pieces",
    "links",
    "search",
    "rollups",
)
_QUICK_REWRITE_BYTES = 64 << 20  # of one table
_MIGRATION_LOCK = int.from_bytes(b"callgate")
_LITERAL_OR_MARK = re.compile(r"'[^']*'|\?")
# A tsvector may hold 1 MB, of which each word takes 4 bytes beside its own.
_VECTOR_BYTES = 900_000
# SQLSTATE classes that blame the statement or its data: data, constraints, syntax and program limits.
_OUR_FAULT = ("22", "23", "42", "54")
_NOT_OUR_FAULT = ("42501", "42P01")  # no privilege; no such table


class _Number(Loader):
    """`sum` and `avg` give decimals here, and plain numbers on SQLite."""

    def load(self, data: Buffer) -> int | float:
        text = bytes(data)
        return int(text) if text.lstrip(b"-").isdigit() else float(text)


@lru_cache(maxsize=256)
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return _LITERAL_OR_MARK.sub(lambda found: f"${next(numbers)}" if found[0] == "?" else found[0], sql)


def _vector(text: str) -> str:
    distinct = list(dict.fromkeys(words.split(text)))
    sizes = itertools.accumulate(len(word.encode()) + 5 for word in distinct)
    return " ".join(word for word, size in zip(distinct, sizes, strict=True) if size < _VECTOR_BYTES)


class Postgres:
    matching = "select seq from search where words @@ cast(? as tsquery)"

    def __init__(self, url: str, label: str, access: Access) -> None:
        self.label = label
        self._cursors = itertools.count()
        self._adapt: Callable[[str], str] = str
        settings = _settings(url, label)
        self._password = settings.get("password", "")
        try:
            self._db = psycopg.connect(
                psycopg.conninfo.make_conninfo(**_DEFAULTS | settings | {"client_encoding": "utf8"}),
                autocommit=True,
                cursor_factory=psycopg.RawCursor,
                prepare_threshold=None,  # a plan made for small tables would outlive them
            )
        except psycopg.Error as error:
            raise StoreError(self._explain(error)) from None
        self._db.adapters.register_loader("numeric", _Number)
        try:
            self._prepare(access)
        except psycopg.Error as error:
            self.close()
            raise UserError(self._explain(error)) from None
        except UserError:
            self.close()
            raise

    def _prepare(self, access: Access) -> None:
        if (encoding := self._db.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise UserError(f"{self.label}: its encoding is {encoding}; create the database with ENCODING 'UTF8'")
        # Compiling takes longer than any of our queries does.
        self.rows("set jit = off")
        version, newest = self._version(), len(schema.MIGRATIONS)
        migrating.check_version(self.label, version, newest, may_create=access == "create")
        if access == "read":
            self.rows("set default_transaction_read_only = on")
            [(namespace,)] = self.rows("select quote_ident(current_schema())")
            self._adapt = migrating.query_adapter(schema.MIGRATIONS, version, _TYPES, namespace)
        elif version < newest:
            with self._db.transaction():
                self.rows("select pg_advisory_xact_lock(?)", [_MIGRATION_LOCK])
                if version:  # a writer takes this row before any table, so the two cannot deadlock
                    self.rows("select from recording for update")
                for step in range(self._version() + 1, newest + 1):
                    migrating.apply_last(schema.MIGRATIONS[:step], _TYPES, self.rows)
        else:
            self.rows("update recording set version = version where false")

    def _version(self) -> int:
        columns = self.rows(
            "select relname, attname from pg_class c join pg_attribute on attrelid = c.oid"
            " join pg_namespace n on n.oid = relnamespace"
            " where nspname = current_schema() and relname in ('recording', 'exchanges')"
        )
        if ("recording", "last_piece") in columns:
            return int(self.rows("select version from recording")[0][0])
        if columns:
            raise UserError(f"{self.label}: holds another program's tables; give callgate its own database or schema")
        return 0

    def _explain(self, error: psycopg.Error) -> str:
        reason = (error.diag.message_primary or str(error) or type(error).__name__).splitlines()[0]
        reason = " ".join(reason.rpartition("failed: ")[2].removeprefix("FATAL:").split())
        # A password such as `postgres` is also the user's name, and blanking that out would give it away.
        if self._password and self._password not in self.label:
            reason = reason.replace(self._password, "…")
        return f"{self.label}: {reason}"

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            state = error.sqlstate or ""
            if state == "55P03":
                raise BusyError(f"{self.label}: locked by another program") from None
            ours = state.startswith(_OUR_FAULT) and state not in _NOT_OUR_FAULT
            if (
                ours
                or isinstance(error, psycopg.DataError)
                or (not state and isinstance(error, psycopg.ProgrammingError))
            ):
                raise
            raise StoreError(self._explain(error)) from None

    def rows(self, sql: str, params: Params = ()) -> list[Row]:
        with self._blaming():
            cursor = self._db.execute(_numbered(self._adapt(sql)), params or None)
            return cursor.fetchall() if cursor.description else []

    def blobs(self, sql: str, params: Params = ()) -> list[Row]:
        with self._blaming():
            return self._db.execute(_numbered(self._adapt(sql)), params or None, binary=True).fetchall()

    def stream(self, sql: str, params: Params = ()) -> Iterator[Row]:
        name = f"stream_{next(self._cursors)}"
        with self._blaming(), psycopg.RawServerCursor(self._db, name, withhold=True) as cursor:
            cursor.itersize = 5000
            yield from cursor.execute(_numbered(self._adapt(sql)), params or None)

    def run_many(self, sql: str, rows: Sequence[Params]) -> None:
        if rows:
            with self._blaming():
                self._db.cursor().executemany(_numbered(sql), rows)

    def insert(self, table: str, rows: Sequence[Params]) -> None:
        if rows:
            with self._blaming(), self._db.cursor().copy(f"copy {table} from stdin") as copy:
                for row in rows:
                    copy.write_row(row)

    @contextmanager
    def writing(self, *, wait_s: float, durable: bool = False) -> Iterator[None]:
        with self._blaming(), self._db.transaction():
            self._db.execute(
                "set transaction isolation level read committed;"
                f"set local lock_timeout = {max(1, round(wait_s * 1000))};"
                # A replica that freezes while it is its turn must not stop the others for good.
                "set local idle_in_transaction_session_timeout = 10000;"
                + ("set local synchronous_commit = on;" if durable else "")
                + "select from recording for update"
            )
            yield

    def index(self, texts: Sequence[tuple[int, str]]) -> None:
        self.insert("search", [(seq, _vector(text)) for seq, text in texts])

    def search_query(self, terms: Sequence[tuple[str, bool]]) -> str:
        return " & ".join(f"'{term}'" + ":*" * is_prefix for term, is_prefix in terms)

    def purge(self) -> Iterator[None]:
        self.rows("delete from search s where not exists (select from exchanges e where e.seq = s.seq)")
        for table in _PRUNED_TABLES:
            yield
            self.rows(f"vacuum (skip_locked) {table}")

    def rewrite(self) -> None:
        """A plain vacuum frees a row's space and leaves its bytes there."""
        self.rows("set lock_timeout = 1000")  # writers queue behind a lock that is waited for
        try:
            for table in _PRUNED_TABLES:
                sql = "select pg_relation_filenode(?)"
                old_file = self.rows(sql, [table])
                self.rows(f"vacuum (full, analyze) {table}")
                if self.rows(sql, [table]) == old_file:  # the server only warns
                    raise StoreError(f"{self.label}: only the owner of the tables may rewrite them")
        finally:
            self.rows("reset lock_timeout")

    def is_quick_to_rewrite(self) -> bool:
        sql = "select pg_total_relation_size(?)"
        return all(self.rows(sql, [table])[0][0] <= _QUICK_REWRITE_BYTES for table in _PRUNED_TABLES)

    def is_alone(self) -> bool:
        return not self.rows(
            "select 1 from pg_stat_activity"
            " where datname = current_database() and pid != pg_backend_pid() and usename is not null"
        )

    def flush_deleted(self) -> None:
        """Old versions of rows are left to autovacuum."""

    def secret(self) -> bytes:
        self.rows("update recording set secret = ? where secret is null", [secrets.token_hex(32)])
        return str(self.rows("select secret from recording")[0][0]).encode()

    def old_secret(self) -> bytes:
        return str(self.rows("select coalesce(secret, '') from recording")[0][0]).encode()

    def close(self) -> None:
        self._db.close()


def _settings(url: str, label: str) -> dict[str, str]:
    """The driver's complaints about a URL quote it, and a misread password turns up as a host or a port."""
    malformed = UserError(f"{label}: not a valid PostgreSQL URL; in a password, write @ / ? % as %40 %2F %3F %25")
    try:
        settings = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, ValueError):
        raise malformed from None
    if "@" in settings.get("host", "") + settings.get("dbname", "") or not re.fullmatch(
        r"[\d,]*", settings.get("port", "")
    ):
        raise malformed
    return settings
