"""How values are kept as bytes: MessagePack with field names, so that fields can be added, under zstd."""

from typing import Any, Self

import msgspec
from msgspec.structs import replace

from callgate.core.compression import zstd
from callgate.core.exchanges import Exchange
from callgate.core.strictjson import well_formed
from callgate.recording.vocabulary import VOCABULARY

ERRORS = (zstd.ZstdError, msgspec.DecodeError)  # of reading what is damaged

_ENCODER = msgspec.msgpack.Encoder()
_VOCABULARY = zstd.ZstdDict(VOCABULARY, is_raw=True)
_COMPRESSOR = zstd.ZstdCompressor(level=1)
_PRIMED_COMPRESSOR = zstd.ZstdCompressor(level=1, zstd_dict=_VOCABULARY.as_digested_dict)
# Past this size the vocabulary costs more time than it saves space.
_PRIMED_BYTES = 16 << 10
# Below this size compression saves next to nothing.
_PLAIN_BYTES = 128
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_COMPARED_BYTES = 2048
_PROBE_BYTES = 512  # longer than an event, or it might be nothing but what all events share


class Document(msgspec.Struct, frozen=True, gc=False):
    """An exchange whose reply lacks a stretch that the last attempt's reply has too."""

    exchange: Exchange
    shared: tuple[int, int, int] = (0, 0, 0)  # where it starts in the reply and in the attempt's, and its size

    @classmethod
    def of(cls, exchange: Exchange) -> Self:
        reply = exchange.reply
        start, _, size = shared = _shared(reply, exchange.attempts[-1].reply if exchange.attempts else b"")
        return cls(replace(exchange, reply=reply[:start] + reply[start + size :]), shared) if size else cls(exchange)

    def whole(self) -> Exchange:
        exchange, (start, source, size) = self.exchange, self.shared
        if not size:
            return exchange
        stretch = exchange.attempts[-1].reply[source : source + size]
        return replace(exchange, reply=exchange.reply[:start] + stretch + exchange.reply[start:])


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


_DOCUMENT = msgspec.msgpack.Decoder(Document)
_IDS = msgspec.msgpack.Decoder(list[int])
_REQUESTS = msgspec.msgpack.Decoder(list[list[int] | None])


def encode(value: object) -> bytes:
    """Outside bodies, which are bytes, a lone surrogate becomes U+FFFD."""
    try:
        return _ENCODER.encode(value)
    except (UnicodeEncodeError, OverflowError):
        return _ENCODER.encode(_encodable(msgspec.to_builtins(value, builtin_types=(bytes, bytearray))))


def _encodable(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, dict):
        return {key: _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    return 0 if isinstance(value, int) and value.bit_length() > 63 else value


def pack_piece(data: bytes) -> bytes:
    if len(data) < _PLAIN_BYTES and not data.startswith(_ZSTD_MAGIC):
        return data
    return pack_document(data)


def read_piece(data: bytes) -> bytes:
    return zstd.decompress(data, zstd_dict=_VOCABULARY) if data.startswith(_ZSTD_MAGIC) else data


def pack_document(encoded: bytes) -> bytes:
    compressor = _PRIMED_COMPRESSOR if len(encoded) < _PRIMED_BYTES else _COMPRESSOR
    return compressor.compress(encoded, zstd.ZstdCompressor.FLUSH_FRAME)


def read_document(data: bytes) -> Exchange:
    """Without its request bodies, which are kept as pieces."""
    return _DOCUMENT.decode(zstd.decompress(data, zstd_dict=_VOCABULARY)).whole()


def read_group(data: bytes) -> list[int]:
    """A group is a piece that lists other pieces. Wherever one is named, its id is negated."""
    return _IDS.decode(data)


def read_requests(data: bytes) -> list[list[int] | None]:
    """The pieces of the client's body and then of each attempt's, or None where an attempt sent the client's."""
    return _REQUESTS.decode(data)
