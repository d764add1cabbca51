"""The HTTP client, against raw bytes on a real socket."""

import asyncio
import gzip
import random
import zlib
from contextlib import asynccontextmanager, closing

import pytest
from yarl import URL

from callgate.core.compression import zstd
from callgate.core.errors import ExchangeError
from callgate.upstreams.connections import Connecting, Pool

OK = b"HTTP/1.1 200 OK\r\n"
HELLO = OK + b"content-length: 5\r\n\r\nhello"
TEXT = random.Random(0).randbytes(500).hex().encode() * 3000


@asynccontextmanager
async def server(*answers, close=False, piece_bytes=10**9):
    """Answers each request with the next of `answers`, and gives its origin and the heads that each connection got."""
    pending, connections = list(answers), []

    async def talk(reader, writer):
        connections.append(heads := [])
        with closing(writer):
            while head := await reader.read(65536):
                heads.append(head)
                answer = pending.pop(0)
                for start in range(0, len(answer), piece_bytes):
                    writer.write(answer[start : start + piece_bytes])
                    await asyncio.sleep(0)
                if close:
                    return

    listening = await asyncio.start_server(talk, "127.0.0.1", 0)
    with closing(listening):
        yield URL(f"http://127.0.0.1:{listening.sockets[0].getsockname()[1]}"), connections


async def fetch(pool, method="GET"):
    with closing(await pool.ask(method, "/", [], b"")) as response:
        pieces = []
        while piece := await response.read():
            pieces.append(piece)
        return response.status, b"".join(pieces)


def play(*answers, method="GET", **settings):
    async def run():
        async with server(*answers, **settings) as (origin, connections):
            with closing(Pool(origin, Connecting(silence_timeout_s=5))) as pool:
                return [await fetch(pool, method) for _ in answers], len(connections)

    return asyncio.run(run())


def packed(encoding, body):
    return OK + b"content-encoding: %b\r\ncontent-length: %d\r\n\r\n%b" % (encoding, len(body), body)


@pytest.mark.parametrize("piece_bytes", [1, 7, 10**9])
@pytest.mark.parametrize(
    "answer",
    [
        HELLO,
        OK + b"Transfer-Encoding: chunked\r\n\r\n2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\ntrailer: 1\r\n\r\n",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nlink: </a>\r\n\r\n" + HELLO,
        packed(b"gzip", gzip.compress(b"he") + gzip.compress(b"llo")),
        packed(b"deflate", zlib.compress(b"hello")),
        packed(b"zstd", zstd.compress(b"he") + zstd.compress(b"llo")),
    ],
    ids=["length", "chunked", "informational", "gzip", "deflate", "zstd"],
)
def test_each_framing_reads_alike_and_leaves_the_connection_reusable(answer, piece_bytes):
    assert play(answer, answer, piece_bytes=piece_bytes) == ([(200, b"hello")] * 2, 1)


@pytest.mark.parametrize(
    ("encoding", "compress"), [(b"gzip", gzip.compress), (b"zstd", zstd.compress), (b"identity", bytes)]
)
def test_a_body_of_megabytes_arrives_whole(encoding, compress):
    assert play(packed(encoding, compress(TEXT)))[0] == [(200, TEXT)]


@pytest.mark.parametrize("answer", [b"HTTP/1.0 200 OK\r\n\r\nhello", HELLO.replace(OK, OK + b"connection: close\r\n")])
def test_a_connection_that_the_server_ends_is_not_used_again(answer):
    assert play(answer, answer, close=True) == ([(200, b"hello")] * 2, 2)


def test_answers_without_a_body_do_not_wait_for_one():
    assert play(OK + b"content-length: 5\r\n\r\n", method="HEAD")[0] == [(200, b"")]
    assert play(b"HTTP/1.1 204 No Content\r\n\r\n", HELLO) == ([(204, b""), (200, b"hello")], 1)


@pytest.mark.parametrize("extra", [HELLO.replace(b"hello", b"wrong"), b"HTTP/1.1 2", b"junk"])
def test_bytes_after_an_answer_never_become_the_next_requests_answer(extra):
    assert play(HELLO + extra, HELLO) == ([(200, b"hello")] * 2, 2)


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (b"", "unreachable"),
        (b"SSH-2.0-OpenSSH\r\n", "unreachable"),
        (OK + b"x: " + b"y" * 2_000_000, "unreachable"),
        (HELLO[:-1], "stream_broken"),
        (OK + b"transfer-encoding: chunked\r\n\r\n5\r\nhello\r\n", "stream_broken"),
        (OK + b"transfer-encoding: chunked\r\n\r\nzz\r\n", "stream_broken"),
        (packed(b"gzip", gzip.compress(b"hello")[:-4]), "unreadable_reply"),
        (packed(b"gzip", b"hello"), "unreadable_reply"),
        (packed(b"br", b"hello"), "unreadable_reply"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_broken_answer_is_the_upstreams_error(answer, code):
    with pytest.raises(ExchangeError) as raised:
        play(answer, close=True)
    assert (raised.value.problem.code, raised.value.problem.blame) == (code, "upstream")


def test_a_reader_that_waits_holds_the_sender_back_and_is_not_taken_for_its_silence():
    async def run():
        async with server(packed(b"identity", TEXT * 10)) as (origin, _):
            with closing(Pool(origin, Connecting(silence_timeout_s=1))) as pool:
                response = await pool.ask("GET", "/", [], b"")
                await asyncio.sleep(1.3)
                sizes = []
                while piece := await response.read():
                    sizes.append(len(piece))
                response.close()
                return sizes

    sizes = asyncio.run(run())
    assert (sum(sizes), max(sizes) < 1_000_000) == (len(TEXT) * 10, True)


def test_a_plain_request_goes_to_the_http_proxy_with_its_login(monkeypatch):
    async def run():
        async with server(HELLO) as (proxy, connections):
            monkeypatch.setenv("http_proxy", str(proxy.with_user("me").with_password("p@ss")))
            monkeypatch.setenv("no_proxy", "other.test")
            with closing(Pool(URL("http://model.test:81"), Connecting())) as pool:
                await fetch(pool)
            return connections[0][0]

    head = asyncio.run(run())
    assert head.startswith(b"GET http://model.test:81/ HTTP/1.1\r\nhost: model.test:81\r\n")
    assert b"proxy-authorization: Basic bWU6cEBzcw==\r\n" in head


def test_a_header_cannot_carry_another():
    with pytest.raises(ValueError, match="line break"):
        asyncio.run(Pool(URL("http://127.0.0.1:1"), Connecting()).ask("GET", "/", [("a", "b\r\nc: d")], b""))


def test_trailers_without_end_are_not_collected():
    endless = OK + b"transfer-encoding: chunked\r\n\r\n0\r\n" + b"more: to come\r\n" * 100_000
    with pytest.raises(ExchangeError, match="broke off"):
        play(endless)
