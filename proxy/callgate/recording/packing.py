"""How values are kept as bytes: MessagePack with field names, so that fields can be added, under zstd."""

from typing import Generic, TypeVar

import msgspec
from msgspec.structs import replace

from callgate.core.compression import zstd
from callgate.core.exchanges import Attempt, Exchange
from callgate.core.strictjson import map_scalars, well_formed
from callgate.recording.records import StoredAttempt, StoredExchange, from_stored
from callgate.recording.vocabulary import VOCABULARY

ERRORS = (zstd.ZstdError, msgspec.DecodeError)  # of reading what is damaged

_ENCODER = msgspec.msgpack.Encoder()
_VOCABULARY = zstd.ZstdDict(VOCABULARY, is_raw=True)
_COMPRESSOR = zstd.ZstdCompressor(level=1)
_PRIMED_COMPRESSOR = zstd.ZstdCompressor(level=1, zstd_dict=_VOCABULARY.as_digested_dict)
# Past this size the vocabulary costs more time than it saves space.
_PRIMED_BYTES = 16 << 10
_PRIMED_SEGMENT_BYTES = 2 << 10  # a long message has few of the vocabulary's words
# Below this size compression saves next to nothing.
_PLAIN_BYTES = 128
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_COMPARED_BYTES = 2048
_PROBE_BYTES = 512  # longer than an event, or it might be nothing but what all events share


_E = TypeVar("_E", Exchange, StoredExchange)


class CompactExchange(msgspec.Struct, Generic[_E], frozen=True, gc=False):
    """An exchange that holds only once what the client's reply and the last attempt's have in common."""

    exchange: _E  # its reply lacks the shared stretch
    shared: tuple[int, int, int] = (0, 0, 0)  # where that starts in the reply and in the attempt's, and its size
    shares_headers: bool = False  # the reply's headers start with the attempt's, and it lacks those

    def expanded(self) -> _E:
        exchange: _E = self.exchange
        start, source, size = self.shared
        if not (size or self.shares_headers):
            return exchange
        attempt: Attempt | StoredAttempt = exchange.attempts[-1]
        reply = exchange.reply[:start] + attempt.reply[source : source + size] + exchange.reply[start:]
        headers = [*attempt.headers, *exchange.headers] if self.shares_headers else exchange.headers
        return replace(exchange, reply=reply, headers=headers)


def compact(exchange: _E) -> CompactExchange[_E]:
    if not exchange.attempts:
        return CompactExchange(exchange)
    attempt = exchange.attempts[-1]
    reply, headers = exchange.reply, exchange.headers
    start, _, size = shared = _shared(reply, attempt.reply)
    common = len(attempt.headers) if headers[: len(attempt.headers)] == attempt.headers else 0
    rest = replace(exchange, reply=reply[:start] + reply[start + size :], headers=headers[common:])
    return CompactExchange(rest, shared if size else (0, 0, 0), common > 0)


def _shared(reply: bytes, raw: bytes) -> tuple[int, int, int]:
    """A stream's first events and its last are written anew, and the text between them passes as it came."""
    if reply == raw:
        return 0, 0, len(reply)
    start = end = _COMPARED_BYTES
    source = raw.find(reply[start : start + _PROBE_BYTES], 0, 4 * _COMPARED_BYTES)
    view = memoryview(reply)
    while source >= 0 and (block := view[end : end + _COMPARED_BYTES]) and raw.startswith(block, source + end - start):
        end += len(block)
    return start, source, end - start


_EXCHANGE = msgspec.msgpack.Decoder(CompactExchange[StoredExchange])
_IDS = msgspec.msgpack.Decoder(list[int])
_REQUESTS = msgspec.msgpack.Decoder(list[list[int] | None])


def encode(value: object) -> bytes:
    """MessagePack. Outside bodies, which are bytes, a lone surrogate becomes U+FFFD."""
    try:
        return _ENCODER.encode(value)
    except (UnicodeEncodeError, OverflowError):
        return _ENCODER.encode(map_scalars(msgspec.to_builtins(value, builtin_types=(bytes, bytearray)), _encodable))


def _encodable(scalar: object) -> object:
    if isinstance(scalar, str):
        return well_formed(scalar)
    return 0 if isinstance(scalar, int) and scalar.bit_length() > 63 else scalar


def pack_segment(data: bytes) -> bytes:
    if len(data) < _PLAIN_BYTES and not data.startswith(_ZSTD_MAGIC):
        return data
    return compress(data, _PRIMED_SEGMENT_BYTES)


def read_segment(data: bytes) -> bytes:
    return zstd.decompress(data, zstd_dict=_VOCABULARY) if data.startswith(_ZSTD_MAGIC) else data


def compress(encoded: bytes, primed_bytes: int = _PRIMED_BYTES) -> bytes:
    compressor = _PRIMED_COMPRESSOR if len(encoded) < primed_bytes else _COMPRESSOR
    return compressor.compress(encoded, zstd.ZstdCompressor.FLUSH_FRAME)


def read_exchange(data: bytes) -> Exchange:
    """A stored exchange without its request bodies, which are kept as segments."""
    return from_stored(_EXCHANGE.decode(zstd.decompress(data, zstd_dict=_VOCABULARY)).expanded())


def read_group(data: bytes) -> list[int]:
    """A group is a segment that lists other segments. Wherever one is named, its id is negated."""
    return _IDS.decode(data)


def read_requests(data: bytes) -> list[list[int] | None]:
    """The segments of the client's body and then of each attempt's, or None where an attempt sent the client's."""
    return _REQUESTS.decode(data)
