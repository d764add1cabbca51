"""Exchanges as the pipeline would hand them over."""

import itertools
import json
import random
import time
from pathlib import Path

from callgate.core.calls import Call
from callgate.core.exchanges import Attempt, Exchange, Failure, PolicyStamp
from callgate.core.http import HttpRequest
from callgate.core.replies import Reply, Usage
from callgate.core.verdicts import Ruling
from callgate.dialects import DIALECTS

KEY = "sk-live-4f9a8b7c6d5e4f3a2b1c"
POLICY = PolicyStamp("d1g3st", "default")
PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
TOOLS = [{"type": "function", "function": {"name": "get_weather", "parameters": {"type": "object"}}}]

_numbers = itertools.count(1)


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def body_of(messages, dialect="chat", **fields):
    return json.dumps({"model": "m", DIALECTS[dialect].history_key: messages, "tools": TOOLS, **fields}).encode()


def exchange(asked="hello", text="hi", *, calls=(), dialect="chat", headers=(), query="", attempt=None, **fields):
    """`asked` is a user's words, a history or a whole body. `attempt` overrides fields of the one attempt."""
    asked = [user(asked)] if isinstance(asked, str) else asked
    body = asked if isinstance(asked, bytes) else body_of(asked, dialect)
    rulings = tuple(call if isinstance(call, Ruling) else Ruling(call, "allowed") for call in calls)
    writer = DIALECTS[dialect]
    values = Reply("reply_1", "m", text, calls=tuple(ruling.call for ruling in rulings))
    reply = writer.write_reply(writer.compose(values), fields.get("streamed", False))
    only = {"reply": reply, "usage": Usage(10, 5), "text": text, "rulings": rulings, "headers": []} | (attempt or {})
    defaults = {
        "id": f"{next(_numbers):08x}{random.getrandbits(32):08x}",
        "started_at": time.time(),
        "request": HttpRequest("POST", PATHS[dialect], query, list(headers), body),
        "dialect": dialect,
        "policy": POLICY,
        "status": 200,
        "duration_ms": 0.0,
        "model": "m",
        "attempts": (Attempt(**{"number": 1, "request": None, "status": 200} | only),),
        "headers": [],
        "reply": only["reply"],
    }
    return Exchange(**defaults | fields)


def refused(asked="hello", **fields):
    reply = b'{"error":{"message":"slow down"}}'
    failure = Failure("upstream", "http_429", "slow down")
    return exchange(asked, "", attempt={"status": 429, "reply": reply}, status=429, failure=failure, **fields)


def call(arguments='{"city": "Paris"}', name="get_weather", call_id="call_1"):
    return Call(call_id, name, arguments)


def prose(seed, words=60):
    """Compresses about as well as English does."""
    chance = random.Random(seed)
    return " ".join(_WORDS[int(chance.paretovariate(0.25)) % len(_WORDS)] for _ in range(words))


_LETTERS = random.Random(0)
_WORDS = ["".join(_LETTERS.choices("eeetttaaoinshrdlcumwfgypb", k=_LETTERS.randint(2, 9))) for _ in range(3000)]


def talk(turns, seed=0, words=60, tools=TOOLS, **fields):
    """A conversation's exchanges."""
    history = []
    for turn in range(turns):
        history.append(user(prose(f"{seed}/{turn}", words)))
        answer = prose(f"{seed}/{turn}/answer", words // 4)
        yield exchange(body_of(history, tools=tools), answer, **fields)
        history.append(assistant(answer))


def files_of(database):
    path = Path(database)
    return b"".join(file.read_bytes() for file in sorted(path.parent.glob(path.name + "*")))
