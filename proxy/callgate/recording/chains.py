"""Follows a stateful turn back to the start of its history."""

from callgate.core.exchanges import PastTurn
from callgate.recording import links
from callgate.recording.engines.interface import Engine
from callgate.recording.loading import DamagedError, Loader

_HOLDERS = (
    "select e.started_at, e.seq from links l join exchanges e on e.seq = l.seq where link = ?"
    " order by e.started_at, e.seq"
)


def chain(engine: Engine, key: str) -> tuple[list[PastTurn], float]:
    """The turns, oldest first, and when the oldest of them started."""
    loader = Loader(engine)
    holders: dict[str, list[tuple[float, int]]] = {}
    turns: list[PastTurn] = []
    wanted: str | None = key
    reached = (float("inf"), 0)
    while wanted is not None:
        if wanted not in holders:
            holders[wanted] = engine.rows(_HOLDERS, [links.handover_link(wanted) | links.HELD])
        earlier = holders[wanted]
        while earlier and earlier[-1] >= reached:
            earlier.pop()
        try:
            recorded = next(loader.load([earlier[-1][1]]), None) if earlier else None
        except DamagedError:
            break
        if not recorded or not (handover := recorded.exchange.handover):
            break
        turns.append(PastTurn(handover, recorded.exchange.request.body, recorded.exchange.reply, recorded.intact))
        reached, wanted = earlier[-1], handover.parent
    return turns[::-1], reached[0]
