"""How values are kept as bytes: MessagePack with field names, so that fields can be added, under zstd."""

import sys
from typing import Any

import msgspec

from callgate.core.exchanges import Exchange
from callgate.core.strictjson import well_formed

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ENCODER = msgspec.msgpack.Encoder()
_COMPRESSOR = zstd.ZstdCompressor(level=1)


class Document(msgspec.Struct, frozen=True):
    """An exchange without its request bodies, which are kept as pieces."""

    exchange: Exchange
    same_reply: bool = False  # the client got the last attempt's reply, so `exchange.reply` was left out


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


def compress(data: bytes) -> bytes:
    return _COMPRESSOR.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)


def decompress(data: bytes) -> bytes:
    return zstd.decompress(data)


def read_document(data: bytes) -> Document:
    return _DOCUMENT.decode(decompress(data))


def read_group(data: bytes) -> list[int]:
    """A group is a piece that lists other pieces. Wherever one is named, its id is negated."""
    return _IDS.decode(data)


def read_requests(data: bytes) -> list[list[int] | None]:
    """The pieces of the client's body and then of each attempt's, or None where an attempt sent the client's."""
    return _REQUESTS.decode(data)
