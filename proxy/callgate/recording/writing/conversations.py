"""Places a batch's exchanges in conversations, by the links that earlier ones have left in the database.

The rule is in `core/linking.py`. Replicas write in any order: an exchange whose predecessor is missing says what it
wants, and is adopted with all that followed it when that arrives.
"""

from collections import Counter, defaultdict
from contextlib import suppress

from callgate.core import linking
from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Exchange
from callgate.core.linking import HELD, TAKEN, LinkIndex, Links, Position, RequestKeys, inferred_id, wanted
from callgate.dialects import DIALECTS
from callgate.recording.engines.interface import Engine, rows_among
from callgate.recording.packing import CompactExchange
from callgate.recording.writing.segments import Segment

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


def links_of(compact: CompactExchange[Exchange], segments: list[Segment], secret: bytes) -> Links:
    """The links of an exchange whose request has these segments. They are made of the uncensored text."""
    exchange = compact.exchange
    dialect, handover = DIALECTS.get(exchange.dialect or ""), exchange.handover
    parent, held_key = (handover.parent, handover.key) if handover else (None, None)
    if not dialect:
        return RequestKeys(linking.NO_HISTORY, parent=parent, agent=exchange.agent).links(held_key=held_key)
    if not handover and (exchange.failure or exchange.status >= 300):
        with suppress(ExchangeError):
            parent = dialect.read_request(exchange.request.body).parent
    outline, is_retry = linking.outline_of(segments), linking.is_retry(exchange.request.headers)
    keys = RequestKeys(outline, exchange.run or "", exchange.conversation_id, parent, is_retry, secret, exchange.agent)
    if keys.is_stated:
        return keys.links(held_key=held_key)
    return keys.links(linking.reply_mark(exchange, lambda: dialect.read_reply(compact.expanded().reply)), held_key)


def place_all(engine: Engine, arrivals: list[tuple[Position, Links]], placed: list[tuple[Position, Links]]) -> None:
    """Fills in each arrival's conversation and turn. Those placed before may have links to add."""
    index, demand = _StoredIndex(engine), Counter[int]()
    for _, links in arrivals + placed:
        demand.update(link for link in (links.follows, links.repeats, *map(wanted, links.leaves)) if link is not None)
    index.load(demand)
    doubtful = (links for position, links in arrivals if not index.has_predecessor(position, links, demand))
    index.load(Counter(link for links in doubtful for link in links.fallbacks() if link not in demand))
    index.leave_again(placed)
    for position, links in arrivals:
        index.place(position, links)
    index.save()


class _StoredIndex(LinkIndex):
    """The stored links that a batch may need, and its changes to them."""

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine
        self._members: defaultdict[str, list[Position]] = defaultdict(list)
        self._added: set[tuple[int, int]] = set()
        self._removed: list[tuple[int, int]] = []

    def has_predecessor(self, position: Position, links: Links, demand: Counter[int]) -> bool:
        """Whether it needs no fallback, whichever exchanges of the batch are placed before it."""
        if links.follows is None:
            return True
        earlier = [one for one in self.holders.get(links.follows, ()) if one.started_at <= position.started_at]
        return len(earlier) >= demand[links.follows]

    def load(self, demand: Counter[int]) -> None:
        """Reads the latest holders of each link, enough for the number of exchanges that seek it."""
        sql = _CANDIDATES.format(limit=max(demand.values(), default=0) + _SPARE_CANDIDATES)
        for link, *fields in rows_among(self._engine, sql, demand, "(cast(? as bigint))"):
            position = Position(*fields)
            super().add(link, position)
            self._members[position.conversation_id].append(position)

    def add(self, link: int, position: Position) -> None:
        super().add(link, position)
        self._added.add((link, position.seq))

    def remove(self, link: int, position: Position) -> None:
        super().remove(link, position)
        if (link, position.seq) in self._added:
            self._added.remove((link, position.seq))
        else:
            self._removed.append((link, position.seq))

    def save(self) -> None:
        self._engine.run_many("delete from links where link = ? and seq = ?", self._removed)
        self._engine.insert("links", sorted(self._added))

    def place(self, position: Position, links: Links) -> None:
        earlier = self.take_earlier(position, links)
        if not position.conversation_id:
            position.conversation_id = earlier.conversation_id if earlier else inferred_id(position.id)
        self._members[position.conversation_id].append(position)
        for link in links.all_left:
            self._leave(position, link, links)

    def leave_again(self, placed: list[tuple[Position, Links]]) -> None:
        for position, links in placed:
            self._members[position.conversation_id].append(position)
            if links.repeats is not None and links.repeats not in links.leaves:
                # Before its reply was sent it may have looked like a failure.
                for stale in [one for one in self.holders.get(links.repeats, ()) if one.seq == position.seq]:
                    self.remove(links.repeats, stale)
            for link in links.all_left:
                sql = "select 1 from links where link in (?, ?) and seq = ?"
                if not self._engine.rows(sql, [link, link | TAKEN, position.seq]):
                    self._leave(position, link, links)

    def _leave(self, position: Position, link: int, links: Links) -> None:
        adopted = self._adopt(position, link)
        if link & 3 == HELD or not adopted:
            self.add(link, position)
        elif link != links.repeats:
            self.add(link | TAKEN, position)

    def _adopt(self, position: Position, link: int) -> bool:
        """Moves an exchange that was waiting for this link, and all that followed it, into this one's conversation."""
        waiting = self.holders.get(wanted(link), ())
        orphan = next((one for one in waiting if one.started_at > position.started_at), None)
        if orphan is None:
            return False
        self.remove(wanted(link), orphan)
        old = orphan.conversation_id
        new = position.conversation_id if old == inferred_id(orphan.id) else old
        turns = position.turn if link & 3 == HELD else 0
        self._engine.rows(
            "update exchanges set conversation_id = ?, turn = turn + ? where conversation_id = ? and started_at >= ?",
            [new, turns, old, orphan.started_at],
        )
        for member in self._members.pop(old):
            if member.started_at >= orphan.started_at:
                member.conversation_id, member.turn = new, member.turn + turns
            self._members[member.conversation_id].append(member)
        return True
