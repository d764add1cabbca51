"""Starting, reloading and stopping."""

import http.client
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import threading
from contextlib import closing

import pytest

from tests.support import sdks, wire
from tests.support.proxy import CALLGATE, callgate, eventually
from tests.support.upstream import STALL, Scripted, ScriptedUpstream

CHAT = wire.PATHS["chat"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--upstream", "api.openai.com/v1"], "not a URL"),
        (["--upstream", "https://me:secret@example.test"], "take the user and password out"),
        (["--upstream", "https://example.test/v1/chat/completions"], "without /chat/completions"),
        (["--upstream", "mock:missing.yaml"], "missing.yaml"),
        (["--upstream", "mock", "--db", "missing/folder/callgate.db"], "missing/folder"),
        (
            ["--upstream", "mock", "--policy", "typo.yaml"],
            "typo.yaml:3: unknown key `sensitve`; did you mean `sensitive`?",
        ),
        (["--upstream", "mock", "--tls-cert", "typo.yaml"], "go together"),
        (["--upstream", "mock", "--tls-cert", "typo.yaml", "--tls-key", "typo.yaml"], "not a PEM"),
        (["--upstream", "https://example.test", "--upstream-ca", "typo.yaml"], "no PEM certificate"),
    ],
)
def test_a_wrong_start_gets_one_clear_line(tmp_path, flags, said):
    (tmp_path / "typo.yaml").write_text("tools:\n  pay:\n    sensitve: true\n")
    result = callgate("serve", "--port", "0", *flags, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1), result.stderr
    assert said in result.stderr
    assert "secret" not in result.stderr


def test_a_busy_port_gets_one_clear_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = callgate(
            "serve", cwd=tmp_path, env={**os.environ, "CALLGATE_UPSTREAM": "mock", "CALLGATE_PORT": str(port)}
        )
    assert result.stderr == f"callgate: port {port} on 127.0.0.1 is already in use; choose another with --port\n"


def test_the_port_variable_that_kubernetes_injects_is_ignored(tmp_path):
    result = callgate(
        "serve", "--upstream", "?", cwd=tmp_path, env={**os.environ, "CALLGATE_PORT": "tcp://10.0.0.1:80"}
    )
    assert "not a URL" in result.stderr or "8440" in result.stderr


def test_sigterm_lets_one_stream_finish_and_ends_a_stuck_one_with_an_error_event(serve, upstream):
    proxy, go_on = serve(upstream.url, "--grace-s", "3"), threading.Event()
    events = wire.events("chat", wire.GOOD, text="On it.")
    before, after = wire.sse(events[:3]), wire.sse(events[3:])
    upstream.play(Scripted([before, go_on, after]), Scripted([before, STALL]))
    responses = [proxy.open(CHAT, wire.request("chat", stream=True)).getresponse() for _ in range(2)]
    proxy.process.terminate()

    def refuses():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", proxy.port)) != 0

    eventually(refuses)
    go_on.set()
    assert sdks.calls_in(sdks.final("chat", responses[0].read())) == [wire.GOOD]
    assert wire.read_sse(responses[1].read())[-1]["error"]["code"] == "shutting_down"
    assert proxy.process.wait(30) == 0
    assert proxy.rows("select error_code from exchanges order by started_at") == [(None,), ("shutting_down",)]


def test_the_policy_reloads_and_a_broken_file_leaves_the_old_one_in_force(serve, upstream):
    proxy = serve(upstream.url, policy={"version": 1})
    upstream.play(wire.reply("chat", wire.WEATHER))
    statuses = [proxy.send(CHAT, wire.request("chat")).status]
    proxy.policy_file.write_text("tools: {get_weather: {deny: true}}")
    eventually(lambda: proxy.metric("policy_reloads_total", outcome="ok") == 1)
    statuses.append(proxy.send(CHAT, wire.request("chat")).status)
    for failures, broken in enumerate(["tools: {get_weather: {denny: true}}", ""], 1):
        proxy.policy_file.write_text(broken)
        eventually(lambda failures=failures: proxy.metric("policy_reloads_total", outcome="failed") == failures)
        statuses.append(proxy.send(CHAT, wire.request("chat")).status)
    proxy.process.send_signal(signal.SIGHUP)
    eventually(lambda: proxy.metric("policy_reloads_total", outcome="failed") == 3)
    assert (statuses, proxy.metric("policy_stale"), proxy.metric("policy_info")) == ([200, 422, 422, 422], 1, 1)
    assert "did you mean `deny`?" in proxy.log
    proxy.stop()
    first, *later = proxy.rows("select policy_id from exchanges order by started_at")
    assert len(set(later)) == 1
    assert first not in later


def test_the_metrics_port_has_no_way_to_the_model(serve, upstream):
    proxy = serve(upstream.url, "--metrics-port", "0")
    port = int(re.search(r":(\d+)/metrics", proxy.log)[1])

    def get(path):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
            connection.request("GET", path)
            return connection.getresponse().status

    assert [get(path) for path in ("/metrics", "/readyz", "/v1/models")] == [200, 200, 404]
    assert (proxy.send("/metrics").status, proxy.send("/healthz").status, upstream.received) == (404, 200, [])


@pytest.fixture
def certificate(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-days", "1"]
    made = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-out", cert, "-keyout", key]
    subprocess.run(["openssl", "req", "-x509", *subject, *made], check=True, capture_output=True)
    return cert, key


@pytest.fixture
def secure_upstream(certificate):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(*certificate)
    with ScriptedUpstream(context) as scripted:
        scripted.play(wire.reply("chat", wire.GOOD))
        yield scripted


def test_tls_on_both_sides_with_a_private_authority(serve, certificate, secure_upstream):
    cert, key = certificate
    assert "not trusted" in serve(secure_upstream.url).send(CHAT, wire.request("chat")).json()["error"]["message"]
    proxy = serve(secure_upstream.url, "--upstream-ca", cert, "--tls-cert", cert, "--tls-key", key)
    trust = ssl.create_default_context(cafile=cert)
    with closing(http.client.HTTPSConnection("127.0.0.1", proxy.port, timeout=20, context=trust)) as connection:
        connection.request("POST", CHAT, json.dumps(wire.request("chat")))
        assert (connection.getresponse().status, proxy.url[:6]) == (200, "https:")


def test_the_upstream_is_reached_through_https_proxy(serve, certificate, secure_upstream):
    tunnels = []

    def pump(source, sink):
        while data := source.recv(65536):
            sink.sendall(data)

    def tunnel(listener):
        with listener.accept()[0] as near, socket.create_connection(secure_upstream.server_address) as far:
            tunnels.append(near.recv(4096).split()[:2])
            near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=pump, args=(far, near), daemon=True).start()
            pump(near, far)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=tunnel, args=(listener,), daemon=True).start()
        env = {"https_proxy": f"http://127.0.0.1:{listener.getsockname()[1]}", "no_proxy": "example.test"}
        proxy = serve(secure_upstream.url, "--upstream-ca", certificate[0], env=env)
        assert proxy.send(CHAT, wire.request("chat")).status == 200
    assert tunnels == [[b"CONNECT", f"127.0.0.1:{secure_upstream.server_port}".encode()]]


def test_listening_beyond_loopback_in_the_clear_is_warned_of(serve):
    proxy = serve("mock", "--host", "0.0.0.0")
    assert eventually(lambda: "in the clear" in proxy.log)


def test_sigterm_closes_an_idle_connection_at_once_and_answers_a_request_that_is_still_arriving(serve, upstream):
    proxy, body = serve(upstream.url), json.dumps(wire.request("chat")).encode()
    upstream.play(wire.reply("chat", text="Hello."))
    head = b"POST /v1/chat/completions HTTP/1.1\r\nhost: a\r\nexpect: 100-continue\r\ncontent-length: %d\r\n\r\n"
    with socket.create_connection(("127.0.0.1", proxy.port), timeout=30) as client:
        client.sendall(head % len(body))
        assert b"100 Continue" in client.recv(100)
        with socket.create_connection(("127.0.0.1", proxy.port), timeout=30) as idle:
            idle.sendall(b"GET /healthz HTTP/1.1\r\nhost: a\r\n\r\n")
            idle.recv(1)
            proxy.process.terminate()
            eventually(lambda: not idle.recv(1000))
        client.sendall(body)
        assert b"Hello." in client.makefile("rb").read()
    assert proxy.process.wait(30) == 0
    assert proxy.rows("select status from exchanges") == [(200,)]


@pytest.mark.parametrize(("number", "workers"), [(signal.SIGTERM, 1), (signal.SIGINT, 1), (signal.SIGTERM, 2)])
def test_a_signal_ends_a_start_that_waits_for_its_database(number, workers):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        db = f"postgresql://127.0.0.1:{silent.getsockname()[1]}/x?connect_timeout=100"
        command = [*CALLGATE, "serve", "--upstream", "mock", "--port", "0", "--db", db, "--workers", str(workers)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process, silent.accept()[0]:
            process.send_signal(number)
            assert (process.communicate(timeout=60)[0], process.returncode) == (b"", 0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("command", [["serve", "--upstream", "mock", "--port", "0"], ["ui"]], ids=["serve", "ui"])
def test_a_signal_during_the_imports_is_a_clean_stop(tmp_path, number, command):
    (tmp_path / "click.py").write_text(f"import signal; signal.raise_signal({number:d})")  # found before the real one
    result = callgate(*command, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
