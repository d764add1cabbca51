"""A month of synthetic agent traffic. No model wrote any of it: the failure rates are the ones set here."""

import json
import random
import time
from collections.abc import Iterator

from msgspec.structs import replace

from callgate.core.calls import Call
from callgate.core.exchanges import Attempt, Exchange, Failure, Injection, NewResult, PolicyStamp
from callgate.core.http import HttpRequest
from callgate.core.replies import Usage
from callgate.core.verdicts import Finding, Ruling, Verdict

SPAN_S = 30 * 86400
RARE_TOOL, RARE_RUN, RARE_WORDS = "close_account", "synthetic-first", "погода в Москве 退款"

_POLICY = PolicyStamp("synthetic", "default")
# Each with its share of the traffic and how often its calls are wrong.
_MODELS = {"synthetic-large": (50, 0.02), "synthetic-medium": (30, 0.05), "synthetic-small": (19, 0.14)}
_MODELS["synthetic-tiny"] = (1, 0.3)
_AGENTS = ("support", "billing", "research")
_TOOLS = [
    f"{verb}_{noun}"
    for verb in ("get", "update", "search", "create")
    for noun in ("order", "ticket", "user", "invoice")
]
_SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}, "priority": {"enum": ["low", "high"]}}}
_OFFERED = json.dumps([{"type": "function", "function": {"name": tool, "parameters": _SCHEMA}} for tool in _TOOLS])
_SYSTEM = json.dumps({"role": "system", "content": "You are a synthetic support agent. " * 20})
_LETTERS = random.Random(0)
_WORDS = ["".join(_LETTERS.choices("eeetttaaoinshrdlcumwfgypb", k=_LETTERS.randint(2, 9))) for _ in range(30_000)]
_PHRASES = ("please check the order", "нужно вернуть деньги", "请查询订单状态", "the invoice is wrong")


def exchanges(count: int, seed: int = 0, span_s: float = SPAN_S) -> Iterator[Exchange]:
    """The first conversation alone has the rare tool, run and words, so finding them takes a full scan.

    The traffic starts a month ago, and lasts for `span_s`.
    """
    chance, start, made = random.Random(seed), time.time() - SPAN_S, 0
    while made < count:
        for exchange in _Conversation(chance, start + span_s * made / count, is_rare=not made).play():
            if made < count:
                made += 1
                yield exchange


class _Conversation:
    def __init__(self, chance: random.Random, now: float, *, is_rare: bool) -> None:
        self._chance, self._now, self._is_rare = chance, now, is_rare
        [self._model] = chance.choices(list(_MODELS), [share for share, _ in _MODELS.values()])
        self._run = RARE_RUN if is_rare else f"synthetic-{chance.randrange(20)}" if chance.random() < 0.5 else None
        self._agent, self._is_streamed = chance.choice(_AGENTS), chance.random() < 0.5
        asked = f"{RARE_WORDS if is_rare else chance.choice(_PHRASES)} {self._prose(25)}"
        self._history = [_SYSTEM, json.dumps({"role": "user", "content": asked})]
        self._results: tuple[NewResult, ...] = ()

    def _prose(self, words: int) -> str:
        return " ".join([_WORDS[int(len(_WORDS) ** self._chance.random())] for _ in range(words)])

    def play(self) -> Iterator[Exchange]:
        for _ in range(self._chance.randint(1, 6)):
            if (luck := self._chance.random()) < 0.015:
                yield self._refused(injected=luck < 0.005)
            yield (exchange := self._calling())
            if exchange.failure:
                return
            self._answer(exchange.attempts[-1].rulings[0].final)
        yield self._exchange([self._attempt(1, text=self._prose(30))])

    def _calling(self) -> Exchange:
        chance = self._chance
        tool = RARE_TOOL if self._is_rare else _TOOLS[int(len(_TOOLS) * chance.random() ** 2)]
        number, wrong = chance.randrange(10**6), _MODELS[self._model][1] * (3 if tool == "update_ticket" else 1)
        good = Call(f"call_{chance.getrandbits(64):x}", tool, f'{{"id": {number}, "priority": "low"}}')
        if (luck := chance.random() / wrong) > 1:
            return self._exchange([self._attempt(1, Ruling(good, "allowed"))])
        if luck > 0.65:
            finding = Finding("wrong_type", "/id", f'/id is "{number}"; expected integer', "", f'"{number}"', False)
            bad = Call(good.id, tool, f'{{"id": "{number}", "priority": "low"}}')
            return self._exchange([self._attempt(1, Ruling(bad, "repaired", (finding,), good))])
        value = json.dumps(
            chance.choice(("urgent", "urgent", "medium", "критический", self._prose(1))), ensure_ascii=False
        )
        finding = Finding("invalid_enum", "/priority", f'/priority is {value}; allowed: "low", "high"', "", value)
        bad = Call(good.id, tool, f'{{"id": {number}, "priority": {value}}}')
        verdict: Verdict = "allowed" if luck > 0.1 else "blocked"
        second = Ruling(good, verdict) if verdict == "allowed" else Ruling(bad, verdict, (finding,))
        attempts = [self._attempt(1, Ruling(bad, "reasked", (finding,))), self._attempt(2, second)]
        if verdict == "allowed":
            return self._exchange(attempts)
        return self._exchange(attempts, 422, Failure("model", finding.code, f"{tool}: {finding.message}"))

    def _answer(self, call: Call) -> None:
        failed = self._chance.random() < (0.15 if call.name == "get_invoice" else 0.01)
        result = {"error": "timed out"} if failed else {"ok": True, "note": self._prose(15)}
        self._history.append(json.dumps(_message("", call)))
        self._history.append(json.dumps({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)}))
        self._results = (NewResult(call.name, call.id, failed),)

    def _refused(self, *, injected: bool) -> Exchange:
        failure = Failure("fault", "rate_limit") if injected else Failure("upstream", "http_429")
        attempt = Attempt(1, None, 429, (), b'{"error": {"message": "slow down"}}', 40.0, failure=failure, cost_usd=0.0)
        return self._exchange([] if injected else [attempt], 429, failure)

    def _attempt(self, number: int, ruling: Ruling | None = None, text: str = "") -> Attempt:
        usage = Usage(900 + 60 * len(self._history), self._chance.randint(15, 90))
        message = _message(text, ruling.call if ruling else None)
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if ruling else "stop"}
        reply = json.dumps({"id": "synthetic", "model": self._model, "choices": [choice]}).encode()
        duration_ms = self._chance.lognormvariate(6.7, 0.5)
        rulings = (ruling,) if ruling else ()
        first_token_ms = duration_ms / 3 if self._is_streamed else None
        attempt = Attempt(number, None, 200, (), reply, duration_ms, first_token_ms, usage, text, rulings)
        return replace(attempt, model=self._model, cost_usd=(usage.input_tokens + 4 * usage.output_tokens) / 1e6)

    def _exchange(self, attempts: list[Attempt], status: int = 200, failure: Failure | None = None) -> Exchange:
        body = f'{{"model": "{self._model}", "tools": {_OFFERED}, "messages": [{", ".join(self._history)}]}}'
        overhead_ms, results, self._results = self._chance.uniform(0.2, 0.9), self._results, ()
        duration_ms = sum(attempt.duration_ms for attempt in attempts) + overhead_ms
        self._now += duration_ms / 1000
        return Exchange(
            f"{int(self._now) // 600 % 4096:03x}{self._chance.getrandbits(84):021x}",
            self._now,
            HttpRequest("POST", "/v1/chat/completions", body=body.encode()),
            "chat",
            _POLICY,
            status,
            duration_ms,
            self._run,
            model=self._model,
            agent=self._agent,
            attempts=tuple(attempts),
            reply=attempts[-1].reply if attempts else b"",
            overhead_ms=overhead_ms,
            failure=failure,
            results=results,
            injections=(Injection("synthetic", "rate_limit"),) if failure and failure.blame == "fault" else (),
        )


def _message(text: str, call: Call | None) -> dict[str, object]:
    if call is None:
        return {"role": "assistant", "content": text}
    function = {"name": call.name, "arguments": call.arguments}
    return {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": call.id, "type": "function", "function": function}],
    }
