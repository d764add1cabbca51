"""Runs a proxy in this process on a free loopback port, for as long as a test or a demo needs it."""

import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from urllib.parse import quote

from msgspec import Struct

from callgate.core.exchanges import Exchange
from callgate.guard.policy import Policy
from callgate.pipeline.ports import Recorder
from callgate.server.listening import listen, url_of
from callgate.server.proxy import Proxy, ProxySettings, running

# SDKs refuse to start without a key, which the mock and replay never look at.
_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AZURE_OPENAI_API_KEY")
# A client has its reply a moment before the exchange ends. An exchange that takes longer has not been answered.
_SETTLE_S = 2.0


class LocalProxy(Struct, frozen=True):
    """A running proxy, and how an agent finds it."""

    proxy: Proxy
    settings: ProxySettings
    origin: str

    def url(self, run: str | None = None) -> str:
        """The base URL without `/v1`. Traffic to it is recorded under `run`."""
        return f"{self.origin}/runs/{quote(run, safe='')}" if run else self.origin

    async def settled(self) -> None:
        """Waits for the exchanges that have been answered to reach the observers."""
        await self.proxy.edge.settled(_SETTLE_S)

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
    settings: ProxySettings,
    observers: Sequence[Callable[[Exchange], None]] = (),
    policy: Policy | None = None,
    recorder: Recorder | None = None,
) -> AsyncIterator[LocalProxy]:
    """Serves until left, then drains the recording. A `policy` or a `recorder` replaces what `settings` names."""
    setup = settings.load_setup(policy)
    with listen("127.0.0.1", 0) as listener:
        async with running(settings, listener, setup=setup, recorder=recorder, observers=observers) as proxy:
            yield LocalProxy(proxy, settings, url_of(listener))
