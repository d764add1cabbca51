"""Chat Completions requests as an agent sends them. Each ends with a fresh reference that the reply must echo."""

import json
import random
from collections import deque
from functools import cache

from benchmarks.rig.prose import prose

TOOL = "update_ticket"
_NOUNS = ("order", "invoice", "customer", "shipment", "refund", "contract")
_VERBS = ("get", "search", "create", "cancel", "export")
# What the openai SDK sends.
HEADERS = {
    "accept": "application/json",
    "accept-encoding": "gzip, deflate",
    "authorization": "Bearer sk-benchmark-0123456789abcdef0123456789abcdef",
    "content-type": "application/json",
    "user-agent": "OpenAI/Python 2.9.0",
    "x-stainless-arch": "x64",
    "x-stainless-async": "false",
    "x-stainless-lang": "python",
    "x-stainless-os": "Linux",
    "x-stainless-package-version": "2.9.0",
    "x-stainless-read-timeout": "600",
    "x-stainless-retry-count": "0",
    "x-stainless-runtime": "CPython",
    "x-stainless-runtime-version": "3.11.7",
}


def compact(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def reference(rng: random.Random) -> str:
    return f"ref-{rng.getrandbits(48):012x}"


@cache
def tools(count: int, description_chars: int) -> bytes:
    rng = random.Random(count)
    names = [TOOL, *(f"{verb}_{noun}" for noun in _NOUNS for verb in _VERBS)][:count]
    return compact([_tool(rng, name, description_chars) for name in names])


def _tool(rng: random.Random, name: str, description_chars: int) -> dict:
    properties = {
        "ticket": {"type": "string", "description": prose(rng, description_chars // 4)},
        "priority": {"type": "string", "enum": ["low", "medium", "high"]},
        "hours": {"type": "integer", "minimum": 0},
        "notes": {"type": "array", "items": {"type": "string"}, "description": prose(rng, description_chars // 4)},
    }
    parameters = {"type": "object", "properties": properties, "required": ["ticket", "priority"]}
    function = {"name": name, "description": prose(rng, description_chars), "parameters": parameters}
    return {"type": "function", "function": function}


def _said(role: str, content: str) -> bytes:
    return compact({"role": role, "content": content})


def _body(model: str, messages: list[bytes], offered: bytes, stream: bool = False) -> bytes:
    ending = b',"stream":true,"stream_options":{"include_usage":true}}' if stream else b"}"
    return b'{"model":"%s","messages":[%s],"tools":%s%s' % (model.encode(), b",".join(messages), offered, ending)


class Asker:
    """Starts a new conversation with each request: 3 KB, 5 tools."""

    def __init__(self, model: str, stream: bool = False) -> None:
        self._rng = random.Random()
        self._model, self._stream = model, stream
        self._system = _said("system", prose(random.Random(0), 300))
        self._tools = tools(5, 72)

    def ask(self) -> tuple[bytes, str]:
        ref = reference(self._rng)
        question = _said("user", f"{prose(self._rng, 200)} {ref}")
        return _body(self._model, [self._system, question], self._tools, self._stream), ref

    def hear(self, call: dict) -> None:
        pass


class Agent:
    """Resends its history with the model's last call and a new result: 30 tools, and by default 100 KB.

    After `span` requests it drops what it added. So two messages are always new, and the mean length holds still:
    36 to 44 messages by default.
    """

    def __init__(self, model: str, messages: int = 34, span: int = 5, result_chars: int = 3300) -> None:
        self._rng = random.Random()
        self._model, self._base, self._span, self._result_chars = model, messages, span, result_chars
        self._tools = tools(30, 310)
        self._history = [_said("system", prose(random.Random(0), 5200)), _said("user", prose(self._rng, 600))]
        while len(self._history) < messages:
            self._history += self._past_step() if len(self._history) % 12 else self._past_talk()
        self._call = self._past_call()

    def ask(self) -> tuple[bytes, str]:
        if len(self._history) >= self._base + 2 * self._span:
            del self._history[self._base :]
        ref = reference(self._rng)
        self._history += self._step(self._call, ref)
        return _body(self._model, self._history, self._tools), ref

    def hear(self, call: dict) -> None:
        self._call = call

    def _past_call(self) -> dict:
        arguments = json.dumps({"ticket": f"T-{self._rng.randrange(10**6)}", "priority": "low"})
        function = {"name": TOOL, "arguments": arguments}
        return {"id": f"call_{self._rng.getrandbits(96):024x}", "type": "function", "function": function}

    def _past_step(self) -> list[bytes]:
        return self._step(self._past_call(), "")

    def _past_talk(self) -> list[bytes]:
        return [_said(role, prose(self._rng, self._result_chars // 2)) for role in ("assistant", "user")]

    def _step(self, call: dict, ref: str) -> list[bytes]:
        rng = self._rng
        rows = [
            {"id": rng.randrange(10**8), "total": rng.randrange(10**5) / 100, "summary": prose(rng, 270)}
            for _ in range(self._result_chars // 330)
        ]
        result = json.dumps({"rows": rows, "next": ref}, ensure_ascii=False)
        return [
            compact({"role": "assistant", "content": None, "tool_calls": [call]}),
            compact({"role": "tool", "tool_call_id": call["id"], "content": result}),
        ]


class Crowd:
    """Agents that take turns, so that many conversations are live at once."""

    def __init__(self, model: str, size: int) -> None:
        self._agents = deque(Agent(model) for _ in range(size))

    def ask(self) -> tuple[bytes, str]:
        self._agents.rotate()
        return self._agents[0].ask()

    def hear(self, call: dict) -> None:
        self._agents[0].hear(call)


Speaker = Asker | Agent | Crowd
