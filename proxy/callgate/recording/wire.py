"""What a recorder and its writer say to each other: MessagePack, each message after its length."""

from struct import Struct as Layout

import msgspec
from msgspec import Struct

from callgate.core.exchanges import Exchange, PastTurn, Trial
from callgate.recording import packing

LENGTH = Layout("<Q")


class Settings(Struct, frozen=True):
    """The first message. A target may hold a password, so it does not travel as an argument."""

    target: str
    keep_s: float | None


class Parcel(Struct, frozen=True):
    """Its records follow it, end to end, so that neither side has to copy them."""

    sizes_bytes: list[int]
    hurry: bool = False  # write now
    durable: bool = False
    recalls: list[tuple[int, str]] = []  # each with a ticket; answered once the records before it are written


class Report(Struct, frozen=True):
    """The first answers the settings."""

    up: bool
    reason: str = ""
    settled: int = 0  # how many more records, oldest first, have been written or given up
    lost: int = 0  # how many of those were given up
    warning: str = ""
    chains: list[tuple[int, list[PastTurn], float]] = []  # a ticket, its turns, and when the oldest started


class _Record(Struct, array_like=True, gc=False):
    document: packing.Document | None
    trial: Trial | None


_RECORD = msgspec.msgpack.Decoder(_Record)


def write_record(entry: Exchange | Trial) -> bytes:
    return packing.encode((packing.Document.of(entry), None) if isinstance(entry, Exchange) else (None, entry))


def read_record(data: bytes | memoryview) -> packing.Document | Trial:
    record = _RECORD.decode(data)
    if entry := record.document or record.trial:
        return entry
    raise ValueError("an empty record")


def frame(message: Settings | Parcel | Report) -> tuple[bytes, bytes]:
    data = packing.encode(message)
    return LENGTH.pack(len(data)), data


def keep_freed_memory() -> None:
    """Records are freed by the megabyte, and glibc would hand that back each time and fault it in again.

    It keeps up to twice the largest block that has been freed. This block is never touched, so it costs nothing.
    """
    bytes(12 << 20)
