"""Reads a recording back into the values that the guard first saw."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from callgate.core.errors import ExchangeError, UserError
from callgate.core.exchanges import Attempt, Exchange, Handover
from callgate.core.formats import counted
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.threads import ThreadLog
from callgate.dialects import DIALECTS
from callgate.guard.rollout.traffic import RecordedAttempt
from callgate.recording.store import Recorded, open_store

# A stateful turn that continues one further back than this is judged with its history unknown.
_REMEMBERED_TURNS = 5000
_NOTES = {
    "metadata": "{} left out: only metadata was recorded.",
    "unreadable": "{} left out: the request cannot be read.",
    "redacted": "{} judged as redacted, with hashes in place of values, so findings may differ from live ones.",
}


class RecordedTraffic:
    """Iterates over a recording's judged attempts, and counts what it has to leave out."""

    def __init__(self, target: str, run: tuple[str, ...], agent: tuple[str, ...] = ()) -> None:
        self._target = target
        self._run = run
        self._agent = agent
        self._agents_seen: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._threads = defaultdict[str, ThreadLog](lambda: ThreadLog(_REMEMBERED_TURNS))  # by agent

    def __iter__(self) -> Iterator[RecordedAttempt]:
        with open_store(self._target) as store:
            for recorded in store.exchanges(agent=self._agent, run=self._run):
                attempts = [attempt for attempt in recorded.exchange.attempts if _was_judged(attempt)]
                if request := self._request(recorded):
                    yield from (_sample(recorded.exchange, request, attempt) for attempt in attempts)
            if not self._counts["full"] + self._counts["redacted"]:
                scope = f" of the agent `{'` or `'.join(self._agent)}`" if self._agent else ""
                scope += f" in the run `{'` or `'.join(self._run)}`" if self._run else ""
                raise UserError(" ".join([f"{store.label}: there is no exchange{scope} to judge.", *self.notes()]))

    def notes(self) -> list[str]:
        notes = [
            note.format(counted(self._counts[key], "exchange")) for key, note in _NOTES.items() if self._counts[key]
        ]
        if len(self._agents_seen) > 1 and not self._agent:
            names = ", ".join(sorted(filter(None, self._agents_seen)))
            notes.append(f"The traffic of several agents was read together; --agent chooses one: {names}.")
        return notes

    def _request(self, recorded: Recorded) -> Request | None:
        exchange = recorded.exchange
        if exchange.dialect is None and exchange.handover and recorded.kept != "metadata":
            self._follow_route(exchange, exchange.handover)
        if exchange.dialect not in DIALECTS or not exchange.attempts:
            return None
        if recorded.kept == "metadata":
            self._counts["metadata"] += 1
            return None
        try:
            # The first attempt's body differs from the client's where a fault changed a tool's result.
            body = (exchange.attempts[0].request if exchange.injections else None) or exchange.request.body
            request = DIALECTS[exchange.dialect].read_request(body)
        except ExchangeError:
            self._counts["unreadable"] += 1
            return None
        self._counts[recorded.kept] += 1
        self._agents_seen.add(exchange.agent)
        return self._resumed(exchange, request)

    def _follow_route(self, exchange: Exchange, handover: Handover) -> None:
        """A forwarded route that starts or adds to a history which the provider holds."""
        for dialect in DIALECTS.values():
            if dialect.hand_over_route(exchange.request, exchange.reply):
                with suppress(ExchangeError):
                    request = dialect.read_request(exchange.request.body or b"{}")
                    self._resumed(exchange, replace(request, parent=handover.parent))

    def _resumed(self, exchange: Exchange, request: Request) -> Request:
        """Gives a stateful turn its history, and keeps this turn for those that continue it."""
        past = self._threads[exchange.agent].before(request)
        if handover := exchange.handover:
            size_bytes = len(exchange.request.body) + len(exchange.reply)
            self._threads[exchange.agent].add(
                handover.key, past.followed_by(request, _reply(exchange, exchange.reply), handover, size_bytes)
            )
        return past.resumed(request)


def _reply(exchange: Exchange, body: bytes) -> Reply:
    return DIALECTS[exchange.dialect].read_past_reply(body) if exchange.dialect else Reply()


def _sample(exchange: Exchange, request: Request, attempt: Attempt) -> RecordedAttempt:
    if not all(request.tool_for(ruling.call) for ruling in attempt.rulings):
        # The provider's tool search can define a tool within the very reply that calls it.
        request = request.with_found(_reply(exchange, attempt.reply).added_tools)
    return RecordedAttempt(exchange, request, attempt)


def _was_judged(attempt: Attempt) -> bool:
    """A broken stream and a fault's corruption say nothing of a policy."""
    broke = bool(attempt.rulings) and attempt.failure is not None and attempt.failure.blame != "model"
    return not attempt.injected and not broke
