"""What a recorder and its writer say to each other: MessagePack, each message after its length."""

from struct import Struct as Layout

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from callgate.core.exchanges import Exchange, PastTurn, Trial
from callgate.recording import packing

LENGTH = Layout("<Q")
# A record or a backlog of this size takes the writer long enough for a sensitive call to overtake it.
BULK_BYTES = 1 << 20
# Up to this size a body costs less to copy than to read with a system call of its own.
_INLINE_BYTES = 16 << 10


class WriterSettings(Struct, frozen=True):
    """The first message. A target may hold a password, so it does not travel as an argument."""

    target: str
    keep_s: float | None
    credentials: tuple[str, ...] = ()


class Submission(Struct, frozen=True):
    """Hands records to the writer. Their data follow it, end to end, and then their bodies."""

    sizes_bytes: list[tuple[int, int]]  # of each record's data and body
    hurry: bool = False  # write now
    durable: bool = False
    recalls: list[tuple[int, str, str]] = []  # a ticket, key and agent; answered after the records before it


class WriterReport(Struct, frozen=True):
    """What the writer has done since its last report. The first one answers the settings."""

    up: bool
    reason: str = ""
    settled: int = 0  # how many more records, oldest first, have been written or given up
    lost: int = 0  # how many of those were given up
    warning: str = ""
    chains: list[tuple[int, list[PastTurn], float]] = []  # a ticket, its turns, and when the oldest started


class WireRecord(Struct, frozen=True, gc=False):
    """An entry on its way. A large request body travels beside the rest, and only the kernel copies it."""

    data: bytes | memoryview
    body: bytes = b""

    @property
    def sizes_bytes(self) -> tuple[int, int]:
        return len(self.data), len(self.body)

    @property
    def size_bytes(self) -> int:
        return len(self.data) + len(self.body)


class _Entry(Struct, array_like=True, gc=False):
    compact: packing.CompactExchange[Exchange] | None
    trial: Trial | None


_ENTRY = msgspec.msgpack.Decoder(_Entry)


def write_record(entry: Exchange | Trial) -> WireRecord:
    if isinstance(entry, Trial):
        return WireRecord(packing.encode((None, entry)))
    body = entry.request.body if len(entry.request.body) > _INLINE_BYTES else b""
    return WireRecord(packing.encode((packing.compact(_with_body(entry, b"") if body else entry), None)), body)


def read_record(record: WireRecord) -> packing.CompactExchange[Exchange] | Trial:
    entry = _ENTRY.decode(record.data)
    if compact := entry.compact:
        return replace(compact, exchange=_with_body(compact.exchange, record.body)) if record.body else compact
    if entry.trial:
        return entry.trial
    raise ValueError("an empty record")


def _with_body(exchange: Exchange, body: bytes) -> Exchange:
    return replace(exchange, request=replace(exchange.request, body=body))


def frame(message: WriterSettings | Submission | WriterReport) -> tuple[bytes, bytes]:
    data = packing.encode(message)
    return LENGTH.pack(len(data)), data


def keep_freed_memory() -> None:
    """Records are freed by the megabyte, and glibc would hand that back each time and fault it in again.

    It keeps up to twice the largest block that has been freed. This block is never touched, so it costs nothing.
    """
    bytes(8 << 20)
