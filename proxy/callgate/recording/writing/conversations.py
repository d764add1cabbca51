"""Places a batch's exchanges in conversations, by the links that earlier ones have left in the database.

An open link is taken once, so conversations that run alike stay apart. Replicas write in any order: an exchange
whose predecessor is missing says what it wants, and is adopted with all that followed it when that arrives.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import Struct

from callgate.recording.engines.interface import Engine, rows_among
from callgate.recording.links import HELD, TAKEN, WANTED
from callgate.recording.writing.clues import Clues

# The same request after a longer pause than any backoff is a new start.
_RETRY_WINDOW_S = 120.0
# Replicas' clocks differ.
_SKEW_S = 0.05
_SPARE_CANDIDATES = 4
# In any other form of this join, one engine or the other reads the whole table for each batch.
_CANDIDATES = """
with wanted (link) as (values {{}})
select wanted.link, e.seq, e.id, e.conversation_id, e.turn, e.started_at, e.duration_ms
from wanted cross join links l cross join exchanges e
where l.link = wanted.link and e.seq = l.seq and l.seq > coalesce(
    (select seq from links where links.link = wanted.link order by seq desc limit 1 offset {limit}), 0
)
order by e.seq
"""


class Place(Struct, eq=False, gc=False):
    seq: int
    id: str
    conversation_id: str  # empty until it is known
    turn: int
    started_at: float
    duration_ms: float


def _wanted(link: int) -> int:
    return link & ~3 | WANTED


def _of_interest(clues: Clues) -> Iterator[int]:
    if clues.follows is not None:
        yield clues.follows
        yield clues.follows | TAKEN
    if clues.repeats is not None:
        yield clues.repeats
    yield from map(_wanted, clues.leaves)


def place_all(engine: Engine, arrivals: list[tuple[Place, Clues]], placed: list[tuple[Place, Clues]]) -> None:
    """Fills in each arrival's conversation and turn. Those placed before may have links to add."""
    board = _Board(engine, Counter(link for _, clues in arrivals + placed for link in _of_interest(clues)))
    board.leave_again(placed)
    for place, clues in arrivals:
        board.place(place, clues)
    board.save()


class _Board:
    def __init__(self, engine: Engine, demand: Counter[int]) -> None:
        self._engine = engine
        self._holders: defaultdict[int, list[Place]] = defaultdict(list)
        self._members: defaultdict[str, list[Place]] = defaultdict(list)
        self._added: set[tuple[int, int]] = set()
        self._removed: list[tuple[int, int]] = []
        sql = _CANDIDATES.format(limit=max(demand.values(), default=0) + _SPARE_CANDIDATES)
        for link, *fields in rows_among(engine, sql, demand, "(cast(? as bigint))"):
            place = Place(*fields)
            self._holders[link].append(place)
            self._members[place.conversation_id].append(place)

    def place(self, place: Place, clues: Clues) -> None:
        earlier = self._failed_try(place, clues) or self._predecessor(place, clues)
        if earlier is None:
            missing = clues.follows if clues.follows is not None else clues.repeats if clues.is_retry else None
            if missing is not None:
                self._add(_wanted(missing), place)
        if not place.conversation_id:
            place.conversation_id = earlier.conversation_id if earlier else inferred_id(place.id)
        self._members[place.conversation_id].append(place)
        for link in clues.leaves:
            self._leave(place, link, clues)

    def leave_again(self, placed: list[tuple[Place, Clues]]) -> None:
        for place, clues in placed:
            self._members[place.conversation_id].append(place)
            if clues.repeats is not None and clues.repeats not in clues.leaves:
                # Before its reply was sent it may have looked like a failure.
                for stale in [one for one in self._holders[clues.repeats] if one.seq == place.seq]:
                    self._remove(clues.repeats, stale)
            for link in clues.leaves:
                sql = "select 1 from links where link in (?, ?) and seq = ?"
                if not self._engine.rows(sql, [link, link | TAKEN, place.seq]):
                    self._leave(place, link, clues)

    def _leave(self, place: Place, link: int, clues: Clues) -> None:
        adopted = self._adopt(place, link)
        if link & 3 == HELD or not adopted:
            self._add(link, place)
        elif link != clues.repeats:
            self._add(link | TAKEN, place)

    def save(self) -> None:
        self._engine.run_many("delete from links where link = ? and seq = ?", self._removed)
        self._engine.insert("links", sorted(self._added))

    def _failed_try(self, place: Place, clues: Clues) -> Place | None:
        if clues.repeats is None:
            return None
        for failed in reversed(self._holders.get(clues.repeats, ())):
            since = failed.started_at + (0 if clues.is_retry else failed.duration_ms / 1000)
            pause_s = place.started_at - failed.started_at - failed.duration_ms / 1000
            if place.started_at >= since - 0.001 and pause_s <= _RETRY_WINDOW_S:
                self._remove(clues.repeats, failed)
                return failed
        return None

    def _predecessor(self, place: Place, clues: Clues) -> Place | None:
        link = clues.follows
        if link is None:
            return None
        earlier = self._latest_before(place, link)
        if link & 3 == HELD:
            place.turn += earlier.turn if earlier else 0
        elif earlier:
            self._remove(link, earlier)
            self._add(link | TAKEN, earlier)
        else:  # the agent went back and tried another way
            earlier = self._latest_before(place, link | TAKEN)
        return earlier

    def _latest_before(self, place: Place, link: int) -> Place | None:
        holders = reversed(self._holders.get(link, ()))
        return next((one for one in holders if one.started_at <= place.started_at + _SKEW_S), None)

    def _adopt(self, place: Place, link: int) -> bool:
        waiting = self._holders.get(_wanted(link), ())
        orphan = next((one for one in waiting if one.started_at > place.started_at), None)
        if orphan is None:
            return False
        self._remove(_wanted(link), orphan)
        old = orphan.conversation_id
        new = place.conversation_id if old == inferred_id(orphan.id) else old
        turns = place.turn if link & 3 == HELD else 0
        self._engine.rows(
            "update exchanges set conversation_id = ?, turn = turn + ? where conversation_id = ? and started_at >= ?",
            [new, turns, old, orphan.started_at],
        )
        for member in self._members.pop(old):
            if member.started_at >= orphan.started_at:
                member.conversation_id, member.turn = new, member.turn + turns
            self._members[member.conversation_id].append(member)
        return True

    def _add(self, link: int, place: Place) -> None:
        self._holders[link].append(place)
        self._added.add((link, place.seq))

    def _remove(self, link: int, place: Place) -> None:
        self._holders[link].remove(place)
        if (link, place.seq) in self._added:
            self._added.remove((link, place.seq))
        else:
            self._removed.append((link, place.seq))


def inferred_id(first_exchange_id: str) -> str:
    return f"c-{first_exchange_id}"
