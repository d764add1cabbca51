"""A model that reads final answers in place of the rules."""

import asyncio
import os
from contextlib import closing

from msgspec import structs

from callgate.chaos.outcomes import Outcome
from callgate.chaos.recovery import Recovery, reading
from callgate.chaos.recovery.steps import Answer
from callgate.core import strictjson
from callgate.core.errors import ExchangeError, upstream_error
from callgate.core.http import HttpRequest, Upstream
from callgate.dialects import DIALECTS
from callgate.upstreams import open_upstream

# Never OPENAI_API_KEY, which would go to whatever host was named.
_KEY_VARIABLE = "CALLGATE_JUDGE_API_KEY"
_TIMEOUT_S = 120.0
_CHAT = DIALECTS["chat"]


class ModelJudge:
    def __init__(self, url: str, model: str) -> None:
        self._url = url
        self._model = model
        self._replies: dict[Answer, str] = {}  # the faults of one conversation share its answer

    async def decide(self, recovery: Recovery) -> Recovery:
        if recovery.answer is None:
            return recovery
        outcome, reason = await self.read(recovery.answer)
        return structs.replace(recovery, outcome=outcome, reason=reason, decided_by=f"model:{self._model}")

    async def read(self, answer: Answer) -> tuple[Outcome, str]:
        """If the model gives no verdict the outcome is undetermined: the rules do not quietly take over."""
        try:
            if answer not in self._replies:
                self._replies[answer] = await self._ask(answer)
            return reading.conclusion(answer, self._replies[answer])
        except (ExchangeError, TimeoutError) as error:
            return "undetermined", f"the judge failed: {str(error).removeprefix('callgate: ') or 'timeout'}"

    async def _ask(self, answer: Answer) -> str:
        messages = [{"role": "system", "content": reading.BRIEF}, {"role": "user", "content": reading.case(answer)}]
        headers = [("content-type", "application/json")]
        if key := os.environ.get(_KEY_VARIABLE, "").strip():
            headers.append(("authorization", f"Bearer {key}"))
        body = strictjson.encode({"model": self._model, "messages": messages})
        upstream = open_upstream(self._url)
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                return await _reply_text(upstream, HttpRequest("POST", f"/v1{_CHAT.path}", "", headers, body))
        finally:
            await upstream.close()


async def _reply_text(upstream: Upstream, request: HttpRequest) -> str:
    body = b""
    with closing(await upstream.send(request)) as response:
        if response.status != 200:
            hint = f"; is {_KEY_VARIABLE} set?" if response.status == 401 else ""
            raise upstream_error("judge_failed", f"it answered {response.status}{hint}")
        while piece := await response.read():
            body += piece
    return _CHAT.read_reply(body).text
