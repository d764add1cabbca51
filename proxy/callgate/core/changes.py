"""Tells which changes of a prompt, a tool list, a model or a policy deserve a line, and folds the rest into them.

The first change is always listed. After that, a new version is listed if none had appeared for a while, and an old
one if it comes back to stay. "A while" is counted in new conversations, since a prompt that holds a customer's name
is steady for as long as one conversation lasts. Where every conversation has a version of its own, the sketches
show when the template behind them is edited.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.core import versions

Kind: TypeAlias = Literal["prompt", "tools", "model", "policy"]
Value: TypeAlias = bytes | str  # a fingerprint, or a model's name or a policy's id

_STEADY = 2  # conversations, while versions are rare
_VARYING_AFTER = 3  # new versions that were folded
_STEADY_IF_VARYING = 8
_STEADY_IF_MIXED = 30  # two versions that share the traffic evenly give such a streak once in a billion
_NEARBY = 50  # exchanges within which a replaced version must not show again
_BLOCK, _MAJORITY, _MAX_BLOCKS = 7, 5, 2000  # of conversations whose sketches vote on the template


class Sighting(Struct, frozen=True, gc=False):
    """A version in one exchange."""

    value: Value
    seq: int
    at: float


class FoldedChange(Struct):
    """A listed change, and how many later ones it stands for."""

    before: Sighting
    after: Sighting
    folded: int = 0
    last_at: float = 0.0  # of the last of those


class _Streak(Struct, gc=False):
    """Consecutive exchanges with one version, dates aside."""

    version: Value
    first: Sighting
    last: Sighting  # the first with its latest dates
    exchanges: int = 0
    conversations: int = 0  # that began in it, or took over from another with the version unchanged
    redated: FoldedChange | None = None


class Track:
    """One agent's versions of one thing, in the order of its exchanges."""

    def __init__(self, kind: Kind) -> None:
        self._kind = kind
        self._streaks: list[_Streak] = []

    def add(self, value: Value, seq: int, at: float, is_first: bool, is_other: bool = True) -> None:
        """Notes a version. `is_first` if its exchange begins a conversation; `is_other` if the last was in another."""
        streak = self._streaks[-1] if self._streaks else None
        if streak is None or value != streak.last.value:
            if streak and at < streak.last.at:
                return  # it began before the change, and ended after it
            seen = Sighting(value, seq, at)
            version = versions.undated_of(value) if isinstance(value, bytes) else value
            if streak is None or version != streak.version:
                self._streaks.append(streak := _Streak(version, seen, seen))
            else:
                if streak.redated:
                    streak.redated.folded += 1
                streak.redated = streak.redated or FoldedChange(streak.last, seen)
                streak.redated.last_at, streak.last = at, seen
        streak.exchanges += 1
        streak.conversations += is_first or (is_other and streak.exchanges > 1)

    def changes(self) -> list[FoldedChange]:
        streaks = self._streaks
        if self._kind in ("model", "policy") or sum(one.conversations for one in streaks) <= 1:
            for streak in streaks:
                streak.conversations = streak.exchanges
        return _Folder(streaks, is_deliberate=self._kind == "policy").listed


class _Folder:
    """Goes through the streaks, and either lists each change or folds it into the last one listed."""

    def __init__(self, streaks: Sequence[_Streak], *, is_deliberate: bool) -> None:
        self.listed: list[FoldedChange] = []
        self._streaks = streaks
        self._steady = 1 if is_deliberate else _STEADY
        self._quiet = self._longest_quiet = 0  # conversations from one new version to the next
        self._new_folded = self._returns_folded = 0
        self._edits: set[int] | None = None
        known: set[Value] = set()
        has_redated = False
        for place, streak in enumerate(streaks):
            if place:
                self._take(place, is_new=streak.version not in known)
            known.add(streak.version)
            self._quiet += streak.conversations
            if streak.redated and (has_redated or self._new_folded):
                self._fold(streak.redated.last_at, 1 + streak.redated.folded)
            elif streak.redated:
                self.listed.append(FoldedChange(streak.redated.before, streak.redated.after))
                self._fold(streak.redated.last_at, streak.redated.folded)
                has_redated = True

    def _take(self, place: int, *, is_new: bool) -> None:
        streak = self._streaks[place]
        if self._is_news(place) if is_new else self._is_rollback(place):
            before = self._likest(place) if is_new else self._streaks[place - 1]
            self.listed.append(FoldedChange(before.last, streak.first, last_at=streak.first.at))
            if streak.conversations >= _STEADY_IF_VARYING:
                self._new_folded = self._returns_folded = self._longest_quiet = 0
        else:
            self._fold(streak.first.at, 1)
            if is_new:
                self._new_folded += 1
                self._longest_quiet = max(self._longest_quiet, self._quiet)
            else:
                self._returns_folded += 1
        if is_new:
            self._quiet = 0

    def _fold(self, at: float, count: int) -> None:
        self.listed[-1].folded += count
        self.listed[-1].last_at = at

    def _is_news(self, place: int) -> bool:
        is_varying = self._new_folded >= _VARYING_AFTER
        enough = max(_STEADY_IF_VARYING, 2 * self._longest_quiet) if is_varying else self._steady
        if not self.listed or self._quiet >= enough or self._streaks[place].conversations > enough:
            return True
        if is_varying and self._edits is None:
            self._edits = _template_edits(self._streaks)
        return place in (self._edits or ())

    def _is_rollback(self, place: int) -> bool:
        replaced, streak = self._streaks[place - 1 : place + 1]
        is_mixed = self._returns_folded or self._new_folded >= _VARYING_AFTER
        enough = _STEADY_IF_MIXED if is_mixed else self._steady
        if min(replaced.conversations, streak.conversations) < enough:
            return False
        passed = 0
        for later in self._streaks[place : place + _NEARBY]:
            if later.version == replaced.version:
                return passed >= _NEARBY
            passed += later.exchanges
        return True

    def _likest(self, place: int) -> _Streak:
        """The recent version from which a new one was most likely made, where several run side by side."""
        recent, value = self._streaks[max(place - _NEARBY, 0) : place][::-1], self._streaks[place].first.value
        if not (self._returns_folded or self._new_folded):
            return recent[0]
        return max(recent, key=lambda one: sum(map(bytes.__eq__, _sketch(one.last.value), _sketch(value))))


def _sketch(value: Value) -> list[bytes]:
    return versions.sketch_of(value) if isinstance(value, bytes) else []


def _template_edits(streaks: Sequence[_Streak]) -> set[int]:
    """The streaks from which on most conversations have a value in some bucket that none had before."""
    places = [place for place, streak in enumerate(streaks) if streak.conversations]
    last = len(places) - _BLOCK
    starts = [*range(0, last, max(2, last // _MAX_BLOCKS)), last] if last > 0 else []
    template: dict[int, bytes] = {}
    first_seen: dict[tuple[int, bytes], int] = {}
    edits: set[int] = set()
    previous = 0
    for start in starts:
        block = [_sketch(streaks[place].first.value) for place in places[start : start + _BLOCK]]
        moved = {}
        for bucket, values in enumerate(zip(*block, strict=True)):
            for value in values:
                first_seen.setdefault((bucket, value), start)
            [(value, votes)] = Counter(values).most_common(1)
            if votes >= _MAJORITY:
                if template.get(bucket, value) != value and first_seen[bucket, value] >= previous - 2 * _BLOCK:
                    moved[bucket] = value
                template[bucket] = value
        nearby = places[max(previous - 2 * _BLOCK, 0) : start + _BLOCK] if moved else []
        for place in nearby:
            sketch = _sketch(streaks[place].first.value)
            if any(sketch[bucket] == value for bucket, value in moved.items()):
                if edits.isdisjoint(nearby):  # an edit's buckets need not all win their vote at once
                    edits.add(place)
                break
        previous = start
    return edits
