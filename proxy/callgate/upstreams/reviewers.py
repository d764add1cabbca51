"""Asks a policy's reviewer over HTTP."""

from callgate.core.replies import Completion
from callgate.upstreams import ConnectionSettings
from callgate.upstreams.model_client import ModelClient


class HttpReviewers:
    """Keeps a client for each reviewer that a policy has named, so that reviews share connections."""

    def __init__(self, settings: ConnectionSettings | None = None) -> None:
        self._settings = settings
        self._clients: dict[tuple[str, str, str | None, float], ModelClient] = {}

    async def ask(
        self, url: str, model: str, key_env: str | None, timeout_s: float, system: str, user: str
    ) -> Completion:
        key = url, model, key_env, timeout_s
        if key not in self._clients:
            self._clients[key] = ModelClient(*key, self._settings)
        return await self._clients[key].ask(system, user)

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].close()
