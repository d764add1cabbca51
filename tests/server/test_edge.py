import gzip
import json
import socket

import pytest

from callgate.core.compression import zstd
from callgate.recording.store import open_store
from tests.support import wire
from tests.support.proxy import API_KEY, Proxy, eventually
from tests.support.upstream import STALL, Scripted, ScriptedUpstream

CHAT, REQUEST = wire.PATHS["chat"], json.dumps(wire.request("chat"), indent=3).encode()


@pytest.fixture(scope="module")
def model():
    with ScriptedUpstream() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def proxy(tmp_path_factory, model):
    with Proxy(
        tmp_path_factory.mktemp("edge"), model.url, "--max-body-mib", "2", "--silence-timeout-s", "2"
    ) as running:
        yield running


def test_the_request_goes_upstream_as_it_came_with_the_clients_headers(proxy, model):
    model.play(Scripted([wire.reply("chat", wire.GOOD)], headers={"x-request-id": "r1", "set-cookie": "a=b"}))
    headers = {"x-long": "v" * 20_000, "x-callgate-run": "ours", "accept-encoding": "br"}
    answers = [proxy.send(f"{CHAT}?api-version=1&a=%2F", REQUEST, headers) for _ in range(2)]
    sent = model.received[1]
    assert (sent.target, sent.body) == (f"{CHAT}?api-version=1&a=%2F", REQUEST)
    assert (sent.headers["authorization"], sent.headers["x-long"]) == (f"Bearer {API_KEY}", headers["x-long"])
    assert (sent.headers["x-callgate-run"], sent.headers["cookie"], sent.headers["user-agent"]) == (None, None, None)
    assert "br" not in sent.headers["accept-encoding"]
    assert answers[0].headers["x-request-id"] == "r1"


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("zstd", zstd.compress)])
def test_a_compressed_request_is_judged_and_limited_by_its_true_size(proxy, model, encoding, compress):
    model.play(wire.reply("chat", wire.BAD))
    assert proxy.send(CHAT, compress(REQUEST), {"content-encoding": encoding}).status == 422
    assert model.received[0].body == REQUEST
    assert proxy.send(CHAT, compress(b" " * 50_000_000), {"content-encoding": encoding}).status == 413
    assert proxy.send(CHAT, b"not compressed at all", {"content-encoding": encoding}).status == 400


def test_a_reply_past_the_limit_is_a_502_even_if_compressed_or_endless(proxy, model):
    model.play(Scripted([gzip.compress(b" " * 50_000_000)], headers={"content-encoding": "gzip"}))
    assert proxy.send(CHAT, REQUEST).json()["error"]["code"] == "reply_too_large"
    model.play(Scripted([b"data: " + b"x" * 100_000] * 100))
    assert proxy.send(CHAT, wire.request("chat", stream=True)).json()["error"]["code"] == "reply_too_large"


def test_a_silent_upstream_is_a_504(proxy, model):
    model.play(Scripted([STALL]))
    answer = proxy.send(CHAT, REQUEST)
    assert (answer.status, answer.json()["error"]["type"]) == (504, "upstream_error")


@pytest.mark.parametrize("dialect", wire.DIALECTS)
@pytest.mark.parametrize("body", [b"{oops", b'{"a":' * 201 + b"1" + b"}" * 201])
def test_a_bad_request_is_a_400_in_the_dialects_shape(proxy, model, dialect, body):
    model.play(b"{}")
    answer = proxy.send(wire.PATHS[dialect], body)
    assert (answer.status, answer.json()["error"]["type"], model.received) == (400, "invalid_request_error", [])
    assert (answer.json().get("type") == "error") == (dialect == "messages")


def test_brackets_inside_strings_are_not_depth(proxy, model):
    model.play(wire.reply("chat", text="Yes."))
    assert proxy.send(CHAT, wire.request("chat", prompt='"' + "[{" * 500)).status == 200


def test_a_client_that_waits_for_100_continue_gets_it(proxy):
    with socket.create_connection(("127.0.0.1", proxy.port), timeout=20) as client:
        client.sendall(f"POST {CHAT} HTTP/1.1\r\nhost: x\r\ncontent-length: 2\r\nexpect: 100-continue\r\n\r\n".encode())
        assert client.recv(99).startswith(b"HTTP/1.1 100")


def test_a_run_is_named_by_the_path_or_a_header(proxy, model):
    model.play(wire.reply("chat", text="Yes."))
    proxy.send("/runs/%D0%BD%D0%BE%D1%87%D1%8C" + CHAT, REQUEST)
    proxy.send(CHAT, REQUEST, {"x-callgate-run": "day", "x-callgate-conversation": "c7"})
    assert [sent.target for sent in model.received] == [CHAT, CHAT]
    assert eventually(lambda: proxy.rows("select run from exchanges where conversation_id = 'c7'")) == [("day",)]
    assert proxy.rows("select count(*) from exchanges where run = 'ночь'") == [(1,)]


def test_an_upstream_that_is_down_is_a_502_that_names_no_secret(serve):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        proxy = serve(f"http://127.0.0.1:{unused.getsockname()[1]}/v1?key=hush-hush-hush")
        answer = proxy.send(CHAT, REQUEST)
    assert (answer.status, "connection refused" in answer.json()["error"]["message"]) == (502, True)
    assert "hush" not in answer.body.decode() + proxy.log


def test_a_key_in_the_upstreams_url_does_not_come_back_in_its_replies(serve, upstream):
    proxy = serve(f"{upstream.url}?key=hush-hush-hush")
    for status in (404, 200):
        upstream.play(lambda got, status=status: Scripted([wire.reply("chat", text=f"No {got.target}")], status))
        answer = proxy.send(CHAT, REQUEST)
        assert upstream.received[0].target.endswith("?key=hush-hush-hush")
        assert (answer.status, b"?key=[removed]" in answer.body, b"hush" in answer.body) == (status, True, False)


def test_after_sigterm_every_request_reads_back_and_the_key_is_in_no_file(serve, upstream, tmp_path):
    proxy = serve(upstream.url)
    upstream.play(lambda received: Scripted([f"Incorrect key {API_KEY}".encode()], 401), wire.reply("chat", wire.GOOD))
    bodies = [json.dumps(wire.request("chat", prompt=f"№{n}"), indent=n % 3 or None).encode() for n in range(30)]
    ids = [proxy.send(f"{CHAT}?key={API_KEY}", body).headers["x-callgate-exchange"] for body in bodies]
    with socket.create_connection(("127.0.0.1", proxy.port), timeout=20) as client:
        client.sendall(f"POST / HTTP/1.1\r\nauthorization : Bearer {API_KEY}\x00\r\n\r\n".encode())
        assert b" 400 " in client.recv(99)
    assert proxy.stop() == 0
    assert not [path for path in tmp_path.iterdir() if API_KEY.encode() in path.read_bytes()]
    with open_store(str(proxy.db)) as store:
        exchanges = [store.load(exchange_id) for exchange_id in ids]
    assert [exchange.request.body for exchange in exchanges] == bodies
    assert API_KEY not in repr(exchanges)


@pytest.mark.parametrize(("levels", "status"), [(150, 200), (250, 400), (100_000, 400)])
def test_a_request_that_is_nested_too_deeply_is_refused(proxy, model, levels, status):
    model.play(Scripted([wire.reply("chat", wire.GOOD)]))
    said = b'{"role":"user","content":"%b","extra":%b}' % (b"[" * 300, b"[" * levels + b"]" * levels)
    answer = proxy.send(CHAT, REQUEST.replace(b'"messages": [', b'"messages": [%b,' % said))
    assert (answer.status, b"more than 200 levels" in answer.body) == (status, status == 400)
