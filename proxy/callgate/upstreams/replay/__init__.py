"""Answers from a recording, in the upstream's place, so the guard and the faults work as they do live."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar

from callgate.core.errors import ExchangeError, UserError, client_error
from callgate.core.http import HttpRequest, HttpResponse, WholeResponse
from callgate.recording.store import open_store
from callgate.upstreams.replay import differences, marks
from callgate.upstreams.replay.contents import content_of, key_of
from callgate.upstreams.replay.takes import REPLAYED, Answer, Shelf, Take

# A re-ask is answered by its place in the exchange, so that a recording outlives a change in the guard's wording.
_STILL_TO_COME: ContextVar[Iterator[HttpResponse]] = ContextVar("still_to_come")


class ReplayUpstream:
    """Reads the recording once. A request that was recorded several times gets its replies in turn, over and over."""

    def __init__(self, target: str) -> None:
        if not target:
            raise UserError("--upstream replay: name a recording, as in replay:callgate.db")
        self._target = target
        with open_store(target) as store:
            self._shelf = Shelf(store)
        self._played: Counter[tuple[int, ...]] = Counter()

    async def send(self, request: HttpRequest) -> HttpResponse:
        if request.is_reask:
            if response := next(_STILL_TO_COME.get(iter(())), None):
                return response
            raise _miss("this reply was not re-asked when it was recorded; is the policy the same?")
        found = self._matches(request)
        if not found:
            raise _miss(await asyncio.to_thread(self._explain, request))
        best = max(take.rank for take, _ in found)
        found = [(take, values) for take, values in found if take.rank == best]
        group = tuple(take.seq for take, _ in found)
        take, values = found[self._played[group] % len(found)]
        self._played[group] += 1
        responses = (_response(take, answer, values) for answer in take.answers)
        _STILL_TO_COME.set(responses)
        return next(responses)

    def _matches(self, request: HttpRequest) -> list[tuple[Take, dict[str, str]]]:
        found: list[tuple[Take, dict[str, str]]] = [(take, {}) for take in self._shelf.takes.get(key_of(request), ())]
        if self._shelf.redacted and not found:
            content = content_of(request)
            fits = ((take, marks.values_in(recorded, content)) for recorded, take in self._shelf.redacted)
            found += [(take, values) for take, values in fits if values is not None]
        return found

    def _explain(self, request: HttpRequest) -> str:
        content = content_of(request)
        nearest = differences.nearest(content, self._shelf.sketches)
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


def _response(take: Take, answer: Answer, values: dict[str, str]) -> HttpResponse:
    headers = [*answer.headers, (REPLAYED, take.exchange_id)]
    return WholeResponse(answer.status, headers, marks.filled(answer.body, values))
