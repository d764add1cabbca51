"""Finds which entries of a history were there the turn before, although agents trim, edit and go back."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile

from msgspec import Struct

from callgate.core.calls import canonical_arguments
from callgate.core.history import Message
from callgate.recording.queries.timeline.entries import Entry, HistoryPart, squeezed


class Known(Struct):
    """The history that an agent has after one exchange."""

    parent: str | None = None
    prompts: list[str] = []  # the system messages at its start, which are no part of the rest
    parts: list[HistoryPart] = []
    entries: list[Entry] = []  # parallel to the parts: each as it was first shown
    asked: int = 0  # how many of those came in the request


class Placed(Struct, gc=False):
    """A part, with its message and that message's place in the history."""

    at: int
    message: Message
    part: HistoryPart


class Overlap:
    """Which parts of a history were in the one before."""

    def __init__(self, base: Known, placed: list[Placed]) -> None:
        spoken = (at for at in reversed(range(len(base.parts))) if base.parts[at].speaker == "assistant")
        old, new = [part.mark for part in base.parts], [one.part.mark for one in placed]
        places = _align(old, new, asked=base.asked, anchor=next(spoken, None))
        self.entries = {number: base.entries[at] for number, at in places.items()}
        self.kept = {entry.key for entry in self.entries.values()}
        self.edited: dict[int, Entry] = {}  # calls that have other arguments now
        self.echoes: set[int] = set()  # the model's last words, cut or joined otherwise
        left = [pair for pair in zip(base.parts, base.entries, strict=True) if pair[1].key not in self.kept]
        self._gone = {entry.key for part, entry in left if part.speaker == "user" or part.is_agents_result}
        unmatched = [(number, one) for number, one in enumerate(placed) if number not in places]
        self._match_calls([entry for part, entry in left if part.call], unmatched)
        last_turn = takewhile(lambda pair: pair[0].speaker != "user" and not pair[0].is_agents_result, _backwards(base))
        words = [entry.text for part, entry in last_turn if part.kind == "message" and entry.key not in self.kept]
        self._match_words(squeezed("".join(reversed(words))), unmatched)

    @property
    def dropped(self) -> int:
        return len(self._gone)

    def note_kept(self, entry: Entry) -> None:
        self._gone.discard(entry.key)

    def _match_calls(self, left: list[Entry], unmatched: list[tuple[int, Placed]]) -> None:
        """Some clients give calls ids of their own, and some let a person change the arguments."""
        calls = [(number, one.part.call) for number, one in reversed(unmatched) if one.part.call]
        by_arguments: dict[Hashable, list[Entry]] = {}
        for entry in left if calls else ():
            by_arguments.setdefault((entry.tool, canonical_arguments(entry.text)), []).append(entry)
        by_id = {(entry.tool, entry.call_id): entry for entry in left}
        for number, call in calls:
            if same := by_arguments.get((call.full_name, canonical_arguments(call.arguments))):
                self.entries[number] = same.pop()
            elif before := by_id.pop((call.full_name, call.id), None):
                (self.edited if before.text else self.entries)[number] = before

    def _match_words(self, words: str, unmatched: list[tuple[int, Placed]]) -> None:
        for number, one in unmatched:
            if (one.part.kind, one.part.speaker) == ("message", "assistant") and not one.message.attachments:
                _, found, rest = words.partition(squeezed(one.message.text))
                if found:
                    self.echoes.add(number)
                    words = rest


def _backwards(known: Known) -> Iterator[tuple[HistoryPart, Entry]]:
    return zip(reversed(known.parts), reversed(known.entries), strict=True)


def _align(old: Sequence[Hashable], new: Sequence[Hashable], *, asked: int, anchor: int | None) -> dict[int, int]:
    """For each place in `new` that holds an entry of `old`, the place there.

    `old` is a request's `asked` entries and then its reply's, and `anchor` is the place of the model's last entry.
    The same words and ids may come many times, so a history that is no longer whole is matched outwards from there.
    """
    if new[:asked] == old[:asked] or anchor is None or old[anchor] not in new:
        return _matches(old, new)
    at = len(new) - 1 - new[::-1].index(old[anchor])
    before = {at - one: anchor - other for one, other in _matches(old[anchor::-1], new[at::-1]).items()}
    return before | {at + one: anchor + other for one, other in _matches(old[anchor:], new[at:]).items()}


def _matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> dict[int, int]:
    """The ends that are alike need no search, and in most turns they are all there is."""
    start = _alike(old, new)
    end = _alike(old[start:][::-1], new[start:][::-1])
    middle = SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end]).get_matching_blocks()
    blocks = [(0, 0, start), *((start + a, start + b, size) for a, b, size in middle)]
    blocks.append((len(old) - end, len(new) - end, end))
    return {in_new + step: in_old + step for in_old, in_new, size in blocks for step in range(size)}


def _alike(old: Sequence[Hashable], new: Sequence[Hashable]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))
