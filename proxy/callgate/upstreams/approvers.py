"""Asks an approver over HTTP. Anything but a plain yes is a no."""

import asyncio
import os

import aiohttp
from yarl import URL

from callgate.core import strictjson
from callgate.upstreams.connections import Connecting, describe_failure, open_session, proxy_for

_MAX_ANSWER_BYTES = 64 * 1024


class HttpApprovals:
    def __init__(self, connecting: Connecting | None = None) -> None:
        self._connecting = connecting or Connecting()
        self._session: aiohttp.ClientSession | None = None

    async def ask(self, url: str, body: bytes, timeout_s: float, token_env: str | None) -> str | None:
        headers = {"content-type": "application/json"}
        if token_env:
            if not (token := os.environ.get(token_env, "").strip()):
                return f"the approver was not asked, because {token_env} is not set"
            headers["authorization"] = f"Bearer {token}"
        try:
            async with asyncio.timeout(timeout_s):
                status, answer = await self._post(URL(url), headers, body)
        except TimeoutError:
            return f"the approver did not answer within {timeout_s:g} s"
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return f"the approver cannot be reached: {describe_failure(error)}"
        return _refusal(answer) if 200 <= status < 300 else f"the approver answered HTTP {status}"

    async def _post(self, url: URL, headers: dict[str, str], body: bytes) -> tuple[int, bytes]:
        self._session = self._session or open_session(self._connecting)
        patient = aiohttp.ClientTimeout(sock_connect=self._connecting.connect_timeout_s)
        async with self._session.post(
            url, data=body, headers=headers, allow_redirects=False, proxy=proxy_for(url), timeout=patient
        ) as response:
            answer = b""
            while len(answer) <= _MAX_ANSWER_BYTES and (piece := await response.content.readany()):
                answer += piece
            return response.status, answer

    async def close(self) -> None:
        if self._session:
            await self._session.close()


def _refusal(answer: bytes) -> str | None:
    try:
        decision = strictjson.loads(answer.decode("utf-8-sig", errors="replace"))
    except strictjson.MalformedError:
        decision = None
    if not isinstance(decision, dict) or not isinstance(decision.get("approve"), bool):
        return 'the approver did not answer {"approve": true}'
    if decision["approve"]:
        return None
    reason = decision.get("reason")
    return (
        f"the approver refused: {strictjson.well_formed(reason)}" if isinstance(reason, str) else "the approver refused"
    )
