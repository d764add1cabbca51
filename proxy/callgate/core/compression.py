"""Compressed bodies, unpacked a bounded piece at a time so that a small bomb cannot fill the memory."""

import sys
import zlib
from collections.abc import Awaitable, Callable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["UNCOMPRESSED", "Inflater", "zstd"]

UNCOMPRESSED = ("", "identity")
_PIECE_BYTES = 1 << 20
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class _Zlib:
    """Unpacks gzip and deflate through the interface of zstd's decompressor."""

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


class Inflater:
    """Reads a compressed body. `blame` makes the error from a reason."""

    def __init__(self, read: Callable[[], Awaitable[bytes]], encoding: str, blame: Callable[[str], Exception]) -> None:
        if encoding not in _UNPACKERS:
            # Long enough for any coding's name, and too short to give away a key that a server echoes there.
            raise blame(f"its content encoding is {encoding[:12]!r}, not one of {', '.join(_UNPACKERS)}")
        self._read = read
        self._blame = blame
        self._new_unpacker = _UNPACKERS[encoding]
        self._unpacker = self._new_unpacker()
        self._has_begun = False

    async def read(self) -> bytes:
        while True:
            unpacker, data = self._unpacker, b""
            if unpacker.eof:  # a body may be several frames, end to end
                data, unpacker = unpacker.unused_data, self._new_unpacker()
                self._unpacker, self._has_begun = unpacker, False
            if unpacker.needs_input and not (data := data or await self._read()):
                if self._has_begun:
                    raise self._blame("its compressed body is cut off")
                return b""
            self._has_begun = True
            try:
                if piece := unpacker.decompress(data, _PIECE_BYTES):
                    return piece
            except (zlib.error, zstd.ZstdError):
                raise self._blame("it cannot be decompressed") from None
