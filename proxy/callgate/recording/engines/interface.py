"""What the recording needs of a database. Nothing outside this folder knows which one it has."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol, TypeAlias

from callgate.core.errors import UserError

Row: TypeAlias = tuple[Any, ...]
Params: TypeAlias = Sequence[object]
Access: TypeAlias = Literal["read", "write", "create"]

# Far below either engine's limit on parameters.
_VALUES_PER_QUERY = 500


class StoreError(UserError):
    """The database cannot serve now, through no fault of the data: it is full, gone or damaged."""


class BusyError(StoreError):
    """Someone else holds the write lock."""


class Engine(Protocol):
    """SQL is written once, with `?` for parameters. Methods raise `StoreError` when the database is at fault."""

    label: str  # names the database in messages, and never holds a password
    matching: str  # a query for the `seq` of the exchanges that match its one parameter, made by `search_query`

    def rows(self, sql: str, params: Params = ()) -> list[Row]: ...

    def stream(self, sql: str, params: Params = ()) -> Iterator[Row]:
        """The same in bounded memory."""

    def blobs(self, sql: str, params: Params = ()) -> list[Row]:
        """Like `rows`, for megabytes of bytes."""

    def run_many(self, sql: str, rows: Sequence[Params]) -> None: ...

    def insert(self, table: str, rows: Sequence[Params]) -> None:
        """Whole rows, the fastest way."""

    def writing(self, *, wait_s: float, durable: bool = False) -> AbstractContextManager[None]:
        """A transaction that no other writer overlaps. A durable one survives a power cut once it has ended."""

    def index(self, texts: Sequence[tuple[int, str]]) -> None:
        """Makes exchanges findable by the output of `words.indexable`."""

    def search_query(self, terms: Sequence[tuple[str, bool]]) -> str:
        """Asks for all of these terms, each with whether it is a prefix."""

    def purge(self) -> Iterator[None]:
        """Rids the index and the files of what was deleted, pausing between steps with no lock held."""

    def rewrite(self) -> None:
        """Writes the tables afresh, so that no page keeps a deleted row's bytes. It locks them meanwhile."""

    def is_quick_to_rewrite(self) -> bool:
        """Whether that lock would end within the two seconds for which a sensitive call waits."""

    def is_alone(self) -> bool:
        """Whether no other connection to the database is open."""

    def flush_deleted(self) -> None:
        """Makes one quick try at ridding the files of rows that were just changed. Not within `writing`."""

    def secret(self) -> bytes:
        """The recording's own random key, made when first asked for. Not to be called within `writing`."""

    def old_secret(self) -> bytes:
        """That key if it has been made and may be read, and else nothing."""

    def close(self) -> None: ...


def rows_among(engine: Engine, sql: str, values: Iterable[object], mark: str = "?") -> list[Row]:
    """Runs a query whose `{}` stands for a list of any length."""
    listed = list(values)
    found: list[Row] = []
    for start in range(0, len(listed), _VALUES_PER_QUERY):
        part = listed[start : start + _VALUES_PER_QUERY]
        found += engine.rows(sql.format(",".join([mark] * len(part))), part)
    return found
