"""Prices exchanges on their way to the recording."""

import asyncio
import logging
from collections.abc import Callable, Sequence

from callgate.core import pricing
from callgate.core.exchanges import Exchange, PastTurn, Trial
from callgate.pipeline.ports import Recorder

log = logging.getLogger("callgate")

_MAX_WAITING_BYTES = 4 << 20
_OVERHEAD_BYTES = 2000


class PricingRecorder:
    """A recorder that prices each exchange and tells `observe` of it before passing it on.

    The first reply with tokens has a thread import the price library. Records wait for that in order; clients do not.
    """

    def __init__(
        self, recorder: Recorder, price: Callable[[Exchange], Exchange], observe: Callable[[Exchange], None]
    ) -> None:
        self._recorder, self._price, self._observe = recorder, price, observe
        self._is_ready = pricing.is_library_loaded()
        self._loading: asyncio.Task[None] | None = None
        self._waiting: list[Exchange | Trial] = []
        self._waiting_bytes = 0
        self._hurried = 0  # how many of those that wait have gone ahead without a price

    async def record(self, entry: Exchange | Trial) -> None:
        if self._is_ready or not (self._loading or (isinstance(entry, Exchange) and pricing.has_tokens(entry))):
            return await self._recorder.record(self._final(entry))
        self._waiting.append(entry)
        self._loading = self._loading or asyncio.create_task(self._load())
        if isinstance(entry, Exchange):
            self._waiting_bytes += len(entry.request.body) + len(entry.reply) + _OVERHEAD_BYTES
        if self._waiting_bytes > _MAX_WAITING_BYTES:
            await asyncio.shield(self._loading)
        return None

    async def commit(self, exchange: Exchange) -> bool:
        await self._hurry()
        return await self._recorder.commit(self._price(exchange) if self._is_ready else exchange)

    async def recall(self, key: str, agent: str = "") -> Sequence[PastTurn]:
        await self._hurry()
        return await self._recorder.recall(key, agent)

    async def drain(self) -> None:
        if self._loading:
            await self._loading

    async def _hurry(self) -> None:
        """A client is waiting, so the records before its own go now, and are replaced once they have a price."""
        while self._hurried < len(self._waiting):
            self._hurried += 1
            await self._recorder.record(self._waiting[self._hurried - 1])

    async def _load(self) -> None:
        try:
            await asyncio.to_thread(pricing.load_library)
        except Exception as error:
            log.error("no cost will be known, since genai-prices did not load: %s", error)
            self._price = lambda exchange: exchange
        waiting, self._waiting, self._is_ready = self._waiting, [], True
        await asyncio.gather(*(self._recorder.record(self._final(entry)) for entry in waiting))

    def _final(self, entry: Exchange | Trial) -> Exchange | Trial:
        if isinstance(entry, Exchange):
            self._observe(entry := self._price(entry))
        return entry
