"""Compressed responses, unpacked a bounded piece at a time so that a small bomb cannot fill the memory."""

import sys
import zlib

from callgate.core.errors import unreadable
from callgate.core.http import HttpResponse

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ACCEPTED = "gzip, zstd"
_PIECE_BYTES = 1 << 20
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class _Zlib:
    """With the interface of zstd's decompressor."""

    def __init__(self) -> None:
        self.needs_input, self.eof, self.unused_data = True, False, b""
        self._inner = zlib.decompressobj(_GZIP_OR_ZLIB)

    def decompress(self, data: bytes, max_length: int) -> bytes:
        inner = self._inner
        piece = inner.decompress(inner.unconsumed_tail + data, max_length)
        self.needs_input, self.eof, self.unused_data = len(piece) < max_length, inner.eof, inner.unused_data
        return piece


_UNPACKERS: dict[str, type[_Zlib | zstd.ZstdDecompressor]] = {
    "gzip": _Zlib,
    "x-gzip": _Zlib,
    "deflate": _Zlib,
    "zstd": zstd.ZstdDecompressor,
}


class Inflating:
    def __init__(self, packed: HttpResponse, encoding: str) -> None:
        if encoding not in _UNPACKERS:
            raise unreadable(f"it has the content encoding {encoding[:40]!r}, which was not asked for")
        self.status, self.headers, self.close = packed.status, packed.headers, packed.close
        self._packed = packed
        self._new_unpacker = _UNPACKERS[encoding]
        self._unpacker = self._new_unpacker()
        self._has_begun = False

    @property
    def complete(self) -> bool:
        return self._packed.complete

    async def read(self) -> bytes:
        while True:
            unpacker, data = self._unpacker, b""
            if unpacker.eof:  # a body may be several frames, end to end
                data, unpacker = unpacker.unused_data, self._new_unpacker()
                self._unpacker, self._has_begun = unpacker, False
            if unpacker.needs_input and not (data := data or await self._packed.read()):
                if self._has_begun:
                    raise unreadable("its compressed body is cut off")
                return b""
            self._has_begun = True
            try:
                if piece := unpacker.decompress(data, _PIECE_BYTES):
                    return piece
            except (zlib.error, zstd.ZstdError):
                raise unreadable("it cannot be decompressed") from None
