"""Works out what each request adds to its conversation, by holding its history against the one before.

A stateful turn is first given the history that the provider holds, so that all requests are read alike.
"""

from collections import deque
from collections.abc import Hashable, Iterator
from functools import cache
from itertools import takewhile

from msgspec import Struct

from callgate.core.calls import Call, Result
from callgate.core.exchanges import Exchange
from callgate.core.history import History, Message
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.threads import ThreadLog
from callgate.dialects import DIALECTS
from callgate.dialects.documents import write
from callgate.recording.queries.timeline.alignment import Known, Overlap, Placed
from callgate.recording.queries.timeline.attempts import AttemptView, released
from callgate.recording.queries.timeline.bodies import request_in
from callgate.recording.queries.timeline.entries import CallTrace, Entry, HistoryPart, outcome_of, parts_of

# One conversation may hold several lines of talk, such as those of sub-agents.
BRANCHES = 8
_STATEFUL_TURNS = 200


class Added(Struct, frozen=True):
    """What a request adds to its conversation."""

    entries: list[tuple[int, Entry]]  # each with the place of its message
    dropped: int  # the earlier messages and results that it no longer carries


class ConversationReader:
    """Takes the exchanges of one conversation in order."""

    def __init__(self) -> None:
        self._threads = ThreadLog(_STATEFUL_TURNS)
        self._branches: deque[Known] = deque(maxlen=BRANCHES)
        self._parts = cache(lambda message: tuple(parts_of(message)))
        self._latest: dict[str, CallTrace] = {}  # by id, for a result whose history lacks its call
        self._results: dict[str, Entry] = {}  # the last of each call, by the call's key
        self._owed: set[Hashable] = set()
        self._unread: list[Message] = []  # the last reply's calls, which is all the history that metadata gives

    def read(self, exchange: Exchange, got: Reply | None, attempts: tuple[AttemptView, ...]) -> Added:
        """`got` is the reply that reached the agent."""
        given = released(attempts)
        if request := request_in(exchange, exchange.request.body):
            past = self._threads.before(request)
            own, held = request.history, [message for message in past.messages if message.role != "system"]
            if exchange.handover:
                thread = past.followed_by(request, got or Reply(), exchange.handover, 0)
                self._threads.add(exchange.handover.key, thread)
        elif exchange.results or given:
            results = tuple(Result(one.call_id, "") for one in exchange.results)
            own, held = History([Message("tool", results=results)] if results else []), self._unread
        else:
            return Added([], 0)
        added, known = self._compare(exchange, request or Request(), own, held)
        if got:
            dialect = DIALECTS[exchange.dialect or ""]
            reply = [dialect.read_message(write(entry)) for entry in dialect.turn_of(got).entries]
        else:
            reply = [Message("assistant", calls=tuple(trace.call for trace in given))] if given else []
        self._latest.update((trace.call.id, trace) for attempt in attempts for trace in attempt.traces)
        self._add_reply(exchange, known, reply, given)
        self._unread = reply or self._unread
        self._branches.append(known)
        return added

    def _compare(self, exchange: Exchange, request: Request, own: History, held: list[Message]) -> tuple[Added, Known]:
        prompts = [message.text for message in takewhile(lambda message: message.role == "system", own)]
        history = History([*held, *own.messages[len(prompts) :]])
        placed = [Placed(at, message, part) for at, message in enumerate(history) for part in self._parts(message)]
        parts = [one.part for one in placed]
        base = self._base(parts, request.parent if not held else None)
        earlier = Overlap(base, placed)
        uses = {(use.result_at[0], id(use.result)): use for use in reversed(history.results())}
        traces: dict[tuple[int, int], CallTrace] = {}
        entries: list[Entry] = []
        shown: list[tuple[int, Entry]] = []
        for number, one in enumerate(placed):
            old = earlier.entries.get(number)
            entry = old or _entry(f"{exchange.id}-e{number}", one)
            if one.part.call:
                entry.trace = entry.trace or self._trace(exchange, entry, one, earlier.edited.get(number))
                traces[one.at, id(one.part.call)] = entry.trace
            elif one.part.result and not old:
                use = uses.get((one.at, id(one.part.result)))
                trace = (use and traces.get((use.call_at, id(use.call)))) or self._latest.get(entry.call_id)
                old = self._answer(exchange, entry, trace, earlier)
            entries.append(old or entry)
            if not old and one.at >= len(held) and number not in earlier.echoes:
                shown.append((one.at, entry))
        results = [entry for one, entry in zip(placed, entries, strict=True) if one.part.is_agents_result]
        owed = [(-len(prompts) - 1, entry) for entry in self._as_sent(exchange, request, results)]
        self._note_results(exchange, results)
        known = Known(request.parent, list(filter(None, prompts)) or base.prompts, parts, entries, len(parts))
        prompted = [(at - len(prompts), entry) for at, entry in _new_prompts(exchange, prompts, base.prompts)]
        return Added([*prompted, *owed, *shown], earlier.dropped if request.history else 0), known

    def _base(self, parts: list[HistoryPart], unknown_parent: str | None) -> Known:
        """The history that this one goes on from: the last, unless an earlier one has more in common with it."""
        branches = [one for one in reversed(self._branches) if unknown_parent in (None, one.parent)]
        if not branches:
            return Known(prompts=self._branches[-1].prompts if self._branches else [])
        marks = {part.mark for part in parts}
        if branches[0].parts and branches[0].parts[-1].mark in marks:
            return branches[0]
        return max(branches, key=lambda one: len(marks.intersection(part.mark for part in one.parts)))

    def _trace(self, exchange: Exchange, entry: Entry, one: Placed, edited: Entry | None) -> CallTrace:
        """For a call that no recorded reply holds as it is here."""
        call, calls = one.part.call, (*one.message.hosted_calls, *one.message.calls)
        assert call
        entry.change = "edited" if edited else None
        number = next(number for number, each in enumerate(calls, 1) if each is call)
        self._latest[call.id] = trace = CallTrace(entry.key, exchange.id, call, number, len(calls))
        if edited and edited.trace and not edited.trace.outcome:  # its result will be the edited call's
            edited.trace.result_key, edited.trace.result_in = entry.key, exchange.id
        return trace

    def _answer(self, exchange: Exchange, entry: Entry, trace: CallTrace | None, earlier: Overlap) -> Entry | None:
        """Ties a result to its call. Gives the entry that has shown it already, if only its spelling is new."""
        if not trace:
            return None
        entry.trace, entry.tool = trace, trace.call.full_name
        if before := self._results.get(trace.key):
            is_same = (before.text, before.attachments) == (entry.text, entry.attachments)
            if before.key not in earlier.kept:
                earlier.note_kept(before)
                if is_same and (before.outcome == "running") == (entry.outcome == "running"):
                    return before
                entry.change = None if before.outcome == "running" else "edited"
            elif is_same:
                entry.change = "again"
        self._results[trace.key] = entry
        earlier.kept.add(entry.key)
        if not entry.change:
            trace.outcome, trace.result_key, trace.result_in = entry.outcome, entry.key, exchange.id
        return None

    def _as_sent(self, exchange: Exchange, request: Request, results: list[Entry]) -> Iterator[Entry]:
        """Notes the results that faults replaced, and gives those that callgate put before the agent's own."""
        if not (sent := request_in(exchange, exchange.attempts[0].request if exchange.attempts else None)):
            return
        own, seen = request.history.bare_results, sent.history.bare_results
        for entry, given, passed in zip(reversed(results), reversed(own), reversed(seen), strict=False):
            if given.call_id == passed.call_id and given.text != passed.text:
                entry.injected = passed.text
        for number, result in enumerate(seen[: max(len(seen) - len(own), 0)]):
            if (request.parent, result) not in self._owed:
                self._owed.add((request.parent, result))
                trace = self._latest.get(result.call_id)
                key, tool = f"{exchange.id}-owed-{number}", trace.call.full_name if trace else ""
                yield Entry(key, "result", "callgate", result.text, trace=trace, call_id=result.call_id, tool=tool)

    def _note_results(self, exchange: Exchange, results: list[Entry]) -> None:
        """Adds what the policy made of the last results. A request that was refused leaves that to its retry."""
        for entry, recorded in zip(reversed(results), reversed(exchange.results), strict=False):
            if entry.call_id != recorded.call_id:
                return
            entry.tool = entry.tool or recorded.tool
            if recorded.injected:
                entry.injected = entry.injected or ""
            elif recorded.failed:
                entry.outcome = "failed"
                if entry.trace and entry.trace.result_key == entry.key:
                    entry.trace.outcome = "failed"

    def _add_reply(self, exchange: Exchange, known: Known, reply: list[Message], given: list[CallTrace]) -> None:
        waiting = list(given)
        for message in reply:
            for part in self._parts(message):
                entry = _entry(f"{exchange.id}-e{len(known.parts)}", Placed(0, message, part))
                if part.call and (trace := _first_like(part.call, waiting)):
                    waiting.remove(trace)
                    entry.trace = self._latest[part.call.id] = trace
                elif part.result and (trace := self._latest.get(entry.call_id)):
                    trace.outcome, trace.returned = entry.outcome, entry.text
                known.parts.append(part)
                known.entries.append(entry)


def _first_like(call: Call, traces: list[CallTrace]) -> CallTrace | None:
    """A legacy call has no id but its name."""
    return next((one for one in traces if one.call.name == call.name and call.id in (one.call.id, call.name)), None)


def _entry(key: str, one: Placed) -> Entry:
    part = one.part
    if call := part.call:
        return Entry(key, "call", part.speaker, call.arguments, call_id=call.id, tool=call.full_name)
    if result := part.result:
        outcome = outcome_of(result)
        return Entry(key, "result", "tool", result.text, result.attachments, call_id=result.call_id, outcome=outcome)
    return Entry(key, "message", part.speaker, one.message.text, one.message.attachments)


def _new_prompts(exchange: Exchange, prompts: list[str], before: list[str]) -> Iterator[tuple[int, Entry]]:
    lines = {line for prompt in before if prompt not in prompts for line in prompt.splitlines()}
    for at, prompt in enumerate(prompts):
        if prompt and prompt not in before:
            new_lines = "\n".join(line for line in prompt.splitlines() if line not in lines)
            entry = Entry(f"{exchange.id}-s{at}", "message", "system", prompt, change="edited" if lines else None)
            entry.new_lines = new_lines if new_lines.strip() != prompt.strip() else ""
            yield at, entry
