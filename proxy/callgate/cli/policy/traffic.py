"""Reads a recording back into the values that the guard first saw."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from callgate.cli.policy.printing import counted
from callgate.core.errors import ExchangeError, UserError
from callgate.core.exchanges import Attempt
from callgate.core.requests import Request
from callgate.dialects import DIALECTS
from callgate.guard.rollout.traffic import Sample
from callgate.recording.store import Recorded, open_store

_NOTES = {
    "metadata": "{} left out: only metadata was recorded.",
    "unreadable": "{} left out: the request cannot be read.",
    "redacted": "{} judged as redacted, with hashes in place of values, so findings may differ from live ones.",
}


class Traffic:
    def __init__(self, target: str, run: str | None) -> None:
        self._target = target
        self._run = run
        self._counts: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Sample]:
        with open_store(self._target) as store:
            for recorded in store.exchanges(run=self._run):
                attempts = [attempt for attempt in recorded.exchange.attempts if _was_judged(attempt)]
                if request := self._request(recorded):
                    yield from (Sample(recorded.exchange, request, attempt) for attempt in attempts)
            if not self._counts["full"] + self._counts["redacted"]:
                scope = f" in the run `{self._run}`" if self._run else ""
                raise UserError(" ".join([f"{store.label}: there is no exchange{scope} to judge.", *self.notes()]))

    def notes(self) -> list[str]:
        return [
            note.format(counted(self._counts[key], "exchange")) for key, note in _NOTES.items() if self._counts[key]
        ]

    def _request(self, recorded: Recorded) -> Request | None:
        exchange = recorded.exchange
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
        return replace(request, history_known=False) if request.parent else request


def _was_judged(attempt: Attempt) -> bool:
    """A broken stream and a fault's corruption say nothing of a policy."""
    broke = bool(attempt.rulings) and attempt.failure is not None and attempt.failure.blame != "model"
    return not attempt.injected and not broke
