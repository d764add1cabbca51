"""Announces each new approval to a webhook, in the form that Slack takes. No exchange waits for it."""

import asyncio
import logging
import os
import re
from contextlib import closing

from yarl import URL

from callgate.core import strictjson
from callgate.core.approvals import Approval
from callgate.core.errors import ExchangeError, UserError
from callgate.core.http import header
from callgate.core.text import printable
from callgate.upstreams import ConnectionSettings
from callgate.upstreams.http import HttpClient

_TIMEOUT_S = 10.0
_AT_ONCE = 4
_MAX_WAITING = 2000
_TRIES = 3  # Slack takes about one message a second, and answers 429 to more
_LONGEST_PAUSE_S = 30
_FAREWELL_S = 1.0
_MAX_CALLS = 3
_MAX_LINE_CHARS = 300  # so that a message stays under the 4,000 at which Slack cuts it in two, and its fence with it
_HEADERS = (("content-type", "application/json"), ("user-agent", "callgate"))
_INERT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "`": "\u02cb"})
# Chat programs find these even in plain text.
_MENTION = re.compile(r"(?<!\w)@(?=\w)")
_LINK = re.compile(r":(?=//)|(?<=\bwww)\.", re.IGNORECASE)

log = logging.getLogger("callgate")


def message(approval: Approval) -> bytes:
    """The body of the POST. Recorded text is in a code block, where it can mention, link and format nothing."""
    question = approval.question
    lines = [f"Agent: {approval.agent}"] if approval.agent else []
    for call in question.calls[:_MAX_CALLS]:
        lines.append(f"Call: {call.tool} {call.arguments}")
        lines += [f"Why: {'; '.join(call.reason.splitlines())}"] if call.reason else []
    if (more := len(question.calls) - _MAX_CALLS) > 0:
        lines.append(f"and {more} more")
    if question.last_words:
        lines.append(f"User: {question.last_words}")
    block = "\n".join(map(_inert, lines))
    text = (
        f"callgate: a tool call is waiting for approval, for up to {approval.expires_at - approval.asked_at:.0f} s.\n"
        f"```\n{block}\n```\n"
        f"Read it whole on the Approvals page or with `callgate approvals ls`. Its id is `{approval.id}`."
    )
    return strictjson.encode({"text": text, "unfurl_links": False, "unfurl_media": False})


def _inert(line: str) -> str:
    line = _LINK.sub(r"[\g<0>]", _MENTION.sub("[@]", strictjson.cut(printable(line), _MAX_LINE_CHARS)))
    return line.translate(_INERT)


class Webhook:
    """Posts in the background. A failure is logged, without the URL, which is a credential."""

    def __init__(self, settings: ConnectionSettings) -> None:
        self._settings = settings
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._posts: set[asyncio.Task[None]] = set()

    def announce(self, approval: Approval, url_env: str) -> None:
        if len(self._posts) >= _MAX_WAITING:
            log.warning("approval %s was not announced: too many others wait for the webhook", approval.id)
            return
        post = asyncio.create_task(self._announce(approval.id, message(approval), url_env))
        self._posts.add(post)
        post.add_done_callback(self._posts.discard)

    async def close(self) -> None:
        if self._posts:
            await asyncio.wait(self._posts, timeout=_FAREWELL_S)
        for post in self._posts:
            post.cancel()
        await asyncio.gather(*self._posts, return_exceptions=True)

    async def _announce(self, approval_id: str, body: bytes, url_env: str) -> None:
        try:
            url = URL(os.environ.get(url_env, "").strip())
            if not (url.scheme in ("http", "https") and url.host):
                raise ValueError
            async with self._slots:
                status = await self._post(url, body)
            reason = "" if 200 <= status < 300 else f"the webhook answered HTTP {status}"
        except (ExchangeError, UserError, TimeoutError):
            reason = "the webhook cannot be reached"
        except ValueError:
            reason = f"{url_env} does not hold an http or https URL"
        if reason:
            log.warning("approval %s was not announced: %s", approval_id, reason)

    async def _post(self, url: URL, body: bytes) -> int:
        client = HttpClient(url.origin(), self._settings)
        try:
            for tries_left in reversed(range(_TRIES)):
                async with asyncio.timeout(_TIMEOUT_S):
                    with closing(await client.request("POST", url, _HEADERS, body)) as response:
                        status, pause = response.status, header(response.headers, "retry-after") or ""
                if status != 429 or not tries_left:
                    break
                await asyncio.sleep(min(int(pause), _LONGEST_PAUSE_S) if pause.isdecimal() else 1)
            return status
        finally:
            await client.close()
