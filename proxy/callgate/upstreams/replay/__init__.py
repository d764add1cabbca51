"""Answers from a recording, in the upstream's place, so the guard and the faults work as they do live."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

from msgspec.structs import replace

from callgate.core.errors import ExchangeError, UserError, client_error
from callgate.core.http import HttpRequest, HttpResponse, WholeResponse
from callgate.dialects import DIALECTS, sse
from callgate.recording.exported import is_export, read_export
from callgate.recording.store import Recorded, open_store
from callgate.upstreams.replay import differences
from callgate.upstreams.replay.index import REPLAYED, Candidate, RecordedResponse, ReplayIndex
from callgate.upstreams.replay.matching import content_of, key_of, values_in, with_values
from callgate.upstreams.replay.turns import TurnPosition, position_of, values_by_entry

_BY_TURN = ",by-turn"
# A re-ask is answered by its place in the exchange, so that a recording outlives a change in the guard's wording.
_REMAINING: ContextVar[Iterator[HttpResponse]] = ContextVar("remaining")


class ReplayUpstream:
    """Answers from a recording, which it reads once. A request that has several replies there gets them in turn."""

    def __init__(self, target: str) -> None:
        by_turn, target = target.endswith(_BY_TURN), target.removesuffix(_BY_TURN)
        if not target:
            raise UserError("--upstream replay: name a recording, as in replay:callgate.db")
        self._target = target
        self._exported: dict[int, Recorded] = {}
        if is_export(target):
            self._exported = {recorded.seq: recorded for recorded in read_export(Path(target).expanduser())}
            self._index = ReplayIndex(self._exported.values(), target, by_turn=by_turn)
        else:
            with open_store(target) as store:
                self._index = ReplayIndex(store.exchanges(), store.label, by_turn=by_turn)
        self._played: Counter[tuple[int, ...]] = Counter()

    async def send(self, request: HttpRequest) -> HttpResponse:
        if request.is_reask:
            if response := next(_REMAINING.get(iter(())), None):
                return response
            raise _miss("this reply was not re-asked when it was recorded; is the policy the same?")
        found = self._matches(request)
        if position := position_of(request) if self._index.by_turn and not found else None:
            found = self._matches_by_turn(request, position)
        if not found:
            raise _miss(await asyncio.to_thread(self._explain, request))
        best = max(candidate.rank for candidate, _ in found)
        found = [(candidate, values) for candidate, values in found if candidate.rank == best]
        group = tuple(candidate.seq for candidate, _ in found)
        candidate, values = found[self._played[group] % len(found)]
        self._played[group] += 1
        responses = (_response(candidate, answer, values) for answer in candidate.answers)
        _REMAINING.set(responses)
        return next(responses)

    def _matches(self, request: HttpRequest) -> list[tuple[Candidate, dict[str, str]]]:
        exact = self._index.candidates.get(key_of(request), ())
        found: list[tuple[Candidate, dict[str, str]]] = [(candidate, {}) for candidate in exact]
        if self._index.redacted and not found:
            content = content_of(request)
            tried = ((candidate, values_in(recorded, content)) for recorded, candidate in self._index.redacted)
            found += [(candidate, values) for candidate, values in tried if values is not None]
        return found

    def _matches_by_turn(self, request: HttpRequest, live: TurnPosition) -> list[tuple[Candidate, dict[str, str]]]:
        place = live.place
        if not (recorded := self._index.turns.get(place)):
            after = f" after {place.parent}" if place.parent else ""
            raise _miss(f"no recorded conversation in the {place.dialect} dialect has a turn {place.turn}{after}")
        scores = [live.likeness(position) for position, _, _ in recorded]
        best, content = max(scores), content_of(request)
        return [
            (
                candidate if position.is_streamed == live.is_streamed else _converted(candidate, live),
                values_by_entry(marked, content, place.dialect) if marked else {},
            )
            for score, (position, marked, candidate) in zip(scores, recorded, strict=True)
            if score == best
        ]

    def _explain(self, request: HttpRequest) -> str:
        content = content_of(request)
        nearest = differences.nearest(content, self._index.sketches)
        with suppress(UserError):
            for recorded in self._load(nearest):
                exchange = recorded.exchange
                listed = differences.describe(content_of(exchange.request), content)
                return f"no recorded request matches this one. The nearest is exchange {exchange.id}: {listed}"
        return "no recorded request matches this one, and the recording cannot be read now to show the nearest"

    def _load(self, seq: int) -> list[Recorded]:
        if self._exported:
            return [self._exported[seq]]
        with open_store(self._target) as store:
            return list(store.load_many([seq]))

    async def close(self) -> None:
        pass


def _miss(message: str) -> ExchangeError:
    return client_error("replay_miss", f"replay: {message}")


def _converted(candidate: Candidate, live: TurnPosition) -> Candidate:
    """With its replies streamed or plain, as the live request asks."""
    dialect = DIALECTS[live.place.dialect]

    def convert(answer: RecordedResponse) -> RecordedResponse:
        with suppress(ExchangeError):  # the pipeline says what is wrong with it
            if answer.status < 300:
                body = dialect.write_reply(dialect.read_reply(answer.body), live.is_streamed)
                kind = "application/json" if sse.is_json(body) else "text/event-stream"
                return RecordedResponse(answer.status, [*{**dict(answer.headers), "content-type": kind}.items()], body)
        return answer

    return replace(candidate, answers=tuple(map(convert, candidate.answers)))


def _response(candidate: Candidate, answer: RecordedResponse, values: dict[str, str]) -> HttpResponse:
    headers = [*answer.headers, (REPLAYED, candidate.exchange_id)]
    return WholeResponse(answer.status, headers, with_values(answer.body, values))
