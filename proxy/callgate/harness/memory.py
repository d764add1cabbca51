"""A recorder that keeps stateful turns in memory and nothing else, so that a test's proxy needs no writer process."""

from collections.abc import Sequence

from callgate.core.exchanges import Exchange, PastTurn, Trial


class MemoryRecorder:
    """The pipeline's `Recorder` for a proxy that has no database. It forgets nothing, so it is for short lives."""

    def __init__(self) -> None:
        self._turns: dict[str, PastTurn] = {}  # by the exchange's id, oldest first

    async def record(self, entry: Exchange | Trial) -> None:
        if isinstance(entry, Exchange) and entry.handover:
            self._turns[entry.id] = PastTurn(entry.handover, entry.request.body, entry.reply)

    async def commit(self, exchange: Exchange) -> bool:
        await self.record(exchange)
        return True

    async def recall(self, key: str, agent: str) -> Sequence[PastTurn]:
        chain: list[PastTurn] = []
        for turn in reversed(self._turns.values()):
            if turn.handover.key == (chain[-1].handover.parent if chain else key):
                chain.append(turn)
        return chain[::-1]
