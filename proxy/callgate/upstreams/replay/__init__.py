"""Answers from a recording, in the upstream's place, so the guard and the faults work as they do live."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar

from callgate.core.errors import ExchangeError, UserError, client_error
from callgate.core.http import HttpRequest, HttpResponse, WholeResponse
from callgate.recording.store import open_store
from callgate.upstreams.replay import differences
from callgate.upstreams.replay.index import REPLAYED, Answer, Candidate, ReplayIndex
from callgate.upstreams.replay.matching import content_of, key_of, values_in, with_values

# A re-ask is answered by its place in the exchange, so that a recording outlives a change in the guard's wording.
_REMAINING: ContextVar[Iterator[HttpResponse]] = ContextVar("remaining")


class ReplayUpstream:
    """Reads the recording once. A request that was recorded several times gets its replies in turn, over and over."""

    def __init__(self, target: str) -> None:
        if not target:
            raise UserError("--upstream replay: name a recording, as in replay:callgate.db")
        self._target = target
        with open_store(target) as store:
            self._index = ReplayIndex(store)
        self._played: Counter[tuple[int, ...]] = Counter()

    async def send(self, request: HttpRequest) -> HttpResponse:
        if request.is_reask:
            if response := next(_REMAINING.get(iter(())), None):
                return response
            raise _miss("this reply was not re-asked when it was recorded; is the policy the same?")
        found = self._matches(request)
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

    def _explain(self, request: HttpRequest) -> str:
        content = content_of(request)
        nearest = differences.nearest(content, self._index.sketches)
        with suppress(UserError), open_store(self._target) as store:
            for recorded in store.load_many([nearest]):
                exchange = recorded.exchange
                listed = differences.describe(content_of(exchange.request), content)
                return f"no recorded request matches this one. The nearest is exchange {exchange.id}: {listed}"
        return "no recorded request matches this one, and the recording cannot be read now to show the nearest"

    async def close(self) -> None:
        pass


def _miss(message: str) -> ExchangeError:
    return client_error("replay_miss", f"replay: {message}")


def _response(candidate: Candidate, answer: Answer, values: dict[str, str]) -> HttpResponse:
    headers = [*answer.headers, (REPLAYED, candidate.exchange_id)]
    return WholeResponse(answer.status, headers, with_values(answer.body, values))
