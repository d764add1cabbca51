import socket

import pytest

from tests.support.proxy import callgate

TOKEN = "0123456789abcdef-token"


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]:8441"])
def test_a_loopback_name_is_served_on_any_port(ui, host):
    assert ui.get("/", {"host": host}).status == 200


@pytest.mark.parametrize("host", ["example.com", "localhost.example.com", "127.0.0.1.example.com:80", "0.0.0.0", ""])
def test_any_other_name_is_refused(ui, recorded, host):
    for path in ("/", f"/exchanges/{recorded.ids['clean'][0]}/request"):
        assert ui.get(path, {"host": host}).status == 403


def test_every_answer_forbids_inline_code_and_other_origins(ui):
    for answer in (ui.get("/"), ui.get("/nowhere"), ui.get("/static/ui.js"), ui.get("/", {"host": "example.com"})):
        policy = answer.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
        assert answer.headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
def test_nothing_can_be_written(ui, recorded, method):
    assert ui.get(f"/exchanges/{recorded.ids['clean'][0]}", method=method).status == 405


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [(["--host", "0.0.0.0"], "CALLGATE_UI_TOKEN"), (["--token", "short"], "16 characters")],
)
def test_it_will_not_start_unprotected(recorded, flags, complaint):
    done = callgate("ui", "--db", recorded.db, "--port", 0, *flags, timeout=30)
    assert done.returncode == 2
    assert complaint in done.stderr


def test_a_missing_recording_is_named_and_not_created(tmp_path):
    done = callgate("ui", "--db", tmp_path / "typo.db", timeout=30)
    assert done.returncode == 2
    assert "typo.db" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_token_is_traded_for_a_cookie_and_shows_nowhere(start_ui, recorded):
    ui = start_ui(recorded.db, env={"CALLGATE_UI_TOKEN": TOKEN})
    raw = f"/exchanges/{recorded.ids['clean'][0]}/request"
    for path in ("/", raw, "/?token=wrong", "/?token=%FF%D1%8F", "/static/../exchanges"):
        refused = ui.get(path, {"authorization": "Bearer wrong"})
        assert refused.status in (401, 404)
        assert b"A-1042" not in refused.body
        assert str(recorded.db).encode() not in refused.body
    assert ui.get(raw, {"authorization": f"Bearer {TOKEN}"}).status == 200

    welcome = ui.get(f"/exchanges?model=atlas-large&token={TOKEN}")
    assert (welcome.status, welcome.headers["location"]) == (303, "/exchanges?model=atlas-large")
    assert "HttpOnly" in welcome.headers["set-cookie"]
    page = ui.get("/", {"cookie": welcome.headers["set-cookie"].partition(";")[0], "host": "ui.example.com"})
    assert page.status == 200
    assert ui.get(f"//example.com/?token={TOKEN}").headers["location"] == "/example.com/"
    with socket.create_connection(("127.0.0.1", ui.port)) as connection:
        connection.sendall(f"GET /?token={TOKEN}&q=two words HTTP/1.1\r\n\r\n".encode())
        assert b" 400 " in connection.recv(100)
    assert TOKEN not in f"{welcome.headers}{page.body}{ui.stop()}"
    assert ui.process.wait() == 0
