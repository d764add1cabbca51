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
_COMPARED_BYTES = 4096


class Document(msgspec.Struct, frozen=True, gc=False):
    """An exchange whose reply lacks its first `shared_bytes`, which are those of the last attempt's."""

    exchange: Exchange
    shared_bytes: int = 0

    @classmethod
    def of(cls, exchange: Exchange) -> Self:
        shared = _shared_bytes(exchange.reply, exchange.attempts[-1].reply) if exchange.attempts else 0
        return cls(replace(exchange, reply=exchange.reply[shared:]) if shared else exchange, shared)

    def whole(self) -> Exchange:
        exchange, shared = self.exchange, self.shared_bytes
        return replace(exchange, reply=exchange.attempts[-1].reply[:shared] + exchange.reply) if shared else exchange


def _shared_bytes(reply: bytes, raw: bytes) -> int:
    if reply == raw:
        return len(reply)
    shared = 0
    while shared + _COMPARED_BYTES <= len(raw) and reply.startswith(raw[shared : shared + _COMPARED_BYTES], shared):
        shared += _COMPARED_BYTES
    return shared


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
