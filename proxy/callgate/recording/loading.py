"""Puts stored exchanges together again."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from callgate.core.errors import UserError
from callgate.core.exchanges import Exchange, PastTurn
from callgate.core.linking import held_link
from callgate.recording import packing
from callgate.recording.engines.interface import Engine, Row, rows_among

# Neighbouring exchanges share most of their segments.
_CACHE_BYTES = 16 << 20
_DOCUMENTS_PER_QUERY = 16
_HOLDERS = (
    "select e.started_at, e.seq from links l join exchanges e on e.seq = l.seq where link = ?"
    " order by e.started_at, e.seq"
)


class DamagedError(UserError):
    """One exchange cannot be read."""


class Recorded(Struct, frozen=True):
    """An exchange as it is read back, with its place in the recording and how much of it was kept."""

    exchange: Exchange  # with its conversation's id, named or inferred
    seq: int
    turn: int
    kept: str  # `full`, `redacted` or `metadata`

    @property
    def intact(self) -> bool:
        """Whether the bodies are as they travelled, credentials aside."""
        return self.kept == "full"


class Loader:
    """Reads exchanges and caches their segments. Keep it briefly, so that pruned text does not stay in memory."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._segments: dict[int, bytes] = {}
        self._size_bytes = 0

    def load(self, seqs: list[int]) -> Iterator[Recorded]:
        """Reads exchanges in the order given, less any that have been pruned meanwhile."""
        for start in range(0, len(seqs), _DOCUMENTS_PER_QUERY):
            wanted = seqs[start : start + _DOCUMENTS_PER_QUERY]
            rows = rows_among(
                self._engine,
                "select e.seq, conversation_id, turn, kept, requests, data"
                " from exchanges e join documents d on d.seq = e.seq where e.seq in ({})",
                wanted,
            )
            by_seq = {row[0]: row for row in rows}
            for seq in wanted:
                if seq in by_seq and (recorded := self._assemble(by_seq[seq])):
                    yield recorded

    def _assemble(self, row: Row) -> Recorded | None:
        seq, conversation_id, turn, kept, requests, data = row
        if self._size_bytes > _CACHE_BYTES:
            self._segments, self._size_bytes = {}, 0
        try:
            body, *sent = [None if ids is None else self._join(ids) for ids in packing.read_requests(requests)]
            stored = packing.read_exchange(data)
        except (KeyError, *packing.ERRORS):
            for (exchange_id,) in self._engine.rows("select id from exchanges where seq = ?", [seq]):
                raise DamagedError(f"{self._engine.label}: the bodies of exchange {exchange_id} are damaged") from None
            return None
        attempts = tuple(replace(one, request=request) for one, request in zip(stored.attempts, sent, strict=True))
        exchange = replace(
            stored,
            conversation_id=conversation_id,
            request=replace(stored.request, body=body or b""),
            attempts=attempts,
        )
        return Recorded(exchange, seq, turn, kept)

    def _join(self, ids: list[int]) -> bytes:
        while groups := [-one for one in ids if one < 0]:
            self._fetch(groups)
            ids = [part for one in ids for part in (packing.read_group(self._segments[-one]) if one < 0 else (one,))]
        self._fetch(ids)
        return b"".join([self._segments[one] for one in ids])

    def _fetch(self, ids: Iterable[int]) -> None:
        missing = {one for one in ids if one not in self._segments}
        for one, data in rows_among(self._engine, "select id, data from pieces where id in ({})", missing):
            self._segments[one] = segment = packing.read_segment(data)
            self._size_bytes += len(segment) + 100


def chain(
    engine: Engine, key: str, agent: str = "", before: tuple[float, int] = (float("inf"), 0)
) -> tuple[list[PastTurn], float]:
    """Follows a stateful turn back to its history's start: the turns, oldest first, and when the oldest started.

    Only turns count that are `before` this start time and `seq`.
    """
    loader = Loader(engine)
    holders: dict[str, list[tuple[float, int]]] = {}
    turns: list[PastTurn] = []
    wanted: str | None = key
    reached = before
    while wanted is not None:
        if wanted not in holders:
            holders[wanted] = engine.rows(_HOLDERS, [held_link(wanted, agent)])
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
