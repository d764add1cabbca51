"""Runs a proxy in this process on a free loopback port, for as long as a test or a demo needs it."""

import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from urllib.parse import quote

from msgspec import Struct

from callgate.core.exchanges import Exchange
from callgate.guard.policy import Policy
from callgate.server.listening import listen, url_of
from callgate.server.proxy import Proxy, Settings, running

# SDKs refuse to start without a key, which the mock and replay never look at.
_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AZURE_OPENAI_API_KEY")


class LocalProxy(Struct, frozen=True):
    """A running proxy, and how an agent finds it."""

    proxy: Proxy
    settings: Settings
    origin: str

    def url(self, run: str | None = None) -> str:
        """The base URL without `/v1`. Traffic to it is recorded under `run`."""
        return f"{self.origin}/runs/{quote(run, safe='')}" if run else self.origin

    def env(self, run: str | None = None) -> dict[str, str]:
        """The environment variables that point the SDKs at this proxy."""
        url, needs_key = self.url(run), self.settings.upstream.partition(":")[0] not in ("mock", "replay")
        direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
        return {
            **{key: "unused" for key in _KEYS if not (needs_key or os.environ.get(key))},
            **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{url}/v1"),
            **dict.fromkeys(("AZURE_OPENAI_ENDPOINT", "ANTHROPIC_BASE_URL", "CALLGATE_URL"), url),
            **dict.fromkeys(("no_proxy", "NO_PROXY"), direct),
        }


@asynccontextmanager
async def local_proxy(
    settings: Settings, observers: Sequence[Callable[[Exchange], None]] = (), policy: Policy | None = None
) -> AsyncIterator[LocalProxy]:
    """Serves until left, then drains the recording. A `policy` takes the place of the one that `settings` names."""
    with listen("127.0.0.1", 0) as listener:
        async with running(settings, listener, policy=policy, observers=observers) as proxy:
            yield LocalProxy(proxy, settings, url_of(listener))
