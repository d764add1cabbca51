"""The scripted upstream, with scripts that go wrong: python -m benchmarks.rig.unruly PORT"""

import asyncio
import itertools
import struct
import sys
import zlib
from functools import cache

import uvloop
from aiohttp import web

from benchmarks.rig import model, replies
from benchmarks.rig.requests import TOOL, compact
from tests.support import wire

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BOMB_MIB = 1024
_MIB = b" " * (1 << 20)


@cache
def bomb(encoding: str) -> bytes:
    """A gibibyte of spaces, validly compressed."""
    if encoding == "zstd":
        packer = zstd.ZstdCompressor()
        return b"".join([packer.compress(_MIB) for _ in range(BOMB_MIB)]) + packer.flush()
    # After a full flush the next block would come out the same, so one is repeated.
    packer, checksum = zlib.compressobj(9, wbits=-15), 0
    block = packer.compress(_MIB) + packer.flush(zlib.Z_FULL_FLUSH)
    for _ in range(BOMB_MIB):
        checksum = zlib.crc32(_MIB, checksum)
    trailer = struct.pack("<II", checksum, (BOMB_MIB << 20) % (1 << 32))
    return b"\x1f\x8b\x08\0\0\0\0\0\0\x03" + block * BOMB_MIB + packer.flush() + trailer


def _bombing(encoding: str) -> model.Script:
    data = bomb(encoding)

    async def script(request: web.BaseRequest, body: bytes, number: int | None) -> web.StreamResponse:
        headers = {"content-encoding": encoding, "content-type": "application/json"}
        return web.Response(body=data, headers=headers)

    return script


def _endless(opening: bytes, piece: bytes) -> model.Script:
    """It does stop after a gibibyte, so that a proxy with no limit fails the check and spares the machine."""

    async def script(request: web.BaseRequest, body: bytes, number: int | None) -> web.StreamResponse:
        response = await model.start_stream(request)
        for data in itertools.chain([opening], itertools.repeat(piece, (BOMB_MIB << 20) // len(piece))):
            await response.write(data)
            await asyncio.sleep(0)
        return response

    return script


def _mixed(name: str) -> model.Script:
    """In the request's dialect, streamed if it asks for that."""

    async def script(request: web.BaseRequest, body: bytes, number: int | None) -> web.StreamResponse:
        if name == "throttled":
            return web.json_response({"error": {"type": "rate_limit_error", "message": "slow down"}}, status=429)
        dialect = next(dialect for dialect, path in wire.PATHS.items() if path == request.path)
        is_bad = name == "blocked" or (name == "reasked" and b"urgent" not in body)
        call = wire.BAD if is_bad else wire.TRANSFER if name == "sensitive" else wire.GOOD
        text = f"On it: {model.reference_in(body)}"
        if b'"stream":true' not in body:
            return web.Response(body=wire.reply(dialect, call, text=text), content_type="application/json")
        response = await model.start_stream(request)
        for event in wire.events(dialect, call, text=text)[: -1 if name == "left" else None]:
            await response.write(wire.sse([event]))
            await asyncio.sleep(0.01)
        if name == "left":
            await asyncio.sleep(60)
        return response

    return script


def _scripts() -> dict[str, model.Script]:
    role, *text = replies.events("ref-000000000000")[:190]
    call = {"index": 0, "id": "call_1", "type": "function", "function": {"name": TOOL, "arguments": '{"ticket":"'}}
    more = {"index": 0, "function": {"arguments": "and so on "}}
    opening, arguments = (b"data: %s\n\n" % compact(wire.chunk({"tool_calls": [each]})) for each in (call, more))
    return {
        **model.SCRIPTS,
        **{name: _mixed(name) for name in ("valid", "reasked", "blocked", "sensitive", "throttled", "left")},
        "gzip_bomb": _bombing("gzip"),
        "zstd_bomb": _bombing("zstd"),
        "endless_text": _endless(role, b"".join(text)),
        "endless_arguments": _endless(opening, arguments * 300),
        "endless_line": _endless(b"data: ", b"x" * 65536),
    }


if __name__ == "__main__":
    uvloop.run(model.serve(int(sys.argv[1]), _scripts()))
