"""When an agent's prompt, tools, served model or policy changed, how, and how its calls fared before and after."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from callgate.core import statistics, versions
from callgate.core.changes import FoldedChange, Kind, Track, Value
from callgate.core.statistics import Rate, rate
from callgate.recording.engines.interface import Row
from callgate.recording.queries.filters import EVERYTHING, Filter, condition
from callgate.recording.queries.scope import Scope
from callgate.recording.queries.tools import call_stats, tally
from callgate.recording.store import Store

_KINDS: tuple[Kind, ...] = ("prompt", "tools", "model", "policy")
_WINDOW = 1000  # exchanges on each side of a change
_SAME_RELEASE = 3  # changes within this many exchanges share their windows
_LOOKBACK_S = 86400
_RECENT_BLOCKS = 2
# A request that no upstream saw tells nothing of the agent: it may be a stranger's.
_VERSIONS = (
    "select e.agent, e.seq, e.started_at, coalesce(e.end_user, e.conversation_id), f.prompt, f.tools,"
    " nullif(a.served_model, ''), e.policy_id from exchanges e join attempt_rows a on a.seq = e.seq and a.number = 1"
    " and a.seq between ? and ? left join fingerprint_rows f on f.seq = e.seq and f.seq between ? and ?"
    " where e.dialect is not null and {} order by e.started_at, e.seq"  # workers commit out of order
)


class Mark(Struct, frozen=True):
    """A change, as a chart shows it."""

    at: float
    agent: str
    kind: Kind


class Shift(Struct, frozen=True):
    """A rate before a change and after it."""

    before: Rate
    after: Rate
    beyond_noise: bool


class Change(Struct, frozen=True):
    at: float
    agent: str
    kind: Kind
    before: str  # a fingerprint, a model's name or a policy's id
    after: str
    exchange_id: str  # the first with the new version
    folded: int  # later changes that it stands for
    last_at: float  # of those
    diff: str | None  # None if the recording lacks the text
    invalid_calls: Shift  # of first attempts
    failed_results: Shift


class _Agent:
    """One agent's tracks, and when each of its exchanges started."""

    def __init__(self) -> None:
        self.times = array("d")
        self.conversations: set[int] = set()
        self.conversation = ""  # the latest
        self.tracks: dict[tuple[Kind, bytes], Track] = {}

    def changes(self) -> Iterator[tuple[Kind, FoldedChange]]:
        return ((kind, change) for (kind, _), track in self.tracks.items() for change in track.changes())


def _scope(store: Store, where: Filter, since: float | None) -> Scope:
    return Scope(store, Filter(agent=where.agent, run=where.run, model=where.model, since=since))


def _versions(scope: Scope, blocks: Iterable[int]) -> Iterator[Row]:
    for window in filter(None, map(scope.window, blocks)):
        test = condition(scope.store, scope.where, window)
        yield from scope.store.rows(_VERSIONS.format(test.text), [*window, *window, *test.params])


def _read(scope: Scope, blocks: Iterable[int]) -> dict[str, _Agent]:
    agents: defaultdict[str, _Agent] = defaultdict(_Agent)
    for name, seq, at, conversation, *values in _versions(scope, blocks):
        agent = agents[name]
        agent.times.append(at)
        is_new = hash(conversation) not in agent.conversations
        agent.conversations.add(hash(conversation))
        is_other, agent.conversation = conversation != agent.conversation, conversation
        for kind, value in zip(_KINDS, values, strict=True):
            if value is not None:
                key = kind, versions.key_mark_of(value) if isinstance(value, bytes) else b""
                track = agent.tracks.get(key) or agent.tracks.setdefault(key, Track(kind))
                track.add(value, seq, at, is_new, is_other)
    return agents


def _is_within(where: Filter, at: float) -> bool:
    return (where.since is None or at >= where.since) and (where.until is None or at < where.until)


def change_marks(store: Store, where: Filter = EVERYTHING) -> list[Mark]:
    """The changes alone, oldest first. It looks back a day before `since`, and no further."""
    scope = _scope(store, where, where.since and where.since - _LOOKBACK_S)
    return _marks(_read(scope, scope.blocks), where)


def recent_change_marks(store: Store, where: Filter = EVERYTHING) -> tuple[list[Mark], float | None]:
    """The same from a bounded number of exchanges, and the time before which it did not look, if there is one."""
    scope = _scope(store, where, where.since and where.since - _LOOKBACK_S)
    before_end = Scope(store, replace(scope.where, until=where.until))
    blocks = list(islice(filter(before_end.window, reversed(before_end.blocks)), _RECENT_BLOCKS + 1))[::-1]
    if len(blocks) <= _RECENT_BLOCKS:
        later = [block for block in scope.blocks if blocks and block > blocks[-1]]
        return _marks(_read(scope, blocks + later[:1]), where), None
    agents = _read(scope, blocks[1:])
    start = min((min(agent.times) for agent in agents.values()), default=None)
    return _marks(agents, where), start if start and _is_within(where, start) else None


def _marks(agents: dict[str, _Agent], where: Filter) -> list[Mark]:
    marks = [Mark(one.after.at, name, kind) for name, agent in agents.items() for kind, one in agent.changes()]
    return sorted((mark for mark in marks if _is_within(where, mark.at)), key=lambda mark: mark.at)


def list_changes(store: Store, where: Filter = EVERYTHING, *, limit: int = 20) -> list[Change]:
    """The latest changes, oldest first. Of a filter, the agent, run, model and times count."""
    found = []
    scope = _scope(store, where, None)
    for name, agent in _read(scope, scope.blocks).items():
        changes, times = list(agent.changes()), sorted(agent.times)
        places = [bisect_left(times, change.after.at) for _, change in changes]
        for (kind, change), place in zip(changes, places, strict=True):
            start = max([0, place - _WINDOW, *(other for other in places if other < place - _SAME_RELEASE)])
            end = min([place + _WINDOW, *(other for other in places if other > place + _SAME_RELEASE)])
            window = Filter(agent=name, run=where.run, model=where.model, since=times[start])
            if _is_within(where, change.after.at):
                found.append((name, kind, change, replace(window, until=times[end] if end < len(times) else None)))
    found.sort(key=lambda one: (one[2].after.at, _KINDS.index(one[1])))
    return [_described(store, *one) for one in found[-limit:]]


def _described(store: Store, agent: str, kind: Kind, change: FoldedChange, window: Filter) -> Change:
    from callgate.recording.queries.diffs import diff_of

    old, new = change.before, change.after
    sides = replace(window, until=new.at), replace(window, since=new.at)
    before, after = (call_stats(tally(Scope(store, side)).values()) for side in sides)
    return Change(
        new.at,
        agent,
        kind,
        _shown(old.value),
        _shown(new.value),
        store.value("select id from exchanges where seq = ?", [new.seq]) or "",
        change.folded,
        change.last_at,
        diff_of(store, kind, old, new),
        _shift(*(rate(side.first_valid.misses, side.first_valid.total) for side in (before, after))),
        _shift(before.failed_results, after.failed_results),
    )


def _shown(value: Value) -> str:
    return versions.id_of(value) if isinstance(value, bytes) else value


def _shift(before: Rate, after: Rate) -> Shift:
    is_measured = bool(before.total and after.total)
    return Shift(before, after, is_measured and statistics.p_of_rates(before, after) < statistics.NOISE)
