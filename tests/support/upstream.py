"""An upstream on a real socket that plays scripted answers and keeps what it was sent.

It answers 400 to what a real provider would refuse (see `strict`), and then fails the test when it is closed. A test
that expects a refusal clears `provider.refusals`; one that must break the rules sets `provider` to None.
"""

import json
import select
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.strict import StrictProvider

HANG_UP = object()  # as a piece: drop the connection
STALL = object()  # as a piece: say nothing more, until the peer leaves


@dataclass
class Scripted:
    """`pieces` are bytes, `HANG_UP`, `STALL`, or a `threading.Event` to wait for."""

    pieces: list
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    method: str
    target: str
    headers: object
    body: bytes

    def json(self):
        return json.loads(self.body)


class ScriptedUpstream(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        self.abandoned = threading.Event()  # the peer left during a STALL
        self.provider = StrictProvider()
        self.play(b"{}")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
        assert not (self.provider and self.provider.refusals), f"a provider would refuse: {self.provider.refusals}"

    def play(self, *answers):
        """Each is bytes, a dict, a `Scripted`, or a function from `Received` to one. The last repeats."""
        self.answers = answers
        self.received = []

    def answer(self, received):
        provider, key = self.provider, received.headers["idempotency-key"]
        if provider and (refusal := provider.refusal(received.target, received.body, key)):
            return Scripted([refusal], status=400)
        answer = self.answers[min(len(self.received), len(self.answers)) - 1]
        answer = answer(received) if callable(answer) else answer
        if not isinstance(answer, Scripted):
            answer = Scripted([json.dumps(answer).encode() if isinstance(answer, dict) else answer])
        if provider and answer.status == 200 and isinstance(answer.pieces, list):
            provider.note(received.target, received.body, b"".join(p for p in answer.pieces if isinstance(p, bytes)))
        return answer

    def handle_error(self, request, client_address):
        """A proxy may hang up on an answer that it has seen enough of."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        received = Received(
            self.command, self.path, self.headers, self.rfile.read(int(self.headers["content-length"] or 0))
        )
        server.received.append(received)
        answer = server.answer(received)
        start = next((piece for piece in answer.pieces if isinstance(piece, bytes)), b"")
        kind = "text/event-stream" if start.startswith((b"data:", b"event:", b":")) else "application/json"
        self.send_response(answer.status)
        for name, value in {"content-type": kind, "transfer-encoding": "chunked", **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self._write(answer.pieces)

    do_GET = do_DELETE = do_POST  # noqa: N815

    def _write(self, pieces):
        for piece in pieces:
            if piece is STALL and select.select([self.connection], [], [], 60)[0]:
                self.server.abandoned.set()
            if piece is STALL or piece is HANG_UP:
                self.close_connection = True
                return
            if isinstance(piece, threading.Event):
                piece.wait(60)
            elif piece:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        pass
