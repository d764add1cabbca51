"""What format_1.db holds. `python -m tests.recording.format_1` writes it again.

Once a release has written this format, the file must stay as it is: it stands for users' recordings.
"""

from pathlib import Path

from callgate.core.calls import Call
from callgate.core.exchanges import Attempt, Exchange, Failure, Handover, Injection, NewResult, PolicyStamp, Trial
from callgate.core.http import HttpRequest
from callgate.core.replies import Usage
from callgate.core.verdicts import Finding, Ruling
from callgate.recording.writing.batch import write_all

PATH = Path(__file__).with_suffix(".db")

_JSON = [("content-type", "application/json")]
_HISTORY = b",".join([b'{"role":"user","content":"%d%b"}' % (n, " Погода в Москве".encode() * n) for n in range(20)])
_REPLY = (
    b'{"id":"chatcmpl-1","object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant",'
    b'"content":null,"tool_calls":[{"id":"call_2","type":"function","function":{"name":"f","arguments":"{}"}}]}}]}'
)
_REJECTED = Ruling(
    Call("call_1", "f", '{"unit":"K"}', slot=0), "reasked", (Finding("invalid_enum", "/unit", "no", "r", '"K"'),)
)
_REPAIRED = Ruling(
    Call("call_2", "f", '{"n":"5"}'), "repaired", repaired=Call("call_2", "f", '{"n":5}'), sensitive=True
)

EXCHANGES = [
    Exchange(
        "0001",
        1_790_000_000.0,
        HttpRequest("POST", "/v1/chat/completions", "a=1", _JSON, b'{"model":"m","messages":[%b]}' % _HISTORY),
        "chat",
        PolicyStamp("digest", "default"),
        200,
        12.5,
        run="run",
        conversation_id="first",
        model="m",
        attempts=(
            Attempt(1, None, 200, _JSON, b"{}", 5.0, None, Usage(9, 3, 1), "退款", (_REJECTED,), injected=True),
            Attempt(2, b'{"messages":[%b,{}]}' % _HISTORY, 200, _JSON, _REPLY, 6.0, 2.0, rulings=(_REPAIRED,)),
        ),
        headers=_JSON,
        reply=_REPLY,
        overhead_ms=1.5,
        results=(NewResult("f", "call_0", failed=True),),
        injections=(Injection("scenario", "invented_enum"),),
    ),
    Exchange(
        "0002",
        1_790_000_001.0,
        HttpRequest("POST", "/v1/responses", "", [], b'{"input":"hello"}'),
        "responses",
        PolicyStamp("digest", "observe", "observe"),
        502,
        3.0,
        conversation_id="second",
        streamed=True,
        headers=[],
        reply=b"data: {}\n\n" * 3000,
        failure=Failure("upstream", "unreadable_reply", "it broke off"),
        unchecked=True,
        handover=Handover("response:1", None, "resp_2", b"[]"),
    ),
]
TRIAL = Trial("run", "first", "suite", "case", 2, 1, "ru", "m", 0.5, guard=True, passed=False, reason="wrong tool")

if __name__ == "__main__":
    PATH.unlink(missing_ok=True)
    write_all(PATH, [*EXCHANGES, TRIAL])
