"""The recorded exchanges that can answer a request, and which of them to prefer."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from callgate.core.errors import UserError
from callgate.core.exchanges import Attempt, Exchange
from callgate.core.http import Headers, header
from callgate.recording.privacy.credentials import REMOVED
from callgate.recording.store import Recorded
from callgate.upstreams.replay.differences import Sketch, sketch
from callgate.upstreams.replay.matching import RequestContent, content_of, has_marks, key_of
from callgate.upstreams.replay.turns import Place, TurnPosition, position_of

REPLAYED = "x-callgate-replayed"
_STALE_HEADERS = ("date", "set-cookie", REPLAYED)


class RecordedResponse(Struct, frozen=True):
    status: int
    headers: Headers
    body: bytes


class Rank(Struct, frozen=True, order=True):
    """How good a candidate is. Only the best are played, since later requests were recorded as following them."""

    is_reply: bool  # not an error, which a retry got past
    reached_the_agent: bool  # no fault cut it, and the client did not leave
    is_as_asked: bool  # the model saw this request, and not one with an injected result
    is_live: bool  # not itself replayed, as happens when the proxy records to the file that it replays


class Candidate(Struct, frozen=True):
    """A recorded exchange that can answer a request."""

    seq: int
    exchange_id: str
    rank: Rank
    answers: tuple[RecordedResponse, ...]  # to the request, then to each re-ask


class ReplayIndex:
    """A recording's candidates, by the request that each answers."""

    def __init__(self, recording: Iterable[Recorded], label: str, *, by_turn: bool) -> None:
        self.candidates: defaultdict[bytes, list[Candidate]] = defaultdict(list)
        self.redacted: list[tuple[RequestContent, Candidate]] = []  # requests with marks in them, which no key can find
        self.sketches: dict[int, Sketch] = {}  # by `seq`
        self.turns: defaultdict[Place, list[tuple[TurnPosition, RequestContent | None, Candidate]]] = defaultdict(list)
        self.by_turn = by_turn
        bodiless = 0
        for recorded in recording:
            if recorded.kept == "metadata":
                bodiless += 1
            elif answers := _answers(recorded.exchange):
                self._add(recorded.seq, recorded.exchange, answers)
        if not self.sketches:
            why = "its policy had `record: metadata`, which keeps no bodies" if bodiless else "it holds no reply"
            raise UserError(f"{label}: there is nothing to replay: {why}")

    def _add(self, seq: int, exchange: Exchange, answers: tuple[RecordedResponse, ...]) -> None:
        own, first = exchange.request, exchange.attempts[0]
        self.sketches[seq] = sketch(content_of(own))
        is_tampered = bool(exchange.injections) or any(result.injected for result in exchange.results)
        rank = Rank(
            first.failure is None,
            exchange.failure is None or exchange.failure.blame == "model",
            True,
            header(first.headers, REPLAYED) is None,
        )
        requests = [(own, rank)]
        if first.request is not None:  # a fault changed it, or a stateful turn was mended
            requests = [(own, replace(rank, is_as_asked=not is_tampered)), (replace(own, body=first.request), rank)]
        for request, its_rank in requests:
            candidate = Candidate(seq, exchange.id, its_rank, answers)
            if marked := content_of(request) if has_marks(request) else None:
                self.redacted.append((marked, candidate))
            else:
                self.candidates[key_of(request)].append(candidate)
            if self.by_turn and (position := position_of(request)):
                self.turns[position.place].append((position, marked, candidate))


def _answers(exchange: Exchange) -> tuple[RecordedResponse, ...]:
    attempts = exchange.attempts
    if len(attempts) > 1 and attempts[0].injected and not exchange.failure:
        # Only a fault spoiled the first reply, and the agent went on from the re-ask's. With or without that
        # fault, it must get the same again.
        return (_answer(replace(attempts[-1], reply=exchange.reply)),) * len(attempts)
    # One that the upstream never answered is always the last.
    return tuple(_answer(attempt) for attempt in attempts if attempt.status is not None)


def _answer(attempt: Attempt) -> RecordedResponse:
    headers = [(name, value) for name, value in attempt.headers if name not in _STALE_HEADERS and value != REMOVED]
    return RecordedResponse(attempt.status or 200, headers, attempt.reply)
