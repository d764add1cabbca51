"""Asks an approver over HTTP. Anything but a plain yes is a no."""

import asyncio
import os
from contextlib import closing

from msgspec import structs
from yarl import URL

from callgate.core import strictjson
from callgate.core.approvals import ApproverAnswer
from callgate.core.errors import ExchangeError, UserError
from callgate.core.http import Headers
from callgate.core.text import decoded
from callgate.upstreams import ConnectionSettings
from callgate.upstreams.http import HttpClient

_MAX_ANSWER_BYTES = 64 * 1024
_MAX_TEXT_CHARS = 500


class HttpApprovers:
    def __init__(self, settings: ConnectionSettings | None = None) -> None:
        self._settings = settings or ConnectionSettings()

    async def ask(self, url: str, body: bytes, timeout_s: float, token_env: str | None) -> ApproverAnswer:
        headers = [("content-type", "application/json"), ("user-agent", "callgate")]
        if token_env:
            if not (token := os.environ.get(token_env, "").strip()):
                return _refused(f"the approver was not asked, because {token_env} is not set")
            headers.append(("authorization", f"Bearer {token}"))
        try:
            async with asyncio.timeout(timeout_s):
                status, answer = await self._post(URL(url), headers, body, timeout_s)
        except TimeoutError:
            return ApproverAnswer("expired", f"the approver did not answer within {timeout_s:g} s")
        except (ExchangeError, UserError, ValueError) as error:
            return _refused(
                f"the approver cannot be reached ({str(error).rpartition('upstream: ')[2].removeprefix('callgate: ')})"
            )
        return _read(answer) if 200 <= status < 300 else _refused(f"the approver answered HTTP {status}")

    async def _post(self, url: URL, headers: Headers, body: bytes, timeout_s: float) -> tuple[int, bytes]:
        """On a new connection: a stale one would block a call that nobody refused."""
        client = HttpClient(url.origin(), structs.replace(self._settings, silence_timeout_s=timeout_s * 2))
        try:
            with closing(await client.request("POST", url.with_user(None), headers, body)) as response:
                answer = b""
                while len(answer) <= _MAX_ANSWER_BYTES and (piece := await response.read()):
                    answer += piece
                return response.status, answer
        finally:
            await client.close()


def _read(answer: bytes) -> ApproverAnswer:
    try:
        decision = strictjson.loads(decoded(answer))
    except strictjson.MalformedError:
        decision = None
    if not isinstance(decision, dict) or not isinstance(decision.get("approve"), bool):
        return _refused('the approver did not answer {"approve": true}')
    reason, by = (_text(decision.get(key)) for key in ("reason", "by"))
    if decision["approve"]:
        return ApproverAnswer("approved", reason, by)
    return ApproverAnswer("refused", f"the approver refused: {reason}" if reason else "the approver refused", by)


def _text(value: object) -> str:
    return strictjson.well_formed(strictjson.cut(value, _MAX_TEXT_CHARS)) if isinstance(value, str) else ""


def _refused(reason: str) -> ApproverAnswer:
    return ApproverAnswer("refused", reason)
