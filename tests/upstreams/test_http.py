"""The HTTP client, against raw bytes on a real socket."""

import asyncio
import gzip
import random
import socket
import zlib
from contextlib import asynccontextmanager, closing

import pytest
from yarl import URL

from callgate.core.compression import zstd
from callgate.core.errors import ExchangeError
from callgate.core.http import HttpRequest
from callgate.upstreams import ConnectionSettings, open_upstream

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


@asynccontextmanager
async def connected(origin, **settings):
    upstream = open_upstream(str(origin), ConnectionSettings(**settings))
    try:
        yield upstream
    finally:
        await upstream.close()


async def fetch(upstream, method="POST", **fields):
    with closing(await upstream.send(HttpRequest(method, "/", **fields))) as response:
        pieces = []
        while piece := await response.read():
            pieces.append(piece)
        return response.status, b"".join(pieces)


def play(*answers, method="POST", **settings):
    async def run():
        async with (
            server(*answers, **settings) as (origin, connections),
            connected(origin) as upstream,
            asyncio.timeout(10),
        ):
            return [await fetch(upstream, method) for _ in answers], len(connections)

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


def test_a_second_answer_never_becomes_the_next_requests_answer():
    assert play(HELLO + HELLO.replace(b"hello", b"wrong"), HELLO) == ([(200, b"hello")] * 2, 2)


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (b"", "unreachable"),
        (b"SSH-2.0-OpenSSH\r\n", "unreachable"),
        (OK + b"x: " + b"y" * 2_000_000, "unreachable"),
        (HELLO[:-1], "stream_broken"),
        (OK + b"transfer-encoding: chunked\r\n\r\n5\r\nhello\r\n", "stream_broken"),
        (packed(b"gzip", gzip.compress(b"hello")[:-4]), "unreadable_reply"),
        (packed(b"gzip", b"hello"), "unreadable_reply"),
        (packed(b"br", b"hello"), "unreadable_reply"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_broken_answer_is_the_upstreams_error(answer, code):
    with pytest.raises(ExchangeError) as raised:
        play(answer, close=True)
    assert (raised.value.response.code, raised.value.response.blame) == (code, "upstream")


def test_a_stream_whose_framing_goes_wrong_breaks_off():
    with pytest.raises(ExchangeError, match="broke off"):
        play(OK + b"transfer-encoding: chunked\r\n\r\n40\r\n" + b"x" * 64 + b"\r\nzz\r\n", piece_bytes=1)


def test_a_reader_that_waits_holds_the_sender_back_and_is_not_taken_for_its_silence():
    async def run():
        async with (
            server(packed(b"identity", TEXT * 10)) as (origin, _),
            connected(origin, silence_timeout_s=1) as upstream,
        ):
            response = await upstream.send(HttpRequest("GET", "/"))
            await asyncio.sleep(1.3)
            sizes = []
            while piece := await response.read():
                sizes.append(len(piece))
            response.close()
            return sizes

    sizes = asyncio.run(run())
    assert (sum(sizes), max(sizes) < 2_000_000) == (len(TEXT) * 10, True)


def test_a_plain_request_goes_to_the_http_proxy_with_its_login(monkeypatch):
    async def run():
        async with server(HELLO) as (proxy, connections):
            monkeypatch.setenv("http_proxy", str(proxy.with_user("me").with_password("p@ss")))
            monkeypatch.setenv("no_proxy", "other.test")
            async with connected("http://model.test:81") as upstream:
                await fetch(upstream)
            return connections[0][0]

    head = asyncio.run(run())
    assert head.startswith(b"POST http://model.test:81/ HTTP/1.1\r\nHost: model.test:81\r\n")
    assert b"Proxy-Authorization: Basic bWU6cEBzcw==\r\n" in head


def test_a_request_gains_no_header_of_ours_and_no_cookie_and_a_redirect_is_not_followed():
    moved = b"HTTP/1.1 307 Moved\r\nlocation: /other\r\nset-cookie: a=b\r\ncontent-length: 0\r\n\r\n"

    async def run():
        async with server(moved, moved) as (origin, connections), connected(origin.with_host("localhost")) as upstream:
            for _ in range(2):
                assert await fetch(upstream, query="a=%2f+b", headers=[("x", "é"), ("x", "2")]) == (307, b"")
            return connections[0][1].decode().lower().splitlines()

    line, _host, *headers = asyncio.run(run())
    assert line == "post /?a=%2f+b http/1.1"
    assert headers == ["accept-encoding: gzip, zstd", "x: é", "x: 2", "content-length: 0", ""]


def test_a_header_may_be_large():
    assert play(HELLO.replace(OK, OK + b"token: " + b"x" * 60_000 + b"\r\n"))[0] == [(200, b"hello")]


def test_what_arrived_before_a_break_is_read_first():
    async def run():
        cut_off = OK + b"transfer-encoding: chunked\r\n\r\n5\r\nhello\r\n"
        async with server(cut_off, close=True) as (origin, _), connected(origin) as upstream:
            with closing(await upstream.send(HttpRequest("POST", "/"))) as response:
                await asyncio.sleep(0.1)
                assert (await response.read(), response.complete) == (b"hello", False)
                with pytest.raises(ExchangeError, match="broke off"):
                    await response.read()

    asyncio.run(run())


def test_hundreds_of_streams_are_open_at_once_and_have_tcp_keep_alive():
    async def run():
        async with server(*[HELLO[:-1]] * 120) as (origin, _), connected(origin) as upstream, asyncio.timeout(30):
            responses = [await upstream.send(HttpRequest("POST", "/")) for _ in range(120)]
            connection = responses[0]._response.connection.transport.get_extra_info("socket")
            assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
            for response in responses:
                response.close()

    asyncio.run(run())


def test_a_server_that_never_reads_the_request_counts_as_silent():
    async def run(port):
        async with connected(f"http://127.0.0.1:{port}", connect_timeout_s=0.5, silence_timeout_s=0.1) as upstream:
            await fetch(upstream, body=bytes(30_000_000))

    with socket.create_server(("127.0.0.1", 0)) as deaf, pytest.raises(ExchangeError, match="silent"):
        asyncio.run(run(deaf.getsockname()[1]))


def test_trailers_without_end_are_not_collected():
    endless = OK + b"transfer-encoding: chunked\r\n\r\n0\r\n" + b"more: to come\r\n" * 100_000
    with pytest.raises(ExchangeError, match=r"broke off|not valid HTTP"):
        play(endless)
