"""The history of a conversation, in no particular dialect: its messages, and each call with its result.

A turn of the model's is a run of assistant messages. What follows the last one is new in this request.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence, Sequence
from hashlib import sha256
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import Literal, TypeAlias, overload

from msgspec import Raw, Struct

from callgate.core.cache import CACHE, lazy
from callgate.core.calls import Call, Result
from callgate.core.replies import Reply

Role: TypeAlias = Literal["system", "user", "assistant", "tool"]
Entry: TypeAlias = Raw | bytes  # one element of a request's history, as JSON

# A longer entry is remembered by its digest, so that the cache holds no pictures.
_MAX_KEY_BYTES = 512
# The same for an entry that is `bytes`. Such a one is likely to be the very object next time, with its hash at hand.
_MAX_RESENT_BYTES = 64 << 10
# After this many single results, pairing them all costs less than pairing each.
_MAX_LOOK_UPS = 50
_NEARBY_MESSAGES = 50


class Message(Struct, frozen=True, gc=False):
    """One entry of a history.

    An entry that holds results has the role `tool`, whatever the dialect calls it. Its `text` is what stood beside
    them, which may be the user's or the agent's own, so it never counts as the user speaking.
    """

    role: Role
    text: str = ""  # all its parts, then the words of any attached document
    calls: tuple[Call, ...] = ()  # for the client to run
    results: tuple[Result, ...] = ()  # from the client
    parts: tuple[str, ...] | None = None  # its text parts one by one, unless `text` is the only one
    attachments: tuple[str, ...] = ()  # the kind of each part that is no text: `image`, `audio` or `file`
    hosted_calls: tuple[Call, ...] = ()  # that the provider ran within an assistant's turn
    hosted_results: tuple[Result, ...] = ()  # the words in what those returned, which a stranger may have written

    @property
    def text_parts(self) -> tuple[str, ...]:
        """What was typed, apart from what an agent put round it as further parts, and without attached documents."""
        return self.parts if self.parts is not None else (self.text,) if self.text else ()


def reply_message(reply: Reply) -> Message:
    """A reply as the next request's history holds it. A reply does not tell what its hosted calls returned."""
    calls = [call for call in reply.calls if not call.choice]
    hosted = tuple(call for call in calls if call.kind == "hosted")
    return Message(
        "assistant",
        reply.text,
        tuple(call for call in calls if call.kind != "hosted"),
        hosted_calls=hosted,
        hosted_results=tuple(Result(call.id, "") for call in hosted),
    )


class ToolUse(Struct, frozen=True, gc=False):
    """A call and its result."""

    call: Call  # nameless if the history has the result alone
    result: Result | None
    call_at: int  # the place of the call's message, or else of the result's
    result_at: tuple[int, int] = (-1, 0)  # the place of its message, and its number among that message's results
    superseded: bool = False  # a later result answers the same call


class EntryReader:
    """Turns one dialect's history entries into messages."""

    def __init__(self, read: Callable[[Entry], Message]) -> None:
        self.read = read
        self._known: dict[bytes, Message] = {}

    def read_all(self, entries: Iterable[Message | Entry], decoded: Mapping[int, Message]) -> list[Message]:
        """Reads each entry that is no message yet, through the cache. Those that are `decoded` go into it."""
        known = self._known
        return [
            entry
            if isinstance(entry, Message)
            else known.get(key := entry if type(entry) is bytes and len(entry) <= _MAX_RESENT_BYTES else _key(entry))
            or CACHE.keep(known, key, decoded.get(at) or self.read(entry))
            for at, entry in enumerate(entries)
        ]


def _key(entry: Entry) -> bytes:
    return bytes(entry) if len(entry) <= _MAX_KEY_BYTES else sha256(entry).digest()


class History(Sequence[Message]):
    """Messages, oldest first, each decoded when it is first touched.

    Indexing, `new_at`, `new_results` and `results_back` read from the end and no further than they must. All else reads
    the whole history, through the cache.
    """

    def __init__(self, entries: Iterable[Message | Entry] = (), reader: EntryReader | None = None) -> None:
        self._entries = list(entries)
        self._reader = reader
        self._decoded: dict[int, Message] = {}  # by place, until all are
        self._found: dict[tuple[int, int], ToolUse] = {}  # by `results_back`, under the result's place
        self._look_ups = 0

    def __len__(self) -> int:
        return len(self._entries)

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> list[Message]: ...
    def __getitem__(self, index: int | slice) -> Message | list[Message]:
        places = range(len(self._entries))[index]
        return list(map(self._at, places)) if isinstance(places, range) else self._at(places)

    def _at(self, at: int) -> Message:
        entry = self._entries[at]
        if type(entry) is Message:
            return entry
        if (message := self._decoded.get(at)) is None:
            assert self._reader
            message = self._decoded[at] = self._reader.read(entry)  # type: ignore[arg-type]
        return message

    def __iter__(self) -> Iterator[Message]:
        return iter(self.messages)

    def after(self, earlier: Iterable[Message]) -> "History":
        """This history as the end of a longer one."""
        return History([*earlier, *self._entries], self._reader)

    @lazy
    def messages(self) -> list[Message]:
        if self._reader:
            self._entries[:] = self._reader.read_all(self._entries, self._decoded)
        return self._entries  # type: ignore[return-value]

    @property
    def turn(self) -> int:
        """The number of the turn that the request asks for, from 1."""
        return len(self._turn_starts) + 1

    def turn_at(self, at: int) -> int:
        """The turn that an assistant's message is part of, or that another message follows."""
        return bisect_right(self._turn_starts, at)

    @property
    def new_at(self) -> int:
        """Where the messages start that came since the model last spoke."""
        at = len(self._entries)
        while at and self._at(at - 1).role != "assistant":
            at -= 1
        return at

    @property
    def new(self) -> list[Message]:
        return self[self.new_at :]

    @lazy
    def user_at(self) -> int:
        """The place of the user's last message, or -1."""
        messages = self.messages
        return next((at for at in reversed(range(len(messages))) if messages[at].role == "user"), -1)

    def new_results(self) -> list[ToolUse]:
        """Each result among the new messages, in their order."""
        return list(self.results_back(until="assistant"))[::-1]

    def results_back(self, *, until: Role | None) -> Iterator[ToolUse]:
        """Each result that came after the last message in this role, if one is given, newest first."""
        at, found, uses = len(self._entries), self._found, None
        while at and (message := self._at(at := at - 1)).role != until:
            number = len(message.results)
            while number:
                number -= 1
                while (at, number) not in found:
                    uses = uses or self._pair_all(self._at)
                    use = next(uses)
                    found[use.result_at] = use
                yield found[at, number]

    def results(self) -> list[ToolUse]:
        """Each result that the client sent, in their order."""
        return self._by_result

    @lazy
    def bare_results(self) -> list[Result]:
        """The same without their calls, which costs far less."""
        return [result for message in self.messages for result in message.results]

    def use_of(self, index: int) -> ToolUse:
        """`results()[index]`. While no two results share an id, only the messages just before it are paired."""
        if index == -1 and (newest := next(self.results_back(until=None), None)):
            return newest
        self._look_ups += 1
        if len(self._entries) > _NEARBY_MESSAGES and self._look_ups <= _MAX_LOOK_UPS and self._has_unique_ids:
            result, messages = self.bare_results[index], self.messages
            last = bisect_right(self._results_so_far, index % len(self.bare_results))
            nearby = range(last, max(last - _NEARBY_MESSAGES, -1), -1)
            for use in _pair((at, messages[at]) for at in nearby):
                if use.result is result and use.call_at != last:
                    return use
        return self._by_result[index]

    @lazy
    def uses(self) -> list[ToolUse]:
        """Each call that was the client's to run, with its last result, newest first. Then results with no call."""
        return [use for use in self._paired if not use.superseded]

    @lazy
    def hosted_uses(self) -> list[ToolUse]:
        """The same for the calls that the provider ran."""
        found = [
            (at, Message("assistant", "", message.hosted_calls, message.hosted_results))
            for at, message in enumerate(self.messages)
            if message.hosted_calls or message.hosted_results
        ]
        return [use for use in _pair(reversed(found)) if not use.superseded]

    @lazy
    def _paired(self) -> list[ToolUse]:
        return list(self._pair_all(self.messages.__getitem__))

    def _pair_all(self, message_at: Callable[[int], Message]) -> Iterator[ToolUse]:
        places = range(len(self._entries) - 1, -1, -1)
        return _pair(zip(places, map(message_at, places), strict=True))

    @lazy
    def _by_result(self) -> list[ToolUse]:
        return sorted([use for use in self._paired if use.result], key=attrgetter("result_at"))

    @lazy
    def _has_unique_ids(self) -> bool:
        return len({result.call_id for result in self.bare_results}) == len(self.bare_results)

    @lazy
    def _results_so_far(self) -> list[int]:
        return list(accumulate([len(message.results) for message in self.messages]))

    @lazy
    def _turn_starts(self) -> list[int]:
        roles = [(at, message.role) for at, message in enumerate(self.messages) if message.role != "system"]
        return [at for (_, before), (at, role) in pairwise([(-1, "user"), *roles]) if role == "assistant" != before]


_Waiting: TypeAlias = tuple[Result, tuple[int, int]]


def _pair(newest_first: Iterable[tuple[int, Message]]) -> Iterator[ToolUse]:
    """The one rule that pairs calls with results.

    Ids repeat across turns, so a result belongs to the nearest turn before it that has its id. Calls of one turn that
    share an id take its results in order, the last call the last result. Any left over are superseded.
    """
    waiting: dict[str, MutableSequence[_Waiting]] = {}  # newest first; a deque costs too much for one result
    spare: dict[str, tuple[Call, int]] = {}  # the calls of this turn for whose id more results wait

    def superseded() -> Iterator[ToolUse]:
        for call, at in spare.values():
            yield from (ToolUse(call, result, at, place, True) for result, place in waiting.pop(call.id, ()))
        spare.clear()

    for at, message in newest_first:
        if spare and message.role != "assistant":
            yield from superseded()
        number = len(message.results)
        while number:
            number -= 1
            result = message.results[number]
            if (later := waiting.get(result.call_id)) is None:
                waiting[result.call_id] = [(result, (at, number))]
            elif len(later) == 1:
                waiting[result.call_id] = deque((later[0], (result, (at, number))))
            else:
                later.append((result, (at, number)))
        for call in message.calls[::-1]:
            if results := waiting.pop(call.id, None):
                result, place = results[0]
                del results[0]
                if results:
                    waiting[call.id], spare[call.id] = results, (call, at)
                yield ToolUse(call, result, at, place)
            else:
                yield ToolUse(call, None, at)
    if spare:
        yield from superseded()
    for call_id, results in waiting.items():
        yield from (ToolUse(Call(call_id, "", "{}"), result, place[0], place) for result, place in results)
